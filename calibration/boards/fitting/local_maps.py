"""How the board's plane maps to pixels near a point, from the points already known around it.

Near each point the map is a cubic over a quadratic. That holds perspective exactly, and follows a fisheye or a
bent board much further than a polynomial does. Places on the board are in units of its pattern's period.
"""

import numpy as np

from foundation.arrays import Floats
from foundation.compiled import inlined, kernel

_NEIGHBOURHOOD = 1.3  # the sigma of the weights
_ABOVE, _BELOW = 10, 5  # the terms of each numerator, and those of the denominator after its 1
_DEGREES = 7  # the powers that a product of two terms may have, from 0
# Where each term's moments begin. Those of a product of terms begin at the sum.
_MOMENT = np.array([4 * ((degree - b) * _DEGREES + b) for degree in range(4) for b in range(degree + 1)])
_NUMERATOR_RIDGE = [1e-6, 1e-6, 1e-6, 1, 1, 1, 30, 30, 30, 30]
_TERMS = 2 * _ABOVE + _BELOW
_RIDGE = np.array([*_NUMERATOR_RIDGE, *_NUMERATOR_RIDGE, 0.1, 0.1, 1, 1, 1])


def local_maps(places: Floats, pixels: Floats, at: Floats, stiffness: float = 1e-4) -> Floats:
    """(len(at), 6, 2): the pixel's coefficients of 1, u, v, uu, uv and vv, for an offset (u, v) from each place.

    More `stiffness` keeps the map nearer to plain perspective, which suits reaching out from rough points.
    """
    if len(places) < 4:
        return np.full((len(at), 6, 2), np.nan)
    places, at = np.ascontiguousarray(places, np.float64), np.ascontiguousarray(at, np.float64)
    scale = np.sqrt(pixels.var(axis=0).sum() / places.var(axis=0).sum()) + 1e-9
    origins, solved = np.zeros((len(at), 2)), np.empty((len(at), _TERMS))
    _fit_maps(places, np.ascontiguousarray(pixels / scale), at, stiffness * _RIDGE, origins, solved)
    maps = solved[:, : 2 * _ABOVE].reshape(-1, 2, _ABOVE)[..., :6].swapaxes(1, 2).copy()
    below = solved[:, 2 * _ABOVE :, None]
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
def _fit_maps(
    places: Floats, pixels: Floats, at: Floats, ridge: Floats, origins: Floats, solved: Floats
) -> None:
    """Fits numerator = (pixel - origin) x denominator, where the origin is the nearest known pixel."""
    moments, system = np.empty(_DEGREES * _DEGREES * 4), np.empty((_TERMS, _TERMS + 1))
    for n in range(len(at)):
        nearest = np.inf
        for k in range(len(places)):
            distance = (places[k, 0] - at[n, 0]) ** 2 + (places[k, 1] - at[n, 1]) ** 2
            if distance < nearest:
                nearest, origins[n, 0], origins[n, 1] = distance, pixels[k, 0], pixels[k, 1]
        for i in range(len(moments)):
            moments[i] = 0
        for k in range(len(places)):
            u, v = places[k, 0] - at[n, 0], places[k, 1] - at[n, 1]
            distance = (u * u + v * v) / _NEIGHBOURHOOD**2
            if distance <= 12:
                x, y = pixels[k, 0] - origins[n, 0], pixels[k, 1] - origins[n, 1]
                _add_moments(moments, np.exp(-distance / 2), u, v, x, y)
        _normal_equations(moments, ridge, system)
        _solve_symmetric(system, solved, n)


@inlined
def _add_moments(moments: Floats, weight: float, u: float, v: float, x: float, y: float) -> None:
    """Each product of powers of u and v, times 1, x, y and xx + yy. The normal equations hold nothing else."""
    for a in range(_DEGREES):
        term = weight
        for b in range(_DEGREES):
            first = 4 * (a * _DEGREES + b)
            if a + b <= 6:
                moments[first] += term
            if a + b <= 5:
                moments[first + 1] += term * x
                moments[first + 2] += term * y
            if a + b <= 4:
                moments[first + 3] += term * (x * x + y * y)
            term *= v
        weight *= u


@inlined
def _normal_equations(moments: Floats, ridge: Floats, system: Floats) -> None:
    """The upper triangle, with the right side in the last column."""
    for i in range(_ABOVE):
        for j in range(_ABOVE):
            system[i, j] = system[_ABOVE + i, _ABOVE + j] = moments[_MOMENT[i] + _MOMENT[j]]
            system[i, _ABOVE + j] = 0
        for axis in range(2):
            system[axis * _ABOVE + i, _TERMS] = moments[_MOMENT[i] + 1 + axis]
            for j in range(_BELOW):
                system[axis * _ABOVE + i, 2 * _ABOVE + j] = -moments[_MOMENT[i] + _MOMENT[j + 1] + 1 + axis]
    for i in range(_BELOW):
        system[2 * _ABOVE + i, _TERMS] = -moments[_MOMENT[i + 1] + 3]
        for j in range(_BELOW):
            system[2 * _ABOVE + i, 2 * _ABOVE + j] = moments[_MOMENT[i + 1] + _MOMENT[j + 1] + 3]
    for i in range(_TERMS):
        system[i, i] += ridge[i]


@inlined
def _solve_symmetric(system: Floats, solved: Floats, n: int) -> None:
    """It is too small to repay a LAPACK call. Unsigned indices spare the test for counting from the end."""
    for i in range(_TERMS):
        scale = 1 / system[i, i]
        for row in range(i + 1, _TERMS):
            factor = system[i, np.uint32(row)] * scale
            if factor != 0:
                for j in range(row, _TERMS + 1):
                    system[np.uint32(row), np.uint32(j)] -= factor * system[i, np.uint32(j)]
    for i in range(_TERMS - 1, -1, -1):
        rest = system[i, _TERMS]
        for j in range(i + 1, _TERMS):
            rest -= system[i, np.uint32(j)] * solved[n, np.uint32(j)]
        solved[n, i] = rest / system[i, i]
