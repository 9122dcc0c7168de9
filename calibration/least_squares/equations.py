"""The normal equations, in blocks, and their solution by eliminating each view's pose (Schur)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from calibration.least_squares.problem import POSE, Belief, Observations, Unknowns
from foundation.arrays import Floats, Integers

_POINTS_AT_A_TIME = 4096  # so that their derivatives stay in the processor's cache
LEAST_DAMPING = 1e-13  # leaves what nothing determines with a huge variance, not an infinite one


@dataclass(frozen=True, eq=False)
class _Share:
    """What one set of observations adds, view by view, among the shared unknowns."""

    views: Integers
    columns: Integers
    curvatures: Floats  # (G, P, P)
    gradients: Floats  # (G, P)


class NormalEquations:
    def __init__(self, at: Unknowns) -> None:
        self._at = at
        size, count = at.size, len(at.views)
        self._shared, self._shared_gradient = np.zeros((size, size)), np.zeros(size)
        self._poses, self._pose_gradients = np.zeros((count, POSE, POSE)), np.zeros((count, POSE))
        self._coupling = np.zeros((count, POSE, size))
        self._shares: list[_Share] = []
        self._squares, self._neighbours, self._measured = 0.0, 0.0, 0

    def observe(self, observations: Observations, misses: Floats, weights: Floats) -> None:
        views, columns = observations.views, self._at.columns(*observations.blocks)
        curvatures, gradients = products(observations, self._at, misses, weights)
        self._poses[views] += curvatures[:, :POSE, :POSE]
        self._pose_gradients[views] += gradients[:, :POSE]
        self._coupling[np.ix_(views, np.arange(POSE), columns)] += curvatures[:, :POSE, POSE:]
        share = _Share(views, columns, curvatures[:, POSE:, POSE:], gradients[:, POSE:])
        self._add_shared(columns, share.curvatures.sum(axis=0), share.gradients.sum(axis=0))
        self._shares.append(share)
        weighted = (misses * np.sqrt(weights)).ravel()
        self._squares += float(weighted @ weighted)
        self._neighbours += float(weighted[1:] @ weighted[:-1])
        self._measured += len(misses) * int(observations.seen.sum())

    def believe(self, beliefs: Sequence[Belief]) -> None:
        for belief in beliefs:
            misses, slopes = belief.linearized(self._at.shared[belief.block])
            self._add_shared(self._at.columns(belief.block), slopes.T @ slopes, slopes.T @ misses)

    def step(self, damping: float) -> tuple[Floats, Floats, float]:
        """The step of the shared unknowns, that of the views, and the fall in loss that they promise."""
        pose_inverses, carried, inverse = self._eliminate_poses(damping)
        shared = inverse @ (np.tensordot(self._pose_gradients, carried, 2) - self._shared_gradient)
        views = -(pose_inverses @ self._pose_gradients[..., None])[..., 0] - carried @ shared
        return shared, views, -float(shared @ self._shared_gradient + np.sum(views * self._pose_gradients))

    def covariance(self) -> tuple[Floats, float]:
        """Of the shared unknowns, and about how many times larger that is than independent errors would give.

        Real errors are alike across a view: the board moved, or its light was uneven. Two things show it.
        Neighbouring misses agree, which widens every interval. And leaving a view out moves the answer more
        than its noise should, which widens the directions in which it moves (a jackknife).
        """
        _, carried, inverse = self._eliminate_poses(LEAST_DAMPING)
        spare = max(self._measured - len(inverse) - self._pose_gradients.size, 1)
        independent = max(self._squares / spare, 1e-12)
        pulls = np.zeros((len(self._poses), len(inverse)))
        observed, expected = 0.0, 1e-9
        for view, columns, curvature, gradient in self._by_view():
            follow = carried[view][:, columns]
            gradient = gradient - self._pose_gradients[view] @ follow
            marginal = inverse[np.ix_(columns, columns)]
            leverage = (curvature - self._coupling[view][:, columns].T @ follow) @ marginal
            # The margin spares a view that alone determines something.
            pull = pulls[view, columns] = np.linalg.solve(1.001 * np.eye(len(columns)) - leverage, gradient)
            observed += float(gradient @ marginal @ pull)
            expected += float(np.trace(leverage))
        shifts, excess = pulls @ inverse, max(observed / expected / independent, 1.0)
        likeness = float(np.clip(self._neighbours / max(self._squares, 1e-30), 0, 0.95))
        everywhere = max((1 + likeness) / (1 - likeness), (1 + excess) / 2)
        covariance = everywhere * independent * inverse + (1 - 1 / excess) * shifts.T @ shifts
        return covariance, everywhere + excess - 1

    def plain_covariance(self) -> Floats:
        return self._eliminate_poses(LEAST_DAMPING)[2]

    def _add_shared(self, columns: Integers, curvature: Floats, gradient: Floats) -> None:
        self._shared[np.ix_(columns, columns)] += curvature
        self._shared_gradient[columns] += gradient

    def _by_view(self) -> Iterator[tuple[int, Integers, Floats, Floats]]:
        """Each view's own equations, among the shared unknowns that it touches."""
        members: dict[tuple[int, ...], list[int]] = {}
        groups = np.full((len(self._poses), len(self._shares)), -1)
        for index, share in enumerate(self._shares):
            groups[share.views, index] = np.arange(len(share.views))
        for view, row in enumerate(groups >= 0):
            members.setdefault(tuple(np.flatnonzero(row).tolist()), []).append(view)
        for indices, views in members.items():
            columns = np.unique([column for i in indices for column in self._shares[i].columns]).astype(int)
            curvatures = np.zeros((len(views), len(columns), len(columns)))
            gradients = np.zeros((len(views), len(columns)))
            for index in indices:
                share, rows = self._shares[index], groups[views, index]
                places = np.searchsorted(columns, share.columns)
                curvatures[:, places[:, None], places] += share.curvatures[rows]
                gradients[:, places] += share.gradients[rows]
            for view, curvature, gradient in zip(views, curvatures, gradients, strict=True):
                yield view, columns, curvature, gradient

    def _eliminate_poses(self, damping: float) -> tuple[Floats, Floats, Floats]:
        damped = self._poses * (1 + damping * np.eye(POSE)) + 1e-30 * np.eye(POSE)
        pose_inverses = np.asarray(np.linalg.inv(damped), float)
        carried = pose_inverses @ self._coupling
        reduced = self._shared - np.tensordot(self._coupling, carried, axes=([0, 1], [0, 1]))
        # Focal lengths and high coefficients differ in scale by many powers of ten.
        scale = np.sqrt(np.diag(self._shared)) + 1e-30
        scales = np.outer(scale, scale)
        values, vectors = np.linalg.eigh(reduced / scales)
        return pose_inverses, carried, (vectors / (values.clip(0) + damping)) @ vectors.T / scales


def products(
    observations: Observations, at: Unknowns, misses: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """For each group, J'WJ and J'W misses, by its view's pose and then by the shared unknowns."""
    count, points = weights.shape
    stride = max(_POINTS_AT_A_TIME // points, 1)
    roots = np.sqrt(weights)
    weighted = (misses * roots)[..., None]
    curvatures, gradients = [], []
    for start in range(0, count, stride):
        groups = slice(start, start + stride)
        rows, chain = observations.derivatives(at, groups)
        rows *= roots[groups]
        rows = rows.transpose(1, 2, 0, 3)
        curvatures.append(chain.mT @ (rows @ rows.mT).sum(axis=0) @ chain)
        gradients.append((chain.mT @ (rows @ weighted[:, groups]).sum(axis=0))[..., 0])
    return np.concatenate(curvatures), np.concatenate(gradients)
