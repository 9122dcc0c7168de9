from dataclasses import replace

import cv2
import numpy as np
import pytest

import stereorig
from calibration.calibration import Calibration
from calibration.rectification import Framing
from foundation.errors import Cancelled, InputError, Refusal
from rig.jobs.board_search import MOST_FRAMES_SEARCHED, search_for_board
from rig.jobs.calibrate_cameras import calibrate_cameras
from rig.jobs.rectify import rectify
from rig.recordings.recording import MISSING, FrameTable, Recording
from rig.recordings.streams import CameraStream
from tests.calibration.scenes import BOARD, board_poses, render, stereo_pair

CAMERAS = stereo_pair(size=(640, 400), focal=450)


def recording_of(images, calibration=None, **stream_options):
    """Frames are numbered from 50, and None is a lost image."""
    count = len(next(iter(images.values())))
    times = np.arange(count)
    members = {
        name: np.where([image is None for image in stack], MISSING, times) for name, stack in images.items()
    }
    streams = {
        name: CameraStream(times, stack.__getitem__, **{"serial": f"{name}-1", **stream_options})
        for name, stack in images.items()
    }
    return Recording(
        "bench", "test", (), FrameTable(times + 50, times, members), streams, calibration=calibration
    )


def mosaic(grey):
    """12-bit RGGB under a warm light."""
    return (grey * np.tile([[16, 13], [13, 9]], (200, 320))).astype(np.uint16)


@pytest.fixture(scope="module")
def images():
    poses = list(board_poses(11, np.random.default_rng(1), spread=(0.25, 0.15), ranges=(0.8, 1.0)))
    stacks = {name: [mosaic(render(cam, T)) for T in poses] for name, cam in CAMERAS.items()}
    stacks["right"][2] = None
    return stacks


@pytest.fixture(scope="module")
def recording(images):
    return recording_of(images, bayer="rggb", bits=12, offset_px=(16, 8))


@pytest.fixture(scope="module")
def result(recording):
    return calibrate_cameras(recording, BOARD)


def test_a_rendered_rig_is_recovered(result):
    calibration = result.calibration
    assert calibration.T("left", "right")[:3, 3] == pytest.approx([0.12, 0.003, -0.002], abs=5e-4)
    for name, truth in CAMERAS.items():
        assert np.abs(calibration.cameras[name].K - truth.K).max() < 1
        assert (calibration.cameras[name].serial, calibration.cameras[name].offset_px) == (
            f"{name}-1",
            (16, 8),
        )
    assert result.boards_found == {"left": 11, "right": 10}
    assert result.row_error_px < 0.1
    assert calibration.rectifications[0].pair == ("left", "right")


def test_rectified_images_keep_their_depth_and_measure_the_board(recording, result, tmp_path):
    out = tmp_path / "rectifié"
    done = rectify(recording, out, result.calibration, frames="51-53")
    assert done.frames == [51, 53]
    assert "was not sound" in done.notes[0] and "Left out 1 of 3" in done.notes[1]
    left, right = (
        cv2.imdecode(np.fromfile(out / name / "0000000053.png", np.uint8), cv2.IMREAD_UNCHANGED)
        for name in CAMERAS
    )
    assert (left.dtype, left.shape) == (np.uint16, (400, 640, 3))
    assert left[..., 2].mean() / left[..., 0].mean() == pytest.approx(16 / 9, rel=0.02)

    written = stereorig.load_calibration(out / "calibration.json")
    assert written.rectified
    in_left, in_right = (stereorig.detect_board(image, BOARD).pixels for image in (left, right))
    disparity, row_gap = (in_left - in_right).T
    assert np.abs(row_gap).max() < 0.3
    rays = written.cameras["left"].unproject(in_left)
    depth = written.cameras["left"].K[0, 0] * written.T("left", "right")[0, 3] / disparity
    points = rays * (depth / rays[:, 2])[:, None]
    assert np.linalg.norm(points[-1] - points[0]) == pytest.approx(np.hypot(0.4, 0.25), rel=0.005)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"size_px": (1280, 800)}, "is 640 x 400, but the calibration is for 1280 x 800"),
        ({"serial": "other"}, "serial right-1, but the calibration is for serial other"),
        ({"offset_px": (0, 0)}, "region at"),
    ],
)
def test_another_cameras_calibration_is_refused(recording, result, tmp_path, change, words):
    cameras = result.calibration.cameras
    with pytest.raises(InputError, match=words):
        rectify(
            recording,
            tmp_path / "out",
            Calibration({**cameras, "right": replace(cameras["right"], **change)}),
        )
    assert not list(tmp_path.iterdir())


def test_a_cancelled_job_leaves_nothing(recording, result, tmp_path):
    def cancel(stage, done, total):
        if done == 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        rectify(recording, tmp_path / "out", result.calibration, progress=cancel)
    assert not list(tmp_path.iterdir())
    with pytest.raises(Cancelled):
        calibrate_cameras(recording, BOARD, progress=cancel)


@pytest.mark.parametrize("name", ["../escaped", "..", "a\\b", "calibration.json"])
def test_a_camera_name_cannot_leave_the_output(images, tmp_path, name):
    calibration = Calibration({"left": CAMERAS["left"], name: CAMERAS["right"]})
    with pytest.raises(InputError, match="cannot name a sensor"):
        rectify(recording_of({"left": images["left"], name: images["right"]}, calibration), tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_rectified_size_that_would_fill_the_memory_is_refused(images, tmp_path):
    with pytest.raises(InputError, match="over 25 times the pixels"):
        rectify(
            recording_of(images, Calibration(CAMERAS)),
            tmp_path / "out",
            framing=Framing(size_px=(14000, 14000)),
        )


def test_rectified_images_refuse_a_calibration_that_would_warp_them(images, result, tmp_path):
    already = recording_of(images, Calibration(CAMERAS, rectified=True))
    with pytest.raises(InputError, match="already rectified"):
        rectify(already, tmp_path / "out", result.calibration)


def test_one_set_of_images_for_two_cameras_is_refused(images):
    with pytest.raises(Refusal, match="very same images"):
        calibrate_cameras(recording_of({"a": images["left"], "b": images["left"]}, bayer="rggb"), BOARD)


def test_a_change_of_image_size_is_named(images):
    with pytest.raises(InputError, match="frame 51 of 'left' is 640 x 200"):
        calibrate_cameras(recording_of({"left": [images["left"][0], images["left"][1][:200]]}), BOARD)


def test_a_long_recording_is_sampled_from_end_to_end():
    read = []

    class Blank(list):
        def __getitem__(self, index):
            read.append(index)
            return np.zeros((8, 8), np.uint8)

    with pytest.raises(Refusal, match=r"not found.*300 of 5000 frames"):
        search_for_board(recording_of({"left": Blank(range(5000))}), BOARD, None, None, lambda *_: None)
    assert (len(set(read)), min(read), max(read)) == (MOST_FRAMES_SEARCHED, 0, 4999)
