"""Finding a board's corners in an image."""

from dataclasses import dataclass

import cv2
import numpy as np

from calibration.boards.boards import Board
from calibration.boards.chessboards import find_chessboard
from foundation.arrays import Floats, Integers, Pixels
from foundation.errors import InputError


@dataclass(frozen=True, eq=False)
class Detection:
    """`pixels[i]` is where `board.corners[ids[i]]` was seen."""

    ids: Integers
    pixels: Floats  # (N, 2)

    def __len__(self) -> int:
        return len(self.ids)


def detect_board(image: Pixels, board: Board) -> Detection | None:
    """The board's corners in a grey, BGR or BGRA image of any depth, or None if it is not there."""
    pixels = find_chessboard(_grey(np.asarray(image)), board)
    return None if pixels is None else Detection(np.arange(len(pixels)), pixels)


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
