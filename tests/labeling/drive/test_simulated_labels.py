from dataclasses import replace

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save

import stereorig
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


def test_a_guide_only_rejects(drive, tmp_path):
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
    ours = labelled(drive, tmp_path / "sgm")[1][0].disparity()
    dataset, (frame,) = labelled(drive, tmp_path / "net", guide=str(tmp_path / "40.onnx"))
    labels = frame.disparity()
    both = np.isfinite(labels) & np.isfinite(ours)
    assert both.sum() > 500 and np.array_equal(labels[both], ours[both])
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
