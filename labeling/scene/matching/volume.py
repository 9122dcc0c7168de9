"""The coarsest level: one volume of costs for every disparity, summed over all pairs, then along four paths.

The paths settle what the patterns leave open. Stripes repeat, and only a surface's rim or its own shading says
which repeat is meant.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from foundation.arrays import Floats32
from foundation.compiled import on_all_cores
from labeling.scene.finishing.cleaning import agrees_with
from labeling.scene.matching.signatures import UNIT, Level

Costs = NDArray[np.int16]
_UNRELATED = 100  # the cost of signatures that do not correlate; equal ones cost 0
_WORST = 60  # past it a match is simply wrong, and how wrong says nothing
_OUTSIDE = -1  # marks a match beyond the other image
_UNSEEN = 4  # its cost over the best match inside: more than a slope pays in steps
_SHADING, _MOST_SHADING = 120, 0.25  # the cost of a difference in log brightness, and where that stops
_VIGNETTING = 0.05  # of the width: shading that is broader may be the lens's
_STEP, _JUMP = 12, 300
_RARE, _COMMON = 10, 0.2  # the cost of a disparity that nothing has; none at this share of the commonest


def search_everywhere(left: Level, right: Level, lowest: int, highest: int) -> list[Floats32]:
    """Whole disparities of both views. The right one's are negative: a match is always at x - disparity."""
    costs = _costs(left, right, lowest, highest)
    mirrored = np.full_like(costs, _OUTSIDE)
    width = costs.shape[2]
    for index, disparity in enumerate(range(lowest, highest + 1)):
        mirrored[:, index, : width - disparity] = costs[:, index, disparity:]

    def cheapest(priced: Callable[[Costs], Costs]) -> list[Floats32]:
        own, other = on_all_cores(lambda volume: _cheapest(priced(volume)), (costs, mirrored))
        return [own + lowest, -other - lowest]

    # A first answer, from within the images, says which depths the scene has.
    own, other = cheapest(lambda volume: np.where(volume == _OUTSIDE, np.int16(_WORST), volume))
    rarity = _rarity(own[agrees_with(own, -other, 1)] - lowest, costs.shape[1])
    return cheapest(lambda volume: _continued_outside(volume) + rarity[:, None])


def _costs(left: Level, right: Level, lowest: int, highest: int) -> Costs:
    """(height, disparities, width)"""
    height, width, pairs = left.signatures.shape
    costs = np.full((height, highest - lowest + 1, width), _OUTSIDE, np.int16)
    own, other = (
        np.ascontiguousarray(each.signatures.transpose(0, 2, 1), np.float32) for each in (left, right)
    )
    own_shade, other_shade = map(_shade, (left, right))
    window = (2 * left.radius + 1,) * 2

    def fill(disparity: int) -> None:
        seen, there = np.s_[..., disparity:], np.s_[..., : width - disparity]
        correlation = np.einsum("ytx,ytx->yx", own[seen], other[there]) / (pairs * UNIT**2)
        shading = np.minimum(np.abs(own_shade[seen] - other_shade[there]), _MOST_SHADING)
        cost = _UNRELATED * (1 - cv2.blur(correlation, window)) + _SHADING * cv2.blur(shading, window)
        costs[:, disparity - lowest, disparity:] = cost.clip(0, _WORST)

    on_all_cores(fill, range(lowest, highest + 1))
    return costs


def _shade(level: Level) -> Floats32:
    """The logarithm of the usual brightness, free of the camera's gain and of its lens's dark corners."""
    mean = level.mean.astype(np.float32) + level.contrast
    shade = np.log(mean / mean.mean() + np.float32(0.05))
    return np.asarray(shade - cv2.GaussianBlur(shade, (0, 0), _VIGNETTING * shade.shape[1]), np.float32)


def _continued_outside(costs: Costs) -> Costs:
    """Beyond the other image nothing speaks against a disparity, so a surface goes on there."""
    best = costs.view(np.uint16).min(axis=1, keepdims=True).clip(0, _WORST).astype(np.int16)
    return np.where(costs == _OUTSIDE, best + np.int16(_UNSEEN), costs)


def _rarity(found: Floats32, count: int) -> Costs:
    """Of two matches that are equally good, the one at a depth which the rest of the scene has is meant."""
    votes = np.bincount(found.astype(int), minlength=count).astype(np.float32)
    shares = cv2.dilate(votes[None], np.ones((1, 7), np.uint8))[0] / max(votes.max(), 1)
    return np.asarray(_RARE * (1 - shares / _COMMON).clip(0), np.int16)


def _cheapest(costs: Costs) -> Floats32:
    total = _along_and_back(np.ascontiguousarray(costs.transpose(2, 1, 0))).transpose(2, 1, 0)
    vertical = _along_and_back(costs)
    vertical += total
    return np.array([row.argmin(axis=0) for row in vertical], np.float32)


def _along_and_back(costs: Costs) -> Costs:
    total = np.zeros_like(costs)
    for order in (range(len(costs)), range(len(costs) - 1, -1, -1)):
        path = np.zeros_like(costs[0])
        for line in order:
            path -= path.min(axis=0)
            stepped = path + np.int16(_STEP)
            np.minimum(path, _JUMP, out=path)
            np.minimum(path[1:], stepped[:-1], out=path[1:])
            np.minimum(path[:-1], stepped[1:], out=path[:-1])
            path += costs[line]
            total[line] += path
    return total
