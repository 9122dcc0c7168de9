"""Which 64 disparities each pixel searches, given the answer at half the size."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.matching.semiglobal.lanes import LANES
from foundation.arrays import Bytes, Floats32
from foundation.compiled import kernel

NO_HINT = 2 * LANES
_MARGIN = 6
_GRAIN = 8  # neighbours with the same band are the fast case
_AROUND = np.ones((9, 9), np.uint8)


@dataclass(frozen=True)
class Bands:
    """One entry for each 2 x 2 pixels."""

    tops: NDArray[np.int32]
    """The band's largest disparity."""
    hints: Bytes
    """64 minus the lane of the coarse answer, or NO_HINT."""
    lanes: int
    """How many lanes lie in the range."""

    def rows(self, first: int, end: int) -> Bands:
        """For the image's rows from an even one on."""
        part = slice(first // 2, (end + 1) // 2)
        return Bands(self.tops[part], self.hints[part], self.lanes)


def whole_range(shape: tuple[int, ...], lowest: int, highest: int) -> Bands:
    """The 64 lowest disparities of the range, for every pixel."""
    half, top = ((shape[0] + 1) // 2, (shape[1] + 1) // 2), min(highest, lowest + LANES - 1)
    return Bands(np.full(half, top, np.int32), np.full(half, NO_HINT, np.uint8), top - lowest + 1)


def around(coarse: Floats32, lowest: int, highest: int) -> Bands:
    """Bands that hold the coarse answer and, as far as they fit, its neighbours'."""
    filled, tops, hints = (np.empty(coarse.shape, kind) for kind in (np.int16, np.int32, np.uint8))
    _fill_with_background(coarse, lowest, filled)
    farthest, nearest = (np.asarray(spread(filled, _AROUND), np.int16) for spread in (cv2.erode, cv2.dilate))
    _place(coarse, filled, farthest, nearest, lowest, highest, tops, hints)
    return Bands(tops, hints, min(highest - lowest + 1, LANES))


@kernel
def _fill_with_background(coarse: Floats32, lowest: int, filled: NDArray[np.int16]) -> None:
    """Double the disparities. A hole takes the farther of its two neighbours in the row."""
    height, width = coarse.shape
    for y in range(height):
        last, start = np.inf, 0
        for x in range(width + 1):
            value = 2.0 * coarse[y, x] if x < width else np.inf
            if not np.isnan(value):
                farther = min(last, value)
                for hole in range(start, x):
                    filled[y, hole] = farther if farther < np.inf else lowest
                if x < width:
                    filled[y, x] = value
                last, start = value, x + 1


@kernel
def _place(
    coarse: Floats32,
    own: NDArray[np.int16],
    farthest: NDArray[np.int16],
    nearest: NDArray[np.int16],
    lowest: int,
    highest: int,
    tops: NDArray[np.int32],
    hints: Bytes,
) -> None:
    for y in range(own.shape[0]):
        for x in range(own.shape[1]):
            # Most of the room goes in front: what the coarse level misses is thin, and stands before something.
            room = LANES - (nearest[y, x] - farthest[y, x])
            bottom = max(farthest[y, x] - max(room >> 2, _MARGIN), own[y, x] + _MARGIN + _GRAIN - LANES)
            top = min((max(bottom - lowest, 0) & -_GRAIN) + lowest + LANES - 1, highest)
            lane = np.rint(top - 2 * coarse[y, x])
            tops[y, x], hints[y, x] = top, LANES - lane if 0 <= lane < LANES else NO_HINT
