"""KITTI's hole filling."""

import numpy as np

from foundation.arrays import Floats32
from foundation.compiled import kernel


def fill_holes(disparity: Floats32) -> Floats32:
    """A gap in a row takes its smaller neighbour, and an end the nearest value.

    Empty rows at the top and bottom then copy the nearest row. Those between stay NaN, as in KITTI's kit.
    """
    filled = np.array(disparity, np.float32, order="C")
    _fill_rows(filled)
    if (rows := np.flatnonzero(~np.isnan(filled[:, 0]))).size:
        filled[: rows[0]], filled[rows[-1] + 1 :] = filled[rows[0]], filled[rows[-1]]
    return filled


@kernel
def _fill_rows(disparity: Floats32) -> None:
    height, width = disparity.shape
    for y in range(height):
        last = -1  # the latest column that has a value
        for x in range(width):
            value = disparity[y, x]
            if value == value:
                if last < x - 1:
                    behind = value if last < 0 else min(value, disparity[y, last])
                    for gap in range(last + 1, x):
                        disparity[y, gap] = behind
                last = x
        if last >= 0:
            for gap in range(last + 1, width):
                disparity[y, gap] = disparity[y, last]
