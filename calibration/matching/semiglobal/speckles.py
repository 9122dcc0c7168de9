"""Dropping small islands of disparity, which are nearly always mismatches.

`cv2.filterSpeckles` floods pixel by pixel. Joining whole runs of a row is several times faster.
"""

import numpy as np
from numpy.typing import NDArray

from foundation.arrays import Bytes, Floats32
from foundation.compiled import inlined, kernel

_SAME_SURFACE_PX = np.float32(1)
_PARENT, _SIZE, _START = range(3)
_STARTS, _STARTS_ABOVE, _JOINS = 1, 2, 4  # what happens at a pixel: mostly nothing


def drop_speckles(disparity: Floats32, largest: int) -> None:
    """Set to NaN each connected surface of `largest` pixels or fewer."""
    width = disparity.shape[1]
    runs = np.empty((disparity.size + 1, 3), np.int32)  # only the pages that runs reach are ever touched
    words = np.zeros(width // 8 + 1, np.uint64)
    _drop(disparity, largest, runs, words.view(np.uint8), words, np.empty(width + 8, np.int32))


@inlined
def _root(runs: NDArray[np.int32], run: int) -> int:
    while runs[run, _PARENT] != run:
        runs[run, _PARENT] = runs[runs[run, _PARENT], _PARENT]
        run = runs[run, _PARENT]
    return run


@inlined
def _mark(row: Floats32, above: Floats32, events: Bytes) -> None:
    """`events` comes with those of the row above. A gap is a run too, which joins nothing."""
    events[0] = _STARTS | (events[0] & _STARTS) << 1 | (abs(row[0] - above[0]) <= _SAME_SURFACE_PX) * _JOINS
    for x in range(len(row) - 1):
        last, value = row[x], row[x + 1]
        goes_on = (abs(value - last) <= _SAME_SURFACE_PX) | ((value != value) & (last != last))
        starts = (not goes_on) | (events[x + 1] & _STARTS) << 1
        joined = (starts == 0) & (abs(last - above[x]) <= _SAME_SURFACE_PX)
        events[x + 1] = starts | ((abs(value - above[x + 1]) <= _SAME_SURFACE_PX) & (not joined)) * _JOINS


@kernel
def _drop(
    disparity: Floats32,
    largest: int,
    runs: NDArray[np.int32],
    events: Bytes,
    words: NDArray[np.uint64],
    columns: NDArray[np.int32],
) -> None:
    height, width = disparity.shape
    own = above = -1
    for y in range(height):
        _mark(disparity[y], disparity[max(y - 1, 0)], events)
        count = 0
        for word in range(len(words)):
            if words[word]:
                for x in range(8 * word, 8 * word + 8):
                    columns[np.uint64(count)] = x
                    count += events[x] != 0
        for x in columns[:count]:
            # Events come in no foreseeable order, so this writes always and counts by condition.
            runs[own + 1, _PARENT], runs[own + 1, _START] = own + 1, y * width + x
            own, above = own + (events[x] & _STARTS), above + (events[x] >> 1 & 1)
            if y and events[x] & _JOINS:
                one, other = _root(runs, own), _root(runs, above)
                runs[max(one, other), _PARENT] = min(one, other)
    runs[own + 1, _START] = height * width
    for run in range(own + 1):  # a parent comes before its children
        runs[run, _SIZE], runs[run, _PARENT] = 0, runs[runs[run, _PARENT], _PARENT]
        runs[runs[run, _PARENT], _SIZE] += runs[run + 1, _START] - runs[run, _START]
    for run in range(own + 1):
        if runs[runs[run, _PARENT], _SIZE] <= largest:
            y = runs[run, _START] // width
            for at in range(runs[run, _START], runs[run + 1, _START]):
                disparity[y, at - y * width] = np.nan
