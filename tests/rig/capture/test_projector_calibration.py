import cv2
import numpy as np
import pytest

import stereorig
from calibration.boards.detection import Detection
from calibration.geometry import rotation_angle
from calibration.projectors.decoding import decode_corners
from calibration.solving.adjustment import adjust
from calibration.solving.solution import solve_cameras
from calibration.solving.views import Shot
from foundation.errors import DeviceError, InputError, Refusal
from rig.simulation.world.lab import BOARD_SPEC
from tests.rig.capture.labs import coded_board, command, fault, lab_rig

BOARD = stereorig.parse_board("chessboard:9x7:75mm")


@pytest.fixture(scope="module")
def real(data):
    folder = data / "structured-light/procam-graycode"
    return folder / "capture_0", np.loadtxt(folder / "reference_corners.csv", delimiter=",", skiprows=1)


@pytest.fixture(scope="module")
def pictures(real):
    return [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(real[0].glob("*.png"))]


def decoding_error_px(pictures, table):
    found = stereorig.detect_board(pictures[40], BOARD)
    corners = decode_corners(found, *pictures[40:], iter(pictures), (1024, 768)).corners
    gaps = np.linalg.norm(corners.pixels[:, None] - table[:63, 6:], axis=2).min(axis=1)
    return len(corners), np.sqrt(np.mean(gaps**2)) if len(gaps) else None


def test_real_codes_decode_as_the_table_has_them(real, pictures):
    count, error_px = decoding_error_px(pictures, real[1])
    assert count == 63 and error_px < 0.06


def test_a_camera_too_coarse_for_the_finest_stripes_still_decodes(real, pictures):
    coarse = [cv2.resize(each, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA) for each in pictures]
    count, error_px = decoding_error_px(coarse, real[1])
    assert count >= 60 and error_px < 0.4


def test_pictures_in_the_wrong_order_give_no_corner(real, pictures):
    assert decoding_error_px([*pictures[1:40], pictures[0], *pictures[40:]], real[1])[0] == 0


def test_the_table_solves_better_than_opencv_solves_it(real):
    poses = real[1].reshape(5, 63, 8)
    views = {
        Shot(at): {
            "camera": Detection(np.arange(63), p[:, 4:6]),
            "projector": Detection(np.arange(63), p[:, 6:]),
        }
        for at, p in enumerate(poses)
    }
    solution = solve_cameras(views, BOARD, {"camera": (1280, 1024), "projector": (1024, 768)})
    every_corner = adjust(solution.joint, views)
    assert np.sqrt(np.mean([every_corner.rms_px(name) ** 2 for name in solution.cameras])) < 0.312
    projector = solution.cameras["projector"]
    assert projector.K[0, 0] == pytest.approx(1891, rel=0.01) and projector.K[1, 2] > 768
    assert solution.pairs[0].baseline_m == pytest.approx(0.679, rel=0.015)


def test_loose_pictures_need_the_size_and_enough_poses(real):
    recording = stereorig.open_recording([f"camera={real[0].parent}/capture_*/graycode_*.png"])
    with pytest.raises(InputError, match="--size"):
        stereorig.calibrate_projectors(recording, BOARD)
    with pytest.raises(InputError, match=r"42 whole frame sets, but each pose .* has 46"):
        stereorig.calibrate_projectors(recording, BOARD, size_px=(1920, 1080))
    with pytest.raises(Refusal, match=r"1 of 1 poses\. It needs 4"):
        stereorig.calibrate_projectors(recording, BOARD, size_px=(1024, 768))


def test_a_simulated_projector_is_found_and_the_cameras_are_kept(tmp_path, tmp_path_factory):
    folder, lab, findings = coded_board(tmp_path_factory.getbasetemp())
    assert all(each.level != "failure" and "black" not in each.text for each in findings)
    assert "pose 1" in findings[0].text
    options = "--board", BOARD_SPEC, "--calibration", folder / "cameras.json", "-o", tmp_path / "all.json"
    assert "p1: 256 x 160" in command("calibrate", "projector", folder / "codes", *options)
    found, true = stereorig.load_calibration(tmp_path / "all.json"), lab.projectors["p1"]
    assert list(found.cameras) == ["left", "right"] and list(found.projectors) == ["p1"]
    assert np.allclose(found.T("left", "right"), lab.calibration.T("left", "right"), rtol=0, atol=1e-12)
    projector = found.projectors["p1"]
    assert pytest.approx(true.K, abs=3) == projector.K
    assert np.linalg.norm((projector.T_rig_sensor - true.T_rig_sensor)[:3, 3]) < 0.008
    assert np.degrees(rotation_angle(np.linalg.inv(true.T_rig_sensor) @ projector.T_rig_sensor)) < 0.8


def test_a_projector_that_freezes_among_its_codes_leaves_no_pose(tmp_path):
    rig = lab_rig(tmp_path, [fault("frozen", "p1", start_s=9)], projectors=1)
    with (
        pytest.raises(DeviceError, match="next code"),
        stereorig.open_capture(rig, tmp_path / "out", "codes") as capture,
    ):
        capture.shoot_codes()
    recording = stereorig.open_recording(tmp_path / "out")
    assert len(recording) and not stereorig.scene_shots(recording).poses
