"""What surfaces look like. Patterns are laid out in metres from the middle of a solid's face."""

from dataclasses import dataclass

Colour = tuple[float, float, float]
"""Linear red, green and blue reflectance, 0 to 1."""

ENDLESS = (-1e6, 1e6)


@dataclass(frozen=True)
class Tiles:
    """Rows of rectangles painted over what lies beneath: bricks, windows, lamps, a chessboard's squares.

    On a face across the solid's x axis (u, v) is (y, z); across y it is (x, z); across z, (x, y).
    """

    colour: Colour
    size_m: tuple[float, float]
    period_m: tuple[float, float]
    corner_m: tuple[float, float] = (0.0, 0.0)
    """The lowest (u, v) of one tile."""
    u_range_m: tuple[float, float] = ENDLESS
    v_range_m: tuple[float, float] = ENDLESS
    stagger_m: float = 0.0
    """The shift along u of every other row."""
    variation: float = 0.0
    """By what share one tile's brightness may differ from the colour."""
    faces: tuple[str, ...] = ("-x", "+x", "-y", "+y")


@dataclass(frozen=True)
class Material:
    colour: Colour
    grain: float = 0.15
    """The contrast of the fractal mottling that covers colour and tiles alike."""
    grain_size_m: float = 0.01
    """The finest detail of that mottling."""
    tiles: tuple[Tiles, ...] = ()


def grey(level: float) -> Colour:
    return (level, level, level)
