"""How unlike each left pixel is to the 64 right pixels of its band.

Lane i of a pixel stands for the disparity `top - i`, so that the lanes run along the right image.
A volume is flat, 64 bytes a pixel, with one spare pixel at either end for `seen_from` to read.
"""

import numpy as np
from numpy.typing import NDArray

from calibration.matching.semiglobal.lanes import (
    LANES,
    counting_from,
    differing_bits,
    lesser,
    load,
    mean,
    minus,
    plus,
    splat,
    store,
    where_less,
)
from foundation.arrays import Bytes
from foundation.compiled import inlined, kernel
import os

T = lambda k, v: type(v)(os.environ.get(k, v))

BORDER = 4
"""The margin that `describe` needs round an image. It also needs 64 more columns on the right."""
PLANES = 5
_CENSUS = np.array([(y, x) for y in range(-3, 4) for x in range(-4, 5) if (x + y) % 2], np.int64)
if T("CEN", 0) == 1:
    _CENSUS = np.array(
        [(y, x) for y in range(-2, 3) for x in range(-3, 4) if (x, y) not in ((0, 0), (3, 0), (-3, 0))],
        np.int64,
    )
if T("CEN", 0) == 2:
    _CENSUS = np.array(
        [(y, x) for y in range(-2, 3) for x in range(-2, 3) if (x, y) != (0, 0)]
        + [(y, x) for y in (-1, 1) for x in (-1, 1)]
        + [(0, 1), (0, -1), (0, 3), (0, -3)],
        np.int64,
    )
_SLOPE_CAP = T("CAP", 12)
_UNSEEN = T("UNSEEN", 44)


@kernel
def describe(padded: Bytes, first_row: int, planes: Bytes) -> None:
    """Fill (rows, PLANES, 64 + width + 64) with 32 census bits and the horizontal slope of each pixel."""
    stride, length = padded.shape[1], planes.shape[2]
    for y in range(planes.shape[0]):
        for x in range(0, length - 2 * LANES, LANES):
            at = (first_row + y + BORDER) * stride + x + BORDER
            out = y * PLANES * length + LANES + x
            centre = load(padded, at)
            for plane in range(4):
                bits = splat(0)
                for bit in range(8):
                    other = load(
                        padded, at + _CENSUS[8 * plane + bit, 0] * stride + _CENSUS[8 * plane + bit, 1]
                    )
                    bits = plus(bits, where_less(other, centre, splat(1 << bit), splat(0)))
                store(planes, out + plane * length, bits)
            before, after = load(padded, at - 1), load(padded, at + 1)
            rise, fall = lesser(minus(after, before), splat(31)), lesser(minus(before, after), splat(31))
            slope = minus(plus(splat(31), rise), fall)
            store(planes, out + 4 * length, plus(slope, slope))


@inlined
def seen_from(volume: Bytes, at: int, shift: int, outside: object) -> object:
    """A neighbour's lanes in the band of a pixel whose top is `shift` below the neighbour's."""
    if shift == 0:
        return load(volume, at)
    shift = max(-LANES, min(shift, LANES))
    return where_less(counting_from(shift), splat(LANES), load(volume, at + shift), outside)


@kernel
def fill_costs(
    left: Bytes, right: Bytes, tops: NDArray[np.int32], lowest: int, rows: Bytes, volume: Bytes
) -> None:
    """Fill the volume with census and slope differences, averaged over 3 x 3. `rows` is a volume of 4 rows."""
    height, width = tops.shape
    length, pitch = left.shape[2], width * LANES
    for y in range(height + 1):
        if y < height:
            for x in range(width):
                column = x - tops[y, x]
                at = y * PLANES * length + LANES + max(-LANES, min(column, width))
                bits = splat(0)
                for plane in range(4):
                    own = splat(left[y, plane, LANES + x])
                    bits = plus(bits, differing_bits(own, load(right, at + plane * length)))
                own, other = splat(left[y, 4, LANES + x]), load(right, at + 4 * length)
                slopes = lesser(plus(minus(own, other), minus(other, own)), splat(_SLOPE_CAP))
                cost = plus(plus(bits, bits), plus(bits, slopes))
                if column < 0 or column > width - LANES:
                    first, end = max(0, min(-column, LANES)), max(0, min(width - column, LANES))
                    cost = where_less(counting_from(-first), splat(max(end - first, 0)), cost, splat(_UNSEEN))
                if tops[y, x] - lowest < LANES - 1:
                    cost = where_less(counting_from(0), splat(tops[y, x] - lowest + 1), cost, splat(255))
                store(rows, LANES + y % 3 * pitch + x * LANES, cost)
        if y == 0:
            continue
        middle, above, below = y - 1, max(y - 2, 0), min(y, height - 1)
        for x in range(width):
            at, top = LANES + x * LANES, tops[middle, x]
            own = load(rows, at + middle % 3 * pitch)
            one = seen_from(rows, at + above % 3 * pitch, tops[above, x] - top, own)
            other = seen_from(rows, at + below % 3 * pitch, tops[below, x] - top, own)
            store(rows, at + 3 * pitch, mean(own, mean(one, other)))
        for x in range(width):
            before, after, top = max(x - 1, 0), min(x + 1, width - 1), tops[middle, x]
            at = LANES + 3 * pitch
            own = load(rows, at + x * LANES)
            one = seen_from(rows, at + before * LANES, tops[middle, before] - top, own)
            other = seen_from(rows, at + after * LANES, tops[middle, after] - top, own)
            store(volume, LANES + middle * pitch + x * LANES, mean(own, mean(one, other)))
