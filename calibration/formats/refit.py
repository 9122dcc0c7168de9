"""Giving a camera the lens model that another tool has, at a stated cost in pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from calibration.cameras import COEFFICIENT_COUNTS, Camera
from foundation.arrays import Floats
from foundation.errors import Refusal

DEFAULT_MAX_ERROR_PX = 0.5
_FITTED_GRID, _CHECKED_GRID = 29, 161  # points each way, from edge to edge
_REWEIGHTINGS = 4
_UNREACHED_PX = 1e4


class Lens(NamedTuple):
    model: Literal["opencv", "fisheye"]
    coefficients: int

    def __str__(self) -> str:
        return "fisheye" if self.model == "fisheye" else f"opencv{self.coefficients}"


FISHEYE = Lens("fisheye", 4)


@dataclass(frozen=True)
class Refit:
    """How far the new model puts a ray from where the old one does, over the whole image."""

    camera: Camera
    was: str
    now: str
    rms_px: float
    max_px: float


def lens_of(camera: Camera) -> Lens:
    """The shortest model that holds its coefficients."""
    used = len(np.trim_zeros(camera.distortion, "b"))
    return Lens(camera.model, next(count for count in COEFFICIENT_COUNTS[camera.model] if count >= used))


def padded(coefficients: Floats, count: int) -> Floats:
    """With zeros added, or with the zeros at its end taken off."""
    assert not coefficients[count:].any()
    return np.append(coefficients, np.zeros(count))[:count]


def refit_if_needed(
    name: str, camera: Camera, lenses: Sequence[Lens], has_skew: bool, tool: str, max_error_px: float
) -> Refit | None:
    """None if one of `lenses` holds the camera as it is. Its axes stay, so its place on the rig does too."""
    own, skewed = lens_of(camera), bool(camera.K[0, 1]) and not has_skew
    holds = [lens for lens in lenses if lens.model == own.model and lens.coefficients >= own.coefficients]
    if holds and not skewed:
        return None
    was = f"{own} with skew" if skewed else str(own)
    refits = []
    for lens in sorted(lenses, key=lambda lens: lens.model != own.model):
        refits.append(_refit(camera, own if lens in holds else lens, was))
        if refits[-1].max_px <= max_error_px:
            return refits[-1]
    costs = [
        f"Refitted as {each.now} it is off by up to {each.max_px:.2f} px ({each.rms_px:.2f} px RMS)."
        if np.isfinite(each.max_px)
        else f"No {each.now} reaches the whole of its image."
        for each in refits
    ]
    ways = "Choose another format."
    if any(np.isfinite(each.max_px) for each in refits):
        ways = (
            f"Choose another format, calibrate with --model {refits[0].now}, or allow more than "
            f"{max_error_px:g} px with --max-error."
        )
    raise Refusal(f"'{name}' is {was}, which {tool} lacks. {' '.join(costs)} {ways}")


def _refit(camera: Camera, lens: Lens, was: str) -> Refit:
    from scipy.optimize import least_squares

    pixels, rays = _samples(camera, _FITTED_GRID)
    if len(rays) < 20 or (lens.model == "opencv" and rays[:, 2].min() < 0.01):
        return Refit(camera, was, str(lens), np.inf, np.inf)

    def candidate(values: Floats) -> Camera:
        fx, fy, cx, cy = values[:4]
        K = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
        return replace(camera, model=lens.model, K=K, distortion=values[4:])

    def misses(values: Floats, weights: Floats) -> Floats:
        found = np.nan_to_num(candidate(values).project(rays) - pixels, nan=_UNREACHED_PX)
        return (found * weights[:, None]).ravel()

    weights = np.ones(len(rays))
    pinhole = camera.K[[0, 1, 0, 1], [0, 1, 2, 2]]
    starts = [np.append(pinhole, np.zeros(lens.coefficients))]
    if lens.model == camera.model:
        starts.append(np.append(pinhole, padded(camera.distortion[: lens.coefficients], lens.coefficients)))
    elif lens.coefficients >= 8:  # the Padé approximant of atan(r) / r, which is an ideal fisheye
        starts.append(
            np.append(
                pinhole, padded(np.array([7 / 9, 64 / 945, 0, 0, 0, 10 / 9, 5 / 21]), lens.coefficients)
            )
        )
    values = min(starts, key=lambda start: np.square(misses(start, weights)).sum())
    checked_pixels, checked_rays = _samples(camera, _CHECKED_GRID)
    refits = []
    # Lawson's reweighting moves a least-squares fit towards the least worst error, which is at the corners.
    for _ in range(_REWEIGHTINGS):
        values = least_squares(
            misses, values, args=(np.sqrt(weights),), x_scale="jac", max_nfev=40, ftol=1e-5
        ).x
        fitted = candidate(values)
        errors = np.nan_to_num(np.hypot(*(fitted.project(checked_rays) - checked_pixels).T), nan=np.inf)
        refits.append(Refit(fitted, was, str(lens), float(np.sqrt(np.mean(errors**2))), float(errors.max())))
        weights *= np.hypot(*misses(values, np.ones(len(rays))).reshape(-1, 2).T) + 1e-9
        weights /= weights.mean()
    return min(refits, key=lambda refit: refit.max_px + refit.rms_px)


def _samples(camera: Camera, per_side: int) -> tuple[Floats, Floats]:
    """A grid over the image and its rays, less the pixels for which the camera's own model has none."""
    steps = np.linspace(0, 1, per_side)
    pixels = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * np.subtract(camera.size_px, 1)
    rays = camera.unproject(pixels)
    reached = np.isfinite(rays).all(axis=1)
    return pixels[reached], rays[reached]
