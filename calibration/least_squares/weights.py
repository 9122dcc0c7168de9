"""How much each point counts: by its sensor's noise, its view's, and whether it looks like an outlier."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.least_squares.problem import Observations
from foundation.arrays import Floats, Mask

# In standard deviations. The loss is square up to here and then logarithmic, so that a far point lets go.
_KNEE = 3.5
_LUCK = 1.25  # a view counts less only if its noise is this much above the usual


@dataclass(frozen=True, eq=False)
class Weighing:
    seen: Mask
    noise: float  # the standard deviation of one number, in a usual view
    variances: Floats  # (G, 1)
    knee: float

    def loss(self, misses: Floats) -> float:
        squares = self._squares(misses)
        far = squares[squares > self.knee**2] / self.knee**2
        return float(squares.sum() + np.sum(self.knee**2 * (1 + np.log(far) - far)))

    def weights(self, misses: Floats) -> Floats:
        """(G, N), with which squared misses have the slope of the loss."""
        return self.seen / self.variances / np.maximum(self._squares(misses) / self.knee**2, 1)

    def _squares(self, misses: Floats) -> Floats:
        return np.einsum("dgn,dgn->gn", misses, misses) * self.seen / self.variances


def weigh(observations: Sequence[Observations], misses: Sequence[Floats], robust: bool) -> list[Weighing]:
    """From medians, which outliers do not move.

    A noisy view counts less in all its sensors alike. Otherwise two that disagree would leave one of them
    with all the blame.
    """
    variances = [_variances(each.seen, missed) for each, missed in zip(observations, misses, strict=True)]
    usuals = [
        max(float(np.median(v)), each.least_noise**2) for each, v in zip(observations, variances, strict=True)
    ]
    views = np.concatenate([each.views for each in observations])
    ratios = np.concatenate([own / usual for own, usual in zip(variances, usuals, strict=True)])
    excess = np.bincount(views, ratios) / np.bincount(views).clip(1) / _LUCK**2
    excess = np.maximum(excess * robust, 1)
    return [
        Weighing(each.seen, np.sqrt(usual), usual * excess[each.views, None], _KNEE if robust else np.inf)
        for each, usual in zip(observations, usuals, strict=True)
    ]


def _variances(seen: Mask, misses: Floats) -> Floats:
    """(G,): of one number, in each group."""
    squares = np.sort(np.where(seen, np.einsum("dgn,dgn->gn", misses, misses), np.inf), axis=1)
    median_of_chi_square = len(misses) * (1 - 2 / (9 * len(misses))) ** 3
    return squares[np.arange(len(seen)), seen.sum(axis=1) // 2] / median_of_chi_square
