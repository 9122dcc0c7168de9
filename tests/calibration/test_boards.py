import contextlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.boards.boards import parse_board
from calibration.boards.detection import detect_board
from calibration.geometry import transform_points
from foundation.errors import InputError
from tests.calibration.scenes import BOARD, camera, opencv_pixels, pose, render


def picture_and_truth(size=(640, 400), roll=10, distance=1.0):
    cam = camera(size=size, focal=size[0] * 0.9)
    T_cam_board = pose((20, -25, 0), (0.03, 0, distance)) @ pose((0, 0, roll)) @ pose(shift=(-0.2, -0.125, 0))
    return render(cam, T_cam_board), opencv_pixels(cam, transform_points(T_cam_board, BOARD.corners))


@pytest.mark.parametrize(
    "text", ["chessboard:9x6:25mm", " Chessboard : 9 × 6 : 2.5 cm", "chessboard:9X6:.025m"]
)
def test_a_board_is_read_in_metres(text):
    board = parse_board(text)
    assert board.corners.shape == (54, 3)
    assert board.corners[[1, 9, -1]] == pytest.approx(
        np.array([[25, 0, 0], [0, 25, 0], [200, 125, 0]]) / 1000
    )
    assert str(board) == "chessboard:9x6:25mm"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("9x6", "Write it like chessboard:9x6:25mm"),
        ("chessboard:9x6:25", "unit"),
        ("chessboard:9x6:24,5mm", "decimal point"),
        ("chessboard:9x6:25m", "Check the unit"),
        ("chessboard:2x6:25mm", "3 to 100"),
        ("chessboard:90000x6:25mm", "3 to 100"),
    ],
)
def test_a_wrong_board_is_explained(text, words):
    with pytest.raises(InputError, match=words):
        parse_board(text)


@given(st.text() | st.from_regex(r"chessboard:\d{1,2}x\d{1,2}:[\d.]{1,4}(mm|in)", fullmatch=True))
def test_any_text_is_refused_or_names_a_board(text):
    with contextlib.suppress(InputError):
        board = parse_board(text)
        assert parse_board(str(board)).corners == pytest.approx(board.corners)


@pytest.mark.parametrize(
    "scene", [{}, {"roll": 100}, {"roll": 190}, {"distance": 2.5}, {"size": (1920, 1200)}], ids=str
)
def test_corners_are_exact_and_keep_their_numbers_however_the_board_is_held(scene):
    picture, truth = picture_and_truth(**scene)
    found = detect_board(picture, BOARD)
    assert np.abs(found.pixels - truth[found.ids]).max() < 0.1


def test_a_board_too_small_for_the_reduced_image_is_found():
    picture, truth = picture_and_truth(distance=1.3)
    wall = np.pad(picture, ((900, 1100), (1500, 1900)), constant_values=110)
    assert np.abs(detect_board(wall, BOARD).pixels - truth - [1500, 900]).max() < 0.1


def test_every_kind_of_image_gives_the_same_corners():
    grey, truth = picture_and_truth()
    twelve_bits = grey.astype(np.uint16) << 4
    for image in (
        grey[..., None],
        cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)[..., ::-1],
        cv2.cvtColor(grey, cv2.COLOR_GRAY2BGRA),
        cv2.cvtColor(twelve_bits, cv2.COLOR_GRAY2BGRA),
        twelve_bits,
        twelve_bits << 4,
        grey / 255,
    ):
        assert np.abs(detect_board(image, BOARD).pixels - truth).max() < 0.1


def test_no_board_gives_none_and_no_image_an_error():
    cut_off = picture_and_truth()[0][:, :360]
    for image in (cut_off, np.zeros((300, 400), np.uint16), np.zeros((2, 5000), np.uint8)):
        assert detect_board(image, BOARD) is None
    with pytest.raises(InputError, match="file was read"):
        detect_board(None, BOARD)


def test_a_part_of_a_larger_board_is_not_taken_for_the_board(data):
    photographs = [
        cv2.imread(str(path)) for path in sorted((data / "boards/opencv-stereo").glob("left*.jpg"))
    ]
    assert any(cv2.findChessboardCorners(image, (8, 6))[0] for image in photographs)
    assert not any(detect_board(image, parse_board("chessboard:8x6:25mm")) for image in photographs)
