"""Rectification: turning a pair of cameras into two ideal ones whose rows agree."""

from dataclasses import replace

import cv2
import numpy as np

from calibration.calibration import Calibration, Rectification, RectifiedView
from calibration.cameras import Camera, border_pixels
from calibration.geometry import invert, make_transform, rotation_angle
from foundation.arrays import Floats, Pixels
from foundation.errors import InputError, Refusal

_SHORTEST_BASELINE_M = 1e-6
_MOST_TURN = np.radians(60)  # beyond it little of a camera's view is left in front of the rectified one
_WIDEST_HALF_VIEW = np.radians(60)  # a flat image of more spends nearly all its pixels on the rim
_PARALLEL = np.radians(0.01)


def default_pair(cameras: list[str]) -> tuple[str, str]:
    """`left` and `right` where those names exist, or else the first two cameras."""
    return ("left", "right") if {"left", "right"} <= set(cameras) else (cameras[0], cameras[1])


def rectification_of(calibration: Calibration, left: str, right: str) -> Rectification:
    """The pair's stored rectification, or else a new one."""
    for name in (left, right):
        if name not in calibration.cameras:
            known = ", ".join(calibration.cameras) or "none"
            raise InputError(f"The calibration has no camera '{name}'. Its cameras are: {known}.")
    if left == right:
        raise InputError(f"A pair needs two different cameras, not '{left}' twice.")
    if calibration.rectified:
        return _as_they_are(calibration, left, right)
    for stored in calibration.rectifications:
        if stored.pair == (left, right):
            _check_still_fits(calibration, stored)
            return stored
    if np.linalg.norm(calibration.T(left, right)[:3, 3]) < _SHORTEST_BASELINE_M:
        raise Refusal(f"'{left}' and '{right}' are at the same place, so they make no stereo pair.")
    if _is_ideal_pair(calibration, left, right):
        return _as_they_are(calibration, left, right)
    return _derive(calibration, left, right)


def rectified_calibration(calibration: Calibration, rectification: Rectification) -> Calibration:
    """The calibration of the warped images: the pair as ideal cameras, and every sensor that is no camera."""
    turned = {view.camera: _ideal_camera(calibration, view) for view in rectification.views}
    mounts = {name: sensor for name, sensor in calibration.sensors.items() if name not in calibration.cameras}
    T_rect_rig = invert(turned[rectification.left.camera].T_rig_sensor)
    sensors = {
        name: replace(sensor, T_rig_sensor=T_rect_rig @ sensor.T_rig_sensor)
        for name, sensor in {**turned, **mounts}.items()
    }
    return Calibration(sensors, rectified=True)


def rectified_pixels(calibration: Calibration, view: RectifiedView, pixels: Floats) -> Floats:
    """Where pixels (N, 2) of the real camera fall in its rectified view."""
    points = calibration.cameras[view.camera].unproject(pixels) @ (view.K @ view.R_rect_cam).T
    return points[:, :2] / np.where(points[:, 2:] > 0, points[:, 2:], np.nan)


class Warp:
    """Call it with a camera's picture to get the rectified one, of the same type. Threads may share it."""

    def __init__(self, calibration: Calibration, view: RectifiedView) -> None:
        camera = calibration.cameras[view.camera]
        unchanged = calibration.rectified or (
            _is_undistorted(camera)
            and camera.size_px == view.size_px
            and np.array_equal(camera.K, view.K)
            and np.array_equal(view.R_rect_cam, np.eye(3))
        )
        self._map = None if unchanged else _source_map(camera, view)

    @property
    def changes_pixels(self) -> bool:
        return self._map is not None

    def __call__(self, picture: Pixels) -> Pixels:
        return picture if self._map is None else cv2.remap(picture, *self._map, cv2.INTER_LINEAR)


def _source_map(camera: Camera, view: RectifiedView) -> tuple[Pixels, Pixels]:
    width, height = view.size_px
    source = np.empty((2, height, width), np.float32)
    for top in range(0, height, 64):
        rows, columns = np.mgrid[top : min(top + 64, height), :width]
        pixels = np.stack([columns.ravel(), rows.ravel()], axis=1)
        found = _source_pixels(camera, view.R_rect_cam, view.K, pixels)
        source[:, top : top + 64] = np.nan_to_num(found, nan=-2).clip(-2, 1e5).T.reshape(2, -1, width)
    return source[0], source[1]


def _source_pixels(camera: Camera, R_rect_cam: Floats, K: Floats, pixels: Floats) -> Floats:
    to_ray = R_rect_cam.T @ np.linalg.inv(K)
    return camera.project(pixels @ to_ray[:, :2].T + to_ray[:, 2])


def _ideal_camera(calibration: Calibration, view: RectifiedView) -> Camera:
    camera = calibration.cameras[view.camera]
    T_rig_rect = camera.T_rig_sensor @ make_transform(view.R_rect_cam.T, np.zeros(3))
    return Camera("opencv", view.size_px, view.K, np.zeros(5), T_rig_rect, camera.serial)


def _check_still_fits(calibration: Calibration, stored: Rectification) -> None:
    left, right = (
        make_transform(view.R_rect_cam, -np.linalg.solve(view.K, view.P[:, 3])) for view in stored.views
    )
    flaw = invert(calibration.T(*stored.pair)) @ invert(left) @ right
    if rotation_angle(flaw) > _PARALLEL or np.linalg.norm(flaw[:3, 3]) > 1e-3 * abs(stored.baseline_m):
        raise InputError(
            f"The calibration's stored rectification of {' and '.join(stored.pair)} does not match where it "
            'puts those cameras. If they were moved on purpose, remove "rectifications" from the file.'
        )


def _is_undistorted(camera: Camera) -> bool:
    return camera.model == "opencv" and not camera.distortion.any()


def _is_ideal_pair(calibration: Calibration, left: str, right: str) -> bool:
    first, second = calibration.cameras[left], calibration.cameras[right]
    T_left_right = calibration.T(left, right)
    return bool(
        _is_undistorted(first)
        and _is_undistorted(second)
        and first.size_px == second.size_px
        and np.allclose(first.K, second.K, rtol=0, atol=1e-6)
        and rotation_angle(T_left_right) < 1e-9
        and np.linalg.norm(T_left_right[1:3, 3]) < 1e-9
    )


def _as_they_are(calibration: Calibration, left: str, right: str) -> Rectification:
    if rotation_angle(calibration.T(left, right)) > _PARALLEL:
        raise InputError(
            f"The calibration says that its images are rectified, but '{left}' and '{right}' are not "
            'parallel in it. Name another pair, or set "rectified" to false.'
        )

    def view(name: str) -> RectifiedView:
        camera = calibration.cameras[name]
        shift = np.zeros(3) if name == left else calibration.T(name, left)[:3, 3]
        return RectifiedView(name, np.eye(3), camera.K @ np.column_stack([np.eye(3), shift]), camera.size_px)

    return Rectification(view(left), view(right))


def _derive(calibration: Calibration, left: str, right: str) -> Rectification:
    cameras = calibration.cameras[left], calibration.cameras[right]
    T_left_right = calibration.T(left, right)
    R_rect_left = _common_axes(T_left_right)
    rotations = R_rect_left, R_rect_left @ T_left_right[:3, :3]
    if not min(R[2, 2] for R in rotations) > np.cos(_MOST_TURN):
        raise Refusal(
            f"'{left}' and '{right}' cannot be rectified: one is in front of the other, or they look in "
            "very different directions. Choose two cameras that stand side by side."
        )
    width, height = cameras[0].size_px
    size_px = (width, height) if abs(R_rect_left[0, 0]) >= abs(R_rect_left[0, 1]) else (height, width)
    K = _common_intrinsics(cameras, rotations, size_px)
    baseline_m = R_rect_left[0] @ T_left_right[:3, 3]
    return Rectification(
        RectifiedView(left, rotations[0], np.column_stack([K, np.zeros(3)]), size_px),
        RectifiedView(right, rotations[1], np.column_stack([K, [-K[0, 0] * baseline_m, 0, 0]]), size_px),
    )


def _common_axes(T_left_right: Floats) -> Floats:
    """R_rect_left: x along the baseline, z as near as can be to where both cameras look."""
    x = T_left_right[:3, 3] / np.linalg.norm(T_left_right[:3, 3])
    if -x[0] > abs(x[1]):
        x = -x  # a swapped pair stays upright, at the price of negative disparities
    y = np.cross(T_left_right[:3, 2] + [0, 0, 1], x)
    y /= max(float(np.linalg.norm(y)), 1e-12)
    return np.array([x, y, np.cross(x, y)])


def _common_intrinsics(
    cameras: tuple[Camera, Camera], rotations: tuple[Floats, Floats], size_px: tuple[int, int]
) -> Floats:
    """The widest view that both cameras fill, but never an enlargement of the left one.

    Both views share the principal point, so that a point at infinity has no disparity.
    """
    middles = [
        R @ camera.unproject(np.subtract(camera.size_px, 1) / 2)[0]
        for camera, R in zip(cameras, rotations, strict=True)
    ]
    middle = np.nan_to_num(np.mean([ray[:2] / ray[2] for ray in middles], axis=0))
    border = border_pixels(size_px, per_side=129)

    def intrinsics(focal_px: float) -> Floats:
        cx, cy = np.subtract(size_px, 1) / 2 - focal_px * middle
        return np.array([[focal_px, 0, cx], [0, focal_px, cy], [0, 0, 1]])

    def is_filled(focal_px: float) -> bool:
        for camera, R in zip(cameras, rotations, strict=True):
            found = _source_pixels(camera, R, intrinsics(focal_px), border)
            if not ((found >= 0) & (found <= np.subtract(camera.size_px, 1))).all():
                return False
        return True

    longest = float(cameras[0].K[0, 0] + cameras[0].K[1, 1]) / 2
    shortest = min(longest, max(size_px) / 2 / np.tan(_WIDEST_HALF_VIEW))
    for _ in range(30):
        trial = (shortest + longest) / 2
        shortest, longest = (shortest, trial) if is_filled(trial) else (trial, longest)
    return intrinsics(longest)
