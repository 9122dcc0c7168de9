"""Cars and vans, with x forward and the origin on the ground under their middle."""

from dataclasses import replace

import numpy as np

from rig.simulation.world.scenery.materials import Colour, Material, Tiles, grey
from rig.simulation.world.scenery.solids import Category, Shape, Solid, counted_as, upright

_PAINTS = [
    (0.62, 0.10, 0.09),
    (0.12, 0.24, 0.55),
    (0.78, 0.78, 0.76),
    (0.48, 0.50, 0.53),
    (0.30, 0.31, 0.35),
    (0.14, 0.38, 0.28),
    (0.78, 0.60, 0.14),
]
_GLASS = (0.16, 0.21, 0.26)
_RUBBER = Material(grey(0.07))
_HUB = Material(grey(0.6), grain=0.3)
_CLEARANCE_M = 0.24
_BODY_HEIGHT_M = 0.68


def random_vehicle(random: np.random.Generator) -> list[Solid]:
    paint = _PAINTS[random.integers(len(_PAINTS))]
    is_van = random.random() < 0.22
    length, width = (5.0, 1.94) if is_van else (random.uniform(3.9, 4.6), 1.78)
    cabin = (0.86 * length, 0.95 * width, 1.15) if is_van else (0.68 * length, 0.95 * width, 0.54)
    glazed = _painted(paint, _windows(cabin[2], 0.26 * cabin[0], 0.7 * width))
    cabin_base = (-0.05 * length, 0.0, _CLEARANCE_M + _BODY_HEIGHT_M)
    body = (length, width, _BODY_HEIGHT_M)
    parts = [
        upright(Shape.BLOCK, body, _painted(paint, _trim(width)), (0.0, 0.0, _CLEARANCE_M), (0.04, 0.05)),
        upright(Shape.BLOCK, cabin, glazed, cabin_base, (0.16, 0.1) if is_van else (0.42, 0.2)),
        *(part for x in (-0.31, 0.31) for y in (-1, 1) for part in _wheel(x * length, y * (width / 2 - 0.1))),
    ]
    return counted_as(Category.VEHICLE, parts)


def _painted(paint: Colour, tiles: tuple[Tiles, ...]) -> Material:
    # Dustier than most real cars, so that a stereo matcher finds something to hold.
    return Material(paint, grain=0.12, grain_size_m=0.006, tiles=tiles)


def _windows(cabin_height: float, side_pane: float, screen: float) -> tuple[Tiles, ...]:
    height, sill = 0.66 * cabin_height**0.7, -cabin_height / 2 + 0.05
    return (
        _patch(_GLASS, (screen, height), sill, ("-x", "+x")),
        _pair(_GLASS, (side_pane, height), side_pane + 0.1, sill, ("-y", "+y")),
    )


def _trim(width: float) -> tuple[Tiles, ...]:
    ends = ("-x", "+x")
    return (
        _patch(grey(0.13), (9.0, 0.15), -0.34, (*ends, "-y", "+y")),
        _patch(grey(0.10), (0.8, 0.16), 0.04, ("+x",)),
        _patch((0.85, 0.85, 0.80), (0.52, 0.11), -0.12, ends),
        _pair((0.88, 0.88, 0.80), (0.32, 0.14), width - 0.5, 0.08, ("+x",)),
        _pair((0.70, 0.05, 0.04), (0.34, 0.15), width - 0.5, 0.08, ("-x",)),
    )


def _patch(colour: Colour, size: tuple[float, float], bottom: float, faces: tuple[str, ...]) -> Tiles:
    return Tiles(colour, size, (20.0, 20.0), (-size[0] / 2, bottom), faces=faces)


def _pair(
    colour: Colour, size: tuple[float, float], apart: float, bottom: float, faces: tuple[str, ...]
) -> Tiles:
    corner = ((apart - size[0]) / 2, bottom)
    return Tiles(colour, size, (apart, 20.0), corner, u_range_m=(-apart, apart), faces=faces)


def _wheel(x: float, y: float) -> list[Solid]:
    T_vehicle_wheel = np.array([[1.0, 0, 0, x], [0, 0, -1, y], [0, 1, 0, 0.32], [0, 0, 0, 1]])
    tyre = Solid(Shape.CYLINDER, (0.64, 0.64, 0.23), _RUBBER, T_vehicle_wheel)
    return [tyre, replace(tyre, size_m=(0.38, 0.38, 0.25), material=_HUB)]
