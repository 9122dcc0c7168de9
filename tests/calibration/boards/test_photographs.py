"""Detection on real photographs, against the figures that OpenCV gives on them."""

import cv2
import numpy as np
import pytest

from calibration.boards.boards import parse_board
from calibration.boards.detection import detect_board, detect_boards
from calibration.boards.diagnosis import what_is_there

CHARUCO = "charuco:8x11:24mm:18.75mm:4X4_1000"


def photographs(data, pattern):
    return [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted((data / "boards").glob(pattern))]


@pytest.mark.parametrize(
    ("pattern", "text", "most_rms_px"),
    [
        ("opencv-stereo/left*", "chessboard:9x6:25mm", 0.85 * 0.195),
        ("opencv-stereo/right*", "chessboard:9x6:25mm", 0.85 * 0.207),
        ("chessboard-3cam-mixed/*/stereo_l.jpg", "chessboard:7x10:22.564mm", 0.5 * 0.437),
        ("chessboard-3cam-mixed/*/stereo_r.jpg", "chessboard:7x10:22.564mm", 0.5 * 0.328),
        ("chessboard-3cam-mixed/*/depth*", "chessboard:7x10:22.564mm", 0.7 * 0.164),
        ("charuco-4cam/back/*", CHARUCO, 0.85 * 0.205),
        ("charuco-4cam/side/*", CHARUCO, 0.9 * 0.439),
        ("fisheye/*.jpg", "chessboard:8x6:32.5mm", None),
        ("circles-symmetric/*.png", "circles:5x6:10mm", 0.42),
    ],
)
def test_every_point_is_found_and_fits_a_camera(data, pattern, text, most_rms_px):
    board, images = parse_board(text), photographs(data, pattern)
    found = [detect_board(image, board) for image in images]
    assert images
    assert [len(view) for view in found] == [len(board.corners)] * len(images)
    if most_rms_px:
        points, pixels = [np.float32(board.corners)] * len(found), [np.float32(view.pixels) for view in found]
        assert cv2.calibrateCamera(points, pixels, images[0].shape[::-1], None, None)[0] < most_rms_px


def test_the_reference_aprilgrid_tags_are_found_under_their_own_ids(data):
    folder, board = data / "boards/aprilgrid-euroc", parse_board("aprilgrid:6x6:88mm:0.3")
    reference = np.loadtxt(folder / "reference_corners.csv", delimiter=",", skiprows=1)
    tags = 0
    for frame, camera in np.unique(reference[:, :2].astype(int), axis=0):
        theirs = reference[(reference[:, :2] == (frame, camera)).all(axis=1)]
        found = detect_board(cv2.imread(str(folder / f"{frame}_{camera}.jpg")), board)
        ids, ours, matched = np.intersect1d(found.ids, theirs[:, 2].astype(int), return_indices=True)
        assert np.abs(found.pixels[ours] - theirs[matched, 3:]).max() < 2
        tags += (np.bincount(ids // 4) == 4).sum()
    assert tags >= 1020


def test_all_five_boards_of_the_dark_pair(data):
    board = parse_board("charuco:12x8:33.97mm:25.48mm:4X4_1000")
    left, right = (detect_boards(image, board) for image in photographs(data, "charuco-12mpx/*.jpg"))
    for found in left, right:
        assert [(sheet.sheet, len(sheet)) for sheet in found] == [
            (first, 40) for first in (0, 72, 145, 217, 290)
        ]


def test_a_camera_that_is_upside_down_numbers_the_corners_alike(data):
    board = parse_board("chessboard:7x10:22.564mm")
    for image in photographs(data, "chessboard-3cam-mixed/1/*.jpg"):
        upright, turned = (detect_board(view, board).pixels for view in (image, image[::-1, ::-1]))
        assert np.abs(upright + turned + 1 - image.shape[::-1]).max() < 0.15


def test_a_part_of_a_larger_board_is_not_taken_for_the_board(data):
    images, stated = photographs(data, "opencv-stereo/left*.jpg"), parse_board("chessboard:8x6:25mm")
    assert any(cv2.findChessboardCorners(image, (8, 6))[0] for image in images)
    assert not any(detect_board(image, stated) for image in images)
    assert all("9 x 6 inner corners" in what_is_there(image, stated) for image in images)


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("charuco-4cam/back/*-0.jpg", "charuco:8x11:25mm:19mm:4X4_1000"),
        ("aprilgrid-euroc/12_0.jpg", "aprilgrid:6x6:25mm:0.3"),
        ("circles-symmetric/*12-45.png", "6 x 5 circles"),
    ],
)
def test_other_kinds_of_board_are_named(data, pattern, words):
    assert words in what_is_there(photographs(data, pattern)[0], parse_board("chessboard:9x6:25mm"))
