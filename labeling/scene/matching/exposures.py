"""Evening out cameras that choose their own exposure, or catch a flickering light at different times.

A gain that stays does a signature no harm. One that changes in both cameras makes all signatures alike, and one
that changes in one camera makes true matches differ.
"""

from collections.abc import Callable

import cv2
import numpy as np

from foundation.arrays import Floats, Floats32
from foundation.compiled import on_all_cores
from labeling.scene.finishing.cleaning import agrees_with
from labeling.scene.matching.brightness import Words
from labeling.scene.matching.signatures import UNIT, Level, pyramid
from labeling.scene.matching.volume import search_everywhere

# Gains that differ by less are left alone: between the cameras, and from pair to pair.
_EVEN, _STEADY = 0.005, 0.03
_LARGEST_GAIN = 2.0
_LEAST_MATCHED = 0.1


def even_pyramids(brightness: Callable[[int], Words]) -> tuple[list[Level], list[Level], float]:
    """Left and right, and the largest share by which their gains differed. `brightness` reads view 0 or 1."""
    stack = brightness(0)
    means = stack[:, ::5, ::5].mean(axis=(1, 2))
    shared = _ratios(np.ones(len(means)), means)
    left = pyramid(_scaled(stack, shared, _STEADY))
    del stack  # to hold one at a time
    right = pyramid(stack := _scaled(brightness(1), shared, _STEADY))
    gains = _gains(left[-1], right[-1])
    if _spread(gains) >= _EVEN:
        del right
        right = pyramid(_scaled(stack, gains, _EVEN))
    return left, right, _spread(gains)


def _gains(left: Level, right: Level) -> Floats:
    """Whole images give a first guess. They do not show quite the same, so matched pixels have the last word."""
    own, other = _brightness(left), _brightness(right)
    guess = _ratios(own.mean(axis=(0, 1), dtype=float), other.mean(axis=(0, 1), dtype=float))
    if _spread(guess) < _EVEN:
        return guess
    stack = np.ascontiguousarray((65535 * other).clip(0, 65535).transpose(2, 0, 1), np.uint16)
    found, back = search_everywhere(left, pyramid(_scaled(stack, guess, _EVEN))[0], 0, own.shape[1] // 2)
    y, x = np.nonzero(agrees_with(found, -back, 1))
    if len(x) < _LEAST_MATCHED * found.size:
        return np.ones(len(guess))
    there = x - found[y, x].astype(int)
    return _ratios(own[y, x].mean(axis=0, dtype=float), other[y, there].mean(axis=0, dtype=float))


def _brightness(level: Level) -> Floats32:
    """(height, width, pairs)"""
    per_unit = level.contrast[..., None].astype(np.float32) / UNIT
    return np.asarray(level.mean[..., None] + per_unit * level.signatures, np.float32)


def _ratios(own: Floats, other: Floats) -> Floats:
    # The floor keeps a black frame, which says nothing of gain, near 1.
    own, other = (each / (each.mean() + 1e-9) + 0.01 for each in (own.clip(0), other.clip(0)))
    return np.asarray((own / other).clip(1 / _LARGEST_GAIN, _LARGEST_GAIN), float)


def _spread(gains: Floats) -> float:
    return float(np.abs(gains - 1).max())


def _scaled(stack: Words, gains: Floats, negligible: float) -> Words:
    """In place, and so that the brightest value just fits."""
    if _spread(gains) >= negligible:
        gains = gains * 65535 / max((gains * stack.max(axis=(1, 2))).max(), 1)
        on_all_cores(
            lambda at: cv2.addWeighted(stack[at], gains[at], stack[at], 0, 0, stack[at]), range(len(stack))
        )
    return stack
