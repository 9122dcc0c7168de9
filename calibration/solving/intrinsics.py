"""One camera by itself: which lens model it has, judged on views that the fit did not see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.cameras import Camera
from calibration.solving.adjustment import Adjusted, Estimate, adjust, rms
from calibration.solving.guesses import board_pose, guess_camera
from calibration.solving.models import LensModel, folds_inside_image
from calibration.solving.views import Views
from foundation.arrays import Floats
from foundation.errors import Refusal

_WORTH_MORE_TERMS = 1.02  # a preferred model stays unless its left-out error is this much above the best
_OUTLIER_RATIO = 5  # to the median view's error
_OUTLIER_FLOOR_PX = 1.0


@dataclass(frozen=True, eq=False)
class LensFit:
    name: str  # the camera's
    model: LensModel
    alone: Adjusted  # its frame is the rig's
    left_out_px: float

    @property
    def camera(self) -> Camera:
        return self.alone.cameras[self.name]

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
        fits.append(LensFit(name, model, alone, _left_out_px(name, alone, views, corners, model)))
    sound = [fit for fit in fits if not folds_inside_image(fit.camera)]
    enough = _WORTH_MORE_TERMS * min(fit.left_out_px for fit in sound or fits)
    return sorted(fits, key=lambda fit: (fit not in sound, max(fit.left_out_px, enough)))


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
    while True:
        camera = model.applied_to(start.cameras[name])
        alone = adjust(Estimate({name: camera}, start.T_rig_board), views, corners, {name: model})
        stiffer = model.stiffer()
        if stiffer is None or not folds_inside_image(alone.cameras[name]):
            return model, alone
        model = stiffer


def _left_out_px(name: str, alone: Adjusted, views: Views, corners: Floats, model: LensModel) -> float:
    """Fit the lens to the even views and only the poses of the odd ones, then the reverse."""
    folds = 2 if len(views) >= 6 else len(views)  # half of fewer views could not fix a lens
    misses: list[Floats] = []
    for fold in range(folds):
        left_out = dict(list(views.items())[fold::folds])
        kept = {frame: view for frame, view in views.items() if frame not in left_out}
        cameras = adjust(alone, kept, corners, {name: model}).cameras
        misses += adjust(Estimate(cameras, alone.T_rig_board), left_out, corners, {}).misses_px[name].values()
    return rms(np.concatenate(misses))
