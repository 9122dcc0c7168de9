"""What a least-squares problem is made of: unknowns, observations of them, and beliefs about them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from calibration.geometry import invert, motions, steps_of
from foundation.arrays import Floats, Integers, Mask

POSE = 6  # a pose T is stepped to T @ motions(step): a small rotation, then a shift, in its own frame


@dataclass(frozen=True, eq=False)
class Unknowns:
    """A value that is held fixed is not listed here, but kept by the residuals that need it."""

    shared: Mapping[Hashable, Floats]  # named blocks: a vector, or a 4 x 4 pose
    views: Floats  # (V, 4, 4): poses that no residual ties to one another, so each is eliminated alone

    @cached_property
    def _places(self) -> dict[Hashable, Integers]:
        sizes = [POSE if value.ndim == 2 else len(value) for value in self.shared.values()]
        starts = np.cumsum([0, *sizes])
        return {key: np.arange(starts[i], starts[i + 1]) for i, key in enumerate(self.shared)}

    @property
    def size(self) -> int:
        return sum(map(len, self._places.values()))

    def columns(self, *keys: Hashable) -> Integers:
        """Where those of `keys` that are unknown stand in a step or a covariance."""
        return np.concatenate([np.zeros(0, int), *(self._places[key] for key in keys if key in self.shared)])

    def moved(self, shared_step: Floats, view_steps: Floats) -> Unknowns:
        steps = {key: shared_step[places] for key, places in self._places.items()}
        return Unknowns(
            {
                key: value @ motions(steps[key]) if value.ndim == 2 else value + steps[key]
                for key, value in self.shared.items()
            },
            self.views @ motions(view_steps),
        )


class Observations(Protocol):
    """One kind of measurement by one sensor: G groups of up to N points, with D numbers to a point.

    A group belongs to one view. Errors may be correlated within a view, and the covariance allows for it.
    A measurement that needs no pose of its own still names views, and gives zero derivatives by them.
    Its noise is estimated from its misses, so that sensors and units weigh correctly against one another.
    """

    blocks: tuple[Hashable, ...]  # the shared values that it depends on
    views: Integers  # (G,), all different
    seen: Mask  # (G, N): which points exist. The others' misses must be finite, and are ignored.
    least_noise: float  # keeps exact data from getting infinite weight

    def misses(self, at: Unknowns) -> Floats:
        """(D, G, N): predicted less measured."""

    def derivatives(self, at: Unknowns, groups: slice) -> tuple[Floats, Floats]:
        """The misses' derivatives, as two factors.

        First (C, D, groups, N), by any C handy quantities. Then (groups, C, 6 + P), of those quantities by
        the view's pose and by the P unknowns of `blocks`. A chain of poses thus costs six rows a point.
        """


class Belief(Protocol):
    """What is known before measuring. It is never taken for an outlier."""

    @property
    def block(self) -> Hashable: ...

    def linearized(self, value: Floats) -> tuple[Floats, Floats]:
        """Misses (M,) in standard deviations, and their derivatives (M, P) by the block."""


@dataclass(frozen=True, eq=False)
class NearZero:
    """A belief that each number of a vector is small. An infinite spread says nothing of it."""

    block: Hashable
    spreads: Floats

    def linearized(self, value: Floats) -> tuple[Floats, Floats]:
        return value / self.spreads, np.diag(1 / self.spreads)


@dataclass(frozen=True, eq=False)
class NearGiven:
    """A belief that a pose or a vector keeps its given value along some directions of its step."""

    block: Hashable
    given: Floats
    rows: Floats  # each direction, divided by its standard deviation

    def linearized(self, value: Floats) -> tuple[Floats, Floats]:
        if value.ndim == 1:
            return self.rows @ (value - self.given), self.rows
        # A shift is measured along the axes that the sensor has now, as the directions are.
        T_now_given = invert(value) @ self.given
        slopes = self.rows.copy()
        slopes[:, :3] += np.cross(T_now_given[:3, 3], self.rows[:, 3:])
        return -self.rows @ steps_of(T_now_given), slopes
