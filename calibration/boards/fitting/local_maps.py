"""How the board's plane maps to pixels near a point, from the points already known around it.

Near each point the map is a cubic over a quadratic. That holds perspective exactly, and follows a fisheye or a
bent board much further than a polynomial does. Places on the board are in units of its pattern's period.
"""

import numpy as np

from foundation.arrays import Floats
from foundation.compiled import kernel

_NEIGHBOURHOOD = 1.3  # the sigma of the weights
_ABOVE, _BELOW = 10, 5  # the terms of each numerator, and those of the denominator after its 1
_NUMERATOR_RIDGE = [1e-6, 1e-6, 1e-6, 1, 1, 1, 30, 30, 30, 30]
_RIDGE = np.diag([*_NUMERATOR_RIDGE, *_NUMERATOR_RIDGE, 0.1, 0.1, 1, 1, 1])


def local_maps(places: Floats, pixels: Floats, at: Floats, stiffness: float = 1e-4) -> Floats:
    """(len(at), 6, 2): the pixel's coefficients of 1, u, v, uu, uv and vv, for an offset (u, v) from each place.

    More `stiffness` keeps the map nearer to plain perspective, which suits reaching out from rough points.
    """
    if len(places) < 4:
        return np.full((len(at), 6, 2), np.nan)
    places, at = np.ascontiguousarray(places, np.float64), np.ascontiguousarray(at, np.float64)
    scale = np.sqrt(pixels.var(axis=0).sum() / places.var(axis=0).sum()) + 1e-9
    origins, system = np.zeros((len(at), 2)), np.zeros((len(at), len(_RIDGE), len(_RIDGE) + 1))
    _sum_normal_equations(places, np.ascontiguousarray(pixels / scale), at, origins, system)
    solved = np.linalg.solve(system[..., :-1] + stiffness * _RIDGE, system[..., -1:])
    maps = solved[:, : 2 * _ABOVE].reshape(-1, 2, _ABOVE)[..., :6].swapaxes(1, 2).copy()
    below = solved[:, 2 * _ABOVE :]
    # Long division, to the second order.
    maps[:, 1:] -= below * maps[:, :1]
    maps[:, 3:5] -= below[:, :1] * maps[:, 1:3]
    maps[:, 4:6] -= below[:, 1:2] * maps[:, 1:3]
    maps[:, 0] += origins
    return maps * scale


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


@kernel
def _sum_normal_equations(
    places: Floats, pixels: Floats, at: Floats, origins: Floats, system: Floats
) -> None:
    """Of numerator = (pixel - origin) x denominator, where the origin is the nearest known pixel."""
    for n in range(len(at)):
        sums, nearest = system[n], np.inf
        for k in range(len(places)):
            distance = (places[k, 0] - at[n, 0]) ** 2 + (places[k, 1] - at[n, 1]) ** 2
            if distance < nearest:
                nearest, origins[n, 0], origins[n, 1] = distance, pixels[k, 0], pixels[k, 1]
        for k in range(len(places)):
            u, v = places[k, 0] - at[n, 0], places[k, 1] - at[n, 1]
            distance = (u * u + v * v) / _NEIGHBOURHOOD**2
            if distance > 12:
                continue
            terms = (1.0, u, v, u * u, u * v, v * v, u * u * u, u * u * v, u * v * v, v * v * v)
            weight, x, y = np.exp(-distance / 2), pixels[k, 0] - origins[n, 0], pixels[k, 1] - origins[n, 1]
            for i in range(_ABOVE):
                term = weight * terms[i]
                sums[i, -1] += term * x
                sums[_ABOVE + i, -1] += term * y
                for j in range(_ABOVE):
                    sums[i, j] += term * terms[j]
                for j in range(_BELOW):
                    sums[i, 2 * _ABOVE + j] -= term * x * terms[j + 1]
                    sums[_ABOVE + i, 2 * _ABOVE + j] -= term * y * terms[j + 1]
            for i in range(_BELOW):
                term = weight * terms[i + 1] * (x * x + y * y)
                sums[2 * _ABOVE + i, -1] -= term
                for j in range(_BELOW):
                    sums[2 * _ABOVE + i, 2 * _ABOVE + j] += term * terms[j + 1]
        for i in range(_ABOVE):
            for j in range(_ABOVE):
                sums[_ABOVE + i, _ABOVE + j] = sums[i, j]
        for i in range(2 * _ABOVE):
            for j in range(2 * _ABOVE, 2 * _ABOVE + _BELOW):
                sums[j, i] = sums[i, j]
