"""Chessboards: searched for in a reduced image, then measured at full size."""

import cv2
import numpy as np

from calibration.boards.boards import Chessboard
from foundation.arrays import Floats, Pixels


def find_chessboard(grey: Pixels, board: Chessboard) -> Floats | None:
    found, corners = cv2.findChessboardCorners(grey, (board.columns, board.rows))
    if not found:
        return None
    criteria = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 40, 1e-3)
    return cv2.cornerSubPix(grey, corners, (5, 5), (-1, -1), criteria).reshape(-1, 2).astype(np.float64)
