"""Taking numbers, matrices and sizes from a parsed file, with complaints that name the place."""

import json
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any, NoReturn

import numpy as np

from calibration.geometry import make_transform, nearest_rotation
from foundation.arrays import Floats
from foundation.errors import InputError

MAX_SIDE_PX = 32_766  # the most that OpenCV can warp
MAX_PIXELS = 200_000_000
_LARGEST_NUMBER = 1e12
_ROUNDING = 2e-3  # what a rotation typed with three decimals is off by


class Entry:
    """A value of a file that knows where it stands, so that a complaint can say so."""

    def __init__(self, value: Any, origin: str, place: str = "") -> None:
        self.value = value
        self.origin = origin
        self._place = place

    def __contains__(self, key: str) -> bool:
        return _as_spelt(key, self.table()) in self.table()

    def __getitem__(self, key: str) -> Entry:
        if (key := _as_spelt(key, self.table())) not in self.table():
            near = get_close_matches(key, self.table(), n=1, cutoff=0.7)
            advice = f"Is '{near[0]}' a misspelling?" if near else "A calibration needs it."
            raise InputError(f"{self.origin}: {self._place or 'the file'} has no '{key}'. {advice}")
        return self._child(key, self.value[key])

    def get(self, key: str, default: object) -> Entry:
        value = self.table().get(key := _as_spelt(key, self.table()))
        # Other keys are let be, but one that nearly spells this one would silently give the default.
        near = get_close_matches(key, self.table(), n=1, cutoff=0.87) if key not in self.table() else []
        if near:
            raise InputError(f"{self.origin}: '{near[0]}' is not a known key. Write '{key}'.")
        return self._child(key, default if value is None else value)

    def expected(self, what: str) -> NoReturn:
        found = json.dumps(self.value, ensure_ascii=False)
        found = found if len(found) <= 80 else f"{found[:77]}..."
        raise InputError(f"{self.origin}: {self._place or 'the file'} should be {what}, but is {found}.")

    def table(self) -> dict[str, Any]:
        if not isinstance(self.value, dict):
            self.expected("an object in { }")
        return self.value

    def elements(self) -> list[Entry]:
        if not isinstance(self.value, list):
            self.expected("a list in [ ]")
        return [self._child(str(index), value) for index, value in enumerate(self.value)]

    def choice(self, *options: str) -> Any:
        chosen = _as_spelt(self.value.strip(), options) if isinstance(self.value, str) else None
        if self.value not in options and chosen not in options:
            self.expected(f"one of {', '.join(options)}")
        return self.value if self.value in options else chosen

    def numbers(self, *shape: int) -> Floats:
        if not _has_shape(self.value, shape):
            count = " rows of ".join(map(str, shape))
            self.expected(f"{count} finite numbers" if shape else "a finite number")
        return np.array(self.value, float)

    def flat(self) -> Floats:
        """The numbers of a list, of a list of rows, or of the `data` of ROS's and OpenCV's matrices."""
        values = self["data"].value if isinstance(self.value, dict) else self.value
        if isinstance(values, list) and all(isinstance(row, list) for row in values):
            values = [value for row in values for value in row]
        if not isinstance(values, list) or not _has_shape(values, (len(values),)):
            self.expected("a list of finite numbers")
        return np.array(values, float)

    def shaped(self, *shape: int) -> Entry:
        """The same numbers as rows, however the file arranges them."""
        values = self.flat()
        if values.size != np.prod(shape):
            self.expected(f"{' x '.join(map(str, shape))} numbers")
        return self.holding(values.reshape(shape).tolist())

    def holding(self, value: object) -> Entry:
        return Entry(value, self.origin, self._place)

    def pixel_pair(self, least: int) -> tuple[int, int]:
        x, y = pair = self.numbers(2)
        if (pair % 1).any() or pair.min() < least or pair.max() > MAX_SIDE_PX:
            self.expected(f"two whole numbers from {least} to {MAX_SIDE_PX}")
        return int(x), int(y)

    def _child(self, key: str, value: object) -> Entry:
        return Entry(value, self.origin, f"{self._place}.{key}" if self._place else key)


def _as_spelt(word: str, known: Collection[str]) -> str:
    """The one of `known` that differs from it at most in case, or else itself."""
    alike = [] if word in known else [each for each in known if each.casefold() == word.casefold()]
    return alike[0] if len(alike) == 1 else word


def _has_shape(value: Any, shape: tuple[int, ...]) -> bool:
    if not shape:
        return type(value) in (int, float) and abs(value) < _LARGEST_NUMBER
    return type(value) is list and len(value) == shape[0] and all(_has_shape(v, shape[1:]) for v in value)


def image_size(entry: Entry) -> tuple[int, int]:
    width, height = entry.pixel_pair(least=1)
    if width * height > MAX_PIXELS:
        entry.expected(f"at most {MAX_PIXELS // 10**6} megapixels")
    return width, height


def projection(entry: Entry, columns: int) -> Floats:
    matrix = entry.numbers(3, columns)
    if not is_projection(matrix):
        entry.expected("rows that begin [fx, 0, cx], [0, fy, cy], [0, 0, 1], with fx and fy above zero")
    return matrix


def rigid_transform(entry: Entry) -> Floats:
    T = entry.numbers(4, 4)
    if np.abs(T[3] - [0, 0, 0, 1]).max() > 1e-9:
        entry.expected("a rigid transform written row by row, whose last row is [0, 0, 0, 1]")
    return make_transform(rotation(entry, T[:3, :3]), T[:3, 3])


def rotation(entry: Entry, R: Floats) -> Floats:
    flaw = np.abs(R @ R.T - np.eye(3)).max()
    if flaw > _ROUNDING or np.linalg.det(R) < 0:
        entry.expected("rigid: a rotation with no scale, shear or mirror")
    # Inverses are taken by transposing, so typed digits are made exact. Full ones stay as they are.
    return nearest_rotation(R) if flaw > 1e-6 else R


def is_projection(matrix: Floats) -> bool:
    sane = (np.abs(matrix) < _LARGEST_NUMBER).all() and min(matrix[0, 0], matrix[1, 1]) >= 1e-3
    return bool(sane and matrix[1, 0] == 0 and matrix[2, :3].tolist() == [0, 0, 1])
