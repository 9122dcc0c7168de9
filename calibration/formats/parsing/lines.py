"""The `key: numbers` lines of KITTI's and DrivingStereo's files."""

import re

import numpy as np
from numpy.typing import ArrayLike

from calibration.formats.parsing.documents import Document
from calibration.formats.parsing.entries import MAX_PIXELS, MAX_SIDE_PX, is_projection
from calibration.geometry import make_transform, nearest_rotation
from foundation.arrays import Floats
from foundation.errors import InputError

_LINE = re.compile(r"(?m)^[ \t]*(\w+)[ \t]*:?(.*)$")  # the tracking benchmark leaves out some colons
_MOST_CHARACTERS = 2**20


class Lines:
    """One file's, whatever the case of their keys. A file that is absent has none."""

    def __init__(self, document: Document | None) -> None:
        self._document = document
        self._words: dict[str, list[str]] = {}
        if document and len(document.text) > _MOST_CHARACTERS:
            raise self.error("is over 1 MB")
        for key, values in _LINE.findall(document.text if document else ""):
            if self._words.setdefault(key.lower(), words := values.split()) != words:
                raise self.error(f"gives {key[:40]} twice")

    def __contains__(self, key: str) -> bool:
        return key.lower() in self._words

    def words(self, key: str) -> list[str]:
        return self._words.get(key.lower(), [])

    def is_unknown(self, key: str) -> bool:
        """The file is absent, or it holds the `nan` that an export writes where it knows nothing."""
        return self._document is None or set(self.words(key)) == {"nan"}

    def numbers(self, key: str, *shape: int) -> Floats:
        if key not in self:
            raise self.error(f"has no line {key}")
        try:
            values = np.array([float(word) for word in self.words(key)]).reshape(shape)
            if (np.abs(values) < 1e12).all():
                return values
        except ValueError:
            pass
        found = " ".join(self.words(key))[:60]
        raise self.error(f"gives {key} as {found!r}, where {np.prod(shape)} numbers belong")

    def rotation(self, key: str, columns: int = 3) -> Floats:
        matrix = self.numbers(key, 3, columns)[:, :3]
        if not np.allclose(rotation := nearest_rotation(matrix), matrix, atol=0.01):
            raise self.error(f"gives a matrix {key} that is no rotation")
        return rotation

    def transform(self, suffix: str = "") -> Floats:
        """From a line R and a line T."""
        return make_transform(self.rotation(f"R{suffix}"), self.numbers(f"T{suffix}", 3))

    def joined_transform(self, key: str) -> Floats:
        """From one line of 3 x 4."""
        return make_transform(self.rotation(key, 4), self.numbers(key, 3, 4)[:, 3])

    def intrinsics(self, key: str, columns: int) -> Floats:
        if not is_projection(matrix := self.numbers(key, 3, columns)):
            raise self.error(f"gives a matrix {key} that is no camera's")
        return matrix

    def size_px(self, key: str) -> tuple[int, int]:
        width, height = map(round, self.numbers(key, 2))
        if min(width, height) < 1 or max(width, height) > MAX_SIDE_PX or width * height > MAX_PIXELS:
            raise self.error(f"gives {key} as {width} x {height} pixels")
        return width, height

    def error(self, finding: str) -> InputError:
        origin = self._document.origin if self._document else "The calibration"
        return InputError(f"{origin} {finding}. Copy it again, or take it out to go on without it.")


def number_lines(**entries: ArrayLike) -> str:
    return "".join(
        f"{key}: {' '.join(f'{v:.12e}' for v in np.ravel(values))}\n" for key, values in entries.items()
    )
