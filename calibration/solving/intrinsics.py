"""One camera by itself: which lens model it has, judged on views that the fit did not see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from calibration.cameras import Camera
from calibration.solving.adjustment import ROUGHLY, Adjusted, Estimate, adjust, adjust_poses, typical_px
from calibration.solving.guesses import board_poses, guess_camera, mirrored
from calibration.solving.models import LensModel
from calibration.solving.residuals.shape import BoardShape
from calibration.solving.trust.left_out import clearly_better, comparable_errors, left_out_misses, overall
from calibration.solving.views import Shot, Views
from foundation.arrays import Floats
from foundation.errors import Refusal

_MOST_VIEWS = 40  # more would not change the choice
_SUSPECT = 1.5  # times the median view's error


@dataclass(frozen=True, eq=False)
class Candidate:
    model: LensModel
    fitted: Estimate  # the camera's frame is the rig's
    left_out_px: float  # without the corners that every model misses


def rank_models(
    name: str, views: Views, shape: BoardShape, size_px: tuple[int, int], models: Sequence[LensModel]
) -> list[Candidate]:
    """Each of `models` fitted to one camera's views, the one to use first."""
    shots = list(views)
    sample = {
        shots[i]: views[shots[i]] for i in np.linspace(0, len(shots) - 1, _MOST_VIEWS).round().astype(int)
    }
    seen = [view[name] for view in sample.values()]
    latest = {
        family: placed(name, guess_camera(seen, shape.nominal.T, size_px, family == "fisheye"), sample, shape)
        for family in {model.family for model in models}
    }
    sample = {
        shot: view for shot, view in sample.items() if all(shot in at.T_rig_board for at in latest.values())
    }
    fits, misses = [], []
    for model in models:
        start = latest[model.family]
        start = Estimate({name: model.applied_to(start.cameras[name])}, start.T_rig_board, start.shape)
        fit = latest[model.family] = adjust(start, sample, settled=ROUGHLY)
        fits.append(fit)
        misses.append(left_out_misses(fit, sample, lambda at, kept: adjust(at, kept, settled=ROUGHLY))[name])
    errors = comparable_errors(misses)
    tolled = [each * model.toll for each, model in zip(errors, models, strict=True)]
    best = min(tolled, key=overall)
    # The sort is stable, so among those that the best does not clearly beat, the preferred model leads.
    order = sorted(range(len(models)), key=lambda i: overall(tolled[i]) * clearly_better(best, tolled[i]))
    return [Candidate(models[i], fits[i], overall(errors[i])) for i in order]


def placed(name: str, camera: Camera, views: Views, shape: BoardShape) -> Estimate:
    """A known lens in its own frame, with a guess at each board. Views that it cannot explain are left out."""
    poses = board_poses(camera, [view[name] for view in views.values()], shape.nominal.T)
    found = {shot: T for shot, T in zip(views, poses, strict=True) if np.isfinite(T).all()}
    if len(found) <= len(views) / 2:
        raise Refusal(
            f"The lens model does not explain the corners that '{name}' saw. Check the board's description, "
            "and use --model auto without --hold-intrinsics."
        )
    return Estimate({name: replace(camera, T_rig_sensor=np.eye(4))}, found, shape)


def fit_alone(name: str, camera: Camera, views: Views, shape: BoardShape, held: bool) -> Adjusted:
    start = placed(name, camera, views, shape)
    explained = {shot: views[shot] for shot in start.T_rig_board}
    fit = adjust(adjust_poses(start, explained, robust=True), explained, [name] * held, settled=ROUGHLY)
    better = _better_mirrored(fit, name)
    if not better:
        return fit
    start = Estimate(fit.cameras, fit.T_rig_board | better, fit.shape)
    return adjust(start, explained, [name] * held, settled=ROUGHLY)


def _better_mirrored(fit: Adjusted, name: str) -> dict[Shot, Floats]:
    """From afar a board looks much the same tilted either way, and a few bad corners can tip the first guess."""
    errors = {shot: typical_px(misses) for shot, misses in fit.misses_px[name].items()}
    limit = _SUSPECT * np.median(list(errors.values()))
    middle = fit.shape.nominal.mean(axis=1)
    poses = {shot: mirrored(T, middle) for shot, T in fit.T_rig_board.items() if errors[shot] > limit}
    if not poses:
        return {}
    other = adjust_poses(
        Estimate(fit.cameras, poses, fit.shape), {s: fit.views[s] for s in poses}, robust=True
    )
    return {
        shot: T
        for shot, T in other.T_rig_board.items()
        if typical_px(other.misses_px[name][shot]) < 0.8 * errors[shot]
    }
