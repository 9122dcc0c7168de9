"""Choosing a pair's rectification: the one it has, none at all, or a new one."""

from dataclasses import replace

import numpy as np

from calibration.calibration import PARALLEL_RAD, Calibration, Rectification, RectifiedView
from calibration.cameras import Camera
from calibration.geometry import invert, make_transform, rotation_angle
from calibration.rectification.framing import Framing, framed_views
from calibration.rectification.overlap import Turned
from foundation.arrays import Floats
from foundation.errors import InputError, Refusal

_SHORTEST_BASELINE_M = 1e-6
_MOST_TURN = np.radians(60)  # beyond it little of a camera's view is left in front of the rectified one


def rectification_of(
    calibration: Calibration, left: str, right: str, framing: Framing | None = None
) -> Rectification:
    """The pair's stored rectification, or else a new one. A `framing` always gives a new one."""
    for name in (left, right):
        if name not in calibration.cameras:
            known = ", ".join(calibration.cameras) or "none"
            raise InputError(f"The calibration has no camera '{name}'. Its cameras are: {known}.")
    if left == right:
        raise InputError(f"A pair needs two different cameras, not '{left}' twice.")
    if np.linalg.norm(calibration.T(left, right)[:3, 3]) < _SHORTEST_BASELINE_M:
        raise Refusal(
            f"'{left}' and '{right}' are at the same place in the calibration, so they make no stereo pair."
        )
    if calibration.rectified:
        if framing is not None:
            raise InputError(
                "The images are already rectified, and are never warped again. Leave out --crop, --size, "
                "--focal, --turn and --unbalanced."
            )
        return _as_they_are(calibration, left, right)
    if framing is None:
        if stored := _stored(calibration, left, right):
            return stored
        if _is_ideal_pair(calibration, left, right):
            return _as_they_are(calibration, left, right)
    return _derive(calibration, left, right, framing or Framing())


def rectified_calibration(calibration: Calibration, rectification: Rectification) -> Calibration:
    """The calibration of the warped images: the pair as ideal cameras, and every sensor that is no camera."""
    turned = {view.camera: ideal_camera(calibration, view) for view in rectification.views}
    return Calibration({**turned, **calibration.mounts}, rectified=True).from_first()


def ideal_camera(calibration: Calibration, view: RectifiedView) -> Camera:
    """The camera that would have taken the view's images, placed on the same rig."""
    camera = calibration.cameras[view.camera]
    T_rig_rect = camera.T_rig_sensor @ make_transform(view.R_rect_cam.T, np.zeros(3))
    offset_px = camera.offset_px if view.leaves_unchanged(camera) else None
    return Camera("opencv", view.size_px, view.K, np.zeros(5), T_rig_rect, camera.serial, offset_px)


def fits_cameras(calibration: Calibration, rectification: Rectification) -> bool:
    """Whether it puts the two cameras where the calibration does, and their rows or columns agree."""
    first, second = rectification.left, rectification.right.resized(rectification.left.size_px)
    if not np.allclose(first.K[1 - rectification.axis], second.K[1 - rectification.axis], rtol=0, atol=0.01):
        return False
    left, right = (make_transform(view.R_rect_cam, view.place_m) for view in rectification.views)
    flaw = invert(calibration.T(*rectification.pair)) @ invert(left) @ right
    shift_m = np.linalg.norm(flaw[:3, 3])
    return bool(rotation_angle(flaw) <= PARALLEL_RAD and shift_m < 1e-3 * abs(rectification.baseline_m))


def _stored(calibration: Calibration, left: str, right: str) -> Rectification | None:
    for pair in ((left, right), (right, left)):
        for stored in (each for each in calibration.rectifications if each.pair == pair):
            if not fits_cameras(calibration, stored):
                raise InputError(
                    f"The calibration's stored rectification of {' and '.join(pair)} does not match where it "
                    'puts those cameras. If they were moved on purpose, remove "rectifications" from the file.'
                )
            if pair == (left, right):
                return stored
            if stored.baseline_m < 0:  # the same images, now in the order that makes disparities positive
                return Rectification.of(stored.right, stored.left)
    return None


def _is_ideal_pair(calibration: Calibration, left: str, right: str) -> bool:
    T_left_right = calibration.T(left, right)
    if rotation_angle(T_left_right) > 1e-9 or np.linalg.norm(T_left_right[1:3, 3]) > 1e-9:
        return False
    view = _as_they_are(calibration, left, right).left
    return all(view.leaves_unchanged(calibration.cameras[name]) for name in (left, right))


def _as_they_are(calibration: Calibration, left: str, right: str) -> Rectification:
    if not calibration.are_parallel(left, right):
        raise InputError(
            f"The calibration says that its images are rectified, but '{left}' and '{right}' are not "
            'parallel in it. Name another pair, or set "rectified" to false.'
        )

    def view(name: str) -> RectifiedView:
        camera = calibration.cameras[name]
        shift = np.zeros(3) if name == left else calibration.T(name, left)[:3, 3]
        return RectifiedView(name, np.eye(3), camera.K @ np.column_stack([np.eye(3), shift]), camera.size_px)

    return Rectification(view(left), view(right))


def _derive(calibration: Calibration, left: str, right: str, framing: Framing) -> Rectification:
    T_left_right = calibration.T(left, right)
    R_rect_left = _common_axes(T_left_right, framing.turn)
    rotations = R_rect_left, R_rect_left @ T_left_right[:3, :3]
    if not min(R[2, 2] for R in rotations) > np.cos(_MOST_TURN):
        raise Refusal(
            f"'{left}' and '{right}' cannot be rectified: one is in front of the other, or they look in "
            "very different directions. Choose two cameras that stand side by side."
        )
    turned = [
        Turned(name, calibration.cameras[name], R) for name, R in zip((left, right), rotations, strict=True)
    ]
    first, second = framed_views(turned, framing)
    place_m = R_rect_left @ T_left_right[:3, 3]
    place_m[np.abs(place_m) < np.abs(place_m).max()] = 0  # what rounding left off the baseline's axis
    return Rectification(first, replace(second, P=np.column_stack([second.K, second.K @ -place_m + 0.0])))


def _common_axes(T_left_right: Floats, turn: str) -> Floats:
    """R_rect_left: x or y along the baseline, and z as near as can be to where both cameras look."""
    along = T_left_right[:3, 3] / np.linalg.norm(T_left_right[:3, 3])
    across = np.cross(T_left_right[:3, 2] + [0, 0, 1], along)
    across /= max(float(np.linalg.norm(across)), 1e-12)
    forward = np.cross(along, across)
    is_vertical = abs(along[1]) > abs(along[0])
    if is_vertical and turn == "never":
        sign = np.sign(along[1])
        return np.array([-sign * across, sign * along, forward])
    # A swapped pair stays upright, at the price of negative disparities. Where one camera is upside down
    # there is no upright to keep.
    keeps_upright = turn == "never" or (turn == "auto" and T_left_right[0, 0] > 0)
    sign = -1 if along[0] < 0 and not is_vertical and keeps_upright else 1
    return np.array([sign * along, sign * across, forward])
