"""Finding a board's corners in an image."""

from dataclasses import dataclass

import cv2
import numpy as np

from calibration.boards.boards import Board
from calibration.boards.chessboards import find_chessboard
from calibration.boards.kinds import Charuco, Chessboard, CircleGrid
from foundation.arrays import Floats, Integers, Pixels
from foundation.errors import InputError


@dataclass(frozen=True, eq=False)
class Detection:
    """`pixels[i]` is where `board.corners[ids[i]]` was seen."""

    ids: Integers
    pixels: Floats  # (N, 2)
    sheet: int = 0  # tells apart several prints in one view; for ChArUco, the print's first marker id

    def __len__(self) -> int:
        return len(self.ids)


def detect_board(image: Pixels, board: Board) -> Detection | None:
    """The board's corners in a grey, BGR or BGRA image of any depth, or None if it is not there."""
    return max(detect_boards(image, board), key=len, default=None)


def detect_boards(image: Pixels, board: Board) -> list[Detection]:
    """Every print of the board that is in view."""
    grey = _grey(np.asarray(image))
    if isinstance(board, Chessboard):
        pixels = find_chessboard(grey, board)
        return [] if pixels is None else [Detection(np.arange(len(pixels)), pixels)]
    if isinstance(board, CircleGrid):
        flags = cv2.CALIB_CB_ASYMMETRIC_GRID if board.staggered else cv2.CALIB_CB_SYMMETRIC_GRID
        found, centres = cv2.findCirclesGrid(grey, (board.columns, board.rows), flags=flags)
        return [Detection(np.arange(len(centres)), centres.reshape(-1, 2).astype(float))] if found else []
    if isinstance(board, Charuco):
        codes = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{board.dictionary}"))
        layout = cv2.aruco.CharucoBoard((board.columns, board.rows), board.square_m, board.marker_m, codes)
        corners, ids = cv2.aruco.CharucoDetector(layout).detectBoard(grey)[:2]
        if ids is None or len(ids) < 8:
            return []
        return [Detection(ids.ravel().astype(np.int64), corners.reshape(-1, 2).astype(float))]
    settings = cv2.aruco.DetectorParameters()
    settings.markerBorderBits, settings.cornerRefinementMethod = 2, cv2.aruco.CORNER_REFINE_SUBPIX
    codes = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
    quads, tags, _ = cv2.aruco.ArucoDetector(codes, settings).detectMarkers(grey)
    if tags is None or len(tags) < 4:
        return []
    ids = (4 * (tags.reshape(-1, 1).astype(np.int64) - board.first_tag) + [1, 0, 3, 2]).ravel()
    known = (ids >= 0) & (ids < len(board.corners))
    return [Detection(ids[known], np.reshape(quads, (-1, 2)).astype(float)[known])]


def _grey(image: Pixels) -> Pixels:
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.ndim not in (2, 3) or not 1 <= channels <= 4 or not image.size or image.dtype.kind not in "buif":
        raise InputError(
            f"An image is an array of (height, width) or (height, width, 1 to 4) numbers, but this has "
            f"shape {image.shape} and type {image.dtype}. Check that the file was read."
        )
    if image.dtype != np.uint8:
        # Stretched, because 10 or 12 bits often lie at the bottom of a 16-bit image.
        values = np.nan_to_num(image.astype(np.float32), posinf=0, neginf=0)
        if channels in (2, 4):
            values[..., -1] = 0
        image = cv2.convertScaleAbs(values, alpha=255 / max(float(values.max()), 1e-30))
    if channels >= 3:
        return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return np.ascontiguousarray(image[..., 0] if image.ndim == 3 else image)
