"""Moving pixels from a real camera's image to its rectified view."""

import cv2
import numpy as np

from calibration.calibration import Calibration, RectifiedView
from calibration.cameras import Camera
from foundation.arrays import Floats, Floats32, Pixels
from foundation.errors import InputError

_STEPS = (8, 4, 2)  # between the pixels at which a map is computed; the rest are interpolated
_MAP_ERROR_PX = 0.005
_MOST_GROWTH = 25  # in pixels, each of which takes 8 bytes of map
_NOWHERE = -1e5  # a source pixel far outside every image
_ALIASING_SHRINK = 1.5  # bilinear sampling that shrinks an image by more skips pixels


def rectified_pixels(calibration: Calibration, view: RectifiedView, pixels: Floats) -> Floats:
    """Where pixels (N, 2) of the real camera fall in its rectified view."""
    points = calibration.cameras[view.camera].unproject(pixels) @ (view.K @ view.R_rect_cam).T
    return points[:, :2] / np.where(points[:, 2:] > 0, points[:, 2:], np.nan)


class Warp:
    """Call it with a camera's picture to get the rectified one, of the same type. Threads may share it."""

    def __init__(self, calibration: Calibration, view: RectifiedView) -> None:
        camera = calibration.cameras[view.camera]
        unchanged = calibration.rectified or view.leaves_unchanged(camera)
        self._map = None if unchanged else _source_map(camera, view)
        self._source_px = camera.size_px
        shrink = camera.K[1, 1] / view.K[1, 1]
        self._blur_px = 0.4 * np.sqrt(shrink**2 - 1) if shrink > _ALIASING_SHRINK else 0

    @property
    def changes_pixels(self) -> bool:
        return self._map is not None

    @property
    def source_map(self) -> tuple[Floats32, Floats32] | None:
        """For each rectified pixel, the real one's x and y. None if they are the same."""
        return self._map

    @property
    def blank_share(self) -> float:
        """Of the rectified image, which is black where the camera does not see."""
        if self._map is None:
            return 0.0
        (x, y), (width, height) = (each[::4, ::4] for each in self._map), self._source_px
        return float(np.mean((x < -0.5) | (y < -0.5) | (x > width - 0.5) | (y > height - 0.5)))

    def __call__(self, picture: Pixels) -> Pixels:
        if self._map is None:
            return picture
        if self._blur_px:
            picture = cv2.GaussianBlur(picture, (0, 0), min(self._blur_px, 50))
        return cv2.remap(picture, *self._map, cv2.INTER_LINEAR)


def _source_map(camera: Camera, view: RectifiedView) -> tuple[Floats32, Floats32]:
    """For each rectified pixel, the real one's x and y. The map is smooth, so a coarse one is enlarged."""
    width, height = view.size_px
    if width * height > _MOST_GROWTH * max(camera.size_px[0] * camera.size_px[1], 10**6):
        raise InputError(
            f"A rectified image of {width} x {height} has over {_MOST_GROWTH} times the pixels of "
            f"'{view.camera}'. Give a smaller --size or --focal."
        )
    for step in _STEPS:
        # These are the places that `resize` takes its input's pixels to stand at, with one to spare all round.
        columns, rows = (
            np.arange(-1.0, side // step + 2, dtype=np.float64) * step + (step - 1) / 2
            for side in view.size_px
        )
        coarse = _source_grid(camera, view, columns, rows)
        seen = np.logical_and(*((coarse >= 0) & (coarse <= np.reshape(camera.size_px, (2, 1, 1)))))
        bends = np.abs(np.diff(coarse, 2, axis=1))[..., 1:-1] + np.abs(np.diff(coarse, 2, axis=2))[:, 1:-1]
        if (bends[:, seen[1:-1, 1:-1]] / 8 < _MAP_ERROR_PX).all():  # false for NaN, where the model ends
            x, y = (
                cv2.resize(each, None, fx=step, fy=step)[step : step + height, step : step + width]
                for each in _bounded(coarse)
            )
            return np.ascontiguousarray(x), np.ascontiguousarray(y)
    x, y = _bounded(_source_grid(camera, view, np.arange(width, dtype=float), np.arange(height, dtype=float)))
    return x, y


def _source_grid(camera: Camera, view: RectifiedView, columns: Floats, rows: Floats) -> Floats32:
    to_ray = view.R_rect_cam.T @ np.linalg.inv(view.K)
    source = np.empty((2, len(rows), len(columns)), np.float32)
    for top in range(0, len(rows), 64):
        rays = columns[:, None] * to_ray[:, 0] + (
            rows[top : top + 64, None, None] * to_ray[:, 1] + to_ray[:, 2]
        )
        source[:, top : top + 64] = camera.project(rays).clip(-1e5, 1e5).T.reshape(2, -1, len(columns))
    return source


def _bounded(source: Floats32) -> Floats32:
    return np.nan_to_num(source, copy=False, nan=_NOWHERE)
