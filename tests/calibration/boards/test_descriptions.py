import contextlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.boards.boards import parse_board
from foundation.errors import InputError

APRILGRID = "target_type: 'aprilgrid' #gridtype\ntagCols: 7\ntagRows: 5\ntagSize: 0.088\ntagSpacing: 0.3\n"
GRID = "targetCols: 6\ntargetRows: 7\n"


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


def test_points_lie_where_opencv_and_kalibr_put_them():
    codes = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_1000)
    theirs = cv2.aruco.CharucoBoard((8, 11), 0.024, 0.01875, codes).getChessboardCorners()
    assert parse_board("charuco:8x11:24mm:18.75mm:dict_4x4_1000").corners == pytest.approx(
        np.reshape(theirs, (-1, 3))
    )
    tag_7 = parse_board("aprilgrid:6x6:88mm:0.3").corners[28:32, :2] * 1000
    assert tag_7 == pytest.approx(114.4 + np.array([[0, 0], [88, 0], [88, 88], [0, 88]]))
    assert parse_board("acircles:4x11:10mm").corners[[1, 4], :2] * 1000 == pytest.approx(
        np.array([[20, 0], [10, 10]])
    )


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("chessboard:9x6:1cm", 1),
        ("chessboard:8x6:1cm", 2),
        ("chessboard:7x7:1cm", 2),
        ("chessboard:6x6:1cm", 4),
        ("circles:5x6:1cm", 2),
        ("circles:5x5:1cm", 4),
        ("acircles:4x11:1cm", 1),
        ("acircles:4x10:1cm", 2),
        ("aprilgrid:6x6:1cm:0.3", 1),
    ],
)
def test_turns_are_the_rigid_renumberings_that_look_the_same(text, count):
    board = parse_board(text)
    assert len(board.turns) == count
    assert (board.turns[0] == np.arange(len(board.corners))).all()
    distances = np.linalg.norm(board.corners[:, None] - board.corners, axis=2)
    for turn in board.turns:
        assert np.allclose(distances[turn][:, turn], distances)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("9x6", "Write it like chessboard:9x6:25mm"),
        ("chessboard:9x6:25", "unit"),
        ("chessboard:9x6:24,5mm", "decimal point"),
        ("chessboard:9x6:25m", "Check the unit"),
        ("chessboard:2x6:25mm", "3 to 100"),
        ("chessboard:90000x6:25mm", "3 to 100"),
        ("charuco:8x11:24mm", "Write it like charuco"),
        ("charuco:8x11:18mm:24mm:4X4_50", "comes after the square's"),
        ("charuco:8x11:24mm:18mm:4X4", "Choose from 4X4_50"),
        ("charuco:12x11:24mm:18mm:4X4_50", "needs 66 markers"),
        ("aprilgrid:6x6:88mm:26mm", "share of a tag"),
        ("aprilgrid:30x30:88mm:0.3", "has 587"),
        ("absent.yaml", "absent.yaml: No such file"),
    ],
)
def test_a_wrong_board_is_explained(text, words):
    with pytest.raises(InputError, match=words):
        parse_board(text)


@given(
    st.text()
    | st.from_regex(
        r"(chessboard|a?circles|aprilgrid|charuco):\d{1,2}x\d:[\d.]{1,4}(mm|in)(:0\.\d(:\d)?|:\dmm:5X5_250)?",
        fullmatch=True,
    )
)
def test_any_text_is_refused_or_names_a_board(text):
    with contextlib.suppress(InputError):
        board = parse_board(text)
        assert np.allclose(parse_board(str(board)).corners, board.corners)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (APRILGRID, "aprilgrid:7x5:88mm:0.3"),
        (APRILGRID.upper() + "codeoffset: 40", "aprilgrid:7x5:88mm:0.3:40"),
        ("\ufeff" + APRILGRID.replace("\n", "\r\n") + "codeOffset: 40", "aprilgrid:7x5:88mm:0.3:40"),
        (
            f"target_type: checkerboard\n{GRID}rowSpacingMeters: 6e-2\ncolSpacingMeters: .06",
            "chessboard:6x7:60mm",
        ),
        (
            f"target_type: checkerboard\n{GRID}rowSpacingMeters: .05\ncolSpacingMeters: .06",
            "chessboard:6x7:60mm:50mm",
        ),
        (f"target_type: circlegrid\n{GRID}spacingMeters: 0.02\nasymmetricGrid: False", "circles:6x7:20mm"),
        (f"target_type: circlegrid\n{GRID}spacingMeters: 0.02\nasymmetricGrid: true", "acircles:6x7:20mm"),
    ],
)
def test_kalibr_target_files(tmp_path, content, expected):
    path = tmp_path / "Cible é.YAML"
    path.write_bytes(content.encode())
    assert str(parse_board(str(path))) == str(parse_board(path)) == expected


def test_a_board_pasted_from_a_windows_file():
    assert str(parse_board("\ufeffChessBoard:9X6:25MM\r\n")) == "chessboard:9x6:25mm"


def test_a_real_kalibr_target_file(data):
    assert (
        str(parse_board(data / "calibration-files/kalibr/april_6x6_80x80cm.yaml")) == "aprilgrid:6x6:30mm:0.3"
    )


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (APRILGRID.replace("0.088", "0,088"), "tagSize is not a number"),
        (APRILGRID.replace("0.088", "88"), "Check the unit"),
        (APRILGRID.replace("tagRows", "rows"), "tagRows is missing"),
        (APRILGRID + "tagSize: 0.03", "tagSize twice"),
        ("cam0:\n  camera_model: pinhole", "no target_type"),
        ("[" * 5000, "cannot be read as YAML"),
        ("#" * 20_000, "over 16 kB"),
    ],
    ids=range(7),
)
def test_a_wrong_target_file_is_explained(tmp_path, content, words):
    path = tmp_path / "target.yaml"
    path.write_text(content)
    with pytest.raises(InputError, match=f"target.yaml.*{words}"):
        parse_board(path)


@given(st.integers(0, len(APRILGRID)), st.binary(max_size=6))
def test_a_damaged_target_file_is_refused_or_names_a_grid(tmp_path_factory, at, damage):
    path = tmp_path_factory.getbasetemp() / "damaged.yaml"
    path.write_bytes(APRILGRID[:at].encode() + damage + APRILGRID[at + 1 :].encode())
    with contextlib.suppress(InputError):
        assert str(parse_board(path)).startswith("aprilgrid:")
