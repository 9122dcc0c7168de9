"""Disparity: a dense, rough map to search with, and exact values at chosen patches."""

import cv2
import numpy as np

from calibration.matching.stereo import match
from calibration.mounting.scene.measuring.views import Detail, WorkingPair
from foundation.arrays import Floats, Floats32, Pixels

NEAREST_M = 2.0
_MOST_YAW_ERROR_RAD = np.radians(1.5)  # that the corners may have left, which makes disparities negative
_REACH_PX = 6
_STEPS = 4
_LEAST_LIKENESS = 0.7
_MOST_CORRECTION_PX = 2.0


def rough_disparity(working: WorkingPair, first: Pixels, second: Pixels) -> Floats32:
    """At half the size, but in pixels of the working image."""
    highest = min(working.focal_px * working.baseline_m / NEAREST_M, working.size_px[0] / 3)
    lowest = -working.focal_px * _MOST_YAW_ERROR_RAD
    halves = cv2.pyrDown(first), cv2.pyrDown(second)
    return 2 * match(*halves, int(highest / 2) + 1, int(lowest / 2), threads=1).disparity


def rough_at(disparity: Floats32, pixels: Floats) -> Floats:
    """At working pixels (N, 2); NaN outside."""
    columns, rows = np.rint(np.nan_to_num(pixels / 2, nan=-1).clip(-1, 1e6)).astype(int).T
    inside = (columns >= 0) & (rows >= 0) & (columns < disparity.shape[1]) & (rows < disparity.shape[0])
    return np.where(inside, disparity[rows * inside, columns * inside], np.nan).astype(float)


class PatchMatcher:
    """Matches slanted patches. A dense matcher takes them for level, and favours whole pixels."""

    def __init__(self, first: Detail, second: Detail) -> None:
        self._first, self._second = first, second

    def disparities(self, pixels: Floats, guesses: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """At whole pixels (N, 2), where disparity changes by `slopes` (N, 2) a pixel.

        Gives each disparity, NaN if it was not found, and its standard deviation.
        """
        if not len(pixels):
            return np.zeros(0), np.zeros(0)
        down, across = np.mgrid[-_REACH_PX : _REACH_PX + 1, -_REACH_PX : _REACH_PX + 1].reshape(2, -1)
        x, y = (pixels[:, :1] + across).astype(np.float32), (pixels[:, 1:] + down).astype(np.float32)
        own, size = _unit(sampled(self._first, x, y))
        slope = (sampled(self._first, x + 1, y) - sampled(self._first, x - 1, y)) / (2 * size)
        slope -= slope.mean(axis=1, keepdims=True)
        slope -= own * np.sum(slope * own, axis=1, keepdims=True)
        sharpness = np.sum(slope**2, axis=1) + 1e-9
        slanted = (x - slopes[:, :1] * across - slopes[:, 1:] * down).astype(np.float32)
        found = guesses.astype(np.float32)
        for _ in range(_STEPS):
            other = _unit(sampled(self._second, slanted - found[:, None], y))[0]
            step = (np.sum(slope * other, axis=1) / sharpness * (1 - slopes[:, 0])).clip(-1, 1)
            found += step
        likeness = np.sum(own * other, axis=1)
        good = (likeness > _LEAST_LIKENESS) & (np.abs(step) < 0.1)
        good &= (np.abs(found - guesses) < _MOST_CORRECTION_PX) & (pixels[:, 0] - found > _REACH_PX)
        # Blurred, about one pixel in eight is independent.
        sigmas = np.sqrt(2 * (1 - likeness).clip(0) / (len(across) / 8) / sharpness)
        return np.where(good, found, np.nan).astype(float), sigmas.astype(float)


def sampled(image: np.ndarray, x: Floats32, y: Floats32) -> np.ndarray:
    return np.asarray(cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.float32)


def _unit(patches: Floats32) -> tuple[Floats32, Floats32]:
    patches = patches - patches.mean(axis=1, keepdims=True)
    size = np.sqrt(np.sum(patches**2, axis=1, keepdims=True)) + np.float32(1e-6)
    return patches / size, size
