"""Removing what cannot be trusted: uncertain pixels, flying points and specks. And what both views see."""

import numpy as np

from calibration.matching.semiglobal.speckles import drop_speckles
from foundation.arrays import Floats32, Mask
from foundation.compiled import kernel

LEFT_RIGHT_PX = 2.0
_FLYING_PX = 1.0
_SPECK = 40


def cleaned(disparity: Floats32, variance: Floats32, max_sigma_px: float) -> Floats32:
    kept = np.where(variance <= max_sigma_px**2, disparity, np.float32(np.nan))
    kept[_flying(kept) | _flying(kept.T).T] = np.nan
    drop_speckles(kept, _SPECK)
    return kept


def _flying(disparity: Floats32) -> Mask:
    """Between two surfaces, and on neither: far from the neighbours above and below."""
    apart = np.abs(disparity[1:] - disparity[:-1]) > _FLYING_PX
    flying = np.zeros_like(disparity, bool)
    flying[1:-1] = apart[1:] & apart[:-1]
    return flying


def seen_by_both(left: Floats32, right: Floats32) -> tuple[Mask, Mask]:
    """For each view, where the other's disparity is within 2 px."""
    return agrees_with(left, right, LEFT_RIGHT_PX), agrees_with(-right, -left, LEFT_RIGHT_PX)


def agrees_with(own: Floats32, other: Floats32, within_px: float) -> Mask:
    """Whether `other` has the same value at x - `own`, in either of the two pixels there."""
    agrees = np.zeros(own.shape, bool)
    _compare(own, other, float(within_px), agrees)
    return agrees


@kernel
def _compare(own: Floats32, other: Floats32, within_px: float, agrees: Mask) -> None:
    width = own.shape[1]
    for y in range(len(own)):
        for x in range(width):
            value = own[y, x]
            if 0 <= x - value <= width - 1:
                before, after = other[y, int(x - value)], other[y, int(np.ceil(x - value))]
                agrees[y, x] = abs(before - value) <= within_px or abs(after - value) <= within_px
