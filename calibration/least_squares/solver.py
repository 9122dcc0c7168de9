"""Levenberg-Marquardt, weighing the observations anew at each step."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibration.least_squares.equations import LEAST_DAMPING, NormalEquations
from calibration.least_squares.problem import Belief, Observations, Unknowns
from calibration.least_squares.weights import Weighing, weigh
from foundation.arrays import Floats
from foundation.errors import Refusal

SETTLED = 0.01  # a fall in chi-square: the step that is left is a tenth of a standard deviation
_DAMPINGS = (LEAST_DAMPING, 1e-8, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0, 1e2, 1e4)


@dataclass(frozen=True, eq=False)
class Fit:
    unknowns: Unknowns
    misses: list[Floats]  # for each set of observations
    noises: list[float]
    settled: bool  # False if the steps ran out first
    _equations: NormalEquations

    def covariance(self, *blocks: Hashable) -> Floats:
        """Of the steps of those of `blocks` that were unknown, allowing for all else that was."""
        columns = self.unknowns.columns(*blocks)
        return self._uncertainty[0][np.ix_(columns, columns)]

    def plain_covariance(self, *blocks: Hashable) -> Floats:
        """The same, if every point's error were independent of the others'."""
        columns = self.unknowns.columns(*blocks)
        return self._equations.plain_covariance()[np.ix_(columns, columns)]

    @property
    def widening(self) -> float:
        """How many times larger the standard deviations are than independent errors would make them."""
        return float(np.sqrt(self._uncertainty[1]))

    @cached_property
    def _uncertainty(self) -> tuple[Floats, float]:
        try:
            return self._equations.covariance()
        except np.linalg.LinAlgError:
            raise Refusal("The measurements leave the answer open. Add more, and more varied ones.") from None


@np.errstate(all="ignore")  # a step that overflows is refused like any other bad one
def solve(
    start: Unknowns,
    observations: Sequence[Observations],
    beliefs: Sequence[Belief] = (),
    robust: bool = True,
    settled: float = SETTLED,
    most_steps: int = 60,
) -> Fit:
    """The minimum nearest to `start`. Time and memory grow in proportion to the views."""
    at, misses, level = start, [each.misses(start) for each in observations], 0
    if not all(np.isfinite(each).all() for each in misses):
        raise Refusal("The first guess explains none of the measurements. Check that they belong together.")
    for steps_left in range(most_steps, -1, -1):
        weighings = weigh(observations, misses, robust)
        equations = NormalEquations(at)
        equations.believe(beliefs)
        for each, missed, weighing in zip(observations, misses, weighings, strict=True):
            equations.observe(each, missed, weighing.weights(missed))
        better = _descend(at, misses, equations, observations, beliefs, weighings, level, settled)
        if better is None or not steps_left:
            break
        at, misses, level = better
    return Fit(at, misses, [weighing.noise for weighing in weighings], better is None, equations)


def _descend(
    at: Unknowns,
    misses: list[Floats],
    equations: NormalEquations,
    observations: Sequence[Observations],
    beliefs: Sequence[Belief],
    weighings: list[Weighing],
    first_level: int,
    settled: float,
) -> tuple[Unknowns, list[Floats], int] | None:
    """A better place, its misses, and the level of damping to try next; None if there is none worth a step."""
    loss = _loss(at, misses, weighings, beliefs)
    # Damping may hide a long, shallow valley, so the search ends only when the undamped step has failed too.
    for first in dict.fromkeys((first_level, 0)):
        for level in range(first, len(_DAMPINGS)):
            try:
                shared_step, view_steps, promise = equations.step(_DAMPINGS[level])
            except np.linalg.LinAlgError:  # singular, for want of damping
                continue
            if promise < settled:
                break
            trial = at.moved(shared_step, view_steps)
            trial_misses = [each.misses(trial) for each in observations]
            if _loss(trial, trial_misses, weighings, beliefs) < loss:
                return trial, trial_misses, max(level - 1, 0)
    return None


def _loss(at: Unknowns, misses: list[Floats], weighings: list[Weighing], beliefs: Sequence[Belief]) -> float:
    believed = sum(float(np.sum(belief.linearized(at.shared[belief.block])[0] ** 2)) for belief in beliefs)
    return believed + sum(weighing.loss(each) for weighing, each in zip(weighings, misses, strict=True))
