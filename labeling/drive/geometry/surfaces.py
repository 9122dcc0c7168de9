"""What the frame's own scan says of the pixels between its points.

It alone saw the scene as it was in this frame. A point of another scan that lies in front of it has moved
away, and one that lies behind it is hidden.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from foundation.arrays import Floats32
from foundation.compiled import inlined, kernel
from labeling.drive.geometry.projection import View

# Across a plane, disparity changes by baseline / the plane's distance from the camera for each pixel.
NEAREST_PLANE_M = 1.0
RANGE_NOISE_M = 0.03
_FARTHEST_NEIGHBOUR_PX = 200
_ACROSS, _DOWN = 2.0, 2.4  # how far a point speaks for the scene, in the scan's own spacings


class Surfaces(NamedTuple):
    """Disparities; 0 where the scan has no points around the pixel."""

    farthest: Floats32  # of the four points around it
    nearest: Floats32
    smooth: (
        Floats32  # interpolated, where the four lie on one surface. It tests points, and is never a label.
    )
    scan: Floats32  # the points themselves
    spacing_px: tuple[int, int]  # of the scan's points, across and down


def surfaces_of(scan: Floats32, view: View) -> Surfaces:
    """`scan` is the map of the frame's own points."""
    across_px, down_px = spacing_of(scan)
    columns = np.empty((2, *scan.shape), np.int16)
    _beside(scan, int(_ACROSS * across_px + 0.5), columns)
    farthest, nearest, smooth = np.zeros((3, *scan.shape), np.float32)
    rows = np.empty((2, 2, scan.shape[1]), np.int32)
    slope, noise = view.baseline_m / NEAREST_PLANE_M, RANGE_NOISE_M / (view.focal_px * view.baseline_m)
    _between(scan, columns, int(_DOWN * down_px), slope, noise, rows, farthest, nearest, smooth)
    # A point on the very rim of a surface is not inside it.
    smooth[cv2.erode(smooth, np.ones((3, 3), np.uint8)) == 0] = 0
    return Surfaces(farthest, nearest, smooth, scan, (across_px, down_px))


def spacing_of(scan: Floats32) -> tuple[int, int]:
    """Measured, so that no LiDAR's model or ring numbers are needed."""
    seen = np.argwhere(scan[:, ::7])
    if not len(seen):
        return 1, 1
    sample = np.ascontiguousarray(seen[:: len(seen) // 300 + 1] * (1, 7))
    gaps = np.empty(len(sample), np.int64)
    _gaps(np.asarray(cv2.transpose(scan), np.float32), sample[:, ::-1].copy(), 1, gaps)
    across_px = int(np.percentile(gaps, 60))
    _gaps(scan, sample, across_px // 2 + 1, gaps)
    return across_px, int(np.percentile(gaps, 70))


@kernel
def _gaps(scan: Floats32, sample: NDArray[np.int64], aside: int, gaps: NDArray[np.int64]) -> None:
    """From each sample down to the next point that is at most `aside` columns off."""
    for i in range(len(sample)):
        row, column = sample[i, 0], sample[i, 1]
        gaps[i] = _FARTHEST_NEIGHBOUR_PX
        for gap in range(min(_FARTHEST_NEIGHBOUR_PX, len(scan) - row - 1), 1, -1):
            for x in range(max(column - aside, 0), min(column + aside + 1, scan.shape[1])):
                if scan[row + gap, x] > 0:
                    gaps[i] = gap


@kernel
def _beside(scan: Floats32, reach: int, columns: NDArray[np.int16]) -> None:
    """In each row, the column of the last point up to each pixel and of the first after it; -1 if too far."""
    height, width = scan.shape
    for y in range(height):
        last, following = -width - reach, 2 * width + reach
        for x in range(width):
            last = x if scan[y, x] > 0 else last
            columns[0, y, x] = last if x - last < reach else -1
            back = width - 1 - x
            columns[1, y, back] = following if following - back <= reach else -1
            following = back if scan[y, back] > 0 else following


@inlined
def _next_row(columns: NDArray[np.int16], x: int, y: int) -> int:
    while y < len(columns) and columns[y, x] < 0:
        y += 1
    return y


@inlined
def _is_gentle(first: float, second: float, apart_px: int, slope: float, noise: float) -> bool:
    return abs(first - second) <= slope * apart_px + 2 * noise * first * second


@kernel
def _between(
    scan: Floats32,
    columns: NDArray[np.int16],
    reach: int,
    slope: float,
    noise: float,
    rows: NDArray[np.int32],
    farthest: Floats32,
    nearest: Floats32,
    smooth: Floats32,
) -> None:
    height, width = scan.shape
    above, below = rows[0], rows[1]
    for side in range(2):
        for x in range(width):
            above[side, x], below[side, x] = -height - reach, _next_row(columns[side], x, 0)
    for y in range(height):
        for side in range(2):
            for x in range(width):
                if below[side, x] == y:
                    above[side, x], below[side, x] = y, _next_row(columns[side], x, y + 1)
        for x in range(width):
            y0, y1, y2, y3 = above[0, x], below[0, x], above[1, x], below[1, x]
            if y1 - y0 > reach or y3 - y2 > reach or max(y1, y3) >= height:
                continue
            x0, x1, x2, x3 = columns[0, y0, x], columns[0, y1, x], columns[1, y2, x], columns[1, y3, x]
            d0, d1, d2, d3 = scan[y0, x0], scan[y1, x1], scan[y2, x2], scan[y3, x3]
            farthest[y, x], nearest[y, x] = min(min(d0, d1), min(d2, d3)), max(max(d0, d1), max(d2, d3))
            down_left, down_right = (y - y0) / (y1 - y0), (y - y2) / (y3 - y2)
            left, right = d0 + (d1 - d0) * down_left, d2 + (d3 - d2) * down_right
            left_x, right_x = x0 + (x1 - x0) * down_left, x2 + (x3 - x2) * down_right
            if (
                _is_gentle(d0, d1, y1 - y0, slope, noise)
                and _is_gentle(d2, d3, y3 - y2, slope, noise)
                and _is_gentle(left, right, right_x - left_x, slope, noise)
            ):
                smooth[y, x] = left + (right - left) * (x - left_x) / (right_x - left_x)
