import json
import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import stereorig
from calibration.geometry import make_transform
from labeling.drive.dataset.summary import LabelledDataset
from tests.conftest import ROOT

FRAMES = "52-63"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "report.html")
    return {str(path.relative_to(folder)): sha256(path.read_bytes()).hexdigest() for path in files}


@pytest.fixture(scope="module")
def whole(kitti, tmp_path_factory):
    out = tmp_path_factory.mktemp("labels") / "whole"
    stereorig.label_drive(stereorig.open_recording(kitti), out, frames=FRAMES, verify=False)
    return out


def wait_for_a_frame(out, running=lambda: True):
    while not list(out.glob(".unfinished/*/*.json")):
        assert running()
        time.sleep(0.01)


def test_frame_59_against_kittis_ground_truth(data, kitti, whole, tmp_path, cli):
    out = tmp_path / "étiquettes <b>"
    result = cli("label", "drive", kitti, out, "--frames", "59", "--stages", "--json").json
    truth = cv2.imread(data / "kitti/stereo2015/training/disp_noc_0/000003_10.png", -1) / 256

    def scores(path):
        labels = cv2.imdecode(np.fromfile(path, np.uint8), -1) / result["disparity_scale"]
        both = (labels > 0) & (truth > 0)
        errors = np.abs(labels - truth)[both]
        return (
            both.sum() / np.count_nonzero(truth),
            np.mean((errors <= 3) | (errors <= 0.05 * truth[both])),
            np.mean(errors <= 1),
        )

    share, correct, within_1_px = scores(out / "disparity/0000000059.png")
    assert share > 0.65 and correct > 0.995 and within_1_px > 0.95
    single, fused, primary, completed = (
        scores(out / "stages" / stage / "0000000059.png")
        for stage in ("single", "fused", "primary", "completed")
    )
    assert single[0] < 0.2 < primary[0] < fused[0] < completed[0] and completed[1] > 0.9
    assert fused[1] < 0.95 < primary[1] < correct
    assert result["notes"] == [] and result["fates"]["kept_by_geometry"] > 0
    assert np.array_equal(
        *(
            cv2.imread(each / name / "0000000059.png")
            for each, name in ((whole, "left"), (kitti, "image_02/data"))
        )
    )
    assert (out / "disparity/0000000059.png").read_bytes() == (
        whole / "disparity/0000000059.png"
    ).read_bytes()
    assert "data:image/jpeg" in (out / "report.html").read_text()
    stereorig.evaluate([str(out / "stages/completed")], out)
    assert "already exists" in cli("label", "drive", kitti, out, status=2).stderr


def test_a_calibration_that_verify_rejects_is_refused(kitti, tmp_path):
    drive = stereorig.open_recording(kitti)
    lidar, turn = drive.calibration.mounts["lidar"], Rotation.from_euler("z", 1, degrees=True).as_matrix()
    knocked = replace(lidar, T_rig_sensor=lidar.T_rig_sensor @ make_transform(turn, np.zeros(3)))
    calibration = replace(drive.calibration, sensors={**drive.calibration.sensors, "lidar": knocked})
    with pytest.raises(stereorig.Refusal, match="does not hold"):
        stereorig.label_drive(drive, tmp_path / "out", calibration, "59")
    assert not list(tmp_path.iterdir())


def test_after_kill_9_it_goes_on_to_the_same_result(kitti, whole, tmp_path, cli):
    arguments = [
        "label",
        "drive",
        str(kitti),
        str(out := tmp_path / "out"),
        "--frames",
        FRAMES,
        "--no-verify",
    ]
    with subprocess.Popen([sys.executable, ROOT / "launch.py", *arguments]) as process:
        wait_for_a_frame(out, lambda: process.poll() is None)
        process.kill()
    assert not json.loads((out / "dataset.json").read_text())["complete"]
    done = {
        path: path.stat().st_mtime_ns
        for each in out.glob(".unfinished/*/*.json")
        for path in out.glob(f"left/*{each.stem}.png")
    }
    with pytest.raises(stereorig.InputError, match="unfinished dataset of other"):
        stereorig.label_drive(stereorig.open_recording(kitti), out, frames="59", verify=False)
    cli(*arguments)
    assert contents(out) == contents(whole)
    assert done and done == {path: path.stat().st_mtime_ns for path in done}


def test_a_cluster_that_loses_a_worker_gives_the_same_result(kitti, whole, tmp_path):
    from concurrent.futures import ThreadPoolExecutor

    from distributed import LocalCluster

    out, drive = tmp_path / "out", stereorig.open_recording(os.path.relpath(kitti))
    with (
        LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            protocol="tcp",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        ThreadPoolExecutor() as pool,
    ):
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
            "--host",
            "127.0.0.1",
        ]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        environment = {**os.environ, "PYTHONPATH": str(ROOT)}
        workers = [subprocess.Popen(command, cwd=tmp_path, env=environment)]
        try:
            cluster.wait_for_workers(1)
            job = pool.submit(
                stereorig.label_drive,
                drive,
                out,
                frames=FRAMES,
                verify=False,
                scheduler=cluster.scheduler_address,
            )
            workers.append(subprocess.Popen(command, cwd=tmp_path, env=environment))
            wait_for_a_frame(out, lambda: not job.done() or job.result())
            workers[0].kill()
            job.result(240)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert contents(out) == contents(whole)


@pytest.mark.parametrize("layout", ["stereorig", "kitti", "drivingstereo"])
def test_drives_are_split_by_sequence_and_frames_can_be_excluded(kitti, whole, tmp_path, layout):
    drive = stereorig.open_recording(kitti)
    drives = [replace(drive, paths=(tmp_path / name / "drive",)) for name in ("monday", "tuesday")]
    settings = stereorig.LabelSettings(before=1, after=1, stages=layout != "stereorig")
    dataset = stereorig.label_drive(
        drives, tmp_path / "out", None, "59-60", settings, layout=layout, test=["tuesday_drive"], verify=False
    )
    subsets = stereorig.find_datasets(tmp_path / "out")
    assert len(subsets) == (4 if layout == "drivingstereo" else 2) and {
        len(each.labelled) for each in subsets
    } == {2}
    reference_m = np.nanmedian(stereorig.open_dataset(whole).frames[7].depth_m())
    for frame in (each.labelled[0] for each in subsets):
        assert np.nanmedian(frame.geometry().depth_m(frame.disparity())) == pytest.approx(
            reference_m, rel=0.25
        )

    files = [name for receipt in dataset.receipts() for name in receipt["files"]]
    assert len(files) == len(set(files))
    for name in (each for each in files if each.startswith("stages")):
        assert len(cv2.imread(tmp_path / "out" / name)) == (374 if layout == "drivingstereo" else 375)

    first, before = next(dataset.receipts()), contents(tmp_path / "out")
    dataset.exclude(first)
    assert sorted(len(each.frames) for each in stereorig.find_datasets(tmp_path / "out")) in (
        [1, 2],
        [1, 1, 2, 2],
    )
    left, labels = dataset.pictures(first)
    assert left.shape[:2] == labels.shape and np.isfinite(labels).sum() == pytest.approx(
        first["labels"], rel=0.02
    )
    dataset.exclude(first, False)
    assert contents(tmp_path / "out") == before


def linked_copy(kitti, day):
    shutil.copytree(kitti.parent, day, copy_function=lambda old, new: Path(new).symlink_to(old))
    return day / kitti.name


def test_a_broken_file_costs_its_frame_alone(kitti, tmp_path):
    folder = linked_copy(kitti, tmp_path / "day")
    for name in ("image_03/data/0000000058.png", "velodyne_points/data/0000000060.bin"):
        cut = (folder / name).read_bytes()[:5001]
        (folder / name).unlink()
        (folder / name).write_bytes(cut)
    drive = stereorig.open_recording(folder)
    summary = stereorig.label_drive(drive, tmp_path / "out", frames="58-60", verify=False).summary
    image, scan = summary["skipped"]
    assert summary["frames"] == 1 and "58.png" in image["reason"] and "60.bin" in scan["reason"]
    with pytest.raises(stereorig.InputError, match="inside the source"):
        stereorig.label_drive(drive, folder / "labels")


def test_a_forgotten_output_does_not_cost_the_last_drive(kitti, tmp_path, cli):
    last = linked_copy(kitti, tmp_path / "day")
    assert "is a recording" in cli("label", "drive", kitti, last, "--overwrite", status=2).stderr
    assert (last / "oxts").is_dir()


def test_an_absent_scheduler_leaves_the_earlier_dataset(kitti, whole, tmp_path, monkeypatch):
    monkeypatch.setattr("labeling.drive.running.cluster._PATIENCE_S", 0.2)
    shutil.copytree(whole, out := tmp_path / "out")
    with socket.socket() as deaf, pytest.raises(stereorig.InputError, match="No Dask scheduler"):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        stereorig.label_drive(stereorig.open_recording(kitti), out, scheduler=address, overwrite=True)
    assert contents(out) == contents(whole)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("dataset.json", '"scan_pixels"', '"pixels"'),
        ("dataset.json", '"frames": 12', '"frames": 0'),
        ("frames.jsonl", '"labels"', '"count"'),
        ("frames.jsonl", "}\n", "}\n7\n"),
    ],
)
def test_a_mistaken_edit_is_named(whole, tmp_path, name, old, new):
    for each in ("dataset.json", "frames.jsonl"):
        text = (whole / each).read_text()
        (tmp_path / each).write_text(text.replace(old, new) if each == name else text)
    with pytest.raises(stereorig.InputError, match=name):
        list(LabelledDataset.open(tmp_path).receipts())
