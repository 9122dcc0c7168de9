"""Composing a scene, a street or a heap of things, and photographing it."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from foundation.arrays import Bytes, Floats32, Pixels
from labeling.learning.generated.drawing import Surface, draw
from labeling.learning.generated.textures import texture_bank

_SCENES_A_BANK = 8192
_EVERYWHERE = 4000.0


class Sample(NamedTuple):
    left: Pixels  # 8-bit BGR
    right: Pixels
    disparity: Floats32  # NaN if unknown


def generated_sample(seed: int, number: int, size_px: tuple[int, int], largest_px: float) -> Sample:
    random, bank = np.random.default_rng([seed, number]), texture_bank(seed, number // _SCENES_A_BANK)
    width, height = size_px
    light, depth = np.zeros((2, height, width, 3), np.float32), np.zeros((2, height, width), np.float32)
    compose = _street if random.random() < 0.65 else _heap
    for surface in compose(random, width, height, min(largest_px, width / 2)):
        draw(surface, bank, random, light, depth)
    left, right = _photographed(light, random)
    return Sample(left, right, depth[0])


def _log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _finished(
    surface: Surface, random: np.random.Generator, plain: float = 0.2, sunny: float = 0.1
) -> Surface:
    contrast = _log_uniform(random, 0.01, 0.2) if random.random() < plain else random.uniform(0.2, 1)
    sunlight = _log_uniform(random, 0.5, 8) * (random.random() < sunny)
    return surface._replace(contrast=contrast, sunlight=sunlight, sheen=random.laplace(0, 0.025))


def _heap(random: np.random.Generator, width: int, height: int, largest: float) -> Iterator[Surface]:
    nearest = random.uniform(0.1, 1) * largest
    farthest = nearest * random.random() ** 2 * 0.8
    slopes = random.uniform(-1, 1, 2) * farthest / (width, height) * 0.65
    yield _finished(Surface(width / 2, height / 2, _EVERYWHERE, _EVERYWHERE, farthest, *slopes), random)
    for disparity in np.sort(random.uniform(farthest, nearest, random.integers(4, 30))):
        size = _log_uniform(random, 0.03, 0.4) * height
        thinning = _log_uniform(random, 0.02, 1) if random.random() < 0.3 else random.uniform(0.5, 1)
        slope_x, slope_y = random.normal(0, random.uniform(0, 0.12), 2)
        surface = Surface(
            random.uniform(0, width + disparity),
            random.uniform(0, height),
            max(size * thinning, 1),
            size / thinning**0.4,
            disparity,
            slope_x,
            slope_y,
            bulge=random.uniform(0, 0.05) * size,
            turn=random.uniform(0, np.pi),
            roundness=random.random(),
            raggedness=random.random() ** 4 * 0.5,
        )
        yield _finished(surface, random)


def _street(random: np.random.Generator, width: int, height: int, largest: float) -> Iterator[Surface]:
    horizon, ahead = random.uniform(-0.2, 0.75) * height, random.uniform(-0.5, 1.5) * width
    rise = min(_log_uniform(random, 0.12, 0.5), 0.95 * largest / (height - horizon))
    yield Surface(0, 0, _EVERYWHERE, max(horizon, 0) + 40, 0.1, contrast=_log_uniform(random, 0.005, 0.2))
    ground = Surface(ahead, horizon, _EVERYWHERE, _EVERYWHERE, 0, random.laplace(0, 0.007), rise)
    yield _finished(ground, random, 0.45, 0.45)._replace(
        squeeze=_log_uniform(random, 1, 6), gloss=random.random() ** 8 * 0.3
    )
    for side in (-1, 1):
        if random.random() < 0.5:
            wall = Surface(
                ahead, horizon, _EVERYWHERE, _EVERYWHERE, 0, side * _log_uniform(random, 0.02, 0.2)
            )
            yield _finished(wall, random, 0.3, 0.2)._replace(gloss=random.random() ** 8 * 0.2)
    closest = rise * (height - horizon) * 1.2
    for disparity in np.sort(2 + closest * random.random(random.integers(6, 45)) ** 2.2):
        # In pixels, for a camera 1.6 m up. A near thing is made smaller, lest it fill the picture.
        metre = min(disparity / rise / 1.6, height * random.uniform(0.1, 0.45))
        foot = random.uniform(-0.1 * width, 1.1 * width + disparity), horizon + disparity / rise
        yield from _standing(random, *foot, disparity, metre, metre < height / 14)


def _standing(
    random: np.random.Generator, x: float, foot: float, disparity: float, metre: float, far: bool
) -> Iterator[Surface]:
    def part(width_m: float, low_m: float, high_m: float, **more: float) -> Surface:
        middle, half_height = foot - (low_m + high_m) / 2 * metre, (high_m - low_m) / 2 * metre
        return _finished(
            Surface(x, middle, max(width_m / 2 * metre, 0.8), half_height, disparity), random
        )._replace(**more)

    kind, slant = random.random(), random.normal(0, 0.07) * (random.random() < 0.6)
    if kind < 0.25 and far:  # a building
        length_m = random.uniform(4, 25)
        yield part(length_m, 0, random.uniform(3, 16), slope_x=slant / 3)
        if random.random() < 0.4:  # with a shop window
            glass = {"disparity": disparity + 0.05, "gloss": random.random() * 0.4, "slope_x": slant / 3}
            yield part(random.uniform(0.1, 0.5) * length_m, 0.5, 2.8, **glass)
    elif kind < 0.42:  # a tree or a bush
        low_m, size_m = random.uniform(0, 3), random.uniform(0.8, 6 if far else 2.5)
        yield part(random.uniform(0.15, 0.5), 0, low_m + 1)
        for nearer in (0.95, 1.03):
            leaves = {
                "roundness": 1,
                "raggedness": random.uniform(0.1, 0.5),
                "contrast": random.uniform(0.5, 1),
            }
            yield part(
                size_m, low_m, low_m + size_m, disparity=nearer * disparity, bulge=0.05 * disparity, **leaves
            )
    elif kind < 0.7:  # a post, perhaps with a sign
        yield part(
            _log_uniform(random, 0.05, 0.5),
            0,
            high_m := _log_uniform(random, 0.6, 6),
            turn=random.normal(0, 0.03),
        )
        if random.random() < 0.4:
            yield part(random.uniform(0.4, 1.2), high_m - 0.7, high_m, roundness=random.random())
    else:  # a vehicle, with shining paint and windows that hide no depth of their own
        length_m, high_m = random.uniform(0.5, 4.5), random.uniform(1.3, 2.6)
        shape = {
            "slope_x": slant,
            "roundness": random.uniform(0.05, 0.5),
            "bulge": 0.02 * disparity * random.random(),
        }
        yield part(length_m, 0.05, high_m, gloss=random.random() ** 2 * 0.25, **shape)
        for _ in range(random.integers(4)):
            low_m = random.uniform(0.1, 0.65) * high_m
            trim = {"disparity": disparity + 0.05, "gloss": random.random() * 0.4, **shape}
            yield part(
                random.uniform(0.3, 0.85) * length_m,
                low_m,
                low_m + random.uniform(0.05, 0.3) * high_m,
                **trim,
            )


def _photographed(light: Floats32, random: np.random.Generator) -> Iterator[Bytes]:
    """Two cameras that differ a little in focus, exposure and alignment, and that clip and add noise."""
    gain = _log_uniform(random, 0.12, 0.9) / max(float(light[0, ::8, ::8].mean()), 1e-3)
    gamma, blur_px, noise = random.uniform(0.5, 1.3), random.uniform(0.3, 1), _log_uniform(random, 0.3, 5)
    curve = (255 * np.linspace(0, 1, 256) ** gamma).round().astype(np.uint8)
    crispness = random.uniform(0, 1.2) * (random.random() < 0.4)  # cameras sharpen, which leaves halos
    for view, image in enumerate(light):
        offset = np.arange(-3, 4) - view * random.normal(0, 0.25)
        across, down = (
            np.exp(-0.5 * (each / (blur_px * random.uniform(0.85, 1.2))) ** 2)
            for each in (np.arange(-3, 4), offset)
        )
        blurred = cv2.sepFilter2D(image, -1, across / across.sum(), down / down.sum())
        exposed = cv2.LUT(
            cv2.convertScaleAbs(blurred, alpha=255 * gain * np.exp(random.normal(0, 0.08))), curve
        )
        if crispness:
            exposed = cv2.addWeighted(exposed, 1 + crispness, cv2.blur(exposed, (3, 3)), -crispness, 0)
        grain = random.integers(0, 256, exposed.shape, np.uint8)
        yield np.asarray(cv2.addWeighted(exposed, 1, grain, noise / 74, -127.5 * noise / 74), np.uint8)
