"""Where rays first meet the solids.

Rays go in bundles of neighbours. A bundle is tested against the few solids whose bounds it can reach, nearest
first, in loops without branches that compile to vector instructions. Any order of rays gives the same answer;
an order that keeps neighbours together gives it faster.
"""

from typing import Any, NamedTuple

import numpy as np

from foundation.arrays import Floats, Floats32, Integers, Table
from foundation.compiled import inlined, kernel
from rig.simulation.world.casting.stage import Moment
from rig.simulation.world.scenery.solids import Shape

BUNDLE = 256
MISS = -1

# A bundle is one flat array of these columns, so that the compiler can see that they do not overlap.
_ORIGIN, _DIRECTION, _DELAY, _REACH, _SOLID, _END = (BUNDLE * column for column in (0, 3, 6, 7, 8, 9))


class Rays(NamedTuple):
    """In the world. A ray whose origin is NaN meets nothing."""

    origins: Floats
    """(3, N)"""
    directions: Floats
    """(3, N), of any length."""
    delays_s: Floats
    """(N,), since the moment."""


class Hits(NamedTuple):
    reach: Floats
    """In lengths of the ray's direction; infinite for a miss."""
    solid: Integers


def trace(moment: Moment, rays: Rays) -> Hits:
    hits = Hits(np.empty(len(rays.delays_s)), np.empty(len(rays.delays_s), np.int64))
    entry, leave = np.empty((2, len(moment.solids)), np.float32)
    order = np.empty(len(moment.solids), np.int64)
    _trace(moment.solids, moment.bounds, *rays, *hits, np.empty(_END), entry, leave, order)
    return hits


@kernel
def _trace(
    solids: Table,
    bounds: Floats32,
    origins: Floats,
    directions: Floats,
    delays_s: Floats,
    reach: Floats,
    solid_hit: Integers,
    bundle: Floats,
    entry: Floats32,
    leave: Floats32,
    order: Integers,
) -> None:
    for first in range(0, len(reach), BUNDLE):
        count = min(BUNDLE, len(reach) - first)
        _load(bundle, origins, directions, delays_s, first, count)
        _reach_bounds(bundle, bounds, entry, leave)
        for place in range(_nearest_first(entry, leave, order)):
            index = order[place]
            if not _any_beyond(bundle, entry[index]):
                break
            if solids[index].shape == Shape.BLOCK.value:
                _meet_block(bundle, solids[index], index)
            else:
                _meet_round(bundle, solids[index], index)
        for i in range(count):
            solid_hit[first + i] = int(bundle[_SOLID + i])
            reach[first + i] = np.inf if bundle[_SOLID + i] == MISS else bundle[_REACH + i]


@inlined
def _load(
    bundle: Floats, origins: Floats, directions: Floats, delays_s: Floats, first: int, count: int
) -> None:
    for i in range(BUNDLE):
        ray = np.uint64(first + min(i, count - 1))
        for axis in range(3):
            bundle[_ORIGIN + axis * BUNDLE + i] = origins[axis, ray]
            bundle[_DIRECTION + axis * BUNDLE + i] = directions[axis, ray]
        bundle[_DELAY + i] = delays_s[ray]
        bundle[_REACH + i] = 0.0 if np.isnan(origins[0, ray]) else np.inf
        bundle[_SOLID + i] = MISS


@inlined
def _reach_bounds(bundle: Floats, bounds: Floats32, entry: Floats32, leave: Floats32) -> None:
    """For each solid, the interval of reach outside which no ray of the bundle is within its bounds."""
    for index in range(len(entry)):
        entry[index], leave[index] = 0.0, np.inf
    for side in range(6):
        sign, column = (1.0 if side < 3 else -1.0), side % 3 * BUNDLE
        start, slope = np.inf, np.inf
        for i in range(BUNDLE):
            origin, direction = sign * bundle[_ORIGIN + column + i], sign * bundle[_DIRECTION + column + i]
            start, slope = (origin if origin < start else start), (direction if direction < slope else slope)
        # Even the ray that lags most on this side needs start + reach * slope <= bound.
        offset, scale = np.float32(start), np.float32(1 / slope if abs(slope) > 1e-12 else 1e12)
        if scale > 0:
            for index in range(len(entry)):
                leave[index] = min(leave[index], (bounds[side, index] - offset) * scale)
        else:
            for index in range(len(entry)):
                entry[index] = max(entry[index], (bounds[side, index] - offset) * scale)


@inlined
def _nearest_first(entry: Floats32, leave: Floats32, order: Integers) -> int:
    count = 0
    for index in range(len(entry)):
        if entry[index] <= leave[index]:
            place = count
            while place > 0 and entry[order[place - 1]] > entry[index]:
                order[place] = order[place - 1]
                place -= 1
            order[place] = index
            count += 1
    return count


@inlined
def _any_beyond(bundle: Floats, reach: float) -> bool:
    count = 0
    for i in range(BUNDLE):
        count += bundle[_REACH + i] > reach
    return count > 0


@inlined
def _unit_axis(solid: Any, axis: int) -> tuple[float, ...]:
    """One row of the transform to where the solid spans -1 to 1, and that row's change in a second."""
    T, change, k = solid.T_solid_world, solid.change_per_s, 1 / solid.half_m[axis]
    now = k * T[axis, 0], k * T[axis, 1], k * T[axis, 2], k * T[axis, 3]
    return *now, k * change[axis, 0], k * change[axis, 1], k * change[axis, 2], k * change[axis, 3]


@inlined
def _along(row: tuple[float, ...], bundle: Floats, i: int) -> tuple[float, float]:
    """A ray's origin and direction along one axis of a solid, at the ray's own time."""
    delay = bundle[_DELAY + i]
    a, b, c = row[0] + delay * row[4], row[1] + delay * row[5], row[2] + delay * row[6]
    o, d = _ORIGIN + i, _DIRECTION + i
    origin = a * bundle[o] + b * bundle[o + BUNDLE] + c * bundle[o + 2 * BUNDLE] + row[3] + delay * row[7]
    return origin, a * bundle[d] + b * bundle[d + BUNDLE] + c * bundle[d + 2 * BUNDLE]


@inlined
def _clipped(near: float, far: float, slope: float, room: float) -> tuple[float, float]:
    """What is left of an interval of reach where reach * slope <= room."""
    crossing = room / abs(slope)
    near = -crossing if (slope < 0) & (-crossing > near) else near
    return near, (crossing if (slope >= 0) & (crossing < far) else far)


@inlined
def _keep_nearer(bundle: Floats, i: int, near: float, far: float, index: int) -> None:
    nearer = (near > 0) & (near <= far) & (near < bundle[_REACH + i])
    bundle[_REACH + i] = near if nearer else bundle[_REACH + i]
    bundle[_SOLID + i] = float(index) if nearer else bundle[_SOLID + i]


@inlined
def _meet_block(bundle: Floats, solid: Any, index: int) -> None:
    x_row, y_row, z_row = _unit_axis(solid, 0), _unit_axis(solid, 1), _unit_axis(solid, 2)
    x_lean, y_lean = solid.taper[0] / 2, solid.taper[1] / 2
    for i in range(BUNDLE):
        (x, dx), (y, dy), (z, dz) = (
            _along(x_row, bundle, i),
            _along(y_row, bundle, i),
            _along(z_row, bundle, i),
        )
        near, far = _clipped(-np.inf, np.inf, dz, 1 - z)
        near, far = _clipped(near, far, -dz, 1 + z)
        near, far = _clipped(near, far, x_lean * dz + dx, 1 - x_lean * (1 + z) - x)
        near, far = _clipped(near, far, x_lean * dz - dx, 1 - x_lean * (1 + z) + x)
        near, far = _clipped(near, far, y_lean * dz + dy, 1 - y_lean * (1 + z) - y)
        near, far = _clipped(near, far, y_lean * dz - dy, 1 - y_lean * (1 + z) + y)
        _keep_nearer(bundle, i, near, far, index)


@inlined
def _meet_round(bundle: Floats, solid: Any, index: int) -> None:
    """x² + y² + bulge z² <= 1 between z = -1 and 1 is a cylinder or an ellipsoid."""
    x_row, y_row, z_row = _unit_axis(solid, 0), _unit_axis(solid, 1), _unit_axis(solid, 2)
    # Not quite zero for a cylinder, so that a ray along its axis divides by something.
    bulge = 1.0 if solid.shape == Shape.ELLIPSOID.value else 1e-12
    for i in range(BUNDLE):
        (x, dx), (y, dy), (z, dz) = (
            _along(x_row, bundle, i),
            _along(y_row, bundle, i),
            _along(z_row, bundle, i),
        )
        scale = 1 / (dx * dx + dy * dy + bulge * dz * dz)
        middle = -(x * dx + y * dy + bulge * z * dz) * scale
        square = middle * middle - (x * x + y * y + bulge * z * z - 1) * scale
        half_chord = np.sqrt(abs(square))
        near, far = _clipped(middle - half_chord, middle + half_chord if square >= 0 else -np.inf, dz, 1 - z)
        near, far = _clipped(near, far, -dz, 1 + z)
        _keep_nearer(bundle, i, near, far, index)
