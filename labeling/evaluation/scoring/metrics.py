"""The published metrics, from a tally. Their names are the keys of the JSON and the columns of the CSV."""

import math

import numpy as np

from foundation.arrays import Floats, Mask
from labeling.datasets.categories import CATEGORIES
from labeling.evaluation.scoring import tally as sums
from labeling.evaluation.scoring.tally import Tally

Figures = dict[str, float]

ARD_DEPTHS_M = range(1, 81)
GD_DEPTHS_M = range(8, 81, 8)
_WINDOW_M = 4

_ZONE = np.arange(sums.ZONES)
_VISIBLE, _FRONT, _BACK = ((_ZONE & bit) > 0 for bit in (sums.NON_OCCLUDED, sums.FOREGROUND, sums.BACKGROUND))
_MATERIAL = np.where(_ZONE & sums.HAS_MATERIAL, _ZONE >> sums.MATERIAL_SHIFT, -1)
_PARTS: dict[str, Mask] = {
    "background": _BACK,
    "foreground": _FRONT,
    **{f"material_{each}": np.isin(_MATERIAL, each) for each in range(4)},
    "material_other": np.isin(_MATERIAL, (0, 1)),
    "material_tom": np.isin(_MATERIAL, (2, 3)),  # transparent or mirror
}
REGIONS = {
    "all": _ZONE >= 0,
    **_PARTS,
    "non_occluded": _VISIBLE,
    **{f"non_occluded_{name}": zones & _VISIBLE for name, zones in _PARTS.items()},
}
_MEMBERS = np.array(list(REGIONS.values()), float)


def region_figures(tally: Tally) -> dict[str, Figures]:
    """For each region that has ground truth."""
    (estimated, holes), depths = _MEMBERS @ tally.zones, _MEMBERS @ tally.monocular
    return {
        name: _disparity_figures(estimated[row], holes[row]) | _depth_figures(depths[row])
        for row, name in enumerate(REGIONS)
        if estimated[row, sums.PIXELS] or holes[row, sums.PIXELS]
    }


def _disparity_figures(estimated: Floats, holes: Floats) -> Figures:
    total = (estimated + holes).tolist()
    pixels, estimated_pixels = total[sums.PIXELS], float(estimated[sums.PIXELS])
    figures = {
        "pixels": round(pixels),
        "density_percent": 100 * estimated_pixels / pixels,
        "epe_px": total[sums.ERROR] / pixels,
        "mae_px": total[sums.ERROR] / pixels,  # Booster's name for it
        "rmse_px": math.sqrt(total[sums.SQUARED_ERROR] / pixels),
        "d1_percent": 100 * total[sums.D1] / pixels,
        "d1_pixels": round(total[sums.D1]),
        "d1_unfilled_percent": 100 * total[sums.D1_UNFILLED] / pixels,
        "d1_unfilled_pixels": round(total[sums.D1_UNFILLED]),
    }
    for threshold, count in zip(sums.THRESHOLDS_PX, total[sums.BAD :], strict=True):
        figures[f"bad_{threshold:g}_percent"] = 100 * count / pixels
    if estimated_pixels:
        figures["epe_estimated_px"] = float(estimated[sums.ERROR]) / estimated_pixels
        figures["d1_estimated_percent"] = 100 * float(estimated[sums.D1]) / estimated_pixels
    return figures


def _depth_figures(row: Floats) -> Figures:
    total = row.tolist()
    if not (pixels := total[sums.DEPTH_PIXELS]):
        return {}
    figures = {"depth_abs_rel": total[sums.RELATIVE_ERROR] / pixels}
    for ratio, count in zip(sums.DEPTH_RATIOS, total[sums.WITHIN :], strict=True):
        figures[f"depth_delta_{ratio:g}_percent"] = 100 * count / pixels
    if metric_pixels := total[sums.METRIC_PIXELS]:
        figures["depth_mae_m"] = total[sums.ERROR_M] / metric_pixels
        figures["depth_rmse_m"] = math.sqrt(total[sums.SQUARED_ERROR_M] / metric_pixels)
    return figures


def ard_percent(tally: Tally) -> dict[int, float]:
    """By depth k in metres: the mean of |p - g| / g within k ± 4 m, ends included, where there are pixels."""
    curve = {}
    for depth_m in ARD_DEPTHS_M:
        pixels, error = tally.depths[max(2 * (depth_m - _WINDOW_M), 0) : 2 * (depth_m + _WINDOW_M) + 1].sum(0)
        if pixels:
            curve[depth_m] = float(100 * error / pixels)
    return curve


def gd_percent(curve: dict[int, float]) -> float | None:
    """The mean ARD at those of the ten depths that have pixels."""
    values = [curve[depth_m] for depth_m in GD_DEPTHS_M if depth_m in curve]
    return sum(values) / len(values) if values else None


def mr_percent(tally: Tally) -> Figures:
    """By category: the share of pixels with max(p / g, g / p) < 1.10."""
    rows = zip(CATEGORIES, tally.categories.tolist(), strict=True)
    return {name: 100 * matching / pixels for name, (pixels, matching) in rows if pixels}


class FrameMeans:
    """The mean of each frame's own figures, over the frames that have the region. Counts are summed."""

    def __init__(self) -> None:
        self._sums: dict[str, dict[str, tuple[float, int]]] = {}

    def add(self, regions: dict[str, Figures]) -> None:
        for region, figures in regions.items():
            kept = self._sums.setdefault(region, {})
            for name, value in figures.items():
                total, count = kept.get(name, (0, 0))
                kept[name] = total + value, count + 1

    def figures(self) -> dict[str, Figures]:
        return {
            region: {
                name: total if name.endswith("pixels") else total / count
                for name, (total, count) in self._sums[region].items()
            }
            for region in REGIONS
            if region in self._sums
        }
