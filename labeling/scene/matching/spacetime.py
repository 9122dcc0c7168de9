"""The matcher's steps in order."""

import math
from functools import partial

import numpy as np

from calibration.matching.semiglobal.speckles import drop_speckles
from foundation.arrays import Floats32
from foundation.cores import each_with_progress
from foundation.progress import Progress, no_progress
from labeling.scene.finishing.cleaning import agrees_with
from labeling.scene.matching.descent import descend, match_leftovers
from labeling.scene.matching.estimates import Estimate, Estimates, strips
from labeling.scene.matching.refinement import refine
from labeling.scene.matching.signatures import Level
from labeling.scene.matching.volume import search_everywhere

_SPECKLE = 12
_ROW_TILES = 8


def match_in_space_and_time(
    left: list[Level],
    right: list[Level],
    min_disparity: float = 0,
    max_disparity: float | None = None,
    progress: Progress = no_progress,
) -> Estimates:
    """From each view's `pyramid`. With no `max_disparity`, half the image's width is searched."""
    width = left[0].signatures.shape[1]
    largest = min_disparity + width / 2 if max_disparity is None else max_disparity
    maps: list[Floats32] = []
    for done, halvings in enumerate(reversed(range(len(left)))):
        progress("Matching", done, len(left))
        own, other = left[halvings], right[halvings]
        highest = min(math.ceil(largest / 2**halvings), own.signatures.shape[1] - 2)
        lowest = min(math.floor(min_disparity / 2**halvings), highest)
        if maps:
            maps = [
                descend(own, other, maps[0], (lowest, highest)),
                descend(other, own, maps[1], (-highest, -lowest)),
            ]
        else:
            maps = search_everywhere(own, other, lowest, highest)
        _keep_consistent(maps)
        match_leftovers(own, other, maps, lowest, highest)
        for each in maps:
            drop_speckles(each, _SPECKLE)
    progress("Matching", len(left), len(left))
    return (
        _refined(left[0], right[0], maps[0], "Refining the left view", progress),
        _refined(right[0], left[0], maps[1], "Refining the right view", progress),
    )


def row_error_px(left: Level, right: Level, disparity: Floats32) -> float:
    """How far the rows of the two views are apart at a typical labelled pixel: a check of the calibration."""
    height, width = disparity.shape
    step = max(width // _ROW_TILES // 8, 1)
    y, x = step * np.array(np.nonzero(np.isfinite(disparity[: height - 1 : step, ::step])))
    y, x = y[y > 0], x[y > 0]
    place = (x - disparity[y, x]).clip(0, width - 1.01)
    column, share = place.astype(int), place[:, None] % 1
    above, level, below = (
        right.signatures[y + j, column] * (1 - share) + right.signatures[y + j, column + 1] * share
        for j in (-1, 0, 1)
    )
    slope = (below - above) / 2
    tiles = y * _ROW_TILES // height * _ROW_TILES + x * _ROW_TILES // width
    pull, stiffness = (
        np.bincount(tiles, (slope * each).sum(1)) for each in (left.signatures[y, x] - level, slope)
    )
    seen = stiffness > 0.1 * stiffness.max(initial=0)
    return float(np.median(np.abs(pull[seen] / stiffness[seen]))) if seen.any() else 0.0


def _keep_consistent(maps: list[Floats32]) -> None:
    agreed = [agrees_with(own, -other, 2) for own, other in (maps, maps[::-1])]
    for each, kept in zip(maps, agreed, strict=True):
        each[~kept] = np.nan


def _refined(own: Level, other: Level, whole: Floats32, stage: str, progress: Progress) -> Estimate:
    found = Estimate(np.empty_like(whole), np.empty_like(whole))
    pieces = strips(len(whole), 128)
    parts = each_with_progress(partial(refine, own, other, whole), pieces, stage, progress)
    for rows, part in zip(pieces, parts, strict=True):
        found.disparity[rows], found.variance[rows] = part.disparity, part.variance
    return found
