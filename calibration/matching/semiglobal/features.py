"""What is compared at each pixel. Census bits keep only the order of brightnesses, so exposure drops out."""

from typing import Any

import cv2
import numpy as np

from calibration.matching.semiglobal.lanes import (
    LANES,
    distance,
    lesser,
    load,
    minus,
    plus,
    splat,
    store,
    where_less,
)
from foundation.arrays import Bytes
from foundation.compiled import kernel

CENSUS_PLANES = 4
SLOPE, EDGE_LEFT, EDGE_ABOVE, PLANES = range(CENSUS_PLANES, CENSUS_PLANES + 4)
_BORDER = 4
# Half of a 9 x 7 window, as on a chessboard, matches about as well as all of it.
_CENSUS = np.array([(y, x) for y in range(-3, 4) for x in range(-4, 5) if (x + y) % 2], np.int64)


def features(image: Bytes, first: int, end: int) -> Bytes:
    """For some rows: (rows, PLANES, 64 + width + 64) bytes, with margins for bands that leave the image."""
    height, width = image.shape
    above, below = min(first, _BORDER), min(height - end, _BORDER)
    borders = _BORDER - above, _BORDER - below, _BORDER, _BORDER + LANES
    padded = cv2.copyMakeBorder(image[first - above : end + below], *borders, cv2.BORDER_REFLECT_101)
    planes = np.zeros((end - first, PLANES, width + 2 * LANES), np.uint8)
    _describe(padded, planes)
    return planes


@kernel
def _describe(padded: Any, planes: Bytes) -> None:
    stride, length = padded.shape[1], planes.shape[2]
    for y in range(planes.shape[0]):
        for x in range(0, length - 2 * LANES, LANES):
            at, out = (y + _BORDER) * stride + x + _BORDER, y * PLANES * length + LANES + x
            centre = load(padded, at)
            for plane in range(CENSUS_PLANES):
                bits = splat(0)
                for bit in range(8 * plane, 8 * plane + 8):
                    other = load(padded, at + _CENSUS[bit, 0] * stride + _CENSUS[bit, 1])
                    bits = plus(plus(bits, bits), where_less(other, centre, splat(1), splat(0)))
                store(planes, out + plane * length, bits)
            before, after = load(padded, at - 1), load(padded, at + 1)
            slope = minus(plus(splat(31), lesser(minus(after, before), splat(31))), minus(before, after))
            slope = plus(slope, slope)
            store(planes, out + SLOPE * length, plus(slope, slope))
            store(planes, out + EDGE_LEFT * length, distance(centre, before))
            store(planes, out + EDGE_ABOVE * length, distance(centre, load(padded, at - stride)))
