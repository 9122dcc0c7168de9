"""Drawing textured surfaces into both views of a rectified pair."""

import math
from typing import NamedTuple

import numpy as np

from foundation.arrays import Floats, Floats32
from foundation.compiled import inlined, kernel


class Surface(NamedTuple):
    """Places are pixels of the left view. Every field is a float."""

    x: float
    y: float
    half_width: float
    half_height: float
    disparity: float  # at its centre
    slope_x: float = 0.0
    slope_y: float = 0.0
    bulge: float = 0.0
    turn: float = 0.0
    roundness: float = 0.0  # from a box to an ellipse
    raggedness: float = 0.0  # above 0.5 it has holes, like foliage
    contrast: float = 1.0
    gloss: float = 0.0  # how strongly it mirrors something far away
    squeeze: float = 1.0  # of its texture, from top to bottom
    sunlight: float = 0.0  # how much brighter it is in patches
    sheen: float = 0.0  # how much brighter the right camera sees it


def draw(
    surface: Surface,
    bank: tuple[Floats32, Floats32],
    random: np.random.Generator,
    light: Floats32,
    depth: Floats32,
) -> None:
    """`light` is (2, H, W, 3) and `depth` (2, H, W), holding disparities. Draw far surfaces first."""
    (textures, noises), angle = bank, random.uniform(0, 2 * np.pi) * (random.random() < 0.5)
    cosine, sine = np.exp(random.uniform(-1.2, 0.3)) * np.array([np.cos(angle), np.sin(angle)])
    mapping = (
        cosine,
        sine * surface.squeeze,
        -sine,
        cosine * surface.squeeze,
        *random.uniform(2**14, 2**15, 2),
    )
    colour = np.exp(random.normal(-1.2, 0.75) + random.normal(0, random.uniform(0, 0.4), 3))
    own, mirrored = random.integers(len(textures), size=2)
    _draw(
        Surface(*map(float, surface)),
        np.array([*mapping, *colour, random.random(), random.random() * surface.disparity]),
        textures[own],
        textures[mirrored],
        noises[random.integers(len(noises))],
        np.empty((2, 5)),
        light,
        depth,
    )


@inlined
def _sample(texture: Floats32, u: float, v: float, channel: int) -> float:
    last, column, row = len(texture) - 1, int(u), int(v)
    left, right, top, bottom = column & last, (column + 1) & last, row & last, (row + 1) & last
    upper = texture[top, left, channel] + (u - column) * (
        texture[top, right, channel] - texture[top, left, channel]
    )
    lower = texture[bottom, left, channel] + (u - column) * (
        texture[bottom, right, channel] - texture[bottom, left, channel]
    )
    return upper + (v - row) * (lower - upper)


@kernel
def _draw(
    s: Surface,
    look: Floats,
    texture: Floats32,
    mirrored: Floats32,
    noise: Floats32,
    ends: Floats,
    light: Floats32,
    depth: Floats32,
) -> None:
    """A row is a chain of one-pixel segments. `ends` holds a segment's colours, disparity and opacity."""
    _, height, width = depth.shape
    last, cosine, sine, grown = len(noise) - 1, math.cos(s.turn), math.sin(s.turn), 1 + 2 * s.raggedness
    reach_x = grown * (abs(cosine) * s.half_width + abs(sine) * s.half_height) + 2
    reach_y = grown * (abs(sine) * s.half_width + abs(cosine) * s.half_height) + 2
    for y in range(max(int(s.y - reach_y), 0), min(int(s.y + reach_y), height)):
        ends[:] = 0
        for step in range(max(int(s.x - reach_x), -2), min(int(s.x + reach_x), 2 * width)):
            x = step + look[9]  # off the pixels' centres, so that both views are interpolated alike
            dx, dy = x - s.x, y - s.y
            u, v = (cosine * dx + sine * dy) / s.half_width, (cosine * dy - sine * dx) / s.half_height
            rim = max(abs(u), abs(v)) * (1 - s.roundness) + math.sqrt(u * u + v * v) * s.roundness
            rim += s.raggedness * noise[y & last, step & last]
            disparity = s.disparity + s.slope_x * dx + s.slope_y * dy - s.bulge * min(u * u + v * v, 2)
            old, new = ends[step & 1], ends[1 - (step & 1)]
            new[3], new[4] = disparity, min(max((1 - rim) * min(s.half_width, s.half_height) + 0.5, 0), 1)
            if x - disparity > width + 2:
                break
            if new[4] == 0 or disparity < 0:
                new[4] = 0
                continue
            tu, tv = look[0] * dx + look[1] * dy + look[4], look[2] * dx + look[3] * dy + look[5]
            lit = 1.0
            if s.sunlight:
                lit += s.sunlight * min(max(8 * (_sample(mirrored, 0.3 * tu, 0.3 * tv, 0) - 1), 0), 1)
            for channel in range(3):
                shade = 1 + s.contrast * (_sample(texture, tu, tv, channel) - 1)
                new[channel] = lit * look[6 + channel] * shade
            for view in range(2 if old[4] > 0 else 0):
                start, end = x - 1 - view * old[3], x - view * disparity
                for column in range(max(math.ceil(start), 0), min(math.ceil(end), width)):
                    share = (column - start) / (end - start)
                    here = old[3] + share * (disparity - old[3])
                    if here < depth[view, y, column]:
                        continue
                    opacity = old[4] + share * (new[4] - old[4])
                    for channel in range(3):
                        value = (old[channel] + share * (new[channel] - old[channel])) * (1 + view * s.sheen)
                        if s.gloss:
                            value += s.gloss * _sample(
                                mirrored, 0.4 * (column + view * look[10]), 0.6 * y, channel
                            )
                        light[view, y, column, channel] += opacity * (value - light[view, y, column, channel])
                    if opacity >= 0.5:
                        depth[view, y, column] = here
