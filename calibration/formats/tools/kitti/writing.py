"""KITTI's three calibration files, and DrivingStereo's one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from calibration.calibration import Calibration, RectifiedView
from calibration.cameras import Camera
from calibration.formats.parsing.lines import number_lines
from calibration.formats.refit import padded
from calibration.formats.tools.kitti.names import (
    CAM_TO_CAM,
    CAMERA_NUMBERS,
    DRIVINGSTEREO_SUFFIXES,
    FOR_RAW_IMAGES,
    IMU_TO_VELO,
    VELO_TO_CAM,
)
from calibration.geometry import invert
from calibration.rectification import Framing, default_pair, ideal_camera, rectification_of
from foundation.arrays import Floats
from foundation.errors import InputError, Refusal

_UNKNOWN_TRANSFORM = np.full((4, 4), np.nan)
_MOST_TURN = np.radians(
    20
)  # a further camera joins the pair's image plane only if it looks much the same way
_COUNTS = {"S": 2, "K": 9, "D": 5, "R": 9, "T": 3, "S_rect": 2, "R_rect": 9, "P_rect": 12}


class KittiCamera(NamedTuple):
    raw: Camera
    ideal: Camera


def numbered_cameras(names: Sequence[str], calibration: Calibration | None = None) -> dict[int, str]:
    """By KITTI's number. The main pair is 2 and 3, and two more cameras may be 0 and 1."""
    if set(names) <= CAMERA_NUMBERS.keys():
        return {number: name for name, number in CAMERA_NUMBERS.items() if name in names}
    known = [name for name in names if calibration and name in calibration.cameras]
    pair = (
        calibration.main_pair(known)
        if calibration and known[1:]
        else default_pair(names)
        if names[1:]
        else ()
    )
    return dict(zip(CAMERA_NUMBERS.values(), dict.fromkeys([*pair, *names]), strict=False))


def common_views(calibration: Calibration, names: Sequence[str]) -> dict[str, RectifiedView]:
    """KITTI's cameras all share one orientation: that of the first two, once rectified to rows of one size."""
    first = names[0]
    if len(names) > 1:
        pair = rectification_of(calibration, first, names[1])
        if not calibration.rectified and (pair.axis or pair.is_unbalanced):
            pair = rectification_of(calibration, first, names[1], Framing())
        views = {view.camera: view for view in pair.views}
    elif first in calibration.cameras:
        views = {first: _unturned_view(first, calibration.cameras[first])}
    else:
        known = ", ".join(calibration.cameras)
        raise InputError(f"The calibration has no camera '{first}'. Its cameras are: {known}.")
    for name in names[2:]:
        if name in calibration.cameras:
            R_rect_cam = views[first].R_rect_cam @ calibration.T(first, name)[:3, :3]
            if calibration.rectified and calibration.are_parallel(first, name):
                views[name] = _unturned_view(name, calibration.cameras[name])
            elif not calibration.rectified and R_rect_cam[2, 2] > np.cos(_MOST_TURN):
                views[name] = replace(views[first], camera=name, R_rect_cam=R_rect_cam)
    return views


def _unturned_view(name: str, camera: Camera) -> RectifiedView:
    K = np.array([[camera.K[0, 0], 0, camera.K[0, 2]], *camera.K[1:]])
    return RectifiedView(name, np.eye(3), K @ np.eye(3, 4), camera.size_px)


def write_kitti(calibration: Calibration, suffix: str, notes: list[str]) -> dict[str, str]:
    numbered = numbered_cameras(list(calibration.cameras), calibration)
    cameras = _kitti_cameras(calibration, list(numbered.values()), notes)
    lidar, imu = calibration.first_mount("lidar"), calibration.first_mount("imu")
    if imu and not lidar:
        notes.append(f"KITTI places an IMU against a LiDAR, and there is none, so '{imu}' is left out.")
    if not (lidar and imu):
        notes.append(
            f"{IMU_TO_VELO if lidar else f'{VELO_TO_CAM} and {IMU_TO_VELO}'}: unknown, and written as nan."
        )
    T_rig_lidar, T_rig_imu = (
        calibration.sensors[name].T_rig_sensor if name else None for name in (lidar, imu)
    )
    placed = {number: cameras[name] for number, name in numbered.items() if name in cameras}
    return kitti_texts(placed, T_rig_lidar, T_rig_imu, for_raw_images=not calibration.rectified)


def write_drivingstereo(calibration: Calibration, suffix: str, notes: list[str]) -> dict[str, str]:
    if len(calibration.cameras) < 2:
        raise Refusal(
            "A DrivingStereo file holds a pair, and the calibration has one camera. Choose another format."
        )
    left, right = _kitti_cameras(calibration, calibration.main_pair(), notes).values()
    text = _heading(not calibration.rectified) + number_lines(corner_dist=np.nan)
    for each, camera in zip(DRIVINGSTEREO_SUFFIXES.values(), (left, right), strict=True):
        entries = _camera_entries(camera, left)
        entries["R_rect"] = entries.pop("R_rect")  # here it follows P_rect, and some readers count lines
        text += number_lines(**{key + each: values for key, values in entries.items()})
    return {"calibration.txt": text}


def _kitti_cameras(
    calibration: Calibration, names: Sequence[str], notes: list[str]
) -> dict[str, KittiCamera]:
    views = common_views(calibration, names)
    if others := [name for name in calibration.cameras if name not in views]:
        notes.append(
            f"The format has no place for {', '.join(others)} beside {', '.join(views)}. Choose with --cameras."
        )
    if any(pair.axis or pair.is_unbalanced for pair in calibration.rectifications):
        notes.append(
            "The format's pairs share rows and a size, so the stored rectification is replaced by such a one."
        )
    return {
        name: KittiCamera(calibration.cameras[name], ideal_camera(calibration, view))
        for name, view in views.items()
    }


def kitti_texts(
    cameras: Mapping[int, KittiCamera],
    T_rig_lidar: Floats | None,
    T_rig_imu: Floats | None,
    for_raw_images: bool = False,
) -> dict[str, str]:
    """KITTI's three files, by name. They hold `nan` for what is unknown."""
    # Readers expect four cameras, so a missing pair repeats the other.
    grey, colour = ([cameras.get(left), cameras.get(left + 1)] for left in (0, 2))
    four = (grey if any(grey) else colour) + (colour if any(colour) else grey)
    reference = next(filter(None, four), None)
    T_cam0_rig = _UNKNOWN_TRANSFORM if reference is None else invert(reference.raw.T_rig_sensor)
    T_rig_lidar, T_rig_imu = (_UNKNOWN_TRANSFORM if T is None else T for T in (T_rig_lidar, T_rig_imu))
    # Some readers count lines, so the ones that say nothing here are kept.
    texts = {
        CAM_TO_CAM: number_lines(corner_dist=np.nan),
        VELO_TO_CAM: _transform_lines(T_cam0_rig @ T_rig_lidar)
        + number_lines(delta_f=[0, 0], delta_c=[0, 0]),
        IMU_TO_VELO: _transform_lines(invert(T_rig_lidar) @ T_rig_imu),
    }
    unknown = {key: np.full(count, np.nan) for key, count in _COUNTS.items()}
    for number, camera in enumerate(four):
        entries = _camera_entries(camera, reference) if camera and reference else unknown
        texts[CAM_TO_CAM] += number_lines(**{f"{key}_0{number}": values for key, values in entries.items()})
    return {name: _heading(for_raw_images) + text for name, text in texts.items()}


def _heading(for_raw_images: bool) -> str:
    return f"calib_time: unknown{f', {FOR_RAW_IMAGES}' * for_raw_images}\n"


def _camera_entries(camera: KittiCamera, reference: KittiCamera) -> dict[str, ArrayLike]:
    def between(a: Camera, b: Camera) -> Floats:
        return (invert(a.T_rig_sensor) @ b.T_rig_sensor).round(14) + 0.0  # no "-0" in the file

    raw, ideal = camera
    T_cam_cam0 = between(raw, reference.raw)
    P = ideal.K @ np.column_stack([np.eye(3), between(ideal, reference.ideal)[:3, 3]])
    values = raw.size_px, raw.K, padded(raw.distortion, 5), T_cam_cam0[:3, :3], T_cam_cam0[:3, 3]
    return dict(zip(_COUNTS, (*values, ideal.size_px, between(ideal, raw)[:3, :3], P), strict=True))


def _transform_lines(T: Floats) -> str:
    return number_lines(R=T[:3, :3], T=T[:3, 3])
