"""Buildings and street furniture, with x along the street, y towards it and the origin on the ground."""

import numpy as np

from rig.simulation.world.scenery.materials import Colour, Material, Tiles, grey
from rig.simulation.world.scenery.solids import Category, Shape, Solid, counted_as, upright

_PLASTERS = [
    (0.80, 0.72, 0.55),
    (0.78, 0.76, 0.72),
    (0.74, 0.55, 0.42),
    (0.56, 0.64, 0.68),
    (0.62, 0.66, 0.52),
]
_BRICKS = [(0.55, 0.26, 0.19), (0.44, 0.29, 0.23), (0.68, 0.53, 0.34)]
_SIGNS = [(0.12, 0.25, 0.62), (0.68, 0.13, 0.11), (0.12, 0.42, 0.26), (0.82, 0.66, 0.14)]
_PANE = (0.25, 0.31, 0.38)
_ROOF = Material(
    (0.40, 0.24, 0.19), tiles=(Tiles((0.52, 0.29, 0.21), (0.3, 0.2), (0.33, 0.25), variation=0.3),)
)
_STONE = Material((0.66, 0.64, 0.60))
_STEEL = Material((0.36, 0.38, 0.40), grain_size_m=0.005)
_BARK = Material((0.30, 0.23, 0.17), grain=0.4)
_LEAVES = [
    Material(colour, 0.45, 0.025) for colour in ((0.20, 0.36, 0.12), (0.28, 0.42, 0.14), (0.16, 0.30, 0.13))
]
_SHOP_HEIGHT_M = 3.8
_STOREY_M = 3.0


def building(random: np.random.Generator, width: float) -> list[Solid]:
    """Its front is the plane y = 0."""
    height = _SHOP_HEIGHT_M + _STOREY_M * int(random.integers(1, 5))
    bays = round(width / random.uniform(2.3, 3.2))
    # Odd or even as the front is, so that its rows of windows fit the side walls too.
    depth = (4 - bays % 2) * width / bays
    walls, eaves = (width, depth, height), (width + 0.5, depth + 0.7, 0.25)
    roof = (width + 0.2, depth + 0.4, random.uniform(1.5, 3.0))
    parts = [
        upright(Shape.BLOCK, walls, _facade(random, width, height, width / bays), (0.0, -depth / 2, 0.0)),
        upright(Shape.BLOCK, (width + 0.1, 0.3, 0.18), _STONE, (0.0, 0.05, _SHOP_HEIGHT_M - 0.1)),
        upright(Shape.BLOCK, eaves, _STONE, (0.0, -depth / 2, height)),
        upright(Shape.BLOCK, roof, _ROOF, (0.0, -depth / 2, height + eaves[2]), (0.25, 0.9)),
    ]
    return counted_as(Category.CONSTRUCTION, parts)


def _facade(random: np.random.Generator, width: float, height: float, bay: float) -> Material:
    street_level, first_floor = -height / 2, _SHOP_HEIGHT_M - height / 2

    def row(
        colour: Colour, size: tuple[float, float], sill: float, upstairs: bool, variation: float
    ) -> Tiles:
        floor, ceiling = (first_floor, height / 2) if upstairs else (street_level, first_floor)
        period = (bay, _STOREY_M if upstairs else _SHOP_HEIGHT_M)
        corner = ((bay - size[0] - width) / 2, floor + sill)
        faces = ("+y", "-x", "+x") if upstairs else ("+y",)
        return Tiles(
            colour, size, period, corner, v_range_m=(floor, ceiling), variation=variation, faces=faces
        )

    across, up = random.uniform(1.0, 1.5), random.uniform(1.4, 1.8)
    openings = (
        row(grey(0.82), (across + 0.2, up + 0.2), 0.7, True, 0.0),
        row(_PANE, (across, up), 0.8, True, 0.45),
        row(grey(0.78), (0.07, up), 0.8, True, 0.0),
        row(_PANE, (bay - 0.7, 2.0), 0.65, False, 0.45),
        row(_SIGNS[random.integers(len(_SIGNS))], (bay - 0.4, 0.5), 2.9, False, 0.3),
    )
    if random.random() < 0.55:
        return Material(_PLASTERS[random.integers(len(_PLASTERS))], grain=0.12, tiles=openings)
    colour = _BRICKS[random.integers(len(_BRICKS))]
    bricks = Tiles(colour, (0.285, 0.105), (0.3, 0.12), stagger_m=0.15, variation=0.3)
    return Material((0.66, 0.62, 0.56), grain=0.14, tiles=(bricks, *openings))


def tree(random: np.random.Generator) -> list[Solid]:
    height, girth = random.uniform(3.8, 5.0), random.uniform(0.22, 0.38)
    solids = [upright(Shape.CYLINDER, (girth, girth, height), _BARK, (0.0, 0.0, 0.0))]
    for _ in range(14):
        x, y, z = random.uniform(-1.0, 1.0, 3)
        spread, size = 1.15 - 0.5 * abs(z), random.uniform(1.0, 1.9)
        leaves = _LEAVES[random.integers(len(_LEAVES))]
        base = (spread * x, spread * y, height + 1.1 * z - 0.2)
        solids.append(upright(Shape.ELLIPSOID, (size, size, 0.8 * size), leaves, base))
    return counted_as(Category.NATURE, solids)


def lamp_post() -> list[Solid]:
    return [
        upright(Shape.CYLINDER, (0.13, 0.13, 6.5), _STEEL, (0.0, 0.0, 0.0)),
        upright(Shape.BLOCK, (0.07, 1.8, 0.07), _STEEL, (0.0, 0.85, 6.4)),
        upright(Shape.ELLIPSOID, (0.32, 0.8, 0.2), _STONE, (0.0, 1.9, 6.3)),
    ]


def road_sign(random: np.random.Generator) -> list[Solid]:
    bars = Tiles(grey(0.88), (0.42, 0.09), (1.0, 0.22), (-0.21, -0.155), v_range_m=(-0.2, 0.2))
    face = Material(_SIGNS[random.integers(len(_SIGNS))], grain=0.06, tiles=(bars,))
    return [
        upright(Shape.CYLINDER, (0.06, 0.06, 2.2), _STEEL, (0.0, 0.0, 0.0)),
        upright(Shape.BLOCK, (0.03, 0.62, 0.62), face, (0.0, 0.0, 2.2)),
    ]
