"""A first path, from each scan to the next. Neighbours are skewed alike, so they are compared as they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, product

import numpy as np

from calibration.geometry import invert, motions, steps_of
from foundation.arrays import Floats
from rig.trajectory.registration.matching import Target, compare
from rig.trajectory.registration.patches import Patches

_REACH_M = 1.5
_SLACKS_M = (0.6, 0.3, 0.15, 0.08)
_FASTEST_MPS, _HARDEST_MPS2, _SHARPEST_RADPS2 = 40.0, 4.0, 0.5
_SEARCH_M, _SEARCH_RAD = 1.3, np.radians(4)  # between starts: a fit finds its way from half of this
_WIDEST_M = 6.0
_LEAST_GRIP = 0.004  # of the patches. Below it a fit may be to nothing but the pattern of the lasers.
_SURE_GRIP = 0.06  # more than traffic gives, so that the scans may overrule the IMU
_RECHECK = 32  # steps after which the speed is searched for again, in case it was taken from the traffic


@dataclass(frozen=True, eq=False)
class _Step:
    T_before_after: Floats
    grip: float  # as a share of the patches


def first_poses(patches: Sequence[Patches], scans_s: Floats, reckoned: Floats, knots_s: Floats) -> Floats:
    """At `knots_s`, in the first scan's frame. `reckoned` has the IMU's pose of each scan, or NaN."""
    spans_s, told = np.diff(scans_s), invert(reckoned[:-1]) @ reckoned[1:]
    steps: list[_Step] = []
    for index, span_s in enumerate(spans_s):
        pair = patches[index + 1].thinned(900), Target.of(patches[index], _REACH_M)
        has_imu = bool(np.isfinite(told[index]).all())
        carried = _scaled(steps[-1].T_before_after, span_s / spans_s[index - 1]) if steps else np.eye(4)
        step = _fitted(*pair, told[index] if has_imu else carried)
        lost = bool(steps) and step.grip < steps[-1].grip / 2
        if lost and has_imu:
            step = max(step, _fitted(*pair, carried), key=lambda each: each.grip)
        if lost or index % _RECHECK == 0 or (span_s > 0.25 and not has_imu):
            starts = _starts(carried, span_s, speed_known=index % _RECHECK > 0)
            step = _searched(*pair, step, starts, told[index] if has_imu else None)
        if has_imu and not _as_far(step, told[index]) and step.grip < _SURE_GRIP:
            step = _Step(told[index], 0.0)
        steps.append(step)
        if index % _RECHECK == 0 and not has_imu:
            _revise(steps, patches, spans_s)
    if not steps:
        return np.tile(np.eye(4), (len(knots_s), 1, 1))
    moves = np.array([step.T_before_after for step in steps])
    poses = np.array(list(accumulate(moves, np.matmul, initial=np.eye(4))))
    before = (np.searchsorted(scans_s, knots_s) - 1).clip(0, len(steps) - 1)
    return poses[before] @ _scaled(moves[before], ((knots_s - scans_s[before]) / spans_s[before])[:, None])


def _scaled(T: Floats, share: float | Floats) -> Floats:
    """The same speed and turn, kept up for a share of the time: along the arc, not the chord."""
    step = steps_of(T)
    turn = motions(step * (share - 1) / 2)[..., :3, :3]
    step[..., 3:] = (turn @ step[..., 3:, None])[..., 0]
    return motions(step * share)


def _as_far(step: _Step, told: Floats) -> bool:
    """However wrong the IMU's mount is, the distance that it tells is right."""
    own_m, told_m = np.linalg.norm(step.T_before_after[:3, 3]), np.linalg.norm(told[:3, 3])
    return bool(abs(own_m - told_m) < 0.15 + told_m / 10)


def _fitted(source: Patches, target: Target, T: Floats, slacks_m: Sequence[float] = _SLACKS_M) -> _Step:
    for slack_m in slacks_m:
        agreement = compare(source, T, target, T[:3, 3], slack_m)
        (curvature,), (gradient,) = agreement.equations()
        change = motions(-np.linalg.solve(curvature + np.eye(6), gradient))
        T = T.copy()
        T[:3, :3], T[:3, 3] = change[:3, :3] @ T[:3, :3], T[:3, 3] + change[:3, 3]
    return _Step(T, float(agreement.grip) / max(len(source), 1))


def _starts(guess: Floats, span_s: float, speed_known: bool) -> list[Floats]:
    """Level shifts and turns about a guess, as far as a vehicle could have gone."""
    radius_m = _HARDEST_MPS2 * span_s**2 if speed_known else _FASTEST_MPS * span_s
    places = int(min(radius_m, _WIDEST_M) / _SEARCH_M + 0.5)
    turns = min(int(_SHARPEST_RADPS2 * span_s**2 / _SEARCH_RAD + 0.5), 4) or int(speed_known)
    shifts = range(-places, places + 1)
    return [
        (guess if speed_known else np.eye(4))
        @ motions(np.array([0, 0, turn * _SEARCH_RAD, x * _SEARCH_M, y * _SEARCH_M, 0]))
        for x, y, turn in product(shifts, shifts, range(-turns, turns + 1))
        if np.hypot(x, y) <= places + 0.2
    ]


def _searched(
    source: Patches, target: Target, step: _Step, starts: list[Floats], told: Floats | None
) -> _Step:
    """The best of the fits from `starts`, if it is clearly better than `step`."""
    if told is not None:
        told_m = np.linalg.norm(told[:3, 3])
        starts = [each for each in starts if abs(np.linalg.norm(each[:3, 3]) - told_m) < _SEARCH_M]
    few = source.thinned(400)
    rough = sorted(
        (_fitted(few, target, each, (0.8, 0.4, 0.2)) for each in starts), key=lambda each: -each.grip
    )
    fits = [_fitted(source, target, each.T_before_after) for each in rough[:4]]
    fits = [each for each in fits if told is None or _as_far(each, told)]
    best = max(fits, key=lambda each: each.grip, default=step)
    return best if best.grip > max(1.2 * step.grip, _LEAST_GRIP) else step


def _revise(steps: list[_Step], patches: Sequence[Patches], spans_s: Floats) -> None:
    """Carry the last step's speed backwards, for as long as it fits better than what was found."""
    for index in range(len(steps) - 2, -1, -1):
        guess = _scaled(steps[index + 1].T_before_after, spans_s[index] / spans_s[index + 1])
        step = _fitted(patches[index + 1].thinned(900), Target.of(patches[index], _REACH_M), guess)
        if step.grip <= max(1.2 * steps[index].grip, _LEAST_GRIP):
            return
        steps[index] = step
