"""What projectors show. A pattern is a few numbers, from which any process draws the same pixels."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from foundation.arrays import Bytes, Mask

Size = tuple[int, int]
# A Bayer mosaic samples red and blue at every second pixel, so a finer cell would alias.
CAMERA_PX_PER_CELL = 4.0
_LAYERS = (1, 155), (3, 55)  # cell size and share of the range
_OWN_COLOUR = 0.35  # the chance that a channel ignores its cell's brightness, which a mono camera needs
TAG_SHARE = 45
TAG_FIELDS = 2
_TAG_CELLS = 64  # across


@dataclass(frozen=True)
class Pattern:
    kind: Literal["black", "white", "texture", "tag", "columns", "rows"]
    number: int = 0  # a texture's seed, a tag's field, or the bit of a Gray code, 0 being the finest
    cell_px: int = 1
    inverse: bool = False

    def pixels(self, size_px: Size) -> Bytes:
        """BGR."""
        width, height = size_px
        if self.kind == "texture":
            image = random_texture(size_px, self.number, self.cell_px)
        else:
            image = np.full((height, width, 3), 255 * (self.kind == "white"), np.uint8)
        if self.kind == "tag":
            image[_tag(size_px, self.number)] = 255
        if self.kind == "columns":
            image[:, _stripes(width, self.number)] = 255
        if self.kind == "rows":
            image[_stripes(height, self.number)] = 255
        return ~image if self.inverse else image


BLACK, WHITE = Pattern("black"), Pattern("white")


def random_texture(size_px: Size, seed: int, cell_px: int = 2) -> Bytes:
    """Square cells of random colours, BGR. Each seed also shifts the grid, so that no edge stays in place."""
    width, height = size_px
    random = np.random.default_rng(seed)
    image = np.zeros((height, width, 3), np.uint8)
    for factor, share in _LAYERS:
        side = factor * cell_px
        shape = height // side + 2, width // side + 2
        bright = random.integers(0, 2, (*shape, 1), np.uint8)
        flipped = random.integers(0, 256, (*shape, 3), np.uint8) < 128 * _OWN_COLOUR
        cells = (bright ^ flipped) * np.uint8(share)
        top, left = random.integers(0, side, 2)
        image += cells.repeat(side, 1)[:, left : left + width].repeat(side, 0)[top : top + height]
    field, inverse = tag_of(seed)
    image += (_tag(size_px, field) ^ inverse)[..., None] * np.uint8(TAG_SHARE)
    return image


def texture_seed(seed: int, projector: int, number: int) -> int:
    """Of a projector's texture `number`, in a capture with that seed."""
    return seed << 24 | projector << 16 | number


def tag_of(seed: int) -> tuple[int, bool]:
    """A texture's coarsest layer is one of its projector's two fields of blocks, or the inverse of one.

    They take turns, so a camera that has seen both fields can tell which texture each projector shows,
    with no calibration and with all of them lit at once. Gives the field, and whether it is inverted.
    """
    return (seed >> 16 & 255) * TAG_FIELDS + seed % TAG_FIELDS, bool(seed // TAG_FIELDS % 2)


def texture_cell_px(camera_px_per_projector_px: float) -> int:
    """The finest cell, in projector pixels, that the camera resolves."""
    return max(1, math.ceil(CAMERA_PX_PER_CELL / camera_px_per_projector_px - 0.25))


def code_bits(length_px: int) -> int:
    return (length_px - 1).bit_length()


def gray_codes(size_px: Size) -> list[Pattern]:
    """In OpenCV's order: column bits from the coarsest, each with its inverse; rows likewise; white; black."""
    axes: tuple[Literal["columns", "rows"], ...] = "columns", "rows"
    codes = [
        Pattern(axis, bit, inverse=inverse)
        for axis, length_px in zip(axes, size_px, strict=True)
        for bit in reversed(range(code_bits(length_px)))
        for inverse in (False, True)
    ]
    return [*codes, WHITE, BLACK]


def _stripes(length_px: int, bit: int) -> Mask:
    places = np.arange(length_px)
    return ((places ^ (places >> 1)) >> bit & 1).astype(bool)


def _tag(size_px: Size, field: int) -> Mask:
    width, height = size_px
    side = max(width // _TAG_CELLS, 1)
    blocks = np.random.default_rng([1, field]).random((height // side + 1, width // side + 1)) < 0.5
    return blocks.repeat(side, 1)[:, :width].repeat(side, 0)[:height]
