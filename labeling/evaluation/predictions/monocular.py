"""Bringing a monocular prediction, whose scale is unknown, to the truth's disparity."""

import numpy as np

from foundation.arrays import Floats32

_SAMPLES, _FEWEST = 4096, 32


def aligned(predicted: Floats32, truth: Floats32, offset_px: float, kind: str, alignment: str) -> Floats32:
    """The fit is of one frame, in the prediction's own quantity. What falls behind the camera is a hole.

    `scale` takes the median ratio, and `scale-shift` the least-squares line.
    """
    both = np.isfinite(predicted) & (truth + offset_px > 0)
    values, wanted = predicted[both].astype(float), truth[both].astype(float) + offset_px
    wanted = 1 / wanted if kind == "depth" else wanted
    scale, shift = np.nan, 0.0
    if alignment == "scale" and (positive := values > 0).any():
        scale = float(np.median(wanted[positive] / values[positive]))
    elif alignment == "scale-shift" and values.size:
        centred = values - values.mean()
        # A falling line would turn a map that has near and far reversed into a fair one.
        scale = max(float(centred @ wanted / (centred @ centred)), 0.0) if np.ptp(values) else 0.0
        shift = float(wanted.mean() - scale * values.mean())
    fitted = predicted.astype(float) * scale + shift
    if kind == "depth":
        return (1 / np.where(fitted > 0, fitted, np.nan) - offset_px).astype(np.float32)
    return (np.maximum(fitted, 0) - offset_px).astype(np.float32)


def is_reversed(predicted: Floats32, truth: Floats32, kind: str) -> bool:
    """Whether it is plainly depth where inverse depth was announced, or the other way round."""
    both = np.isfinite(predicted) & np.isfinite(truth)
    values, disparities = (
        each[both][:: np.count_nonzero(both) // _SAMPLES | 1] for each in (predicted, truth)
    )
    # Kendall's rank correlation, on pairs half the map apart.
    agreement = np.sign(values - np.roll(values, values.size // 2)) * np.sign(
        disparities - np.roll(disparities, values.size // 2)
    )
    return values.size >= _FEWEST and bool(agreement.mean() * (-1 if kind == "depth" else 1) < -0.5)
