"""A calibrated camera: between points in its frame and its pixels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from calibration.lenses import FisheyeLens, PinholeLens
from foundation.arrays import Floats
from foundation.errors import InputError

COEFFICIENT_COUNTS = {"opencv": (4, 5, 8, 12), "fisheye": (4,)}
_FOCAL_AND_CENTRE = [0, 1, 0, 1], [0, 1, 2, 2]
_CHUNK = 8192  # points at a time, so that the temporaries stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Camera:
    """Axes are x right, y down, z forward. Pixel centres are at integers."""

    kind: ClassVar[str] = "camera"
    model: Literal["opencv", "fisheye"]
    size_px: tuple[int, int]  # width, height
    K: Floats
    distortion: Floats
    T_rig_sensor: Floats
    serial: str | None = None
    offset_px: tuple[int, int] | None = None  # of the region on the sensor

    def __post_init__(self) -> None:
        object.__setattr__(self, "size_px", (int(self.size_px[0]), int(self.size_px[1])))
        object.__setattr__(self, "K", np.array(self.K, float))
        object.__setattr__(self, "distortion", np.array(self.distortion, float).ravel())
        object.__setattr__(self, "T_rig_sensor", np.array(self.T_rig_sensor, float))

    @cached_property
    def lens(self) -> PinholeLens | FisheyeLens:
        return FisheyeLens(self.distortion) if self.model == "fisheye" else PinholeLens(self.distortion)

    def project(self, points_cam: ArrayLike) -> Floats:
        """Pixels (N, 2) of points (N, 3). NaN for a point behind the lens or past where its model holds."""
        points = np.asarray(points_cam, float).reshape(-1, 3)
        pixels = np.empty((len(points), 2))
        with np.errstate(all="ignore"):
            for start in range(0, len(points), _CHUNK):
                chunk = points[start : start + _CHUNK].T
                pixels[start : start + _CHUNK] = np.where(
                    self.lens.sees(chunk), self.formula(chunk), np.nan
                ).T
        return pixels

    def formula(self, points_cam: Floats) -> Floats:
        """Pixels (2, ...) of points (3, ...), also where the model has folded back: for solvers."""
        u, v = self.lens.to_plane(points_cam)
        (fx, skew, cx), (_, fy, cy) = self.K[:2]
        return np.array([fx * u + skew * v + cx, fy * v + cy])

    def differentiate(self, points_cam: Floats, rows: Floats) -> None:
        """Fill `rows` (6, 2, ...) with the derivatives of `formula` by a small turn and shift of the points.

        Any further rows get the derivatives by `intrinsics`.
        """
        x, y, z = points_cam
        by_x, by_y, by_z = by_point = rows[3:6]
        u, v = self.lens.differentiate(points_cam, by_point, rows[10:])
        (fx, skew, _), (_, fy, _) = self.K[:2]
        for part in (by_point, rows[10:]):
            part[:, 0] *= fx
            if skew:
                part[:, 0] += skew * part[:, 1]
            part[:, 1] *= fy
        rows[0], rows[1], rows[2] = y * by_z - z * by_y, z * by_x - x * by_z, x * by_y - y * by_x
        if len(rows) > 6:
            rows[6:10] = 0
            rows[6, 0], rows[7, 1], rows[8, 0], rows[9, 1] = u, v, 1, 1

    @property
    def intrinsics(self) -> Floats:
        """fx, fy, cx, cy, then the distortion."""
        return np.concatenate([self.K[_FOCAL_AND_CENTRE], self.distortion])

    def changed(self, intrinsics: Floats | None = None, T_rig_sensor: Floats | None = None) -> Camera:
        values, K = self.intrinsics if intrinsics is None else intrinsics, self.K.copy()
        K[_FOCAL_AND_CENTRE] = values[:4]
        place = self.T_rig_sensor if T_rig_sensor is None else T_rig_sensor
        return replace(self, K=K, distortion=values[4:], T_rig_sensor=place)

    def unproject(self, pixels: ArrayLike) -> Floats:
        """Unit rays (N, 3) through pixels (N, 2). NaN for a pixel that no ray reaches."""
        places = np.asarray(pixels, float).reshape(-1, 2)
        (fx, skew, cx), (_, fy, cy) = self.K[:2]
        rays = np.empty((len(places), 3))
        with np.errstate(all="ignore"):
            for start in range(0, len(places), _CHUNK):
                x, y = places[start : start + _CHUNK].T
                v = (y - cy) / fy
                rays[start : start + _CHUNK] = self.lens.to_rays((x - cx - skew * v) / fx, v)
        return rays

    def check_images(
        self, where: str, size_px: tuple[int, int], serial: str | None, offset_px: tuple[int, int] | None
    ) -> None:
        """Refuse images that this calibration is not for. What either side does not know is not compared."""
        if size_px != self.size_px:
            found, wanted = (f"{width} x {height}" for width, height in (size_px, self.size_px))
            difference = f"is {found}, but the calibration is for {wanted}"
        elif serial and self.serial and serial != self.serial:
            difference = f"comes from serial {serial}, but the calibration is for serial {self.serial}"
        elif offset_px and self.offset_px and tuple(offset_px) != tuple(self.offset_px):
            difference = f"is the region at {offset_px}, but the calibration is for that at {self.offset_px}"
        else:
            return
        raise InputError(f"{where} {difference}. Use this camera's own calibration, or calibrate it again.")


@dataclass(frozen=True, eq=False)
class Projector(Camera):
    """A camera in reverse. Its principal point often lies outside its image."""

    kind: ClassVar[str] = "projector"

    @classmethod
    def like(cls, camera: Camera) -> Projector:
        return cls(camera.model, camera.size_px, camera.K, camera.distortion, camera.T_rig_sensor)


def border_pixels(size_px: tuple[int, int], per_side: int = 17) -> Floats:
    """Points (4 * per_side, 2) along the edge of an image, with its corners."""
    steps, zeros, ones = np.linspace(0, 1, per_side), np.zeros(per_side), np.ones(per_side)
    unit = np.hstack([[steps, zeros], [steps, ones], [zeros, steps], [ones, steps]]).T
    return unit * np.subtract(size_px, 1)
