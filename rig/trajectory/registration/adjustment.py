"""All poses of a stretch at once, with every patch placed at its own instant.

The unknowns are small motions of the spline's controls, all in the stretch's frame. Whatever is measured,
by scans or by the IMU, then depends on the difference between the blends of those motions at two times.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg, sparse

from calibration.geometry import adjoint, invert, make_transform, motions, steps_of
from foundation.arrays import Floats, Integers, Mask
from rig.trajectory.deskewing import moved, sweep_instants
from rig.trajectory.registration.matching import Agreement, Target, compare
from rig.trajectory.registration.patches import Patches
from rig.trajectory.spline import KNOT_S, Spline

# Each round: how many scans back each scan is compared, the slack in metres, and the most patches used.
_ROUNDS = (
    ((1, 2), 0.15, 900),
    ((1, 4), 0.10, 900),
    ((1, 4, 10), 0.06, 1500),
    ((1, 4, 10), 0.03, 1500),
    ((1, 2, 5, 11), 0.0, 4000),
)
_SECTORS = 8
_REACH_M = 1.0
_LEAST_OVERLAP = 0.1
# Standard deviations over one knot, for turns and then shifts: of any vehicle's motion, of its change, and of
# the IMU's account of it. The last is loose, since it is there only for what the scans leave open.
_SPEEDS = np.repeat([2.0, 30.0], 3) * KNOT_S
_ACCELERATIONS = np.repeat([0.7, 2.5], 3) * KNOT_S**2
_IMU = np.repeat([np.radians(0.05), 0.015], 3)
_IMPOSSIBLE = 10.0  # standard deviations of acceleration, which only a false fit gives
_WIDENING = 3.0  # patches serve in several pairs, and neighbours err alike


def adjust(
    spline: Spline, patches: Sequence[Patches], scans_s: Floats, reckoned: Floats
) -> tuple[Floats, Floats, Floats]:
    """The controls; the standard deviations of the step to each scan; and each scan's overlap.

    `reckoned` has the IMU's pose at each control's time, or NaN.
    """
    for lags, slack_m, most in _ROUNDS:
        curvature, gradient = _beliefs(spline, reckoned)
        overlaps, firm = _add_scans(spline, patches, scans_s, lags, slack_m, most, curvature, gradient)
        factor = linalg.cho_factor(curvature, lower=False, check_finite=False)[0], False
        twists = -linalg.cho_solve(factor, gradient, check_finite=False).reshape(-1, 6, 1)
        spline = Spline(spline.controls @ motions((adjoint(invert(spline.controls)) @ twists)[..., 0]))
    sigmas = _sigmas(spline, scans_s, factor)
    told = np.isfinite(reckoned[spline.blend(scans_s)[0][:, 1]]).all(axis=(1, 2))
    sigmas[:, 1] = np.maximum(sigmas[:, 1], _coasting_m(scans_s, firm | told))
    return spline.controls, sigmas, overlaps


def _add_scans(
    spline: Spline,
    patches: Sequence[Patches],
    scans_s: Floats,
    lags: Sequence[int],
    slack_m: float,
    most: int,
    curvature: Floats,
    gradient: Floats,
) -> tuple[Floats, Mask]:
    """Add what the scans say to the equations. Give each scan's best overlap, and whether its step is held."""
    overlaps, firm = np.zeros(len(patches)), np.zeros(len(patches), bool)
    pairs = np.array([(index + lag, index) for index in range(len(patches)) for lag in lags])
    if not len(pairs := pairs[pairs[:, 0] < len(patches)]):
        return overlaps, firm
    instants_s = np.array([sweep_instants(each.offsets_s) for each in patches])
    placed = list(map(_placed, patches, instants_s, spline.at(scans_s[:, None] + instants_s), strict=True))
    sources, targets = [each.thinned(most) for each in placed], [Target.of(each, _REACH_M) for each in placed]
    pivots = spline.at(scans_s)[:, :3, 3]
    compared = [compare(sources[a], np.eye(4), targets[b], pivots[a], slack_m, _SECTORS) for a, b in pairs]
    agreement = Agreement(
        np.array([each.products for each in compared]), np.array([each.facing for each in compared])
    )
    shares = agreement.count / np.array([max(len(each), 100) for each in sources])[pairs[:, 0]]
    np.maximum.at(overlaps, pairs, shares[:, None])
    for later, earlier in pairs[agreement.firm & (shares > _LEAST_OVERLAP)]:
        firm[earlier + 1 : later + 1] = True
    firm[0] = firm[1]

    curvatures, gradients = agreement.equations()
    T_pivot_stretch = make_transform(np.tile(np.eye(3), (len(pairs), 1, 1)), -pivots[pairs[:, 0]])
    about_pivots = adjoint(T_pivot_stretch)[:, None]
    about_pivots *= (shares > _LEAST_OVERLAP)[:, None, None, None]
    curvatures = (about_pivots.mT @ curvatures @ about_pivots).reshape(-1, 36)
    gradients = (about_pivots.mT @ gradients[..., None]).reshape(-1, 6)
    controls, weights = spline.blend(scans_s[pairs][:, None] + agreement.offsets_s)
    controls, weights = controls.reshape(-1, 8), (weights * [[1], [-1]]).reshape(-1, 8)
    count = len(spline.controls)
    crossed = controls[:, :, None] * count + controls[:, None], weights[:, :, None] * weights[:, None]
    blocks = _scatter(*crossed, count**2) @ curvatures
    curvature += blocks.reshape(count, count, 6, 6).transpose(0, 2, 1, 3).reshape(curvature.shape)
    gradient += (_scatter(controls, weights, count) @ gradients).ravel()
    return overlaps, firm


def _scatter(rows: Integers, weights: Floats, size: int) -> sparse.csc_array:
    """The matrix that adds item i, times each of `weights[i]`, to each of `rows[i]`."""
    starts = np.arange(len(rows) + 1) * rows[0].size
    return sparse.csc_array((weights.ravel(), rows.ravel(), starts), shape=(size, len(rows)))


def _placed(patches: Patches, instants_s: Floats, poses: Floats) -> Patches:
    centres = moved(patches.centres, patches.offsets_s, instants_s, poses)
    normals = moved(patches.normals, patches.offsets_s, instants_s, poses * [1, 1, 1, 0])
    return replace(patches, centres=centres, normals=normals)


def _steps(spline: Spline, times_s: Floats) -> tuple[Floats, Floats]:
    """The motion from each time to the next, and the derivatives (N - 1, 6, unknowns) of a change after it."""
    poses, (controls, weights) = spline.at(times_s), spline.blend(times_s)
    blends = np.zeros((len(times_s), len(spline.controls)))
    np.put_along_axis(blends, controls, weights, axis=1)
    slopes = np.diff(blends, axis=0)[:, None, :, None] * adjoint(invert(poses[1:]))[:, :, None]
    return invert(poses[:-1]) @ poses[1:], slopes.reshape(len(times_s) - 1, 6, 6 * len(spline.controls))


def _beliefs(spline: Spline, reckoned: Floats) -> tuple[Floats, Floats]:
    """The equations without the scans: a vehicle moves smoothly, and about as its IMU says."""
    count = len(spline.controls)
    steps = steps_of(invert(spline.controls[:-1]) @ spline.controls[1:])
    slopes = (
        np.diff(np.eye(count), axis=0)[:, None, :, None] * adjoint(invert(spline.controls[1:]))[:, :, None]
    )
    slopes = slopes.reshape(count - 1, 6, -1)
    moves, move_slopes = _steps(spline, np.arange(count - 2, dtype=float) * KNOT_S)
    strays = steps_of(invert(reckoned[2:-1]) @ reckoned[1:-2] @ moves)
    told = np.isfinite(strays).all(axis=1)
    # A GPS fix jumps, and a mount may be wrong, so the IMU counts less where the scans contradict it.
    spreads = _IMU * np.sqrt(1 + (strays[told] / _IMU / 3) ** 2)
    parts = [
        (steps / _SPEEDS, slopes / _SPEEDS[:, None]),
        (np.diff(steps, axis=0) / _ACCELERATIONS, np.diff(slopes, axis=0) / _ACCELERATIONS[:, None]),
        (strays[told] / spreads, move_slopes[told] / spreads[..., None]),
        (np.zeros((1, 6)), 1e3 * np.eye(6, 6 * count)[None]),  # the frame is the first control's
    ]
    misses = np.concatenate([each for each, _ in parts]).ravel()
    rows = sparse.csr_array(np.concatenate([each for _, each in parts]).reshape(len(misses), -1))
    return (rows.T @ rows).toarray(), rows.T @ misses


def _sigmas(spline: Spline, scans_s: Floats, factor: tuple[Floats, bool]) -> Floats:
    """The first scan has no step before it, and takes that across its own sweep."""
    times_s = np.append(scans_s[0] - KNOT_S / 2, scans_s)
    moves, slopes = _steps(spline, times_s)
    carried = linalg.cho_solve(factor, slopes.reshape(-1, slopes.shape[2]).T, check_finite=False)
    covariances = slopes @ carried.T.reshape(slopes.shape).mT
    worst = np.column_stack(
        [np.linalg.eigvalsh(covariances[:, part, part])[:, -1] for part in (slice(3), slice(3, 6))]
    )
    sigmas = np.sqrt(worst)
    # Only what the scans fixed is overstated. A belief's spread is already generous.
    sigmas = np.hypot(sigmas, np.minimum(_WIDENING * sigmas, _IMU[2:4] / 2))
    spans_s = np.diff(times_s)
    changes_mps = np.linalg.norm(np.diff(moves[:, :3, 3] / spans_s[:, None], axis=0), axis=1)
    jolts = np.flatnonzero(
        changes_mps > _IMPOSSIBLE * _ACCELERATIONS[3] / KNOT_S**2 * (spans_s[1:] + spans_s[:-1]) / 2
    )
    sigmas[np.append(jolts, jolts + 1)] = np.inf
    return sigmas


def _coasting_m(scans_s: Floats, known: Mask) -> Floats:
    """How wrong each step may be for want of a speed, which is carried over from the nearest known step.

    The equations understate this: each pair finds the open direction a little differently, so together they
    seem to close it.
    """
    since_s = np.abs(scans_s[:, None] - scans_s[known]).min(axis=1, initial=np.inf)
    speeds_mps = np.minimum(since_s * _ACCELERATIONS[3] / KNOT_S**2, _SPEEDS[3] / KNOT_S)
    return np.asarray(speeds_mps * np.diff(scans_s, prepend=scans_s[0] - KNOT_S))
