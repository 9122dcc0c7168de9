"""Correcting a segmentation's vehicles and people by a detector's boxes.

A box has no outline, so the frame's own disparity draws one. A vehicle or person outside every box gets
no label, since a missing label costs a score nothing, and a wrong one counts.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from foundation.arrays import Bytes, Floats32, Mask
from labeling.categories.boxes.detections import HUMAN, THINGS, VEHICLE, Box
from labeling.datasets.categories import UNLABELLED

_LOOSENESS = 0.05, 2.0  # of a detector's edges: a share of the box, and pixels
_LEAST_SHARE = 0.15  # of its box that an object fills, if it was segmented at all
_LEAST_POINTS = 8
_REACH_IN_HEIGHTS = {VEHICLE: 1.5, HUMAN: 0.3}  # how far an object extends before and behind its middle
_DISPARITY_NOISE = 0.03  # as a share
_SURROUNDINGS = 0.25
_MOST_SURROUNDED = 0.15
_FOOT = 0.12  # of a box's height, in which an object cannot be told from the ground under it


def refine(
    categories: Bytes, boxes: Sequence[Box], sought: Sequence[int], disparity: Floats32, focal_px: float
) -> tuple[Bytes, Counter[str]]:
    """The corrected map, and how many boxes were `confirmed`, `corrected` and `disputed`."""
    refined, outcomes = categories.copy(), Counter[str]()
    allowed = {thing: _covered(boxes, thing, categories.shape) for thing in THINGS}
    # What a box accounts for, and what the segmentation alone calls a vehicle or a person.
    settled = {thing: (categories == thing) & allowed[thing] for thing in THINGS}
    stray = {thing: (categories == thing) & ~allowed[thing] for thing in THINGS}
    for thing in sought:
        refined[stray[thing]] = UNLABELLED
    for box in boxes:
        window, thing = box.window(), box.categories[0]
        if not box.is_solid or not categories[window].size:
            continue
        if settled[thing][window].mean() >= _LEAST_SHARE:
            outcomes["confirmed"] += 1
            continue
        other = HUMAN if thing == VEHICLE else VEHICLE
        found = stray[other][window] & (other in sought)  # the right outline under the wrong name
        labels = np.full(found.shape, thing, np.uint8)
        if found.mean() < _LEAST_SHARE:
            found = _outline(box, disparity, focal_px, allowed[thing]) & ~settled[HUMAN][window]
            labels[len(labels) - round(_FOOT * len(labels)) :] = UNLABELLED
        np.copyto(refined[window], labels, where=found)
        outcomes["corrected" if found.any() else "disputed"] += 1
    return refined, outcomes


def _covered(boxes: Sequence[Box], thing: int, shape: tuple[int, ...]) -> Mask:
    covered = np.zeros(shape, bool)
    for box in boxes:
        covered[box.window(*_LOOSENESS)] |= thing in box.categories
    return covered


def _outline(box: Box, disparity: Floats32, focal_px: float, boxed: Mask) -> Mask:
    """The box's pixels at the depth of its middle, provided that this surface ends where the box does.

    One that goes on is a wall under a false box, or a hedge before a true one.
    """
    rows, _ = window = box.window()
    middle, nothing = disparity[box.window(-0.25)], np.zeros(disparity[window].shape, bool)
    if np.isfinite(middle).sum() < _LEAST_POINTS:
        return nothing
    height_px, own = len(nothing), np.nanmedian(middle)
    # An extent in depth, as a share of the distance, is the same extent in pixels over the focal length.
    reach = _REACH_IN_HEIGHTS[box.categories[0]] * height_px / focal_px + _DISPARITY_NOISE

    def at_its_depth(values: Floats32) -> Mask:
        return np.asarray(np.abs(values - own) <= reach * values)

    wider_rows, wider_columns = box.window(_SURROUNDINGS, _LOOSENESS[1])
    above_ground = slice(wider_rows.start, rows.start + height_px * 2 // 3), wider_columns
    around = disparity[above_ground][~boxed[above_ground]]
    around = around[np.isfinite(around)]
    if len(around) < _LEAST_POINTS or at_its_depth(around).mean() > _MOST_SURROUNDED:
        return nothing
    return at_its_depth(disparity[window])
