"""Judging a fit on views that it did not see."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from calibration.geometry import invert
from calibration.solving.adjustment import Estimate, adjust_poses
from calibration.solving.views import Shot, Views, parts, seen_by
from foundation.arrays import Floats

_LEAST_TO_HALVE = 6  # half of fewer views could not fix a lens, so each is left out in turn
_SMALL_MARGIN = 1.01
_WIDE_MARGIN = 1.25
_MISREAD = 6  # times the median distance


def left_out_misses(
    start: Estimate, views: Views, fit: Callable[[Estimate, Views], Estimate], scored: Views | None = None
) -> dict[str, dict[Shot, Floats]]:
    """By camera and shot, the misses (N, 2) in the odd views after a `fit` to the even ones, and the reverse.

    In a left-out view each camera finds the board's pose for itself, by plain least squares.
    `scored` is the same shots with any corners that were rejected put back.
    """
    fewest = min(len(seen_by(views, name)) for name in start.cameras)
    misses: dict[str, dict[Shot, Floats]] = {name: {} for name in start.cameras}
    for left_out in parts(views, 2 if fewest >= _LEAST_TO_HALVE else max(fewest, 2)):
        fitted = fit(start, {shot: view for shot, view in views.items() if shot not in left_out})
        for name, camera in fitted.cameras.items():
            own = {shot: {name: (scored or views)[shot][name]} for shot in seen_by(left_out, name)}
            if own:
                T_moved = camera.T_rig_sensor @ invert(start.cameras[name].T_rig_sensor)
                poses = {shot: T_moved @ start.T_rig_board[shot] for shot in own}
                estimate = Estimate({name: camera}, poses, fitted.shape)
                misses[name] |= adjust_poses(estimate, own, robust=False).misses_px[name]
    return {name: dict(sorted(each.items())) for name, each in misses.items()}


def comparable_errors(rivals: Sequence[Mapping[Shot, Floats]]) -> list[Floats]:
    """For each rival, each view's RMS, without the corners that all of them miss: those were misread."""
    distances = np.array([np.linalg.norm(np.concatenate(list(each.values())), axis=1) for each in rivals])
    views = np.repeat(np.arange(len(rivals[0])), [len(misses) for misses in rivals[0].values()])
    least = distances.min(axis=0)
    fair = least <= _MISREAD * np.median(distances, axis=1).min() + 1e-9
    counts = np.bincount(views[fair])
    return [
        np.sqrt(np.bincount(views[fair], row[fair] ** 2)[counts > 0] / counts[counts > 0])
        for row in distances
    ]


def overall(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def clearly_better(first: Floats, second: Floats) -> bool:
    """Given each view's error: by a wide margin, or by a small one that is too steady to be luck."""
    if overall(second) > _WIDE_MARGIN * overall(first) + 1e-6:
        return True
    gains = np.log((second + 1e-4) / (first + 1e-4))
    luck = 2 * gains.std() / np.sqrt(max(len(gains) - 1, 1))
    return bool(gains.mean() - luck > np.log(_SMALL_MARGIN))
