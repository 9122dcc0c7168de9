"""From a scan's points to a rectified view's pixels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foundation.arrays import Floats, Floats32, Mask
from foundation.compiled import kernel

NEAREST_M = 1.0
_BLOCK = 1024


class Hits(NamedTuple):
    pixels: NDArray[np.int32]  # row x width + column
    disparities: Floats32  # focal length x baseline / depth, so without any offset of the principal points


@dataclass(frozen=True, eq=False)
class View:
    P_lidar: Floats  # 3 x 4, from the LiDAR's frame to pixels times depth
    size_px: tuple[int, int]
    focal_px: float
    baseline_m: float

    def blank(self) -> Floats32:
        """A map without values. Here 0 is unknown, so that the nearer of two is the larger."""
        return np.zeros(self.size_px[::-1], np.float32)

    def project(self, points: Floats32, T_lidar_points: Floats) -> Hits:
        """`points` is (3, N). Each goes to the pixel whose centre is nearest."""
        pixels, disparities = (
            np.empty(points.shape[1] + 1, np.int32),
            np.empty(points.shape[1] + 1, np.float32),
        )
        P, scale = (
            (self.P_lidar @ T_lidar_points).astype(np.float32),
            np.float32(self.focal_px * self.baseline_m),
        )
        scratch = np.empty(_BLOCK, np.int32), np.empty(_BLOCK, np.float32)
        count = _project(points, P, *self.size_px, scale, *scratch, pixels, disparities)
        return Hits(pixels[:count], disparities[:count])

    def sees(self, points: Floats32) -> Mask:
        """Which of the points (3, N), in the LiDAR's frame, fall on the image."""
        P = self.P_lidar.astype(np.float32)
        (u, v, depth), (width, height) = P[:, :3] @ points + P[:, 3:], self.size_px
        return np.asarray((u > -depth) & (u < width * depth) & (v > -depth) & (v < height * depth))

    def nearest(self, hits: Hits) -> Floats32:
        nearest = self.blank()
        np.maximum.at(nearest.ravel(), *hits)
        return nearest


@kernel
def _project(
    points: Floats32,
    P: Floats32,
    width: int,
    height: int,
    scale: np.float32,
    places: NDArray[np.int32],
    values: Floats32,
    pixels: NDArray[np.int32],
    disparities: Floats32,
) -> int:
    count, half, right, bottom = 0, np.float32(0.5), np.float32(width), np.float32(height)
    for first in range(0, points.shape[1], _BLOCK):
        xs, ys, zs = points[0, first:], points[1, first:], points[2, first:]
        size = min(_BLOCK, len(xs))
        for i in range(size):  # free of branches, so that it runs on vectors
            x, y, z = xs[i], ys[i], zs[i]
            depth = P[2, 0] * x + P[2, 1] * y + P[2, 2] * z + P[2, 3]
            u = (P[0, 0] * x + P[0, 1] * y + P[0, 2] * z + P[0, 3]) / depth + half
            v = (P[1, 0] * x + P[1, 1] * y + P[1, 2] * z + P[1, 3]) / depth + half
            inside = (depth > np.float32(NEAREST_M)) & (u >= 0) & (u < right) & (v >= 0) & (v < bottom)
            places[i] = np.int32(v) * np.int32(width) + np.int32(u) if inside else np.int32(-1)
            values[i] = scale / depth
        for i in range(size):
            pixels[count], disparities[count] = places[i], values[i]
            count += places[i] >= 0
    return count
