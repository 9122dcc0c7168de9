"""Which 64 disparities each pixel searches, given the answer at half the size."""

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.matching.semiglobal.lanes import LANES
from foundation.arrays import Floats32
from foundation.compiled import kernel

_MARGIN = 6
_GRAIN = 8  # neighbours with the same band are the fast case
_REACH = np.ones((9, 9), np.uint8)


def band_tops(coarse: Floats32, shape: tuple[int, ...], lowest: int, highest: int) -> NDArray[np.int32]:
    """The largest disparity of each pixel's band."""
    filled = _background_filled(coarse, lowest / 2)
    tops = _tops(filled, cv2.erode(filled, _REACH), cv2.dilate(filled, _REACH), lowest, highest)
    return np.asarray(cv2.resize(tops, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST), np.int32)


@kernel
def _background_filled(disparity: Floats32, nothing: float) -> NDArray[np.int16]:
    """Doubled, with each hole taking the farther of its two neighbours in the row."""
    height, width = disparity.shape
    filled = np.empty((height, width), np.int16)
    for y in range(height):
        last, start = np.inf, 0
        for x in range(width + 1):
            value = disparity[y, x] if x < width else np.inf
            if not np.isnan(value):
                farther = min(last, value)
                for hole in range(start, x):
                    filled[y, hole] = 2 * (farther if farther < np.inf else nothing)
                if x < width:
                    filled[y, x] = 2 * value
                last, start = value, x + 1
    return filled


@kernel
def _tops(
    own: NDArray[np.int16], farthest: NDArray[np.int16], nearest: NDArray[np.int16], lowest: int, highest: int
) -> NDArray[np.int32]:
    tops = np.empty(own.shape, np.int32)
    for y in range(own.shape[0]):
        for x in range(own.shape[1]):
            # A third of the room is behind. What the coarse level misses is mostly thin, and so in front.
            room = LANES - (nearest[y, x] - farthest[y, x])
            bottom = farthest[y, x] - max(room // 3, _MARGIN)
            bottom = max(bottom, own[y, x] + _MARGIN + _GRAIN - LANES)
            bottom = max(bottom - lowest, 0) // _GRAIN * _GRAIN + lowest
            tops[y, x] = min(bottom + LANES - 1, highest)
    return tops
