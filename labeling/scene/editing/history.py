"""Changing edits step by step, with undo and redo."""

import zlib
from collections import deque
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from foundation.arrays import Bytes, Floats
from labeling.scene.editing.edits import Edits

Layer = Literal["removed", "materials"]
MOST_STEPS = 200
_FRACTION_BITS = 4


@dataclass(frozen=True)
class _Step:
    before: Edits  # for its limit and planes: all versions share the layers
    after: Edits
    layer: Layer = "removed"
    box: tuple[slice, slice] = np.s_[:0, :0]
    flips: bytes = zlib.compress(b"")  # old XOR new, which takes the layer either way


class History:
    def __init__(self, edits: Edits) -> None:
        self.edits = edits
        self._done: deque[_Step] = deque(maxlen=MOST_STEPS)
        self._undone: list[_Step] = []

    @property
    def can_undo(self) -> bool:
        return bool(self._done)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def paint(self, layer: Layer, chosen: Bytes, value: int) -> None:
        """`chosen` has the image's size, and is 1 or 0."""
        x, y, width, height = cv2.boundingRect(chosen)
        box = np.s_[y : y + height, x : x + width]
        flips = (getattr(self.edits, layer)[box] ^ np.uint8(value)) * chosen[box]
        if flips.any():
            self._take(_Step(self.edits, self.edits, layer, box, zlib.compress(flips.tobytes(), 1)))

    def fill(self, layer: Layer, polygon: Floats, value: int) -> None:
        chosen = np.zeros_like(self.edits.removed)
        cv2.fillPoly(chosen, [_fixed_point(polygon)], 1, shift=_FRACTION_BITS)
        self.paint(layer, chosen, value)

    def stroke(self, layer: Layer, path: Floats, width_px: float, value: int) -> None:
        chosen, points = np.zeros_like(self.edits.removed), _fixed_point(np.vstack([path, path[-1:]]))
        cv2.polylines(chosen, [points], False, 1, int(np.clip(width_px, 1, 4000)), shift=_FRACTION_BITS)
        self.paint(layer, chosen, value)

    def limit_sigma(self, max_sigma_px: float) -> None:
        if max_sigma_px != self.edits.max_sigma_px:
            self._take(_Step(self.edits, replace(self.edits, max_sigma_px=max_sigma_px)))

    def set_planes(self, planes: tuple[Floats, ...]) -> None:
        self._take(_Step(self.edits, replace(self.edits, planes=planes)))

    def undo(self) -> None:
        if self._done:
            self._undone.append(step := self._done.pop())
            self._move(step, step.before)

    def redo(self) -> None:
        if self._undone:
            self._done.append(step := self._undone.pop())
            self._move(step, step.after)

    def _take(self, step: _Step) -> None:
        self._undone = [step]
        self.redo()

    def _move(self, step: _Step, edits: Edits) -> None:
        patch = getattr(edits, step.layer)[step.box]
        patch ^= np.frombuffer(zlib.decompress(step.flips), np.uint8).reshape(patch.shape)
        self.edits = edits


def _fixed_point(points: Floats) -> NDArray[np.int32]:
    return np.rint(points.clip(-1e5, 1e5) * 2**_FRACTION_BITS).astype(np.int32)
