"""One kind of evidence as a part of a larger problem.

Points of one kind share errors, so by sheer number the most plentiful kind would overrule the others. Each
kind therefore sees the sensors through an error of its own: an unknown, as large as the kind admits to alone.
"""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from calibration.least_squares.problem import POSE, Belief, NearZero, Observations, Unknowns
from calibration.least_squares.solver import Fit
from foundation.arrays import Floats

Scores = Mapping[tuple[str, str], Mapping[int, float]]
"""By the name and unit of a residual, and then by frame."""


@dataclass(frozen=True, eq=False)
class Part:
    name: str
    alone: Fit
    blocks: tuple[Hashable, ...]  # the sensors' places and clocks, among the unknowns of `alone`
    covariance: Floats  # of `blocks`, with all that the kind knows of its own errors
    beliefs: Sequence[Belief]  # other than those that only keep `blocks` near their start
    frames: Sequence[int]
    observations: Callable[[Collection[int]], Sequence[Observations]]  # without the frames given
    scores: Callable[[Unknowns], Scores]

    @property
    def error(self) -> NearZero:
        """The belief about its own error, which is in standard deviations."""
        return NearZero(("own error", self.name), np.ones(len(self.covariance)))

    @cached_property
    def error_steps(self) -> Floats:
        """From its own error to a step of all its unknowns. What its points' noise explains is left to them."""
        own = self.alone.unknowns
        steps = np.zeros((own.size, len(self.covariance)))
        steps[own.columns(*self.blocks)] = root_of_excess(
            self.covariance, self.alone.plain_covariance(*self.blocks)
        )
        return steps


def root_of_excess(wide: Floats, narrow: Floats) -> Floats:
    """L such that narrow + L L' is at least as wide as either covariance, in every direction."""
    root = linalg.cholesky(narrow, lower=True)
    half = linalg.solve_triangular(root, wide, lower=True)
    ratios, directions = np.linalg.eigh(linalg.solve_triangular(root, half.T, lower=True))
    return np.asarray(root @ directions * np.sqrt((ratios - 1).clip(0)))


class Seat:
    """A part's place in the whole problem."""

    def __init__(self, part: Part, first_view: int) -> None:
        self.part, self.first_view = part, first_view
        self._latest: tuple[Unknowns, Unknowns] | None = None

    def observations(self, hidden: Collection[int] = ()) -> list[Observations]:
        return [_Seated(self, each) for each in self.part.observations(hidden)]

    def own(self, at: Unknowns) -> Unknowns:
        """The part's share of the whole problem's unknowns."""
        alone = self.part.alone.unknowns
        views = at.views[self.first_view : self.first_view + len(alone.views)]
        return Unknowns({block: at.shared[block] for block in alone.shared}, views)

    def seen(self, at: Unknowns) -> Unknowns:
        """The same through its own error. It is made once, since observations keep their work by it."""
        if self._latest is None or self._latest[0] is not at:
            own, step = self.own(at), self.part.error_steps @ at.shared[self.part.error.block]
            self._latest = at, own.moved(step, np.zeros((len(own.views), POSE)))
        return self._latest[1]


class _Seated:
    def __init__(self, seat: Seat, inner: Observations) -> None:
        self._seat, self._inner, alone = seat, inner, seat.part.alone.unknowns
        self.blocks = (*(block for block in inner.blocks if block in alone.shared), seat.part.error.block)
        self.views, self.seen, self.least_noise = seat.first_view + inner.views, inner.seen, inner.least_noise
        self._by_error = seat.part.error_steps[alone.columns(*inner.blocks)]

    def misses(self, at: Unknowns) -> Floats:
        return self._inner.misses(self._seat.seen(at))

    def derivatives(self, at: Unknowns, groups: slice) -> tuple[Floats, Floats]:
        rows, chain = self._inner.derivatives(self._seat.seen(at), groups)
        return rows, np.concatenate([chain, chain[..., POSE:] @ self._by_error], axis=-1)
