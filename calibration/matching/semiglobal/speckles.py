"""Dropping small islands of disparity, which are nearly always mismatches.

`cv2.filterSpeckles` floods pixel by pixel. Joining whole runs of a row is several times faster.
"""

import numpy as np
from numpy.typing import NDArray

from foundation.arrays import Floats32
from foundation.compiled import inlined, kernel

_SAME_SURFACE_PX = np.float32(1)


def drop_speckles(disparity: Floats32, largest: int) -> None:
    """Set to NaN each connected surface of `largest` pixels or fewer."""
    # Only the pages that runs reach are ever touched.
    runs = np.empty((disparity.size + 1, 3), np.int32)
    _drop(disparity, largest, runs, np.empty((3, disparity.shape[1]), np.int32))


_PARENT, _SIZE, _START = range(3)


@inlined
def _root(runs: NDArray[np.int32], run: int) -> int:
    while runs[run, _PARENT] != run:
        runs[run, _PARENT] = runs[runs[run, _PARENT], _PARENT]
        run = runs[run, _PARENT]
    return run


@kernel
def _drop(disparity: Floats32, largest: int, runs: NDArray[np.int32], rows: NDArray[np.int32]) -> None:
    height, width = disparity.shape
    count, joints = 0, rows[2]
    for y in range(height):
        row, above, own_runs, runs_above = disparity[y], disparity[max(y - 1, 0)], rows[y & 1], rows[~y & 1]
        # Runs start at unforeseeable places, so these loops write always and count by condition.
        first, last = count, np.float32(np.inf)
        for x in range(width):
            value = row[x] if row[x] == row[x] else np.float32(-1e6)
            runs[np.uint64(count), _START] = y * width + x
            count += not abs(value - last) <= _SAME_SURFACE_PX
            own_runs[x], last = count - 1, value
        for run in range(first, count):
            end = runs[run + 1, _START] if run + 1 < count else (y + 1) * width
            runs[run, _PARENT], runs[run, _SIZE] = run, end - runs[run, _START]
        found, last_pair = 0, -1
        for x in range(width if y else 0):
            pair = own_runs[x] + runs_above[x] if abs(row[x] - above[x]) <= _SAME_SURFACE_PX else -1
            joints[np.uint64(found)] = x
            found += (pair != last_pair) & (pair >= 0)
            last_pair = pair
        for joint in range(found):
            one, other = _root(runs, own_runs[joints[joint]]), _root(runs, runs_above[joints[joint]])
            if one != other:
                runs[max(one, other), _PARENT] = min(one, other)
                runs[min(one, other), _SIZE] += runs[max(one, other), _SIZE]
    runs[count, _START] = height * width
    for run in range(count):
        if runs[_root(runs, run), _SIZE] <= largest:
            y = runs[run, _START] // width
            for at in range(runs[run, _START], runs[run + 1, _START]):
                disparity[y, at - y * width] = np.nan
