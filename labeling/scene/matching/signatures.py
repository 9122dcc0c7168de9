"""A pixel's signature: its brightness in each pair, freed of the surface's own colour and of the room's light.

The squared difference of two signatures is the matching cost summed over all pairs.
"""

import tempfile
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from foundation.arrays import Floats32
from foundation.compiled import kernel, on_all_cores
from labeling.scene.matching.brightness import Words
from labeling.scene.matching.estimates import strips, widened

Signatures = NDArray[np.int8]
UNIT = 36
"""The standard deviation of a signature's values."""
ENOUGH_PAIRS = 8
"""From this many, a pixel can be told from others with no help from its neighbours."""

_TOP_WIDTH_PX = 360  # of the coarsest level, where every disparity is tried
_BORROWING_PX = 2.0
_MOST_IN_MEMORY = 640 * 2**20


@dataclass(frozen=True)
class Level:
    """One view at one scale."""

    signatures: Signatures
    """(height, width, pairs)"""
    mean: NDArray[np.float16]
    contrast: NDArray[np.float16]
    """Both as shares of the full range."""

    @property
    def pairs(self) -> int:
        return int(self.signatures.shape[2])

    @property
    def is_rich(self) -> bool:
        return self.pairs >= ENOUGH_PAIRS

    @property
    def radius(self) -> int:
        """Of the window in which costs are summed: the fewer the pairs, the wider."""
        return 1 if self.is_rich else 2 if self.pairs >= 4 else 3


def room_for(shape: tuple[int, ...], kind: DTypeLike) -> NDArray[Any]:
    """An array. A large one lies in a temporary file, so that a hundred pairs fit where twenty do."""
    if np.prod(shape) * np.dtype(kind).itemsize <= _MOST_IN_MEMORY:
        return np.empty(shape, kind)
    with tempfile.TemporaryFile() as file:
        for _ in range(shape[0]):  # a full disk is then an error here, and no crash later
            file.write(np.zeros(shape[1:], kind).data)
        file.flush()
        return np.asarray(np.memmap(file, kind, "r+", shape=shape))


def pyramid(stack: Words) -> list[Level]:
    """From rectified brightness (pairs, height, width). The finest level comes first."""
    levels = [_level(stack)]
    while stack.shape[2] > _TOP_WIDTH_PX and stack.shape[1] > 32:
        stack = _halved(stack)
        levels.append(_level(stack))
    return levels


def _halved(stack: Words) -> Words:
    pairs, height, width = stack.shape
    halved = room_for((pairs, (height + 1) // 2, (width + 1) // 2), np.uint16)
    on_all_cores(lambda pair: cv2.pyrDown(stack[pair], halved[pair]), range(pairs))
    return halved


def _level(stack: Words) -> Level:
    pairs, height, width = stack.shape
    level = Level(room_for((height, width, pairs), np.int8), *np.empty((2, height, width), np.float16))

    def fill(rows: slice) -> None:
        wider, inner = widened(rows, 0 if level.is_rich else 8, height)
        mean, square = moments = np.zeros((2, wider.stop - wider.start, width), np.float32)
        for plane in stack[:, wider]:
            cv2.accumulate(plane, mean)
            cv2.accumulateSquare(plane, square)
        moments /= pairs
        if not level.is_rich:
            moments[:] = [cv2.GaussianBlur(each, (0, 0), _BORROWING_PX) for each in moments]
        # The floor stands above what float32 loses in the difference.
        contrast = np.sqrt(np.maximum(square - mean**2, 0) + 1e-5 * square + 1)[inner]
        _normalize(stack, rows.start, mean[inner], UNIT / contrast, level.signatures[rows])
        level.mean[rows], level.contrast[rows] = mean[inner] / 65535, contrast / 65535

    on_all_cores(fill, strips(height, 64))
    return level


@kernel
def _normalize(stack: Words, top: int, mean: Floats32, gain: Floats32, out: Signatures) -> None:
    line = np.empty(out.shape[1], np.int8)
    for y in range(out.shape[0]):
        for pair in range(out.shape[2]):
            for x in range(len(line)):
                value = np.rint((np.float32(stack[pair, top + y, x]) - mean[y, x]) * gain[y, x])
                line[x] = np.int32(min(max(value, np.float32(-127)), np.float32(127)))
            for x in range(len(line)):
                out[y, x, pair] = line[x]
