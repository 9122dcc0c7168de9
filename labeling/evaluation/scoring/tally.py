"""Sums over a frame's pixels. They add up over frames, and every metric is a ratio of them."""

from dataclasses import dataclass, field

import numpy as np

from foundation.arrays import Bytes, Floats, Floats32, Mask, Pixels
from foundation.compiled import kernel
from labeling.datasets.categories import CATEGORIES, UNLABELLED
from labeling.datasets.dataset import Geometry

THRESHOLDS_PX = (0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0)
DEPTH_RATIOS = (1.05, 1.15, 1.25)
FARTHEST_M = 84  # the last window of the ARD curve ends here

# A pixel's zone has a bit for each thing that is known of it, and its material class above them.
NON_OCCLUDED, FOREGROUND, BACKGROUND, HAS_MATERIAL, MATERIAL_SHIFT = 1, 2, 4, 8, 4
ZONES = 64

# The columns of a zone's sums. Those from BAD on count the errors above each threshold.
PIXELS, ERROR, SQUARED_ERROR, D1, D1_UNFILLED, BAD = range(6)
# The same for monocular depth, whose columns from WITHIN on follow DEPTH_RATIOS.
DEPTH_PIXELS, RELATIVE_ERROR, METRIC_PIXELS, ERROR_M, SQUARED_ERROR_M, WITHIN = range(6)
_CATEGORY_COUNT = len(CATEGORIES)


@dataclass
class Tally:
    zones: Floats = field(default_factory=lambda: np.zeros((2, ZONES, BAD + len(THRESHOLDS_PX))))
    """For the estimated pixels, then for the holes."""
    depths: Floats = field(default_factory=lambda: np.zeros((2 * FARTHEST_M + 1, 2)))
    """Pixels and relative error. Row 2n is a depth of exactly n metres, and row 2n + 1 what lies just beyond."""
    categories: Floats = field(default_factory=lambda: np.zeros((_CATEGORY_COUNT, 2)))
    """Pixels, and those that match."""
    monocular: Floats = field(default_factory=lambda: np.zeros((ZONES, WITHIN + len(DEPTH_RATIOS))))

    def add(self, other: Tally) -> None:
        self.zones += other.zones
        self.depths += other.depths
        self.categories += other.categories
        self.monocular += other.monocular


@dataclass(frozen=True)
class Truth:
    disparity: Floats32
    zones: Bytes
    categories: Bytes
    geometry: Geometry | None

    @classmethod
    def of(
        cls,
        disparity: Floats32,
        non_occluded: Mask | None = None,
        foreground: Mask | None = None,
        materials: Pixels | None = None,
        categories: Bytes | None = None,
        geometry: Geometry | None = None,
    ) -> Truth:
        zones = np.zeros(disparity.shape, np.uint8)
        if non_occluded is not None:
            zones |= non_occluded * np.uint8(NON_OCCLUDED)
        if foreground is not None:
            zones |= np.where(foreground, np.uint8(FOREGROUND), np.uint8(BACKGROUND))
        if materials is not None:
            zones |= materials.astype(np.uint8) << MATERIAL_SHIFT | HAS_MATERIAL
        categories = np.full(zones.shape, UNLABELLED, np.uint8) if categories is None else categories
        return cls(disparity, zones, categories, geometry)


def tally(truth: Truth, predicted: Floats32, filled: Floats32) -> Tally:
    """`filled` is what is scored, with NaN as 0. `predicted` tells where the holes were."""
    sums, geometry = Tally(), truth.geometry or Geometry(np.inf, 1.0)
    maps = (
        truth.disparity.ravel(),
        predicted.ravel(),
        filled.ravel(),
        truth.zones.ravel(),
        truth.categories.ravel(),
    )
    product, offset_px = geometry.focal_px * geometry.baseline_m, geometry.offset_px
    _add_up(*maps, float(product), float(offset_px), sums.zones, sums.depths, sums.categories)
    return sums


@kernel
def _add_up(
    truth: Floats32,
    predicted: Floats32,
    filled: Floats32,
    zones: Bytes,
    categories: Bytes,
    focal_baseline: float,
    offset_px: float,
    by_zone: Floats,
    by_depth: Floats,
    by_category: Floats,
) -> None:
    for at in range(len(truth)):
        g = np.float64(truth[at])
        if g != g:
            continue
        p = np.float64(filled[at]) if filled[at] == filled[at] else 0.0
        hole, zone, error = int(predicted[at] != predicted[at]), zones[at], abs(p - g)
        # Ratios are compared as products of whole numbers, so that a tie is exact.
        outlier = (error > 3) & (20 * error > g)
        by_zone[hole, zone, PIXELS] += 1
        by_zone[hole, zone, ERROR] += error
        by_zone[hole, zone, SQUARED_ERROR] += error * error
        by_zone[hole, zone, D1] += outlier
        by_zone[hole, zone, D1_UNFILLED] += g > 3 if hole else outlier
        for column, threshold in enumerate(THRESHOLDS_PX):
            by_zone[hole, zone, BAD + column] += error > threshold
        depth_m = focal_baseline / (g + offset_px)
        if g > 0 and 0 < depth_m <= FARTHEST_M:
            row = 2 * int(depth_m) + (depth_m > int(depth_m))
            by_depth[row, 0] += 1
            by_depth[row, 1] += error / g
        if categories[at] < _CATEGORY_COUNT:
            by_category[categories[at], 0] += 1
            by_category[categories[at], 1] += (10 * p < 11 * g) & (10 * g < 11 * p)


def depth_sums(truth: Truth, filled: Floats32) -> Floats:
    """For `Tally.monocular`. Depth stops at twice the farthest truth, or one pixel could be infinite."""
    geometry = truth.geometry or Geometry(1.0, 1.0)
    known = truth.disparity + geometry.offset_px > 0
    true, zones = geometry.depth_m(truth.disparity[known]), truth.zones[known]
    depth = np.fmin(geometry.depth_m(np.maximum(filled[known], -geometry.offset_px)), 2 * true.max(initial=0))
    error, ratio = np.abs(depth - true), np.maximum(depth / true, true / depth)
    columns = [None, error / true, None, error, error**2, *(ratio < limit for limit in DEPTH_RATIOS)]
    sums = np.stack([np.bincount(zones, column, ZONES) for column in columns], axis=1).astype(float)
    sums[:, METRIC_PIXELS:WITHIN] *= truth.geometry is not None
    return sums
