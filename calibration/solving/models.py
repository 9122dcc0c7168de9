"""The lens models that can be fitted, and their derivatives."""

from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from calibration.cameras import Camera, border_pixels
from foundation.arrays import Floats
from foundation.errors import InputError


@dataclass(frozen=True)
class LensModel:
    name: str
    family: Literal["opencv", "fisheye"]
    coefficients: int
    free: int  # how many of the coefficients are fitted
    last: float = 0.0  # what the last one is held at, if it is not fitted; the others are held at zero

    def stiffer(self) -> list["LensModel"]:
        """The same model with ever more of its highest terms held, for when they make it fold."""
        if self.family == "opencv":
            return [replace(self, free=free) for free in (8, 5, 4) if free < self.free]
        # No board reaches a fisheye's corners. A small k4 keeps the curve rising there, at little cost.
        lifted = [replace(self, free=3, last=float(k4)) for k4 in np.geomspace(1e-4, 1e-2, 7)]
        ladder = lifted + [replace(self, free=free, last=0.0) for free in (2, 1, 0)]
        return ladder[ladder.index(self) + 1 :] if self in ladder else ladder

    def applied_to(self, camera: Camera) -> Camera:
        """`camera` with this model's coefficients, keeping those that the two share."""
        distortion = np.zeros(self.coefficients)
        distortion[-1] = self.last
        if camera.model == self.family:
            kept = camera.distortion[: self.free]
            distortion[: len(kept)] = kept
        return replace(camera, model=self.family, distortion=distortion)


# In order of preference: a later one has to earn its place.
MODELS = (
    LensModel("opencv4", "opencv", 4, 4),
    LensModel("opencv5", "opencv", 5, 5),
    LensModel("fisheye", "fisheye", 4, 4),
    LensModel("opencv8", "opencv", 8, 8),
    LensModel("opencv12", "opencv", 12, 12),
)


def models_named(name: str) -> list[LensModel]:
    """The models among which `name` allows a choice."""
    chosen = [model for model in MODELS if name.lower() in ("auto", model.name)]
    if not chosen:
        names = ", ".join(model.name for model in MODELS)
        raise InputError(f"There is no lens model '{name}'. Choose from auto, {names}.")
    return chosen


def folds_inside_image(camera: Camera) -> bool:
    """Whether some pixel has no ray, because the model turns back before it reaches the image's edge."""
    return bool(np.isnan(camera.unproject(border_pixels(camera.size_px))).any())


def project_with_derivatives(camera: Camera, points_cam: Floats) -> tuple[Floats, Floats, Floats]:
    """Pixels (N, 2), and their derivatives by the point (N, 2, 3) and by fx, fy, cx, cy, distortion."""
    arguments = points_cam[:, None], np.zeros(3), np.zeros(3), camera.K, camera.distortion
    if camera.model == "fisheye":
        pixels, jacobian = cv2.fisheye.projectPoints(*arguments)
        by_point, by_lens = slice(11, 14), slice(0, 8)
    else:
        pixels, jacobian = cv2.projectPoints(*arguments)
        by_point, by_lens = slice(3, 6), slice(6, None)
    rows = np.asarray(jacobian, float).reshape(len(points_cam), 2, -1)
    return pixels.reshape(-1, 2).astype(float), rows[..., by_point], rows[..., by_lens]
