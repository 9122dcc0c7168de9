"""`calibrate lidar --board` against the simulator's truth and ACFR's published result."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import stereorig
from calibration.calibration import Calibration
from calibration.geometry import invert, make_transform, rotation_angle, steps_of
from calibration.mounting.board.finding.marks import Marks
from calibration.mounting.board.finding.rays import Sweep
from foundation.errors import InputError, Refusal
from rig.recordings.calibrations import calibration_for
from rig.simulation.films import board_film
from rig.simulation.world.mounts import BOARD_SPEC

POSES = range(10)


@pytest.fixture(scope="module")
def session():
    film = board_film((640, 400))
    film = replace(
        film, journey=replace(film.journey, elevations_deg=np.linspace(-20, 8, 32), range_bias_m=0.025)
    )
    return film.truth, replace(film.recording(POSES, imu=False), calibration=Calibration(film.truth.cameras))


def with_scans(recording, scan_of):
    stream = recording.lidars["lidar"]
    return replace(
        recording, lidars={"lidar": replace(stream, read=lambda index: scan_of(stream.read, index))}
    )


def test_a_lidar_upside_down_with_long_ranges_and_a_pose_that_moved(session):
    truth, recording = session
    R = Rotation.from_euler("xz", [180, 70], degrees=True).as_matrix()

    def scan_of(read, index):
        moved_m = [0.06, 0, 0] if index == 4 else 0
        return replace(read(index), points=((read(index).points + moved_m) @ R).astype(np.float32))

    result = stereorig.calibrate_lidar_with_board(with_scans(recording, scan_of), BOARD_SPEC)
    T_left_lidar = truth.T("left", "lidar") @ make_transform(R, np.zeros(3))
    error = steps_of(invert(T_left_lidar) @ result.solved.T("left", "lidar"))
    assert result.sound and list(result.details["frames_rejected"]) == [4]
    assert np.degrees(np.linalg.norm(error[:3])) < 0.05 and np.linalg.norm(error[3:]) < 0.005
    assert (np.abs(error) < 3 * np.sqrt(np.diag(result.sensors["lidar"].covariance))).all()
    assert result.details["range_bias_m"] == pytest.approx(0.025, abs=0.003)
    assert result.details["plate_m"] == pytest.approx([1.16, 0.86], abs=0.01)
    assert not any("Distances" in note for note in result.notes)


def test_a_print_of_another_size_is_not_trusted_then_or_later(session, tmp_path):
    truth, recording = session
    one_eyed = Calibration({"left": truth.cameras["left"]})
    result = stereorig.calibrate_lidar_with_board(recording, "chessboard:9x6:97mm", one_eyed, frames="1-5")
    assert not result.sound and re.search(r"\+[23]\.\d % from those by the cameras", result.verdict)
    stereorig.save_calibration(result.calibration, tmp_path / "doubted.json")
    doubted = stereorig.load_calibration(tmp_path / "doubted.json")
    for source, given in ((recording, doubted), (replace(recording, calibration=doubted), None)):
        assert re.search("was not sound .* Measure the print", calibration_for(source, given)[1][-1])
    assert not doubted.with_mount("lidar", "lidar", np.eye(4)).doubts


def test_a_mark_on_a_line_along_the_scan_counts_for_more():
    T_board_lidar = make_transform([[0, -1, 0], [0, 0, -1], [1, 0, 0]], [0, 0, -3])  # upright, 3 m ahead
    points = np.array([[3, 0, 0], [3, 0, 0], [3, 2, 0], [-3, 0, 0]], np.float32)
    rays = Sweep.of(points, np.zeros(4), np.full(4, -1)).towards(np.array([3.0, 0, 0]), 1)
    assert np.array_equal(rays.points, points[:2])
    upright, level = Marks(rays, np.eye(2), np.zeros(2), np.ones((2, 1))).noises(T_board_lidar, 0.25)
    assert level / upright == pytest.approx(0.25 / np.hypot(1, 0.25))


def test_what_cannot_place_it_is_refused(session):
    recording = session[1]
    with pytest.raises(Refusal, match="needs 3"):
        stereorig.calibrate_lidar_with_board(recording, BOARD_SPEC, frames="0-1")
    with pytest.raises(Refusal, match="images and scans are paired"):
        stereorig.calibrate_lidar_with_board(
            with_scans(recording, lambda read, index: read(9 - index)), BOARD_SPEC, frames="0-5"
        )
    with pytest.raises(InputError, match="holds no LiDAR"):
        stereorig.calibrate_lidar_with_board(replace(recording, lidars={}), BOARD_SPEC)


def test_acfr_from_its_files_alone(data, cli, tmp_path):
    folder, out, page = data / "lidar-board/acfr-vlp16", tmp_path / "rig.json", tmp_path / "report.html"
    source = f"camera={folder}/images/*.png", f"lidar={folder}/pcd/*.pcd"
    options = "--board", "chessboard:7x5:95mm", "--calibration", folder / "camera_info.yaml"
    said = cli("calibrate", "lidar", *source, *options, "-o", out, "--report", page, "--json").json
    rows = np.genfromtxt(folder / "calibration_quickstart.csv", delimiter=",", skip_header=1)
    angles, place_m = np.split(np.median(rows, axis=0), 2)
    published = make_transform(Rotation.from_euler("xyz", angles).as_matrix(), place_m)
    apart = invert(published) @ stereorig.load_calibration(out).T("lidar", "camera")
    assert np.degrees(rotation_angle(apart)) < 1 and np.linalg.norm(apart[:3, 3]) < 0.03
    assert len(said["frames_used"]) == 8 and said["residuals"][0]["left_out"] < 16.7
    assert page.read_text(encoding="utf-8").count("data:image/jpeg") == 6
