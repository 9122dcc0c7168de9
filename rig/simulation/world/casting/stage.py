"""Scenery packed into the tables that the kernels read, and posed for a moment."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foundation.arrays import Floats, Floats32, Table
from rig.simulation.world.scenery.materials import Material
from rig.simulation.world.scenery.solids import Scenery

FACES = ("-x", "+x", "-y", "+y", "-z", "+z")

_SOLID = np.dtype(
    [
        ("shape", "i4"),
        ("material", "i4"),
        ("half_m", "f8", 3),
        ("taper", "f8", 2),
        ("T_solid_world", "f8", (3, 4)),
        ("change_per_s", "f8", (3, 4)),
    ]
)
_MATERIAL = np.dtype(
    [("colour", "f8", 3), ("grain", "f8"), ("grain_size_m", "f8"), ("first_tiles", "i4"), ("end_tiles", "i4")]
)
_TILE_PAIRS = ("size_m", "period_m", "corner_m", "u_range_m", "v_range_m")
_TILES = np.dtype(
    [
        ("colour", "f8", 3),
        *((name, "f8", 2) for name in _TILE_PAIRS),
        ("stagger_m", "f8"),
        ("variation", "f8"),
        ("face_bits", "i8"),
    ]
)
# Covers the rounding of bounds to float32, and the bend of a path within one moment.
_BOUNDS_MARGIN_M = 2e-4


class Moment(NamedTuple):
    """The solids at an instant, and how they move for the next few milliseconds."""

    solids: Table
    bounds: Floats32
    """(6, solids): the greatest x, y, z, -x, -y and -z that each reaches."""
    materials: Table
    tiles: Table


class Stage:
    def __init__(self, scenery: Scenery) -> None:
        self.daylight = scenery.daylight
        self._movers = scenery.movers
        carried = [solid for body in scenery.movers.bodies for solid in body]
        self._carrier = np.array([i for i, body in enumerate(scenery.movers.bodies) for _ in body], dtype=int)
        self._moving = slice(len(scenery.fixed), None)

        solids = [*scenery.fixed, *carried]
        numbers = {material: i for i, material in enumerate(dict.fromkeys(s.material for s in solids))}
        self._materials, self._tiles = _material_tables(list(numbers))
        self._solids = np.zeros(len(solids), _SOLID)
        self._solids["shape"] = [solid.shape for solid in solids]
        self._solids["material"] = [numbers[solid.material] for solid in solids]
        self._solids["half_m"] = np.array([solid.size_m for solid in solids]) / 2
        self._solids["taper"] = [solid.taper for solid in solids]
        self._T_parent_solid = np.array([solid.T_parent_solid for solid in solids])
        self._solids["T_solid_world"] = _inverted(self._T_parent_solid)
        self._bounds = np.array(_bounds(self._T_parent_solid, self._solids["half_m"]), np.float32, order="C")

    def at(self, time_s: float, lasting_s: float = 0.0) -> Moment:
        """Over `lasting_s` motion is taken as straight, which for 10 ms is right to 0.1 mm."""
        solids, bounds = self._solids.view(np.uint8).copy().view(_SOLID), self._bounds.copy()
        moving = solids[self._moving]
        # Sampled inside the interval, because a body may jump at either end of it.
        early, late = (self._T_world_carried(time_s + share * lasting_s) for share in (0.25, 0.75))
        T_early_world, T_late_world = _inverted(early), _inverted(late)
        moving["T_solid_world"] = 1.5 * T_early_world - 0.5 * T_late_world
        if lasting_s:
            moving["change_per_s"] = (T_late_world - T_early_world) * (2 / lasting_s)
        ends = (_bounds(1.5 * a - 0.5 * b, moving["half_m"]) for a, b in ((early, late), (late, early)))
        bounds[:, self._moving] = np.maximum(*ends)
        return Moment(solids, bounds, self._materials, self._tiles)

    def _T_world_carried(self, time_s: float) -> Floats:
        return self._movers.T_world_bodies(time_s)[self._carrier] @ self._T_parent_solid[self._moving]


def _inverted(poses: Floats) -> Floats:
    """The top three rows of each inverse."""
    rotations = poses[:, :3, :3].transpose(0, 2, 1)
    return np.concatenate([rotations, -rotations @ poses[:, :3, 3:]], axis=2)


def _bounds(T_world_solid: Floats, half_m: Floats) -> Floats:
    reach = np.einsum("nij,nj->in", np.abs(T_world_solid[:, :3, :3]), half_m) + _BOUNDS_MARGIN_M
    middle = T_world_solid[:, :3, 3].T
    return np.concatenate([reach + middle, reach - middle])


def _material_tables(materials: Sequence[Material]) -> tuple[Table, Table]:
    rows, tile_rows = [], list[tuple[object, ...]]()
    for material in materials:
        first = len(tile_rows)
        for tiles in material.tiles:
            face_bits = sum(1 << FACES.index(face) for face in tiles.faces)
            pairs = (getattr(tiles, name) for name in _TILE_PAIRS)
            tile_rows.append((tiles.colour, *pairs, tiles.stagger_m, tiles.variation, face_bits))
        rows.append((material.colour, material.grain, material.grain_size_m, first, len(tile_rows)))
    return np.array(rows, _MATERIAL), np.array(tile_rows, _TILES)
