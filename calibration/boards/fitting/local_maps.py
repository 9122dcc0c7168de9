"""How the board's plane maps to pixels near a point, from the points already known around it.

The map is a homography for the whole board, plus a local cubic for what the lens and the board's bend add.
Places on the board are in units of its pattern's period.
"""

import cv2
import numpy as np

from foundation.arrays import Floats
from foundation.compiled import kernel

_NEIGHBOURHOOD = 1.4  # the sigma of the weights
_ORDERS = np.array([0, 1, 1, 2, 2, 2, 3, 3, 3, 3])
_STEP = 0.05
_STENCIL = _STEP * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, -1]])
_DIFFERENCES = np.array(
    [
        [2, 0, 0, 0, 0, 0, 0],
        [0, 1, -1, 0, 0, 0, 0],
        [0, 0, 0, 1, -1, 0, 0],
        [-2, 1, 1, 0, 0, 0, 0],
        [2, -1, -1, -1, -1, 1, 1],
        [-2, 0, 0, 1, 1, 0, 0],
    ]
) / (2 * _STEP ** _ORDERS[:6, None])


def local_maps(places: Floats, pixels: Floats, at: Floats, stiffness: float = 1e-4) -> Floats:
    """(len(at), 6, 2): the pixel's coefficients of 1, u, v, uu, uv and vv, for an offset (u, v) from each place.

    More `stiffness` keeps the map nearer to the homography, which suits reaching out from rough points.
    """
    places, at = np.ascontiguousarray(places, np.float64), np.ascontiguousarray(at, np.float64)
    homography = cv2.findHomography(places, pixels)[0] if len(places) >= 4 else None
    if homography is None:
        return np.full((len(at), 6, 2), np.nan)
    normal, right = np.zeros((len(at), 10, 10)), np.zeros((len(at), 10, 2))
    _sum_normal_equations(places, pixels - _projected(homography, places), at, normal, right)
    ridge = np.diag(stiffness * np.array([1e-4, 1e-2, 1, 10])[_ORDERS])
    cubic = np.linalg.solve(normal + ridge, right)
    return _DIFFERENCES @ _projected(homography, at[:, None] + _STENCIL) + cubic[:, :6]


def mapped(maps: Floats, offsets: Floats) -> Floats:
    """(N, K, 2): the pixels of K offsets from each map's place."""
    u, v = offsets.T
    return np.stack([np.ones(len(u)), u, v, u * u, u * v, v * v], axis=1) @ maps


def narrowest_px(maps: Floats) -> Floats:
    """The lesser width of a unit square at each map's place."""
    across, down = maps[:, 1], maps[:, 2]
    longer = np.maximum(np.hypot(*across.T), np.hypot(*down.T))
    return np.abs(cross(across, down)) / np.maximum(longer, 1e-9)


def cross(a: Floats, b: Floats) -> Floats:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _projected(homography: Floats, places: Floats) -> Floats:
    points = places @ homography[:, :2].T + homography[:, 2]
    return points[..., :2] / np.where(points[..., 2:] == 0, 1e-12, points[..., 2:])


@kernel
def _sum_normal_equations(places: Floats, misses: Floats, at: Floats, normal: Floats, right: Floats) -> None:
    for n in range(len(at)):
        for k in range(len(places)):
            u, v = places[k, 0] - at[n, 0], places[k, 1] - at[n, 1]
            distance = (u * u + v * v) / _NEIGHBOURHOOD**2
            if distance > 12:
                continue
            weight = np.exp(-distance / 2)
            terms = (1.0, u, v, u * u, u * v, v * v, u * u * u, u * u * v, u * v * v, v * v * v)
            for i in range(10):
                term = weight * terms[i]
                right[n, i, 0] += term * misses[k, 0]
                right[n, i, 1] += term * misses[k, 1]
                for j in range(10):
                    normal[n, i, j] += term * terms[j]
