"""A 35 x 35 bilateral filter that keeps slants, curves and steps.

Booster's filter weighs a neighbour by its difference from the pixel, with a sigma of 5 px, and so smears any
smaller step. This one takes neighbours in opposite pairs and weighs them by how far their mean lies from the pixel,
which on a slope is nothing. A weight never rises again further out, so the filter stops at the first edge or hole.
It fits a parabola where the paper takes a mean, and runs along rows and then along columns.
"""

import cv2
import numpy as np

from foundation.arrays import Floats32
from foundation.compiled import inlined, kernel, on_all_cores
from labeling.scene.matching.estimates import strips

_RADIUS_PX = 17
_DISTANCE_SIGMA_PX = 50.0
_LEAST_REACH_PX, _MOST_REACH_PX, _REACH_SIGMAS = 0.15, 1.0, 6.0
_AROUND = np.ones((13, 13), np.uint8)
_RUN = 256
_NEAR, _W, _WK, _WKK, _WS, _WSK, _COLUMNS = range(7)


def smoothed(disparity: Floats32, variance: Floats32) -> Floats32:
    """The noise decides how large a bend counts as an edge."""
    sample = variance[::4, ::4][np.isfinite(disparity[::4, ::4])]
    usual = float(np.median(sample)) if sample.size else 0.0
    # The least around each pixel, since an edge raises the variance too, but only along a line.
    around = cv2.blur(np.where(np.isfinite(variance), variance, np.float32(1)), (3, 3))
    sigma_px = np.sqrt(cv2.morphologyEx(around, cv2.MORPH_OPEN, _AROUND).clip(usual))
    reach_px = (_REACH_SIGMAS * sigma_px).clip(_LEAST_REACH_PX, _MOST_REACH_PX)
    return _along(_along(disparity, reach_px, down=False), reach_px, down=True)


def _along(disparity: Floats32, reach_px: Floats32, down: bool) -> Floats32:
    padded = np.pad(disparity, _RADIUS_PX, constant_values=np.nan)
    result = np.empty_like(disparity)
    on_all_cores(
        lambda rows: _filter(padded, rows.start, int(down), reach_px, result[rows]), strips(len(result), 128)
    )
    return result


@inlined
def _at(column: int, x: int) -> np.uint64:
    return np.uint64(column * _RUN + x)


@inlined
def _add_pair(
    sums: Floats32, middle: Floats32, one: Floats32, opposite: Floats32, distance: int, reach_px: Floats32
) -> None:
    zero, k = np.float32(0), np.float32((distance / _RADIUS_PX) ** 2)
    by_distance = np.float32(2 * np.exp(-0.5 * (distance / _DISTANCE_SIGMA_PX) ** 2))
    for x in range(len(middle)):
        bend = np.float32(0.5) * ((one[x] - middle[x]) + (opposite[x] - middle[x]))
        by_value = np.float32(1) - (bend / reach_px[x]) * (bend / reach_px[x])
        near = min(sums[_at(_NEAR, x)], by_value if by_value > 0 else zero)  # 0 at a hole, too
        w, bend = near * by_distance, bend if near > 0 else zero
        sums[_at(_NEAR, x)] = near
        sums[_at(_W, x)] += w
        sums[_at(_WK, x)] += w * k
        sums[_at(_WKK, x)] += w * k * k
        sums[_at(_WS, x)] += w * bend
        sums[_at(_WSK, x)] += w * bend * k


@kernel
def _filter(padded: Floats32, top: int, down: int, reach_px: Floats32, result: Floats32) -> None:
    sums = np.empty(_COLUMNS * _RUN, np.float32)
    for y in range(len(result)):
        row = top + y + _RADIUS_PX
        for first in range(0, result.shape[1], _RUN):
            a, b = first + _RADIUS_PX, min(first + _RUN, result.shape[1]) + _RADIUS_PX
            reaches = reach_px[top + y, first : first + b - a]
            sums[:] = 0
            sums[: (_W + 1) * _RUN] = 1
            for distance in range(1, _RADIUS_PX + 1):
                j, i = distance * down, distance * (1 - down)
                one, opposite = padded[row - j, a - i : b - i], padded[row + j, a + i : b + i]
                _add_pair(sums, padded[row, a:b], one, opposite, distance, reaches)
            for x in range(b - a):
                w, wk, wkk = sums[_at(_W, x)], sums[_at(_WK, x)], sums[_at(_WKK, x)] + 1e-9
                rise = (sums[_at(_WS, x)] * wkk - sums[_at(_WSK, x)] * wk) / (w * wkk - wk * wk)
                result[y, first + x] = padded[row, a + x] + rise
