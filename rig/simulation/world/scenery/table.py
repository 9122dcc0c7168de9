"""The still life in front of the lab rig, in the rig's frame: x right, y down, z forward."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from calibration.geometry import motions
from foundation.arrays import Floats
from rig.simulation.world.scenery.materials import Colour, Material, Tiles, grey
from rig.simulation.world.scenery.solids import Shape, Solid, Triple

Finish = Literal["matt", "gloss", "mirror", "glass"]
STEPS_PX = (1, 2, 3, 4, 5)
"""The disparity by which each of the plates `step_1` to `step_5` stands out from the panel behind them."""

_PANEL_M = 0.85
_PLATE_M = 0.055


@dataclass(frozen=True)
class Exhibit:
    solid: Solid
    finish: Finish = "matt"


def room() -> dict[str, Exhibit]:
    bricks = Tiles((0.62, 0.55, 0.5), (0.16, 0.07), (0.17, 0.08), stagger_m=0.085, faces=("-z",))
    wall = Material((0.8, 0.78, 0.74), 0.05, 0.002, (bricks,))
    return {
        "wall": Exhibit(Solid(Shape.BLOCK, (6, 6, 0.1), wall, posed((0, 0, 1.3), (3, -10, 0)))),
        "table": _exhibit(Shape.BLOCK, (4, 0.04, 1.4), (0.7, 0.55, 0.38), (0, 0.24, 0.9), (14, 0, 1)),
    }


def still_life(disparity_at_1_m_px: float) -> dict[str, Exhibit]:
    """The plates are made to measure, so that their steps are the same in pixels at any size of image."""
    exhibits = room() | {
        "box": _exhibit(Shape.BLOCK, (0.14, 0.16, 0.14), (0.75, 0.4, 0.3), (-0.2, 0.13, 0.72), (14, 35, 0)),
        "ball": _exhibit(Shape.ELLIPSOID, (0.17, 0.17, 0.17), (0.45, 0.65, 0.8), (0.02, 0.11, 0.78)),
        "ramp": _exhibit(Shape.BLOCK, (0.26, 0.2, 0.01), (0.7, 0.72, 0.5), (0.36, -0.2, 0.95), (-15, 50, 8)),
        "tag": _exhibit(Shape.BLOCK, (0.04, 0.03, 0.002), grey(0.45), (0.07, 0.115, 0.36), (10, -12, 5)),
        "panel": _exhibit(Shape.BLOCK, (0.44, 0.16, 0.02), grey(0.75), (-0.13, -0.21, _PANEL_M + 0.01)),
        "vase": _exhibit(
            Shape.CYLINDER, (0.1, 0.1, 0.22), (0.3, 0.6, 0.35), (0.22, 0.06, 0.85), (100, 0, 0), "gloss"
        ),
        "mirror": _exhibit(
            Shape.BLOCK, (0.2, 0.15, 0.006), grey(0.9), (-0.42, -0.03, 1.0), (28, -35, 0), "mirror"
        ),
        "bottle": _exhibit(
            Shape.CYLINDER, (0.06, 0.06, 0.16), (0.8, 0.95, 0.9), (0.31, 0.13, 0.68), (100, 0, 0), "glass"
        ),
    }
    for step_px in STEPS_PX:
        height_m = _PANEL_M - 1 / (1 / _PANEL_M + step_px / disparity_at_1_m_px)
        middle_m = (-0.37 + 0.08 * step_px, -0.21, _PANEL_M - height_m / 2)
        exhibits[f"step_{step_px}"] = _exhibit(Shape.BLOCK, (_PLATE_M, 0.1, height_m), grey(0.75), middle_m)
    return exhibits


def _exhibit(
    shape: Shape,
    size_m: Triple,
    colour: Colour,
    middle_m: Triple,
    turn_deg: Triple = (0, 0, 0),
    finish: Finish = "matt",
) -> Exhibit:
    material = Material(colour, 0.1 if finish in ("matt", "gloss") else 0.0, 0.0006)
    return Exhibit(Solid(shape, size_m, material, posed(middle_m, turn_deg)), finish)


def posed(middle_m: Triple, turn_deg: Triple) -> Floats:
    """`turn_deg` is a rotation vector."""
    return motions(np.array([*np.radians(turn_deg), *middle_m]))
