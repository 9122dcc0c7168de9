"""`calibrate joint` against the simulator's truth."""

import json
from dataclasses import replace

import numpy as np
import pytest

import stereorig
from calibration.calibration import Calibration
from calibration.files import calibration_to_json
from calibration.geometry import invert, steps_of
from calibration.mounting.scene.fitting import stepped
from calibration.rectification import fits_cameras, rectification_of
from foundation.errors import InputError
from rig.simulation.films import Film, board_film
from rig.simulation.journeys import Journey
from rig.simulation.world import roads
from rig.simulation.world.mounts import BOARD_SPEC

SIZE_PX = 560, 350
LIDAR = {"elevations_deg": np.linspace(-18, 4, 32), "columns": 900, "range_bias_m": 0.02}
SCANS, PICTURES = range(30, 100), (*range(36, 40), *range(76, 80))


@pytest.fixture(scope="module")
def rig():
    clocks = {"lidar_offset_s": -0.0062, "imu_offset_s": 0.0137}
    film = Film(Journey(roads.yard(0), roads.figure_of_eight, imu_errors=0.1, **LIDAR, **clocks), SIZE_PX)
    drive = film.recording(SCANS)
    few = np.where(np.isin(SCANS, PICTURES), np.arange(len(SCANS)), -1)  # pictures cost the most to make
    drive = replace(
        drive, table=replace(drive.table, members={**drive.table.members, "left": few, "right": few})
    )
    shown = board_film(SIZE_PX)
    return film.truth, drive, replace(shown, journey=replace(shown.journey, **LIDAR))


def test_a_board_a_scene_and_motions_place_every_sensor_and_clock(rig):
    truth, drive, shown = rig
    start = stepped(Calibration(truth.cameras), "right", np.radians([0.15, -0.2, 0.1]))
    start = replace(start, rectifications=(rectification_of(start, "left", "right"),))
    height_m, poses = truth.T("imu", "lidar")[2, 3], shown.recording(range(8))
    result = stereorig.calibrate_jointly(
        drive, start, board=BOARD_SPEC, board_recording=poses, lidar_height_m=height_m
    )
    assert result.sound and result.details["evidence"] == ["board", "scene", "motion"]
    for name, most_deg, most_m in (("right", 0.01, 1e-6), ("lidar", 0.05, 0.005), ("imu", 0.07, 0.02)):
        error = steps_of(invert(truth.T("left", name)) @ result.solved.T("left", name))
        assert np.degrees(np.linalg.norm(error[:3])) < most_deg and np.linalg.norm(error[3:]) < most_m, name
        assert (np.abs(error[:5]) < 4 * np.sqrt(np.diag(result.sensors[name].covariance))[:5]).all(), name
    for name, mount in truth.mounts.items():
        assert result.solved.mounts[name].time_offset_s == pytest.approx(mount.time_offset_s, abs=1e-3)
    assert fits_cameras(result.solved, result.solved.rectifications[0])
    assert all(each.left_out < 1.5 * each.after for each in result.residuals[:6])  # of the board and scene
    covariance = json.loads(calibration_to_json(result.calibration))["evidence"]["joint"]["covariance"]
    rows, matrix = covariance["rows"], np.array(covariance["matrix"])
    lidar, imu = rows.index("lidar ry_rad"), rows.index("imu ry_rad")
    assert len(rows) == 20 and matrix[lidar, imu] == pytest.approx(matrix[lidar, lidar], rel=0.1)


def test_a_lidar_that_moved_between_the_board_and_the_drive_is_not_averaged_quietly(rig):
    truth, drive, shown = rig
    poses = shown.recording(range(6))
    stream, R = (
        poses.lidars["lidar"],
        stepped(truth, "left", np.radians([0, 0, 0.8])).sensors["left"].T_rig_sensor[:3, :3],
    )

    def turned(index):
        return replace(scan := stream.read(index), points=(scan.points @ R).astype(np.float32))

    poses = replace(poses, lidars={"lidar": replace(stream, read=turned)})
    result = stereorig.calibrate_jointly(replace(drive, imus={}), board=BOARD_SPEC, board_recording=poses)
    assert not result.sound and "A mount may have moved" in result.verdict


def test_what_is_missing_is_named(rig):
    _, drive, shown = rig
    with pytest.raises(InputError, match="no calibration of its cameras"):
        stereorig.calibrate_jointly(replace(drive, calibration=None))
    with pytest.raises(InputError, match="in metres"):
        stereorig.calibrate_jointly(replace(drive, calibration=None), board=BOARD_SPEC, lidar_height_m=810)
    with pytest.raises(InputError, match="with --board"):
        stereorig.calibrate_jointly(drive, board_recording=shown.recording([0]))
