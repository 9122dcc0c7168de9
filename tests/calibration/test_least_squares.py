"""The core alone, on a kind of observation that has nothing to do with cameras."""

import numpy as np
import pytest
from scipy.optimize import least_squares

from calibration.geometry import adjoint, cross_matrices, invert, motions
from calibration.least_squares.problem import NearZero, Unknowns
from calibration.least_squares.solver import solve
from tests.calibration.scenes import pose

T_RIG_SCANNER, BIAS = pose((3, -20, 95), (0.4, -0.2, 0.1)), 0.03


class Landmarks:
    """A scanner's sightings in 3D of known points on a moving target, with a bias along its z."""

    least_noise = 1e-9

    def __init__(self, points, measured, blocks=()):
        self.points, self.measured, self.blocks = points, measured, blocks
        self.views, self.seen = np.arange(measured.shape[1]), np.ones(measured.shape[1:], bool)

    def placed(self, at):
        T = invert(at.shared["place"]) @ at.views if self.blocks else at.views
        return T, (T[:, :3, :3] @ self.points + T[:, :3, 3:]).transpose(1, 0, 2)

    def misses(self, at):
        bias = at.shared["bias"][0] if self.blocks else 0
        placed = self.placed(at)[1]
        return placed + np.array([0, 0, bias])[:, None, None] * placed[2] - self.measured

    def derivatives(self, at, groups):
        T, placed = self.placed(at)
        stretch = np.array([1, 1, 1 + at.shared["bias"][0] if self.blocks else 1])[:, None, None]
        rows = np.zeros((7, *placed.shape))
        rows[:3] = -cross_matrices(placed.transpose(1, 2, 0)).transpose(3, 2, 0, 1) * stretch
        rows[3:6] = np.eye(3)[..., None, None] * stretch
        rows[6, 2] = placed[2]
        chain = np.zeros((len(T), 7, 13))
        chain[:, :6, :6], chain[:, :6, 6:12], chain[:, 6, 12] = adjoint(T), -np.eye(6), 1
        return rows[:, :, groups], chain[groups, :, : 13 if self.blocks else 6]


def problem(rng, views=12, shared_error=0.0):
    """Two scanners, one of them ten times as noisy. `shared_error` shifts all of a view's points alike."""
    points = rng.uniform(-0.5, 0.5, (3, 40))
    truth = Unknowns(
        {"place": T_RIG_SCANNER, "bias": np.array([BIAS])}, motions(rng.uniform(-1, 1, (views, 6)))
    )
    sets = [Landmarks(points, np.zeros((3, views, 40)), blocks) for blocks in ((), ("place", "bias"))]
    for each, noise in zip(sets, (0.001, 0.01), strict=True):
        each.measured = each.misses(truth) + rng.normal(0, noise, each.measured.shape)
    sets[1].measured += rng.normal(0, shared_error, (3, views, 1))
    return truth, truth.moved(rng.normal(0, 0.1, 7), rng.normal(0, 0.1, (views, 6))), sets


def test_the_answer_and_its_covariance_are_those_of_a_dense_solver():
    _, start, sets = problem(np.random.default_rng(0))
    belief = NearZero("bias", np.array([0.02]))
    fit = solve(start, sets, [belief], robust=False, settled=1e-9)
    assert fit.settled
    assert fit.noises == pytest.approx([0.001, 0.01], rel=0.1)

    def whitened(step):
        at = fit.unknowns.moved(step[:7], step[7:].reshape(-1, 6))
        misses = [each.misses(at).ravel() / noise for each, noise in zip(sets, fit.noises, strict=True)]
        return np.concatenate([*misses, at.shared["bias"] / 0.02])

    dense = least_squares(whitened, np.zeros(7 + 6 * 12))
    deviations = np.sqrt(np.linalg.inv(dense.jac.T @ dense.jac).diagonal()[:7])
    assert np.abs(dense.x[:7] / deviations).max() < 0.01
    assert np.sqrt(fit.covariance("place", "bias").diagonal()) == pytest.approx(deviations, rel=0.25)


def test_a_fifth_of_the_points_may_be_wild():
    rng = np.random.default_rng(1)
    _, start, sets = problem(rng)
    sets[1].measured[:, :, ::5] += rng.uniform(0.2, 2, (3, 12, 8))
    robust, plain = (solve(start, sets, robust=robust).unknowns.shared["place"] for robust in (True, False))
    assert np.abs(robust - T_RIG_SCANNER).max() < 0.005
    assert np.abs(plain - T_RIG_SCANNER).max() > 0.05


def test_errors_that_a_whole_view_shares_widen_the_intervals():
    rng, scores = np.random.default_rng(2), []
    for _ in range(40):
        _, start, sets = problem(rng, views=20, shared_error=0.008)
        fit = solve(start, sets)
        shift = (invert(T_RIG_SCANNER) @ fit.unknowns.shared["place"])[:3, 3]
        scores.append(shift / np.sqrt(fit.covariance("place").diagonal()[3:]))
        assert fit.widening > 2
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.25
