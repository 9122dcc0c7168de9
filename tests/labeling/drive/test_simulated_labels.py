import errno
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save

import stereorig
from calibration.geometry import make_transform
from labeling.datasets.writing.drives import start_dataset
from labeling.datasets.writing.labels import Drive
from rig.recordings.recording import MISSING
from rig.simulation.films import Film, street_journey
from rig.simulation.world.roads import circuit_route

TURNS, AT = range(42, 54), 3


@pytest.fixture(scope="module")
def film():
    return Film(street_journey(22, seed=3), (880, 400))


@pytest.fixture(scope="module")
def drive(film):
    return film.recording(TURNS)


def labelled(recording, out, frames=str(TURNS[AT]), **settings):
    dataset = stereorig.label_drive(
        recording, out, None, frames, stereorig.LabelSettings(**settings), verify=False
    )
    return dataset, stereorig.open_dataset(out).frames


@pytest.fixture(scope="module")
def plain(drive, tmp_path_factory):
    return labelled(drive, tmp_path_factory.mktemp("plain") / "out")[1][0].disparity()


def wrong(labels, truth):
    errors = np.abs(labels - truth)
    return (errors > 3) & (errors > 0.05 * truth)


def with_scans(drive, members):
    return replace(
        drive, table=replace(drive.table, members={**drive.table.members, "lidar": np.array(members)})
    )


def test_fast_traffic_leaves_no_trails_in_either_view(film, drive, tmp_path):
    _, (frame,) = labelled(drive, tmp_path / "out", right_view=True, stages=True, rejections=True)
    single, fused = (
        stereorig.read_disparity(tmp_path / f"out/stages/{stage}/{frame.stem}.png")
        for stage in ("single", "fused")
    )
    for side, labels in enumerate([frame.disparity(), frame.right_disparity()]):
        truth, moving = film.disparity(TURNS[AT], side)
        known, bad = np.isfinite(labels), wrong(labels, truth)
        assert bad.sum() < 0.005 * known.sum() and known.sum() > 3.5 * np.isfinite(single).sum()
        assert bad[moving].sum() < 0.02 * known[moving].sum()
        assert np.nanmedian(np.abs(labels - truth)) < 0.2
    truth, moving = film.disparity(TURNS[AT])
    assert np.isfinite(frame.disparity()[moving]).sum() > 0.8 * np.isfinite(single[moving]).sum() > 200
    assert wrong(fused, truth).sum() > 0.03 * np.isfinite(fused).sum(), "there was something to filter"
    assert np.array_equal(frame.ids("rejected") >= 10, np.isfinite(frame.disparity()))
    near = frame.disparity() > 10
    assert frame.depth_m()[near] == pytest.approx(frame.geometry().depth_m(frame.disparity())[near], abs=0.02)


def test_a_guide_only_rejects(drive, plain, tmp_path):
    left, right, out = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, channels, "h", "w"])
        for name, channels in (("left", 3), ("right", 3), ("disparity", 1))
    )
    weights = [
        numpy_helper.from_array(np.zeros((1, 3, 1, 1), np.float32), "w"),
        numpy_helper.from_array(np.array([40], np.float32), "b"),
    ]
    graph = helper.make_graph(
        [helper.make_node("Conv", ["left", "w", "b"], ["disparity"])], "40", [left, right], [out], weights
    )
    save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9),
        tmp_path / "40.onnx",
    )
    dataset, (frame,) = labelled(drive, tmp_path / "net", guide=str(tmp_path / "40.onnx"))
    labels = frame.disparity()
    both = np.isfinite(labels) & np.isfinite(plain)
    assert both.sum() > 500 and np.array_equal(labels[both], plain[both])
    assert np.nanmax(np.abs(labels - 40)) < 4.5 and np.nanstd(labels) > 0.5
    assert dataset.summary["recipe"]["guide"] == "40.onnx"


@pytest.mark.parametrize("imu", [True, False])
def test_ends_and_gaps_cost_labels_and_not_correctness(film, drive, tmp_path, imu):
    kept = [0, 1, 2, 3, 6, 7, 10, 11]
    lidar = drive.lidars["lidar"]
    thinned = replace(
        lidar,
        **{name: getattr(lidar, name)[kept] for name in ("times_ns", "starts_ns", "ends_ns")},
        read=lambda index: lidar.read(kept[index]),
    )
    members = [kept.index(at) if at in kept else MISSING for at in range(len(TURNS))]
    gappy = replace(with_scans(drive, members), lidars={"lidar": thinned}, imus=drive.imus if imu else {})
    dataset, frames = labelled(gappy, tmp_path / "out", "42,45-47,53")
    assert [(each["reason"], each["frames"]) for each in dataset.summary["skipped"]] == [
        ("lidar is missing", "46-47")
    ]
    for turn, frame in zip((42, 45, 53), frames, strict=True):
        labels = frame.disparity()
        assert wrong(labels, film.disparity(turn)[0]).sum() < 0.005 * np.isfinite(labels).sum()


def test_images_of_another_instant_are_skipped(drive, tmp_path):
    late = {
        name: replace(each, read=lambda _, read=each.read: read(11)) for name, each in drive.cameras.items()
    }
    with pytest.raises(stereorig.Refusal, match="the scan and the images disagree"):
        labelled(replace(drive, cameras=late), tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_cameras_out_of_step_are_skipped_and_listed(drive, tmp_path):
    right = drive.cameras["right"]
    right = replace(right, times_ns=right.times_ns + 4_000_000 * (np.arange(len(TURNS)) != AT))
    dataset, frames = labelled(
        replace(drive, cameras={**drive.cameras, "right": right}), tmp_path / "out", None
    )
    assert [int(frame.stem) for frame in frames] == [45]
    (skipped,) = dataset.summary["skipped"]
    assert skipped["frames"] == "42-44,46-53" and "over 1 ms apart" in skipped["reason"]


def test_a_third_camera_may_keep_its_own_time(drive, plain, tmp_path):
    side = replace(drive.cameras["left"], times_ns=drive.table.times_ns + 30_000_000)
    members = {"side": drive.table.members["left"], **drive.table.members}
    table = replace(drive.table, times_ns=side.times_ns, members=members)
    _, (frame,) = labelled(
        replace(drive, cameras={"side": side, **drive.cameras}, table=table), tmp_path / "out"
    )
    assert np.array_equal(frame.disparity(), plain, equal_nan=True)


def restamped(drive, early_ns, mount, rescan):
    """The same sweeps, with stamps that are `early_ns` sooner."""
    lidar = drive.lidars["lidar"]

    def read(index):
        scan = lidar.read(index)
        return rescan(replace(scan, time_ns=scan.time_ns - early_ns))

    calibration = replace(drive.calibration, sensors={**drive.calibration.sensors, "lidar": mount})
    stream = replace(lidar, times_ns=lidar.times_ns - early_ns, read=read)
    return replace(drive, lidars={"lidar": stream}, calibration=calibration)


def test_a_time_offset_of_a_whole_turn_finds_the_frames_own_scan(drive, plain, tmp_path):
    mount = replace(drive.calibration.mounts["lidar"], time_offset_s=0.1)
    early = with_scans(
        restamped(drive, 100_000_000, mount, lambda scan: scan), [*range(1, len(TURNS)), MISSING]
    )
    assert np.array_equal(labelled(early, tmp_path / "out")[1][0].disparity(), plain, equal_nan=True)


def test_a_lidar_that_faces_sideways_is_timed_where_it_crosses_the_view(drive, tmp_path):
    turn, mount = np.float32([[0, -1, 0], [1, 0, 0], [0, 0, 1]]), drive.calibration.mounts["lidar"]
    mount = replace(mount, T_rig_sensor=mount.T_rig_sensor @ make_transform(turn, np.zeros(3)))
    turned = restamped(
        drive,
        25_000_000,
        mount,
        lambda scan: replace(scan, points=scan.points @ turn, offsets_s=scan.offsets_s + 0.025),
    )
    assert labelled(turned, tmp_path / "out")[0].summary["fates"]["kept_by_geometry"] > 0


def test_a_second_job_is_kept_out_and_a_full_disk_is_survived(drive, plain, tmp_path, monkeypatch):
    out, write = tmp_path / "out", Path.write_bytes

    def full(path, content):
        if path.suffix != ".draft":
            return write(path, content)
        with pytest.raises(stereorig.InputError, match="another stereorig"):
            stereorig.label_drive(drive, out, overwrite=True)
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(stereorig.InputError, match="is full"):
        patch.setattr(Path, "write_bytes", full)
        labelled(drive, out)
    assert np.array_equal(labelled(drive, out)[1][0].disparity(), plain, equal_nan=True)


def test_a_worker_of_a_replaced_job_cannot_write(drive, tmp_path):
    drives = [Drive("drive", drive.calibration, [0])]
    old = start_dataset(tmp_path / "out", drives, recipe={"after": 1})
    new = start_dataset(tmp_path / "out", drives, recipe={"after": 2}, overwrite=True)
    with pytest.raises(FileNotFoundError):
        old.skip("drive", 0, "by the old job")
    assert new.pending("drive") == [0]


def test_standing_still_is_skipped_unless_wanted(film, tmp_path):
    parked = replace(
        film.journey, T_world_vehicle=lambda times_s: circuit_route(0 * times_s + 3), imu_errors=1
    )
    drive = Film(parked, (440, 200)).recording(range(42, 47))
    with pytest.raises(stereorig.Refusal, match="standing still"):
        labelled(drive, tmp_path / "out")
    assert labelled(drive, tmp_path / "out", keep_standing=True)[0].summary["frames"] == 1


def test_a_calibration_without_the_lidar_is_named(drive, tmp_path):
    cameras = replace(drive.calibration, sensors=drive.calibration.cameras)
    with pytest.raises(stereorig.InputError, match="does not place the LiDAR 'lidar'"):
        stereorig.label_drive(drive, tmp_path / "out", cameras)
