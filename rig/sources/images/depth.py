"""How many of an image's 16 bits a camera fills, where its source does not say."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from foundation.arrays import Pixels
from foundation.errors import InputError

_DEPTHS = (10, 12, 14)
_SAMPLES = 5


def bits_in_use(read: Callable[[int], Pixels], count: int) -> int | None:
    """The least usual depth that holds a few images spread over the stream. None if they fill their type."""
    used = 0
    for index in np.unique(np.linspace(0, count - 1, _SAMPLES).astype(int)).tolist():
        with suppress(InputError):  # it is reported to whoever asks for that image
            pixels = read(index)
            if pixels.dtype != np.uint16:
                return None
            used |= int(np.bitwise_or.reduce(pixels, axis=None))
    return next((bits for bits in _DEPTHS if 0 < used < 1 << bits), None)
