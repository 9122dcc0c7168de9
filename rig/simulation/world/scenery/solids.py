"""The shapes that scenery is made of."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from foundation.arrays import Floats
from rig.simulation.world.scenery.materials import Colour, Material

Triple = tuple[float, float, float]


class Shape(IntEnum):
    BLOCK = 0
    CYLINDER = 1
    """Its axis is z."""
    ELLIPSOID = 2


class Category(IntEnum):
    """What a perfect segmentation would say, numbered as in a dataset's category maps."""

    GROUND = 0
    NATURE = 1
    CONSTRUCTION = 2
    VEHICLE = 3
    HUMAN = 4
    OTHERS = 5


@dataclass(frozen=True)
class Solid:
    shape: Shape
    size_m: Triple
    material: Material
    T_parent_solid: Floats
    """The solid's origin is its middle; its parent is the world, or the body that carries it."""
    taper: tuple[float, float] = (0.0, 0.0)
    """By what share a block's top is shorter in x and narrower in y than its base."""
    category: Category = Category.OTHERS


@dataclass(frozen=True)
class Movers:
    """Rigid bodies, each a list of solids, that move."""

    bodies: Sequence[Sequence[Solid]]
    T_world_bodies: Callable[[float], Floats]
    """From a time in seconds to (bodies, 4, 4). It may jump only at multiples of 10 ms."""


@dataclass(frozen=True)
class Daylight:
    towards_sun: Triple = (0.42, -0.46, 0.78)
    sun: Colour = (0.48, 0.45, 0.36)
    sky: Colour = (0.80, 0.82, 0.88)
    """The light on a level surface in the shade."""
    casts_shadows: bool = True


@dataclass(frozen=True)
class Scenery:
    fixed: Sequence[Solid]
    movers: Movers
    daylight: Daylight = field(default_factory=Daylight)


def upright(
    shape: Shape, size_m: Triple, material: Material, base_m: Triple, taper: tuple[float, float] = (0.0, 0.0)
) -> Solid:
    """A solid along its parent's axes, with the middle of its underside at `base_m`."""
    T_parent_solid = np.eye(4)
    T_parent_solid[:3, 3] = base_m[0], base_m[1], base_m[2] + size_m[2] / 2
    return Solid(shape, size_m, material, T_parent_solid, taper)


def counted_as(category: Category, solids: Iterable[Solid]) -> list[Solid]:
    return [replace(solid, category=category) for solid in solids]


def moved(solids: Sequence[Solid], T_new_old: Floats) -> list[Solid]:
    return [replace(solid, T_parent_solid=T_new_old @ solid.T_parent_solid) for solid in solids]
