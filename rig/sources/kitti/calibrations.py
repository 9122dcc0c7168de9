"""KITTI's three calibration files as a Calibration, whose rig frame is the left colour camera's."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from calibration.calibration import Calibration, Mount, Rectification, RectifiedView
from calibration.cameras import Camera
from calibration.geometry import invert, make_transform, nearest_rotation
from foundation.arrays import Floats
from foundation.errors import InputError
from rig.sources.contents import parsing_text
from rig.sources.kitti.layout import CAM_TO_CAM, CAMERA_NUMBERS, IMU_TO_VELO, VELO_TO_CAM

_PAIRS = (("left", "right"), ("left_grey", "right_grey"))


class _Entries:
    """The `key: values` lines of one file. A file that is absent has none."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._words: dict[str, list[str]] = {}
        if path is not None:
            with parsing_text(path, "a KITTI calibration", 2**20) as text:
                lines = (line.partition(":") for line in text.splitlines())
                self._words = {key.strip(): values.split() for key, _, values in lines}

    def __contains__(self, key: str) -> bool:
        return key in self._words

    def is_unknown(self, key: str) -> bool:
        """The file is absent, or it holds the `nan` that an export writes where it knows nothing."""
        return self.path is None or set(self._words.get(key, ())) == {"nan"}

    def numbers(self, key: str, *shape: int) -> Floats:
        if key not in self._words:
            raise self.error(f"has no line {key}")
        try:
            return np.asarray_chkfinite([float(word) for word in self._words[key]]).reshape(shape)
        except ValueError:
            found = " ".join(self._words[key])[:60]
            raise self.error(f"gives {key} as {found!r}, where {np.prod(shape)} numbers belong") from None

    def rotation(self, key: str) -> Floats:
        matrix = self.numbers(key, 3, 3)
        if not np.allclose(rotation := nearest_rotation(matrix), matrix, atol=0.01):
            raise self.error(f"gives a matrix {key} that is no rotation")
        return rotation

    def transform(self, suffix: str = "") -> Floats:
        return make_transform(self.rotation(f"R{suffix}"), self.numbers(f"T{suffix}", 3))

    def intrinsics(self, key: str, columns: int) -> Floats:
        matrix = self.numbers(key, 3, columns)
        if min(matrix[0, 0], matrix[1, 1]) <= 0 or not np.allclose(
            matrix[[1, 2, 2, 2], [0, 0, 1, 2]], [0, 0, 0, 1]
        ):
            raise self.error(f"gives a matrix {key} that is no camera's")
        return matrix

    def size_px(self, key: str) -> tuple[int, int]:
        width, height = map(round, self.numbers(key, 2))
        if min(width, height) < 1:
            raise self.error(f"gives {key} as {width} x {height} pixels")
        return width, height

    def error(self, finding: str) -> InputError:
        return InputError(
            f"{self.path} {finding}. Copy it again, or take it out to open the drive without it."
        )


def read_calibration(
    files: dict[str, Path], rectified: bool, with_images: Collection[str]
) -> Calibration | None:
    """From those of the three files that exist, by name. None if they state nothing."""
    cams, velo, imu = (_Entries(files.get(name)) for name in (CAM_TO_CAM, VELO_TO_CAM, IMU_TO_VELO))
    # Until the last step, the rig's frame is camera 0's, rectified or not as the images are.
    cameras = _cameras(cams, rectified, with_images)
    sensors: dict[str, Camera | Mount] = dict(cameras)
    has_velo, has_imu = not velo.is_unknown("R"), not imu.is_unknown("R")
    if cameras and has_velo:
        R_rig_cam0 = cams.rotation("R_rect_00") if rectified else np.eye(3)
        sensors["lidar"] = Mount("lidar", make_transform(R_rig_cam0, np.zeros(3)) @ velo.transform())
    elif not cameras and has_imu:
        sensors["lidar"] = Mount("lidar", np.eye(4))
    if "lidar" in sensors and has_imu:
        sensors["imu"] = Mount("imu", sensors["lidar"].T_rig_sensor @ imu.transform())
    if not sensors:
        return None
    T_first_rig = invert(next(iter(sensors.values())).T_rig_sensor)
    sensors = {
        name: replace(each, T_rig_sensor=T_first_rig @ each.T_rig_sensor) for name, each in sensors.items()
    }
    pairs = [] if rectified else [pair for pair in _PAIRS if set(pair) <= cameras.keys()]
    return Calibration(sensors, rectified, tuple(_rectification(cams, *pair) for pair in pairs))


def _cameras(cams: _Entries, rectified: bool, with_images: Collection[str]) -> dict[str, Camera]:
    cameras: dict[str, Camera] = {}
    for name, number in CAMERA_NUMBERS.items():
        key = f"P_rect_0{number}" if rectified else f"K_0{number}"
        if cams.is_unknown(key) or (key not in cams and name not in with_images):
            continue
        cameras[name] = _rectified_camera(cams, number) if rectified else _raw_camera(cams, number)
    # An export of two cameras repeats them, since readers of the format expect four.
    taken = [camera.T_rig_sensor for name, camera in cameras.items() if name in with_images]
    return {
        name: camera
        for name, camera in cameras.items()
        if name in with_images or not any(np.array_equal(camera.T_rig_sensor, T) for T in taken)
    }


def _rectified_camera(cams: _Entries, number: int) -> Camera:
    P = cams.intrinsics(f"P_rect_0{number}", 4)
    # The last column is K t, and for the colour cameras no part of t is zero.
    T_cam0_cam = make_transform(np.eye(3), -np.linalg.solve(P[:, :3], P[:, 3]))
    return Camera("opencv", cams.size_px(f"S_rect_0{number}"), P[:, :3], np.zeros(5), T_cam0_cam)


def _raw_camera(cams: _Entries, number: int) -> Camera:
    K, distortion = cams.intrinsics(f"K_0{number}", 3), cams.numbers(f"D_0{number}", 5)
    return Camera(
        "opencv", cams.size_px(f"S_0{number}"), K, distortion, invert(cams.transform(f"_0{number}"))
    )


def _rectification(cams: _Entries, left: str, right: str) -> Rectification:
    """KITTI's own, so that rectified `_extract` images equal the `_sync` ones."""
    T_cam0_left = _rectified_camera(cams, CAMERA_NUMBERS[left]).T_rig_sensor

    def view(name: str) -> RectifiedView:
        ideal = _rectified_camera(cams, CAMERA_NUMBERS[name])
        P = ideal.K @ (invert(ideal.T_rig_sensor) @ T_cam0_left)[:3]
        return RectifiedView(name, cams.rotation(f"R_rect_0{CAMERA_NUMBERS[name]}"), P, ideal.size_px)

    return Rectification(view(left), view(right))
