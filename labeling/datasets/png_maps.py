"""Quick reading of 16-bit grey PNG files, on which an evaluation spends most of its time."""

import numpy as np

from foundation.arrays import Bytes, Pixels
from foundation.compiled import kernel
from rig.sources.images.files import MOST_PIXELS
from rig.sources.images.png import plain_png_shape, unpack_rows

_SUB, _UP, _AVERAGE, _PAETH = 1, 2, 3, 4


def decode_grey16_png(content: bytes) -> Pixels | None:
    """None for any other file, or a damaged one, which is a general decoder's to judge."""
    if (shape := plain_png_shape(content, bits=16)) is None or shape[2] != 1:
        return None
    height, width, _ = shape
    if height * width > MOST_PIXELS:
        return None
    pixels = np.zeros((height + 1, width), np.uint16)  # the filters take the row above the first as zeros

    def undo(rows: Bytes, top: int) -> bool:
        if rows[:, 0].max() > _PAETH:
            return False
        _unfilter(rows, pixels[top:])
        return True

    return pixels[1:] if unpack_rows(content, height, 2 * width, undo) else None


@kernel
def _unfilter(filtered: Bytes, pixels: Pixels) -> None:
    """Each byte was stored less a guess from its neighbours a (left), b (above) and c (above left)."""
    width = pixels.shape[1]
    for y in range(len(filtered)):
        kind, line, above, row = filtered[y, 0], filtered[y, 1:], pixels[y], pixels[y + 1]
        if kind == _SUB:  # OpenCV's only one, so it gets a loop of its own
            high = low = 0
            for x in range(width):
                high, low = high + line[2 * x], low + line[2 * x + 1]
                row[x] = (high << 8) | (low & 255)
            continue
        for byte in range(2):
            a = c = 0
            shift = 8 - 8 * byte
            for x in range(width):
                b = (above[x] >> shift) & 255
                guess = 0
                if kind == _UP:
                    guess = b
                elif kind == _AVERAGE:
                    guess = (a + b) >> 1
                elif kind == _PAETH:
                    to_a, to_b, to_c = abs(b - c), abs(a - c), abs(a + b - 2 * c)
                    guess = b if to_b <= to_c else c
                    guess = a if to_a <= min(to_b, to_c) else guess
                a, c = (guess + line[2 * x + byte]) & 255, b
                row[x] |= a << shift
