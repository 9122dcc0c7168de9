"""Fractions of a pixel, measured on the images themselves.

Summed costs pull towards whole disparities by up to 0.2 px. So the map is smoothed within each surface, the
right image is warped by it, and a Lucas-Kanade step measures what is left. The step also solves for a
vertical shift, which on a slanted edge would otherwise pass for disparity.
"""

import cv2
import numpy as np

from foundation.arrays import Bytes, Floats32
from foundation.compiled import inlined, kernel

_REACH = 4
_SIDE = 2 * _REACH + 1
MARGIN_ROWS = 2 * _REACH
_OPPOSITES = tuple((y, x) for y in (0, 2, 4) for x in (-4, -2, 0, 2, 4) if y or x > 0)
_SAME_SURFACE_PX = np.float32(4)  # between two opposite neighbours, by way of the centre
_LONGEST_STEP_PX = np.float32(0.75)
_FINE, _WIDE = np.array([1, 2, 1], np.float32) / 4, np.full(7, 1 / 7, np.float32)
_BLANK = np.float32(0.05)  # a window's sum of squared slopes: less than a step of one grey level gives
_XX, _XY, _YY, _XE, _YE, _EE, _SUMS = range(7)
_ZERO, _HALF, _ONE, _TWO = np.array([0, 0.5, 1, 2], np.float32)


def refine(
    left: Bytes,
    right: Bytes,
    rough: Floats32,
    start: int,
    limits: tuple[float, float],
    disparity: Floats32,
    confidence: Floats32,
) -> None:
    """Fill `disparity` with the rows of `rough` from `start` on, and lower `confidence` where the images differ."""
    height, width = rough.shape
    own, other = _detail(left), _detail(right)
    gain = (cv2.norm(own, cv2.NORM_L1) + 1) / (cv2.norm(other, cv2.NORM_L1) + 1)
    padded = cv2.copyMakeBorder(rough, _REACH, _REACH, _REACH, _REACH, cv2.BORDER_CONSTANT, value=[np.nan])
    smooth = np.empty((height, width), np.float32)
    _smooth(np.asarray(padded, np.float32), smooth)
    rows = np.zeros((_SIDE + 3, _SUMS * (width + 2 * _REACH)), np.float32)
    lowest, highest = np.float32(limits[0]), np.float32(limits[1])
    _step(own, other, np.float32(gain), smooth, start, rows, lowest, highest, disparity, confidence)


def _detail(image: Bytes) -> Floats32:
    """Without the local brightness, and without the finest grain, which interpolation would distort."""
    fine, wide = (cv2.sepFilter2D(image, cv2.CV_32F, taps, taps) for taps in (_FINE, _WIDE))
    return np.asarray(cv2.subtract(fine, wide, fine), np.float32)


@kernel
def _smooth(padded: Floats32, smooth: Floats32) -> None:
    """Opposite neighbours count together or not at all, so that a slanted surface is not bent at its rim."""
    height, width = smooth.shape
    counts = np.empty(width, np.float32)
    for y in range(height):
        centre, totals = padded[y + _REACH, _REACH:], smooth[y]
        for x in range(width):
            totals[x], counts[x] = _ZERO, _ONE
        for down, across in _OPPOSITES:
            one, other = (
                padded[y + _REACH + down, _REACH + across :],
                padded[y + _REACH - down, _REACH - across :],
            )
            for x in range(width):
                a, b = one[x] - centre[x], other[x] - centre[x]
                near = abs(a) + abs(b) < _SAME_SURFACE_PX
                totals[x] += a + b if near else _ZERO
                counts[x] += _TWO if near else _ZERO
        for x in range(width):
            totals[x] = centre[x] + totals[x] / counts[x]


@inlined
def _products(
    own: Floats32,
    other: Floats32,
    gain: np.float32,
    y: int,
    disparity: Floats32,
    errors: Floats32,
    out: Floats32,
) -> None:
    height, width = own.shape
    above, level, below, theirs = own[max(y - 1, 0)], own[y], own[min(y + 1, height - 1)], other[y]
    pitch, last = width + 2 * _REACH, np.float32(width - 2)
    for x in range(width):
        column = np.float32(x) - disparity[x]
        whole = np.uint32(min(column, last) if column > _ZERO else _ZERO)
        part = column - np.float32(whole)
        errors[x] = gain * (theirs[whole] + part * (theirs[whole + np.uint32(1)] - theirs[whole])) - level[x]
    xx, xy, yy = out[_XX * pitch + _REACH :], out[_XY * pitch + _REACH :], out[_YY * pitch + _REACH :]
    xe, ye, ee = out[_XE * pitch + _REACH :], out[_YE * pitch + _REACH :], out[_EE * pitch + _REACH :]
    for x in range(width - 2):
        known = errors[x + 1] == errors[x + 1]
        error = errors[x + 1] if known else _ZERO
        across = _HALF * (level[x + 2] - level[x]) if known else _ZERO
        down = _HALF * (below[x + 1] - above[x + 1]) if known else _ZERO
        xx[x + 1], xy[x + 1], yy[x + 1] = across * across, across * down, down * down
        xe[x + 1], ye[x + 1], ee[x + 1] = across * error, down * error, error * error


@kernel
def _step(
    own: Floats32,
    other: Floats32,
    gain: np.float32,
    smooth: Floats32,
    start: int,
    rows: Floats32,
    lowest: np.float32,
    highest: np.float32,
    disparity: Floats32,
    confidence: Floats32,
) -> None:
    height, width = smooth.shape
    pitch, length = width + 2 * _REACH, rows.shape[1]
    columns, sums, errors = rows[_SIDE], rows[_SIDE + 1], rows[_SIDE + 2]
    for y in range(max(start - _REACH, 0), start + len(disparity) + _REACH):
        newest = rows[y % _SIDE]
        if y < height:
            _products(own, other, gain, y, smooth[y], errors, newest)
        else:
            for x in range(length):
                newest[x] = 0
        if y - _REACH < start:
            continue
        for x in range(length):
            total = _ZERO
            for row in range(_SIDE):
                total += rows[row, x]
            columns[x] = total
        for x in range(length - 2 * _REACH):
            total = _ZERO
            for column in range(_SIDE):
                total += columns[x + column]
            sums[x] = total
        xx, xy, yy = sums[_XX * pitch :], sums[_XY * pitch :], sums[_YY * pitch :]
        xe, ye, ee = sums[_XE * pitch :], sums[_YE * pitch :], sums[_EE * pitch :]
        rough, out, trust = smooth[y - _REACH], disparity[y - _REACH - start], confidence[y - _REACH - start]
        for x in range(width):
            # Adding the squared error damps the step where the images disagree, and leaves it where they agree.
            across, down = xx[x] + ee[x] + _BLANK, yy[x] + _HALF * ee[x] + _BLANK
            step = (down * xe[x] - xy[x] * ye[x]) / (across * down - xy[x] * xy[x])
            value = rough[x] + max(-_LONGEST_STEP_PX, min(step, _LONGEST_STEP_PX))
            known = (rough[x] == rough[x]) & (xx[x] > _BLANK)
            out[x] = max(lowest, min(value, highest)) if known else np.float32(np.nan)
            trust[x] = trust[x] * np.sqrt(xx[x] / across) if known else _ZERO
