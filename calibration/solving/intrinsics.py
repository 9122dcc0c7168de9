"""One camera by itself: which lens model it has, judged on views that the fit did not see."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from calibration.cameras import Camera
from calibration.solving.adjustment import Adjusted, Estimate, adjust
from calibration.solving.guesses import board_pose, guess_camera
from calibration.solving.models import LensModel, folds_inside_image
from calibration.solving.views import Views
from foundation.arrays import Floats
from foundation.errors import Refusal

_SMALL_MARGIN = 1.01
_WIDE_MARGIN = 1.25
_OUTLIER_RATIO = 5  # to the median view's error
_OUTLIER_FLOOR_PX = 1.0


@dataclass(frozen=True, eq=False)
class LensFit:
    name: str  # the camera's
    model: LensModel
    alone: Adjusted  # its frame is the rig's
    left_out_errors_px: Floats  # RMS of each view

    @property
    def camera(self) -> Camera:
        return self.alone.cameras[self.name]

    @property
    def left_out_px(self) -> float:
        return float(np.sqrt(np.mean(self.left_out_errors_px**2)))

    def outliers(self) -> list[int]:
        """Frames that fit far worse than the rest: a blurred or misread board."""
        errors = {frame: self.alone.rms_px(self.name, frame) for frame in self.alone.T_rig_board}
        limit = max(_OUTLIER_RATIO * float(np.median(list(errors.values()))), _OUTLIER_FLOOR_PX)
        return [frame for frame, error in errors.items() if error > limit]


def fit_lenses(
    name: str, views: Views, corners: Floats, size_px: tuple[int, int], models: Sequence[LensModel]
) -> list[LensFit]:
    """A fit of each model to one camera's views, the one to use first. Those that fold come last."""
    starts: dict[str, Estimate] = {}
    fits = []
    for model in models:
        if model.family not in starts:
            starts[model.family] = _first_estimate(name, views, corners, size_px, model)
        model, alone = _unfolded_fit(name, starts[model.family], views, corners, model)
        starts[model.family] = alone
        fits.append(LensFit(name, model, alone, _left_out_errors(name, alone, views, corners, model)))
    sound = [fit for fit in fits if not folds_inside_image(fit.camera)]
    best = min(sound or fits, key=lambda fit: fit.left_out_px)
    # The sort is stable, so among those that the best does not clearly beat, the preferred model leads.
    return sorted(fits, key=lambda fit: (fit not in sound, fit.left_out_px * _clearly_better(best, fit)))


def alternatives(ranked: list[LensFit], views: Views, corners: Floats) -> Iterator[LensFit]:
    """Fits that do nearly as well as the first of `ranked`: its stiffer forms, then the other models."""
    first = ranked[0]
    stiffer = (
        fit_lenses(first.name, views, corners, first.camera.size_px, [model])[0]
        for model in first.model.stiffer()
    )
    return (fit for fit in chain(stiffer, ranked[1:]) if fit.left_out_px <= _WIDE_MARGIN * first.left_out_px)


def _first_estimate(
    name: str, views: Views, corners: Floats, size_px: tuple[int, int], model: LensModel
) -> Estimate:
    seen = [view[name] for view in views.values()]
    camera = guess_camera(seen, corners, size_px, model.family == "fisheye")
    poses = {frame: board_pose(camera, view[name], corners) for frame, view in views.items()}
    if not np.isfinite(list(poses.values())).all():
        raise Refusal(f"No lens explains the corners that '{name}' saw. Check the board's description.")
    return Estimate({name: camera}, poses)


def _unfolded_fit(
    name: str, start: Estimate, views: Views, corners: Floats, model: LensModel
) -> tuple[LensModel, Adjusted]:
    for option in (model, *model.stiffer()):
        camera = option.applied_to(start.cameras[name])
        alone = adjust(Estimate({name: camera}, start.T_rig_board), views, corners, {name: option})
        if not folds_inside_image(alone.cameras[name]):
            break
    return option, alone


def _left_out_errors(name: str, alone: Adjusted, views: Views, corners: Floats, model: LensModel) -> Floats:
    """Each view's RMS, with the lens from the even views for the odd ones, and the reverse."""
    folds = 2 if len(views) >= 6 else len(views)  # half of fewer views could not fix a lens
    errors: dict[int, float] = {}
    for fold in range(folds):
        left_out = dict(list(views.items())[fold::folds])
        kept = {frame: view for frame, view in views.items() if frame not in left_out}
        cameras = adjust(alone, kept, corners, {name: model}).cameras
        scored = adjust(Estimate(cameras, alone.T_rig_board), left_out, corners, {})
        errors |= {frame: scored.rms_px(name, frame) for frame in left_out}
    return np.array([errors[frame] for frame in views])


def _clearly_better(first: LensFit, second: LensFit) -> bool:
    """On left-out views: by a wide margin, or by a small one that is too steady to be luck."""
    if second.left_out_px > _WIDE_MARGIN * first.left_out_px:
        return True
    gains = np.log((second.left_out_errors_px + 1e-9) / (first.left_out_errors_px + 1e-9))
    luck = 2 * gains.std(ddof=1) / np.sqrt(len(gains))
    return bool(gains.mean() - luck > np.log(_SMALL_MARGIN))
