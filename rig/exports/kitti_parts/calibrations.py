"""KITTI's three calibration files."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from calibration.cameras import Camera
from calibration.geometry import invert
from foundation.arrays import Floats
from rig.exports.kitti_parts.cameras import Place
from rig.sources.kitti.layout import CAM_TO_CAM, IMU_TO_VELO, VELO_TO_CAM

_UNKNOWN_TRANSFORM = np.full((4, 4), np.nan)


def calibration_texts(
    places: Mapping[int, Place], T_rig_lidar: Floats | None, T_rig_imu: Floats | None
) -> dict[str, str]:
    """KITTI's three files, by name. They describe the written images, and hold `nan` for what is unknown."""
    ideals = {number: place.ideal for number, place in places.items() if place.ideal is not None}
    # Readers expect four cameras, so a missing pair repeats the other.
    grey, colour = ([ideals.get(left), ideals.get(left + 1)] for left in (0, 2))
    cameras = (grey if any(grey) else colour) + (colour if any(colour) else grey)
    reference = next((camera for camera in cameras if camera is not None), None)
    T_cam0_rig = _UNKNOWN_TRANSFORM if reference is None else invert(reference.T_rig_sensor)
    T_rig_lidar, T_rig_imu = (_UNKNOWN_TRANSFORM if T is None else T for T in (T_rig_lidar, T_rig_imu))
    texts = {
        CAM_TO_CAM: "".join(
            _camera_lines(number, camera, T_cam0_rig) for number, camera in enumerate(cameras)
        ),
        VELO_TO_CAM: _transform_lines(T_cam0_rig @ T_rig_lidar) + _lines(delta_f=[0, 0], delta_c=[0, 0]),
        IMU_TO_VELO: _transform_lines(invert(T_rig_lidar) @ T_rig_imu),
    }
    # Some readers count lines, so the ones that say nothing here are kept.
    texts[CAM_TO_CAM] = _lines(corner_dist=np.nan) + texts[CAM_TO_CAM]
    return {name: f"calib_time: unknown\n{text}" for name, text in texts.items()}


def _camera_lines(number: int, camera: Camera | None, T_cam0_rig: Floats) -> str:
    if camera is None:
        shapes = {"S": 2, "K": 9, "D": 5, "R": 9, "T": 3, "S_rect": 2, "R_rect": 9, "P_rect": 12}
        entries: dict[str, ArrayLike] = {key: np.full(count, np.nan) for key, count in shapes.items()}
    else:
        shift = -(T_cam0_rig @ camera.T_rig_sensor)[:3, 3].round(12) + 0.0  # no "-0" in the file
        entries = {"S": camera.size_px, "K": camera.K, "D": camera.distortion, "R": np.eye(3), "T": shift}
        entries |= {"S_rect": camera.size_px, "R_rect": np.eye(3)}
        entries["P_rect"] = camera.K @ np.column_stack([np.eye(3), shift])
    return _lines(**{f"{key}_0{number}": values for key, values in entries.items()})


def _transform_lines(T: Floats) -> str:
    return _lines(R=T[:3, :3], T=T[:3, 3])


def _lines(**entries: ArrayLike) -> str:
    return "".join(
        f"{key}: {' '.join(f'{v:.9e}' for v in np.ravel(values))}\n" for key, values in entries.items()
    )
