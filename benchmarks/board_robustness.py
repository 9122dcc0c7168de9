"""Detection on spoiled photographs, beside OpenCV's: python benchmarks/board_robustness.py DATA/boards

Each cell gives the share of the unspoiled image's points that we find, then OpenCV's share. Ours count
within 1.5 px of where they were, and a `!` marks any that are further off. OpenCV's count within 6 px.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

import stereorig
from calibration.boards.boards import Board
from calibration.boards.kinds import AprilGrid, Charuco, Chessboard
from foundation.arrays import Floats, Pixels

SETS = {
    "opencv-stereo/left*": "chessboard:9x6:25mm",
    "fisheye/*.jpg": "chessboard:8x6:32.5mm",
    "charuco-4cam/side/*": "charuco:8x11:24mm:18.75mm:4X4_1000",
    "charuco-4cam/back/*": "charuco:8x11:24mm:18.75mm:4X4_1000",
    "aprilgrid-euroc/*_0.jpg": "aprilgrid:6x6:88mm:0.3",
    "circles-symmetric/*.png": "circles:5x6:10mm",
}
NEAR_PX = 1.5


def noise(image: Floats, levels: float) -> Floats:
    return image + np.random.default_rng(0).normal(0, levels, image.shape)


def shadow(image: Floats) -> Floats:
    rows, columns = np.indices(image.shape)
    return image * (0.6 + 0.4 * np.tanh(4 * np.sin((columns + 0.6 * rows) / 60)))


def jpeg(image: Floats) -> Floats:
    encoded = cv2.imencode(".jpg", image.astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 10])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), float)


def scaled(factor: float) -> Callable[[Floats], Floats]:
    kind = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return lambda image: np.asarray(cv2.resize(image, None, fx=factor, fy=factor, interpolation=kind), float)


SPOILERS: dict[str, Callable[[Floats], Floats]] = {
    "none": lambda image: image,
    "dark": lambda image: noise(image / 12, 1),
    "noisy": lambda image: noise(image, 20),
    "hazy": lambda image: noise(image / 10 + 150, 1),
    "burnt": lambda image: np.asarray(cv2.GaussianBlur(image, (0, 0), 1), float) * 2.5,
    "shadows": shadow,
    "blurred": lambda image: np.asarray(cv2.GaussianBlur(image, (0, 0), 2), float),
    "shaken": lambda image: np.asarray(cv2.blur(image, (7, 1)), float),
    "jpeg 10": jpeg,
    "half size": scaled(0.5),
    "twice the size": scaled(2),
}


def with_opencv(grey: Pixels, board: Board) -> Floats | None:
    size = board.columns, board.rows
    if isinstance(board, Chessboard):
        found, corners = cv2.findChessboardCorners(grey, size)
    elif isinstance(board, Charuco):
        markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_1000)
        detector = cv2.aruco.CharucoDetector(cv2.aruco.CharucoBoard(size, 24, 18.75, markers))
        found, corners = True, detector.detectBoard(grey)[0]
    elif isinstance(board, AprilGrid):
        settings = cv2.aruco.DetectorParameters()
        settings.markerBorderBits, settings.cornerRefinementMethod = 2, cv2.aruco.CORNER_REFINE_SUBPIX
        tags = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
        found, corners = True, np.array(cv2.aruco.ArucoDetector(tags, settings).detectMarkers(grey)[0])
    else:
        found, corners = cv2.findCirclesGrid(grey, size)
    return np.reshape(corners, (-1, 2)) if found and corners is not None else None


def tally(pixels: Floats | None, reference: Floats, scale: float) -> tuple[int, int]:
    """How many points are near one of `reference`, and how many are a little way off one."""
    if pixels is None:
        return 0, 0
    gaps = np.linalg.norm((pixels[:, None] + 0.5) / scale - 0.5 - reference, axis=2).min(axis=1)
    return int(np.sum(gaps < NEAR_PX)), int(np.sum((gaps >= NEAR_PX) & (gaps < 4 * NEAR_PX)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boards", type=Path)
    parser.add_argument("--images", type=int, default=4, help="of each set")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    print(f"{'':15}", *(f"{pattern[:14]:>14}" for pattern in SETS))
    for title, spoil in SPOILERS.items():
        cells = []
        for pattern, text in SETS.items():
            board, paths = stereorig.parse_board(text), sorted(options.boards.glob(pattern))
            counts, total = np.zeros((2, 2)), 0
            for path in paths[:: max(len(paths) // options.images, 1)][: options.images]:
                image = np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
                reference = stereorig.detect_board(image, board).pixels
                grey = spoil(image.astype(float)).round().clip(0, 255).astype(np.uint8)
                found, scale = stereorig.detect_board(grey, board), len(grey) / len(image)
                both = None if found is None else found.pixels, with_opencv(grey, board)
                counts += [tally(pixels, reference, scale) for pixels in both]
                total += len(reference)
            cells.append(
                f"{counts[0, 0] / total:.0%}{'!' * bool(counts[0, 1])} {counts[1].sum() / total:4.0%}"
            )
        print(f"{title:15}", *(f"{cell:>14}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
