"""Printed boards, drawn by PDFium and read back by OpenCV and by our own detector."""

import cv2
import numpy as np
import pypdfium2
import pytest

from calibration.boards.boards import parse_board
from calibration.boards.detection import detect_board
from calibration.boards.printing import print_board
from foundation.errors import InputError

PIXELS_A_MM = 5


def drawn(path):
    page = pypdfium2.PdfDocument(path)[0]
    assert not any(item.type == pypdfium2.raw.FPDF_PAGEOBJ_IMAGE for item in page.get_objects())
    image = page.render(scale=PIXELS_A_MM * 25.4 / 72, grayscale=True).to_numpy().squeeze().copy()
    return image, np.array(page.get_size()) * 25.4 / 72, page.get_textpage().get_text_range()


def found_by_opencv(image, text, board):
    """Ids and pixels."""
    size, ids = (board.columns, board.rows), np.arange(len(board.corners))
    if text.startswith("chessboard"):
        pixels = cv2.findChessboardCornersSB(image, size)[1].reshape(-1, 2)
        return ids, pixels if pixels[0, 1] < pixels[-1, 1] else pixels[::-1]
    if text.startswith("charuco"):
        codes = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{board.dictionary}"))
        layout = cv2.aruco.CharucoBoard(size, board.square_m, board.marker_m, codes)
        pixels, ids = cv2.aruco.CharucoDetector(layout).detectBoard(image)[:2]
        return ids.ravel(), pixels.reshape(-1, 2)
    if text.startswith("aprilgrid"):
        settings = cv2.aruco.DetectorParameters()
        settings.markerBorderBits = 2
        codes = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
        parted = cv2.dilate(image, np.ones((3, 3)))  # OpenCV needs the tags clear of the small squares
        outlines, tags, _ = cv2.aruco.ArucoDetector(codes, settings).detectMarkers(parted)
        return (4 * (tags.reshape(-1, 1) - board.first_tag) + [1, 0, 3, 2]).ravel(), np.reshape(
            outlines, (-1, 2)
        )
    blobs = cv2.SimpleBlobDetector.Params()
    blobs.minArea = 500
    flags = cv2.CALIB_CB_ASYMMETRIC_GRID if board.staggered else cv2.CALIB_CB_SYMMETRIC_GRID
    pixels = cv2.findCirclesGrid(image, size, None, flags, cv2.SimpleBlobDetector.create(blobs))[1].reshape(
        -1, 2
    )
    return ids, pixels if pixels[0, 1] < pixels[-1, 1] else pixels[::-1]


@pytest.mark.parametrize(
    ("text", "paper"),
    [
        ("chessboard:9x6:25mm", "A4"),
        ("chessboard:7x6:30mm:22mm", "A4"),
        ("charuco:8x11:24mm:18mm:4X4_1000", "A3"),
        ("charuco:7x6:24mm:16mm:APRILTAG_25H9", "A4"),
        ("aprilgrid:5x4:30mm:0.3:12", "A4"),
        ("circles:5x6:20mm", "A4"),
        ("acircles:4x11:15mm", "A4"),
    ],
)
def test_a_print_is_to_scale_and_opencv_numbers_it_as_we_do(tmp_path, text, paper):
    board, path = parse_board(text), tmp_path / "board.pdf"
    assert print_board(text, path).paper == paper
    image, page_mm, words = drawn(path)
    assert sorted(page_mm) == pytest.approx({"A4": [210, 297], "A3": [297, 420]}[paper], abs=0.01)
    assert text in words

    found = detect_board(image, board)
    assert len(found) == len(board.corners)
    down = -1 if text.startswith("aprilgrid") else 1
    offsets_mm = found.pixels * page_mm / image.shape[::-1] - 1000 * board.corners[:, :2] * [1, down]
    assert np.ptp(offsets_mm, axis=0).max() < 0.25  # the reader snaps some edges to whole pixels

    ids, pixels = found_by_opencv(image, text, board)
    assert len(ids) == len(board.corners)
    assert np.abs(pixels - found.pixels[ids]).max() < 3

    ruler = np.flatnonzero(image[-round(11.8 * PIXELS_A_MM), : 111 * PIXELS_A_MM] < 200)
    assert np.ptp(ruler) / PIXELS_A_MM == pytest.approx(100, abs=0.5)


def test_paper_is_chosen_or_refused(tmp_path):
    assert print_board("chessboard:9x6:200mm", tmp_path / "large.pdf").page_mm == (2160, 1572)
    assert print_board("chessboard:9x6:20mm", tmp_path / "us.pdf", "Letter").page_mm == (279.4, 215.9)
    for text, name, paper, words in [
        ("chessboard:9x6:50mm", "a.pdf", "A4", "more than A4"),
        ("chessboard:9x6:1m", "a.pdf", None, "at most 5080"),
        ("chessboard:9x6:20mm", "a.pdf", "B5", "Choose from A4"),
        ("chessboard:9x6:20mm", "a.png", None, "ends in .pdf"),
    ]:
        with pytest.raises(InputError, match=words):
            print_board(text, tmp_path / name, paper)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["large.pdf", "us.pdf"]


def test_the_command_keeps_an_earlier_file(cli, tmp_path):
    path = tmp_path / "plaque é.pdf"
    result = cli("board", "chessboard:9x6:25mm", path, "--json").json
    assert (result["paper"], result["pattern_mm"]) == ("A4", [250, 175])
    assert "--overwrite" in cli("board", "circles:5x6:20mm", path, status=2).stderr
    assert "chessboard:9x6:25mm" in drawn(path)[2]
