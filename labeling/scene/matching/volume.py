"""The coarsest level: one volume of costs for every disparity, summed over all pairs, then along four paths.

The paths settle what the patterns leave open. Stripes repeat, and only a surface's rim or its own shading says
which repeat is meant.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from foundation.arrays import Floats32
from foundation.compiled import on_all_cores
from labeling.scene.matching.signatures import UNIT, Level

Costs = NDArray[np.int16]
_UNRELATED = 100  # the cost of signatures that do not correlate; equal ones cost 0
_WORST = 60  # past it a match is simply wrong, and how wrong says nothing
_OUTSIDE = -1  # marks a match beyond the other image
_SHADING, _MOST_SHADING = 120, 0.25  # the cost of a difference in log brightness, and where that stops
_STEP, _JUMP = 12, 300
_RARE, _COMMON = 10, 0.2  # the cost of a disparity that nothing has; none at this share of the commonest


def search_everywhere(left: Level, right: Level, lowest: int, highest: int) -> list[Floats32]:
    """Whole disparities of both views. The right one's are negative: a match is always at x - disparity."""
    costs = _costs(left, right, lowest, highest)
    mirrored = np.full_like(costs, _OUTSIDE)
    width = costs.shape[2]
    for index, disparity in enumerate(range(lowest, highest + 1)):
        mirrored[:, index, : width - disparity] = costs[:, index, disparity:]
    volumes = [_continued_outside(each) for each in (costs, mirrored)]
    rarity = _rarity(on_all_cores(_cheapest, volumes), costs.shape[1])
    own, other = on_all_cores(lambda volume: _cheapest(volume + rarity[:, None]), volumes)
    return [own + lowest, -other - lowest]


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
    """The logarithm of the usual brightness, free of the camera's gain."""
    mean = level.mean.astype(np.float32) + level.contrast
    return np.log(mean / mean.mean() + np.float32(0.05))


def _continued_outside(costs: Costs) -> Costs:
    """Beyond the other image nothing speaks against a disparity, so a surface goes on there."""
    best = costs.view(np.uint16).min(axis=1, keepdims=True).clip(0, _WORST).astype(np.int16)
    np.copyto(costs, best + 1, where=costs == _OUTSIDE)
    return costs


def _rarity(maps: list[Floats32], count: int) -> Costs:
    """Of two matches that are equally good, the one at a depth which the rest of the scene has is meant."""
    votes = np.bincount(np.ravel(maps).astype(int), minlength=count).astype(np.float32)
    shares = cv2.dilate(votes[None], np.ones((1, 7), np.uint8))[0] / votes.max()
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
