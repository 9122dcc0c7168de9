"""What a pair's cameras see of the rectified image plane, which is at unit focal length."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibration.cameras import Camera, border_pixels
from foundation.arrays import Floats, Mask
from foundation.errors import Refusal

_WIDEST = np.tan(np.radians(60))  # a flat image of more spends nearly all its pixels on the rim
_DIRECTIONS = 720
_KEEP_CENTRAL = 0.05  # a window leaves the middle only if it grows by this much of the way that it moves


class Turned(NamedTuple):
    name: str
    camera: Camera
    R_rect_cam: Floats

    @property
    def focal_px(self) -> float:
        return float(self.camera.K[0, 0] + self.camera.K[1, 1]) / 2

    @property
    def size_px(self) -> Floats:
        """Along the rectified axes, which may lie across the camera's own."""
        on_its_side = abs(self.R_rect_cam[0, 1]) > abs(self.R_rect_cam[0, 0])
        return np.array(self.camera.size_px[:: -1 if on_its_side else 1])

    def sees(self, points: Floats) -> Mask:
        pixels = self.camera.project(points @ self.R_rect_cam[:2] + self.R_rect_cam[2])
        inside = (pixels >= 0) & (pixels <= np.subtract(self.camera.size_px, 1)) & (np.abs(points) <= _WIDEST)
        return np.asarray(inside.all(axis=1))

    def seen_points(self) -> Floats:
        """A grid over its image, from edge to edge, as far as it falls on the plane."""
        pixels = np.mgrid[0:1:33j, 0:1:33j].reshape(2, -1).T * np.subtract(self.camera.size_px, 1)
        rays = self.camera.unproject(pixels) @ self.R_rect_cam.T
        rays = rays[rays[:, 2] > 1e-3]
        return rays[:, :2] / rays[:, 2:]


class Window(NamedTuple):
    centre: Floats
    half_size: Floats  # to the centres of the outermost pixels


def enclosing_window(cameras: Sequence[Turned]) -> Window:
    """The smallest that holds all that either camera sees, up to 120° each way."""
    points = np.vstack([each.seen_points() for each in cameras]).clip(-_WIDEST, _WIDEST)
    if not len(points):
        raise _nothing_shared(cameras)
    low, high = points.min(axis=0), points.max(axis=0)
    return Window((low + high) / 2, (high - low) / 2)


def is_filled(cameras: Sequence[Turned], window: Window) -> bool:
    border = (border_pixels((3, 3), per_side=257) - 1) * window.half_size + window.centre
    return bool(_all_see(cameras, border).all())


class Overlap:
    """The part of the plane that both cameras see of things far away."""

    def __init__(self, cameras: Sequence[Turned]) -> None:
        self._cameras = cameras
        points = np.vstack([each.seen_points() for each in cameras])
        points = points[_all_see(cameras, points)]
        if len(points) < 10:
            raise _nothing_shared(cameras)
        self._outline = self._outline_around(
            points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]
        )

    def largest_window(self, aspect: float | None = None) -> Window:
        """Of a given width over height, or else of the greatest area. Searched from coarse to fine."""
        low, high = self._outline.min(axis=0), self._outline.max(axis=0)
        centre = middle = (low + high) / 2
        shape = aspect or float(np.divide(*(high - low)))
        for reach in 0.5 ** np.arange(1, 10):
            centres = centre + reach * (high - low) / 2 * np.mgrid[-1:1:5j, -1:1:5j].reshape(2, -1).T
            shapes = shape * np.exp(reach * np.linspace(-1, 1, 5)) if aspect is None else np.array([aspect])
            across, down = np.abs(self._outline.T[:, None] - centres.T[..., None])
            root = np.sqrt(shapes)[:, None, None]
            sides = np.maximum(across / root, down * root).min(axis=2)  # of the square of the same area
            scores = sides - _KEEP_CENTRAL * np.linalg.norm(centres - middle, axis=1)
            scores[:, ~_all_see(self._cameras, centres)] = -np.inf
            best_shape, best_centre = np.unravel_index(scores.argmax(), scores.shape)
            centre, shape, side = centres[best_centre], shapes[best_shape], sides[best_shape, best_centre]
        # The outline is only a polygon, so the last step asks the cameras themselves.
        for margin in (0, *np.geomspace(2e-4, 0.5, 20)):
            window = Window(centre, side * (1 - margin) * np.sqrt([shape, 1 / shape]))
            if is_filled(self._cameras, window):
                return window
        raise _nothing_shared(self._cameras)

    def _outline_around(self, inner: Floats) -> Floats:
        angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)
        directions = np.column_stack([np.cos(angles), np.sin(angles)])
        reach = np.zeros((_DIRECTIONS, 1))
        for step in 2 * _WIDEST * 0.5 ** np.arange(22):
            reach[_all_see(self._cameras, inner + (reach + step) * directions)] += step
        return inner + reach * directions


def _all_see(cameras: Sequence[Turned], points: Floats) -> Mask:
    return np.logical_and.reduce([each.sees(points) for each in cameras])


def _nothing_shared(cameras: Sequence[Turned]) -> Refusal:
    return Refusal(
        f"'{cameras[0].name}' and '{cameras[1].name}' see nothing far away in common, so no rectified view is "
        "filled by both. For things nearby, try --crop none."
    )
