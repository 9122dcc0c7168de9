"""Textures with the statistics of photographs: detail at every scale, edges, repeats and plain patches."""

from functools import lru_cache

import cv2
import numpy as np

from foundation.arrays import Floats32

SIDE_PX = 256
_COUNT = 48


@lru_cache(1)
def texture_bank(*seed: int) -> tuple[Floats32, Floats32]:
    """Colour textures round 1, and grey noise round 0 for ragged outlines."""
    random = np.random.default_rng(seed)
    kinds = _leaves, _leaves, _repeats, _grain
    textures = np.stack([_weathered(kinds[at % len(kinds)](random), random) for at in range(_COUNT)])
    return textures, np.stack([_noise(random, random.uniform(0.6, 1.6)) for _ in range(_COUNT // 4)])


def _noise(random: np.random.Generator, falloff: float) -> Floats32:
    """It tiles, and its amplitude falls as frequency to the power of `falloff`."""
    frequencies = np.hypot(np.fft.fftfreq(SIDE_PX)[:, None], np.fft.rfftfreq(SIDE_PX))
    frequencies[0, 0] = np.inf
    spectrum = np.exp(2j * np.pi * random.random(frequencies.shape)) / frequencies**falloff
    noise = np.fft.irfft2(spectrum)
    return (noise / noise.std()).astype(np.float32)


def _colours(random: np.random.Generator, count: int) -> list[list[float]]:
    greys = random.uniform(20, 235, (count, 1))
    return (greys * np.exp(random.normal(0, random.uniform(0.02, 0.35), (count, 3)))).clip(0, 255).tolist()


def _leaves(random: np.random.Generator) -> Floats32:
    """Overlapping shapes, of which the small are many."""
    count = int(np.exp(random.uniform(2, 7)))
    background, *colours = _colours(random, count + 1)
    canvas = np.full((SIDE_PX, SIDE_PX, 3), background, np.uint8)
    sizes = (random.uniform(1.5, 12) / random.uniform(0.001, 1, (count, 1)) ** 0.5).clip(1, 90)
    halves = (sizes * np.exp(random.normal(0, 0.5, (count, 2)))).astype(int).tolist()
    boxes = random.random()
    for colour, (x, y), (a, b) in zip(
        colours, random.integers(0, SIDE_PX, (count, 2)).tolist(), halves, strict=True
    ):
        if (kind := random.random()) < 0.1:
            cv2.line(canvas, (x - 3 * a, y - b), (x + 3 * a, y + b), colour, 1 + a % 3, cv2.LINE_AA)
        elif kind < boxes:
            cv2.rectangle(canvas, (x - a, y - b), (x + a, y + b), colour, -1)
        else:
            cv2.ellipse(canvas, (x, y), (a, b), 180 * kind * 7, 0, 360, colour, -1, cv2.LINE_AA)
    return (canvas / 128).astype(np.float32)


def _repeats(random: np.random.Generator) -> Floats32:
    """Stripes, fences and windows, which match in several places."""
    across, down = (
        np.arange(SIDE_PX) / random.uniform(5, 70) % 1 < random.uniform(0.15, 1.2) for _ in range(2)
    )
    first, second = np.array(_colours(random, 2), np.float32) / 128
    return np.where((down[:, None] & across)[..., None], first, second)


def _grain(random: np.random.Generator) -> Floats32:
    return np.ones(3, np.float32) * np.exp(0.3 * _noise(random, random.uniform(0.2, 1.5)))[..., None]


def _weathered(texture: Floats32, random: np.random.Generator) -> Floats32:
    texture = (
        texture * np.exp(random.uniform(0, 0.45) ** 2 * _noise(random, random.uniform(0.3, 1.4)))[..., None]
    )
    if random.random() < 0.3:  # shadows
        texture *= 1 - random.uniform(0.3, 0.8) * (4 * _noise(random, 1.7)).clip(0, 1)[..., None]
    blurred = cv2.GaussianBlur(texture, (0, 0), random.uniform(0.3, 0.8))
    return np.asarray(blurred / blurred.mean(), np.float32)
