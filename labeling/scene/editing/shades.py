"""A label's standard deviation as one byte on a logarithmic scale, for colours and for the editor's limit."""

import numpy as np

from foundation.arrays import Bytes
from labeling.scene.matching.estimates import Estimate

NO_LABEL, BEYOND_ANY_LIMIT = 0, 255
LEAST_SIGMA_PX, MOST_SIGMA_PX = 0.005, 1.0
_PER_E = 253 / np.log(MOST_SIGMA_PX / LEAST_SIGMA_PX)


def shades_of(estimate: Estimate) -> Bytes:
    """Each is the least whose `sigma_of` is not below the pixel's."""
    shades = np.log(
        np.maximum(estimate.variance, np.float32(LEAST_SIGMA_PX**2)) / np.float32(LEAST_SIGMA_PX**2)
    )
    shades = np.ceil(shades * np.float32(_PER_E / 2) + 1).clip(1, BEYOND_ANY_LIMIT)
    return np.where(np.isfinite(shades) & (estimate.disparity > 0), shades, NO_LABEL).astype(np.uint8)


def sigma_of(shade: int) -> float:
    return float(LEAST_SIGMA_PX * np.exp((shade - 1) / _PER_E))


def shade_of(sigma_px: float) -> int:
    return int(np.clip(round(np.log(sigma_px / LEAST_SIGMA_PX) * _PER_E) + 1, 1, BEYOND_ANY_LIMIT - 1))
