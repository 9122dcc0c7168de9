"""Detection against rendered truth."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import cv2
import numpy as np
import pytest

from calibration.boards.boards import parse_board
from calibration.boards.detection import detect_board, detect_boards
from calibration.boards.diagnosis import what_is_there
from foundation.errors import InputError
from tests.calibration.boards import photos
from tests.calibration.boards.photos import FISHEYE, WALL, exposed, misses

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

KINDS = CHESSBOARD, CHARUCO, APRILGRID, STAGGERED, CIRCLES = [
    parse_board(text)
    for text in (
        "chessboard:9x6:25mm",
        "charuco:8x6:24mm:18mm:5X5_250",
        "aprilgrid:6x5:88mm:0.3",
        "acircles:4x11:10mm",
        "circles:7x5:10mm",
    )
]
every_kind = pytest.mark.parametrize("board", KINDS, ids=str)
scene = cache(photos.scene)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def assert_all_found(image, truth, board, within_px):
    found = detect_board(image, board)
    assert len(found) == len(truth)
    assert rms(misses(found, truth, board)) < within_px
    return found


@every_kind
@pytest.mark.parametrize(
    ("exposure", "within_px"),
    [
        ({"bayer": True}, 0.02),
        ({"blur": 2.5}, 0.1),
        ({"gain": 0.12}, 0.1),
        ({"noise": 15}, 0.1),
        ({"uneven": 0.7}, 0.03),
        ({"gain": 1.8, "gamma": 0.5, "blur": 1.3}, 0.03),
        ({"jpeg": 40}, 0.03),
    ],
    ids=str,
)
def test_points_are_exact_in_any_exposure_and_beat_corner_sub_pix(board, exposure, within_px):
    shades, truth = scene(board, fill=0.55)
    image = exposed(shades, **exposure)
    found = assert_all_found(image, truth, board, within_px)
    if not board.centres:
        grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        theirs = cv2.cornerSubPix(grey, np.float32(truth), (4, 4), (-1, -1), (3, 40, 1e-3)).reshape(-1, 2)
        assert rms(misses(found, truth, board)) < rms(np.hypot(*(theirs - truth).T)) / 3


@every_kind
@pytest.mark.parametrize(
    "view",
    [
        {"roll": 100, "fill": 0.45},
        {"roll": 190, "tilt": (58, 15), "fill": 0.5},
        {"roll": 280, "fill": 0.24},
        {"lens": FISHEYE, "fill": 0.75, "tilt": (10, -15)},
    ],
    ids=["sideways", "upside down and steep", "small", "fisheye"],
)
def test_points_keep_their_numbers_however_the_board_is_held(board, view):
    shades, truth = scene(board, **view)
    assert_all_found(exposed(shades), truth, board, 0.06)


@every_kind
def test_a_small_board_in_a_large_image_and_one_that_fills_it(board):
    shades, truth = scene(board, roll=280, fill=0.24)
    wall = np.pad(exposed(shades), ((700, 300), (1100, 400)), constant_values=WALL)
    assert_all_found(wall, truth + np.array([1100, 700]), board, 0.06)
    shades, truth = scene(board, fill=0.55)
    large = cv2.resize(exposed(shades), None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    assert_all_found(large, 4 * truth + 1.5, board, 0.1)


@every_kind
def test_a_board_behind_glare(board):
    shades, truth = scene(board, fill=0.55)
    assert_all_found(exposed(shades / 10 + 150, noise=1), truth, board, 0.1)


@pytest.mark.parametrize("board", KINDS[1:], ids=str)
def test_inverted_prints(board):
    shades, truth = scene(board, fill=0.55)
    assert_all_found(~exposed(shades), truth, board, 0.02)


@pytest.mark.parametrize("size", ["8x6", "7x6"])
@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize("shift", [(0, 0), (0.5, 0.1), (-0.45, -0.2)])
def test_either_charuco_layout_whole_or_in_part(size, legacy, shift):
    board = parse_board(f"charuco:{size}:24mm:18mm:5X5_250")
    shades, truth = scene(board, legacy=legacy, shift=shift, fill=0.5)
    found = detect_board(exposed(shades), board)
    assert found.sheet == 0
    assert len(found) >= ((truth > 8) & (truth < np.array([792, 592]))).all(axis=1).sum()
    assert misses(found, truth, board).max() < 0.1


def test_a_view_that_cannot_tell_the_layouts_apart_gives_no_ids():
    board = parse_board("charuco:11x8:24mm:18mm:5X5_250")
    assert detect_board(exposed(scene(board, legacy=True, fill=2.0, tilt=(0, 0), roll=0)[0]), board) is None


def test_several_charuco_prints_in_one_view():
    (left, left_truth), (right, right_truth) = (
        scene(CHARUCO, fill=0.55),
        scene(CHARUCO, first=101, roll=200, fill=0.4),
    )
    first, second = detect_boards(exposed(np.hstack([left, right])), CHARUCO)
    assert (first.sheet, len(first), second.sheet, len(second)) == (0, 35, 101, 35)
    assert misses(first, left_truth, CHARUCO).max() < 0.05
    assert misses(second, right_truth + np.array([800, 0]), CHARUCO).max() < 0.05


def test_a_part_of_an_aprilgrid_that_begins_at_another_tag():
    board = parse_board("aprilgrid:7x4:50mm:0.25:40")
    shades, truth = scene(board, shift=(0.45, 0.2), roll=150)
    found = detect_board(exposed(shades), board)
    assert ((truth > 8) & (truth < np.array([792, 592]))).all(axis=1).sum() <= len(found) < 90
    assert misses(found, truth, board).max() < 0.2


@every_kind
def test_covered_points_are_left_out_and_their_neighbours_stay_put(board):
    shades, truth = scene(board, fill=0.55)
    x, y = np.int32(truth[len(truth) // 2 + 2])
    covered = shades.copy()
    covered[y - 9 : y + 30, x - 8 : x + 26] = 150
    found = detect_board(exposed(covered), board)
    assert len(truth) - 4 <= len(found) < len(truth)
    assert misses(found, truth, board).max() < 0.15


@pytest.mark.parametrize(
    ("board", "stated", "words"),
    [
        (CHESSBOARD, "chessboard:8x6:25mm", "9 x 6 inner corners"),
        (CHESSBOARD, "chessboard:10x7:25mm", "9 x 6 inner corners"),
        (CHESSBOARD, "aprilgrid:6x6:25mm:0.3", "9 x 6 inner corners"),
        (CHARUCO, "charuco:8x6:24mm:18mm:4X4_1000", "dictionary 5X5"),
        (CHARUCO, "charuco:6x8:24mm:18mm:5X5_250", "8 x 6"),
        (CHARUCO, "charuco:8x5:24mm:18mm:5X5_250", "8 x 6"),
        (APRILGRID, "aprilgrid:5x6:88mm:0.3", "6 tags in a row"),
        (APRILGRID, "aprilgrid:6x4:88mm:0.3", "0 to 29"),
        (APRILGRID, "aprilgrid:6x5:88mm:0.25", ":0.3"),
        (STAGGERED, "acircles:4x9:10mm", "staggered grid of 4 x 11"),
        (CIRCLES, "circles:6x5:10mm", "grid of 7 x 5"),
    ],
    ids=str,
)
def test_a_wrongly_stated_board_is_not_found_but_named(board, stated, words):
    image = exposed(scene(board, fill=0.55)[0])
    assert detect_board(image, parse_board(stated)) is None
    phrase = what_is_there(image, parse_board(stated))
    assert words in phrase
    suggested = parse_board(phrase.rpartition("try ")[2].rstrip(")"))
    assert len(detect_board(image, suggested)) == len(board.corners)


def test_every_kind_of_image_gives_the_same_corners():
    shades, truth = scene(CHESSBOARD, fill=0.55)
    grey = exposed(shades)
    twelve_bits = grey.astype(np.uint16) << 4
    beside_a_lamp = twelve_bits.copy()
    beside_a_lamp[:20, :20] = 65535
    for image in (
        grey[..., None],
        np.frombuffer(grey.tobytes(), np.uint8).reshape(grey.shape),
        cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)[..., ::-1],
        cv2.cvtColor(grey, cv2.COLOR_GRAY2BGRA),
        cv2.cvtColor(twelve_bits, cv2.COLOR_GRAY2BGRA),
        twelve_bits << 4,
        beside_a_lamp,
        grey / 255,
    ):
        assert_all_found(image, truth, CHESSBOARD, 0.02)


@every_kind
def test_no_board_gives_none_and_no_image_an_error(board):
    speckle = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (300, 400), np.uint8), (0, 0), 1.5)
    for image in (speckle, np.zeros((300, 400), np.uint16), np.zeros((2, 5000), np.uint8), np.ones((1, 1))):
        assert detect_board(image, board) is None
        assert board is not CHESSBOARD or what_is_there(image, board) is None
    with pytest.raises(InputError, match="file was read"):
        detect_board(None, board)


def test_a_chessboard_with_a_column_out_of_view_is_not_numbered():
    shades, truth = scene(CHESSBOARD, roll=0, tilt=(0, 0))
    assert detect_board(exposed(shades)[:, : int(truth[:, 0].max()) - 20], CHESSBOARD) is None


def test_threads_give_what_one_does():
    jobs = [(exposed(scene(board, fill=0.55)[0]), board) for board in KINDS]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda job: detect_board(*job).pixels, 2 * jobs))
    for pixels, job in zip(together, 2 * jobs, strict=True):
        assert np.array_equal(pixels, detect_board(*job).pixels)
