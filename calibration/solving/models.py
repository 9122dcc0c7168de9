"""The lens models that can be fitted."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from calibration.cameras import Camera, border_pixels
from foundation.errors import InputError


@dataclass(frozen=True)
class LensModel:
    name: str
    family: Literal["opencv", "fisheye"]
    coefficients: int
    toll: float = 1.0  # on its left-out error. Many terms can mimic a board's flaws, and extrapolate badly.

    def applied_to(self, camera: Camera) -> Camera:
        """`camera` with this model's coefficients, keeping those that the two share."""
        distortion = np.zeros(self.coefficients)
        if camera.model == self.family:
            kept = camera.distortion[: self.coefficients]
            distortion[: len(kept)] = kept
        return replace(camera, model=self.family, distortion=distortion)


# In order of preference: a later one has to earn its place.
MODELS = (
    LensModel("opencv4", "opencv", 4),
    LensModel("opencv5", "opencv", 5),
    LensModel("fisheye", "fisheye", 4),
    LensModel("opencv8", "opencv", 8, 1.03),
    LensModel("opencv12", "opencv", 12, 1.1),
)


def models_named(name: str) -> list[LensModel]:
    """The models among which `name` allows a choice."""
    chosen = [model for model in MODELS if name.lower() in ("auto", model.name)]
    if not chosen:
        names = ", ".join(model.name for model in MODELS)
        raise InputError(f"There is no lens model '{name}'. Choose from auto, {names}.")
    return chosen


def model_of(camera: Camera) -> LensModel:
    kind = camera.model, len(camera.distortion)
    return next(model for model in MODELS if (model.family, model.coefficients) == kind)


def folds_inside_image(camera: Camera) -> bool:
    """Whether some pixel has no ray, because the model turns back before it reaches the image's edge."""
    return bool(np.isnan(camera.unproject(border_pixels(camera.size_px))).any())
