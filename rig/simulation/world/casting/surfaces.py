"""The colour and slant of the surface that each ray met, averaged over the patch that the ray stands for."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from foundation.arrays import Floats, Floats32, Integers, Table
from foundation.compiled import inlined, kernel
from rig.simulation.world.casting.stage import Moment
from rig.simulation.world.casting.tracing import MISS, Hits, Rays
from rig.simulation.world.scenery.solids import Shape, Triple

Pair = tuple[float, float]

_GRAIN_LEVELS = 10
_GRAIN_SIDE = 2**_GRAIN_LEVELS
_LEVEL_STARTS = np.cumsum([0, *(4**level for level in range(_GRAIN_LEVELS, 0, -1))])
# The road is seen at a grazing angle: one round filter would blur away the detail across it.
_MOST_TAPS = 3
# A second, coarser copy of the grain at an odd scale hides that the first repeats.
_COARSE_GRAIN = 1 / 13.7


class Surfaces(NamedTuple):
    colours: Floats32
    """(N, 3) reflectance, or the sky's own light."""
    normals: Floats32
    """(N, 3) in the world; zero for the sky."""
    facets: Integers
    """A number for each smooth piece of surface; `MISS` for the sky."""


def surfaces_at(moment: Moment, rays: Rays, hits: Hits, spreads: Floats32) -> Surfaces:
    """`spreads`, (N, 2, 3), is the change in a ray's direction across its pixel or beam, and down it."""
    count = len(hits.reach)
    colours, normals = np.empty((2, count, 3), np.float32)
    facets = np.empty(count, np.int64)
    tables = moment.solids, moment.materials, moment.tiles, _grain_pyramid()
    _describe(*tables, *rays, hits.reach, hits.solid, spreads, colours, normals, facets)
    return Surfaces(colours, normals, facets)


@cache
def _grain_pyramid() -> Floats32:
    """Fractal noise that tiles, with unit variance, followed by each halving of it; flattened."""
    spectrum = np.fft.rfft2(np.random.default_rng(0).standard_normal((_GRAIN_SIDE, _GRAIN_SIDE)))
    frequency = np.hypot(np.fft.fftfreq(_GRAIN_SIDE)[:, None], np.fft.rfftfreq(_GRAIN_SIDE))
    frequency[0, 0] = np.inf
    level = np.fft.irfft2(spectrum / frequency**0.75)
    levels = [level / level.std()]
    while (side := len(levels[-1]) // 2) > 0:
        levels.append(levels[-1].reshape(side, 2, side, 2).mean(axis=(1, 3)))
    return np.concatenate([level.ravel() for level in levels], dtype=np.float32)


@kernel
def _describe(
    solids: Table,
    materials: Table,
    tiles: Table,
    grain: Floats32,
    origins: Floats,
    directions: Floats,
    delays_s: Floats,
    reach: Floats,
    solid_hit: Integers,
    spreads: Floats32,
    colours: Floats32,
    normals: Floats32,
    facets: Integers,
) -> None:
    for i in range(len(reach)):
        direction = directions[0, i], directions[1, i], directions[2, i]
        index = solid_hit[i]
        if index == MISS:
            colours[i, 0], colours[i, 1], colours[i, 2] = _sky(grain, direction)
            normals[i, 0], normals[i, 1], normals[i, 2], facets[i] = 0.0, 0.0, 0.0, MISS
            continue
        solid, T = solids[index], solids[index].T_solid_world
        in_world = _stepped((origins[0, i], origins[1, i], origins[2, i]), direction, reach[i])
        point = _stepped(_placed(T, in_world), _placed(solid.change_per_s, in_world), delays_s[i])
        normal, face = _normal_and_face(solid, point)
        for axis in range(3):
            normals[i, axis] = _dot(normal, (T[0, axis], T[1, axis], T[2, axis]))
        facets[i] = 6 * index + (face if solid.shape == Shape.BLOCK.value else 0)

        ray = _turned(T, direction)
        across = _footprint(_turned(T, _spread(spreads, i, 0)), ray, normal, reach[i], face)
        down = _footprint(_turned(T, _spread(spreads, i, 1)), ray, normal, reach[i], face)
        material, place = materials[solid.material], _on_face(point, face)
        colour = material.colour[0], material.colour[1], material.colour[2]
        for layer in range(material.first_tiles, material.end_tiles):
            if tiles[layer].face_bits >> face & 1:
                colour = _tiled(colour, tiles[layer], place, across, down)
        shade = max(0.1, 1 + _mottling(grain, material, place, across, down, index))
        for channel in range(3):
            colours[i, channel] = min(1.0, colour[channel] * shade)


@inlined
def _dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _stepped(start: Triple, step: Triple, times: float) -> Triple:
    return start[0] + times * step[0], start[1] + times * step[1], start[2] + times * step[2]


@inlined
def _turned(T: Floats, v: Triple) -> Triple:
    x, y, z = (T[0, 0], T[1, 0], T[2, 0]), (T[0, 1], T[1, 1], T[2, 1]), (T[0, 2], T[1, 2], T[2, 2])
    return _stepped(_stepped((v[0] * x[0], v[0] * x[1], v[0] * x[2]), y, v[1]), z, v[2])


@inlined
def _placed(T: Floats, point: Triple) -> Triple:
    return _stepped(_turned(T, point), (T[0, 3], T[1, 3], T[2, 3]), 1.0)


@inlined
def _spread(spreads: Floats32, i: int, way: int) -> Triple:
    return np.float64(spreads[i, way, 0]), np.float64(spreads[i, way, 1]), np.float64(spreads[i, way, 2])


@inlined
def _normal_and_face(solid: Any, point: Triple) -> tuple[Triple, int]:
    """In the solid's frame. A round solid's pattern is that of the face of a box around it."""
    x, y, z = point[0] / solid.half_m[0], point[1] / solid.half_m[1], point[2] / solid.half_m[2]
    x_lean, y_lean = solid.taper[0] / 2, solid.taper[1] / 2
    out_x, out_y = abs(x) + x_lean * (1 + z), abs(y) + y_lean * (1 + z)
    on_barrel = solid.shape == Shape.CYLINDER.value and x * x + y * y > z * z
    if abs(z) >= max(out_x, out_y) and not on_barrel:
        face, slope = 4 + (z > 0), (0.0, 0.0, np.copysign(1.0, z))
    elif out_x >= out_y:
        face, slope = 0 + (x > 0), (np.copysign(1.0, x), 0.0, x_lean)
    else:
        face, slope = 2 + (y > 0), (0.0, np.copysign(1.0, y), y_lean)
    if solid.shape == Shape.ELLIPSOID.value:
        slope = x, y, z
    elif on_barrel:
        slope = x, y, 0.0
    normal = slope[0] / solid.half_m[0], slope[1] / solid.half_m[1], slope[2] / solid.half_m[2]
    return _stepped((0.0, 0.0, 0.0), normal, 1 / np.sqrt(_dot(normal, normal))), face


@inlined
def _on_face(v: Triple, face: int) -> Pair:
    return (v[1] if face < 2 else v[0]), (v[2] if face < 4 else v[1])


@inlined
def _footprint(spread: Triple, ray: Triple, normal: Triple, reach: float, face: int) -> Pair:
    """How far the hit slides over the face when the ray's direction changes by `spread`."""
    u, v = _on_face(_stepped(spread, ray, -_dot(normal, spread) / min(_dot(normal, ray), -1e-9)), face)
    return reach * u, reach * v


@inlined
def _tiled(colour: Triple, tiles: Any, place: Pair, across: Pair, down: Pair) -> Triple:
    """The exact mean over a box with the footprint's spread, so that an edge stays where it is."""
    half_u = 0.5 * np.sqrt(across[0] ** 2 + down[0] ** 2) + 1e-6
    half_v = 0.5 * np.sqrt(across[1] ** 2 + down[1] ** 2) + 1e-6
    u0, u1 = max(place[0] - half_u, tiles.u_range_m[0]), min(place[0] + half_u, tiles.u_range_m[1])
    v0, v1 = max(place[1] - half_v, tiles.v_range_m[0]), min(place[1] + half_v, tiles.v_range_m[1])
    if u0 >= u1 or v0 >= v1:
        return colour
    u, v, width, height = tiles.corner_m[0], tiles.corner_m[1], tiles.size_m[0], tiles.size_m[1]
    period_u, period_v = tiles.period_m[0], tiles.period_m[1]
    rows = _covered(v0 - v, v1 - v, height, period_v)
    if rows < 1e-9:
        return colour
    area = rows * _covered(u0 - u, u1 - u, width, period_u)
    if tiles.stagger_m:
        odd_rows = _covered(v0 - v - period_v, v1 - v - period_v, height, 2 * period_v)
        shifted = _covered(u0 - u - tiles.stagger_m, u1 - u - tiles.stagger_m, width, period_u)
        area += odd_rows * (shifted - area / rows)

    # Neighbouring tiles meet in the middle of the gap, and their differences fade before they can alias.
    row = int(np.floor((place[1] - v + (period_v - height) / 2) / period_v))
    column = int(np.floor((place[0] - u - (row & 1) * tiles.stagger_m + (period_u - width) / 2) / period_u))
    resolved = max(0.0, 1 - 3 * max(half_u / period_u, half_v / period_v))
    tone = 1 + tiles.variation * resolved * (2 * _scrambled(column * 7919 + row) - 1)
    share = area / (4 * half_u * half_v)
    paint = tiles.colour[0], tiles.colour[1], tiles.colour[2]
    return _stepped(_stepped(colour, colour, -share), paint, share * tone)


@inlined
def _covered(start: float, end: float, width: float, period: float) -> float:
    """The length of [start, end] that lies under stripes [k period, k period + width]."""
    first, last = np.floor(start / period), np.floor(end / period)
    return (last - first) * width + min(end - last * period, width) - min(start - first * period, width)


@inlined
def _scrambled(number: int) -> float:
    """A fixed random value in [0, 1) for each integer."""
    mixed = (number * 0x2C1B3C6D) & 0xFFFFFFFF
    return (((mixed ^ (mixed >> 15)) * 0x297A2D39) & 0xFFFFFFFF) / 2**32


@inlined
def _mottling(
    grain: Floats32, material: Any, place: Pair, across: Pair, down: Pair, solid_index: int
) -> float:
    if material.grain == 0:
        return 0.0
    texels_per_m = 1 / material.grain_size_m
    u, v = place[0] * texels_per_m + 371.0 * solid_index, place[1] * texels_per_m + 613.0 * solid_index
    across_squared, down_squared = across[0] ** 2 + across[1] ** 2, down[0] ** 2 + down[1] ** 2
    long_way = across if across_squared > down_squared else down
    length = np.sqrt(max(across_squared, down_squared)) * texels_per_m + 1e-9
    breadth = abs(across[0] * down[1] - across[1] * down[0]) * texels_per_m**2 / length
    taps = int(min(length / max(breadth, 1.0) + 0.6, _MOST_TAPS)) or 1
    fine, level = 0.0, _level(max(breadth, length / taps))
    for tap in range(taps):
        slide = ((tap + 0.5) / taps - 0.5) * texels_per_m
        fine += _grain_at(grain, level, u + slide * long_way[0], v + slide * long_way[1])
    turned_u, turned_v = (0.8 * u + 0.6 * v) * _COARSE_GRAIN, (0.8 * v - 0.6 * u) * _COARSE_GRAIN
    coarse = _grain_at(grain, _level(length * _COARSE_GRAIN), turned_u, turned_v)
    return material.grain * (fine / taps + 0.4 * coarse)


@inlined
def _level(width: float) -> tuple[int, float, float]:
    """For a footprint this many texels wide: the pyramid's level, its scale, and the next level's share."""
    # Interpolation blurs too, so the level is taken a little finer than the footprint.
    width = min(0.8 * width, _GRAIN_SIDE - 1.0)
    level, scale = 0, 1.0
    while width * scale >= 2:
        level, scale = level + 1, 0.5 * scale
    return level, scale, width * scale - 1


@inlined
def _grain_at(grain: Floats32, level: tuple[int, float, float], u: float, v: float) -> float:
    number, scale, share = level
    value = _interpolated(grain, number, scale * u, scale * v)
    if share > 0:
        value += share * (_interpolated(grain, number + 1, 0.5 * scale * u, 0.5 * scale * v) - value)
    return value


@inlined
def _interpolated(grain: Floats32, level: int, u: float, v: float) -> float:
    side = _GRAIN_SIDE >> level
    start = _LEVEL_STARTS[level]
    left, top = np.floor(u - 0.5), np.floor(v - 0.5)
    x0, x1 = int(left) & (side - 1), (int(left) + 1) & (side - 1)
    y0, y1 = start + (int(top) & (side - 1)) * side, start + ((int(top) + 1) & (side - 1)) * side
    # Unsigned indices spare the test for counting from the end.
    a, b = grain[np.uint64(y0 + x0)], grain[np.uint64(y0 + x1)]
    c, d = grain[np.uint64(y1 + x0)], grain[np.uint64(y1 + x1)]
    upper, lower = a + (u - 0.5 - left) * (b - a), c + (u - 0.5 - left) * (d - c)
    return upper + (v - 0.5 - top) * (lower - upper)


@inlined
def _sky(grain: Floats32, direction: Triple) -> Triple:
    length = np.sqrt(_dot(direction, direction))
    height = max(0.0, direction[2] / length)
    blue = _stepped((0.72, 0.80, 0.90), (-0.40, -0.27, -0.05), min(1.0, 3 * height))
    scale = 60 / (length * (height + 0.2))
    u, v = direction[0] * scale, direction[1] * scale
    density = 2.5 * _interpolated(grain, 5, u / 8, v / 8) + 0.6 * _interpolated(grain, 2, u, v)
    cloud = min(1.0, max(0.0, 0.15 + 0.7 * density))
    return _stepped(_stepped(blue, blue, -cloud), (0.92, 0.92, 0.93), cloud)
