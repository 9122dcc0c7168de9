"""Telling a poor prediction from a good one in the wrong unit."""

from dataclasses import dataclass

import numpy as np

from foundation.arrays import Floats32

_SAMPLES, _FEWEST = 4096, 32
_OFF = 1.75  # the mildest slip of scale is a factor of 2
_ABSURD = 12.0  # no matcher is this far off in the median
_CLOSE = 0.1


@dataclass(frozen=True)
class Doubt:
    finding: str
    is_evident: bool
    ratio: float | None = None  # of prediction to truth


def doubt_about(predicted: Floats32, truth: Floats32) -> Doubt | None:
    """A wrong unit is evident where undoing it brings the map to the truth. A poor map stays poor."""
    step = truth.size // _SAMPLES | 1
    p, g = (each.ravel()[::step].astype(float) for each in (predicted, truth))
    if np.count_nonzero(both := (p > 0) & (g > 0)) < _FEWEST:
        p, g = predicted, truth
        if np.count_nonzero(both := (p > 0) & (g > 0)) < _FEWEST:
            return None
    p, g = p[both].astype(float), g[both].astype(float)
    ratios, products = p / g, p * g
    enough = max(0.3, 3 * _share_near(ratios, 1))
    if enough > 1:
        return None
    near, far = np.percentile(g, [90, 10])
    if near > 1.5 * far and _share_near(products, float(np.median(products))) > max(enough, 0.6):
        return Doubt("grows where the true disparity shrinks, as depth does", is_evident=True)
    ratio = float(np.median(ratios))
    if (factor := max(ratio, 1 / ratio)) < _OFF:
        return None
    is_evident = factor > _ABSURD or _share_near(ratios, ratio) >= enough
    return Doubt(f"has values about {ratio:.3g} times the truth's", is_evident, ratio)


def _share_near(values: Floats32, centre: float) -> float:
    return np.count_nonzero(np.abs(values - centre) < _CLOSE * centre) / values.size
