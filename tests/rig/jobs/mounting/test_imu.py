"""`calibrate imu` against the simulator's truth and KITTI's file. The joint calibration's tests use scans."""

from dataclasses import replace

import numpy as np
import pytest
import typer
from scipy.spatial.transform import Rotation

import stereorig
from calibration.calibration import Calibration
from calibration.geometry import invert, motions, steps_of
from calibration.mounting.result import MountResult
from foundation.errors import InputError, Refusal
from rig.simulation.journeys import START_NS, Journey
from rig.simulation.world import roads
from ui.cli.mounting import run_mount_job

EIGHTS = Journey(roads.yard(0), roads.figure_of_eight, imu_offset_s=0.0137)


def error_of(result, truth):
    return steps_of(invert(truth.T("lidar", "imu")) @ result.solved.T("lidar", "imu"))


def held(result):
    return [each.name for each in result.sensors["imu"].undetermined]


def poses_file(folder, journey, seconds):
    """As TUM's format has them."""
    times_s = np.arange(10 * seconds) / 10
    poses = journey.T_world_lidar(times_s)
    rows = np.column_stack(
        [START_NS / 1e9 + times_s, poses[:, :3, 3], Rotation.from_matrix(poses[:, :3, :3]).as_quat()]
    )
    np.savetxt(folder / "poses.txt", rows, "%.9f", header="time x y z qx qy qz qw")
    return folder / "poses.txt"


def test_intervals_cover_a_real_units_errors_and_height_is_held(tmp_path):
    truth = EIGHTS.truth
    imu = truth.mounts["imu"]
    wrong = replace(
        imu, T_rig_sensor=imu.T_rig_sensor @ motions(np.array([0, 0, 3, 0.4, -0.3, 0.25])), time_offset_s=0.7
    )
    start = Calibration({**truth.mounts, "imu": wrong})
    result = stereorig.calibrate_imu(
        EIGHTS.recording(range(600)), start, trajectory=poses_file(tmp_path, EIGHTS, 60)
    )
    error, sensor = error_of(result, truth), result.sensors["imu"]
    assert (np.degrees(np.abs(error[:3])) < np.minimum(sensor.rotation_95_deg, 0.05)).all()
    assert (np.abs(error[3:5]) < np.minimum(sensor.translation_95_m[:2], 0.02)).all()
    assert abs(result.solved.mounts["imu"].time_offset_s - 0.0137) < sensor.time_offset_95_s
    assert error[5] == pytest.approx(0.25, abs=0.005) and "--lidar-height" in result.advice[0]
    assert "on the LiDAR's axes" in result.notes[-1]


def test_a_straight_road_holds_the_lever_arm_and_says_how_to_drive(tmp_path):
    journey = replace(EIGHTS, T_world_vehicle=roads.straight_route(15))
    path = poses_file(tmp_path, journey, 30)
    result = stereorig.calibrate_imu(journey.recording(range(300)), journey.truth, trajectory=path)
    assert {"forward position", "sideways position", "height"} <= set(held(result))
    assert np.linalg.norm(error_of(result, journey.truth)[3:]) < 1e-4
    assert any("figures of eight" in advice for advice in result.advice)


def test_with_nothing_given_a_loose_lever_arm_is_kept_and_called_loose(tmp_path):
    journey = replace(EIGHTS, T_world_vehicle=roads.circuit_route, seed=9)
    result = stereorig.calibrate_imu(
        journey.recording(range(600)), trajectory=poses_file(tmp_path, journey, 60)
    )
    error = error_of(result, journey.truth)
    assert result.sensors["imu"].translation_95_m[0] > 0.15 and held(result) == ["height"]
    assert np.degrees(np.linalg.norm(error[:3])) < 0.05 and np.linalg.norm(error[3:5]) < 0.1
    assert any("figures of eight" in advice for advice in result.advice)


def test_another_drive_or_a_moment_of_this_one_is_refused(tmp_path):
    other = poses_file(tmp_path, replace(EIGHTS, T_world_vehicle=roads.circuit_route), 30)
    with pytest.raises(Refusal, match="No mount makes"):
        stereorig.calibrate_imu(EIGHTS.recording(range(300)), trajectory=other)
    with pytest.raises(Refusal, match="12 are needed"):
        stereorig.calibrate_imu(EIGHTS.recording(range(20)), trajectory=poses_file(tmp_path, EIGHTS, 2))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "0 values"),
        ("1 0 0 0 0 1 0 0 0 0 1 0\n1 0 0\n", "Pose 2 does not have 12"),
        ("2 0 0 0 0 1 0 0 0 0 1 0\n", "no rotation"),
        ("1 0 0 0 0 0 0 1\n1 0 0 0 0 0 0 1\n", "not later"),
        ("1 0 0 0 0 0 0 1\n2 0 0 0 0 0 0 1\n", "Unix seconds"),
        ("1 0 0 nan 0 0 0 1\n", "not finite"),
    ],
)
def test_a_bad_file_of_poses_is_named(tmp_path, text, words):
    (tmp_path / "poses.txt").write_text(text)
    with pytest.raises(InputError, match=words):
        stereorig.calibrate_imu(EIGHTS.recording(range(20)), trajectory=tmp_path / "poses.txt")


def test_kitti_drive_0027_also_with_its_poses_a_frame_late(data, cli, tmp_path):
    drive, poses = (
        data / "kitti/raw/2011_09_30/2011_09_30_drive_0027_sync",
        data / "kitti/lidar-odometry/07.txt",
    )
    start = data / "kitti/raw/2011_09_26/calib_imu_to_velo.txt"
    out = tmp_path / "imu.json"
    said = cli(
        "calibrate", "imu", drive, "--trajectory", poses, "--calibration", start, "-o", out, "--json"
    ).json
    imu = said["sensors"]["imu"]
    assert [each["name"] for each in imu["undetermined"]] == ["height"]
    assert [each is None for each in imu["translation_95_m"]] == [False, False, True]
    assert imu["change"]["angle_deg"] < 0.35 and imu["change"]["distance_m"] < 0.1
    lines = poses.read_text().splitlines()
    (tmp_path / "late.txt").write_text("\r\n".join(lines[:1] + lines), encoding="utf-8-sig")
    late = stereorig.calibrate_imu(
        stereorig.open_recording(drive), stereorig.load_calibration(out), trajectory=tmp_path / "late.txt"
    )
    assert late.change("imu").time_offset_s == pytest.approx(0.104, abs=0.002)


def test_a_straight_stretch_is_refused_with_advice_on_what_it_lacks(data):
    drive = stereorig.open_recording(data / "kitti/raw/2011_09_30/2011_09_30_drive_0027_sync")
    with pytest.raises(Refusal, match=r"does not show the roll .* figures of eight"):
        stereorig.calibrate_imu(drive, trajectory=data / "kitti/lidar-odometry/07.txt", frames="780-850")


def test_a_result_that_is_not_to_be_trusted_is_written_and_exits_with_1(data, tmp_path, capsys):
    drive = data / "kitti/raw/2011_09_30/2011_09_30_drive_0027_sync"
    doubted = MountResult("imu", EIGHTS.truth, None, {}, doubts=["The drive shows nothing of the mount."])
    with pytest.raises(typer.Exit) as stop:
        run_mount_job(lambda *_: doubted, [str(drive)], tmp_path / "imu.json", None, None, False, False)
    assert stop.value.exit_code == 1 and "Not to be trusted" in capsys.readouterr().out
    assert not stereorig.load_calibration(tmp_path / "imu.json").evidence["imu"]["sound"]


def test_a_height_that_was_given_is_not_asked_for(tmp_path):
    poses = poses_file(tmp_path, EIGHTS, 20)
    result = stereorig.calibrate_imu(EIGHTS.recording(range(200)), trajectory=poses, lidar_height_m=0.8)
    assert held(result) == ["height"] and "--lidar-height" not in " ".join(result.advice)
