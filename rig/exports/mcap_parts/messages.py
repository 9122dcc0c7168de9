"""Scans, navigation samples, cameras and transforms as standard ROS 2 messages."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from calibration.calibration import RectifiedView
from calibration.cameras import Camera
from calibration.formats.tools.camera_info import camera_info
from foundation.arrays import Floats, Table
from foundation.timescales import SECOND
from rig.mcap.messages import typestore
from rig.mcap.records import Buffer
from rig.recordings.streams import Scan
from rig.sources.bags.geometry.camera_info import CAMERA_INFO
from rig.sources.bags.parsing import TRANSFORMS
from rig.sources.bags.sensors.clouds import FIELD_TYPES, POINT_CLOUD
from rig.sources.bags.sensors.navigation import FIX, IMU

# The fields of ROS's Velodyne driver. A ring that is unknown is 65535.
_FIELDS = {"x": "f4", "y": "f4", "z": "f4", "intensity": "f4", "ring": "u2", "time": "f4"}
_POINT = np.dtype([(name, "<" + kind) for name, kind in _FIELDS.items()], align=True)
_NO_FIX, _PLAIN_FIX, _SATELLITE_AIDED, _GROUND_AIDED = -1, 0, 1, 2
_FIX_BY_MODE = {
    **dict.fromkeys((7, 8, 9, 17, 18, 30, 31), _SATELLITE_AIDED),
    **{first + step: _GROUND_AIDED for first in (4, 14, 22, 27) for step in range(3)},
}
_GPS_SERVICE, _DIAGONAL_KNOWN = 1, 2


def encode_cloud(time_ns: int, frame_id: str, scan: Scan) -> list[Buffer]:
    points = np.zeros(len(scan), _POINT)
    points["x"], points["y"], points["z"] = scan.points.T
    points["intensity"], points["ring"] = scan.intensity, scan.rings
    points["time"] = scan.offsets_s + np.float32((scan.time_ns - time_ns) / SECOND)
    codes = {kind: code for code, kind in FIELD_TYPES.items()}
    fields = [
        _make("sensor_msgs/msg/PointField", name, _POINT.fields[name][1], codes[kind], 1)  # type: ignore[index]
        for name, kind in _FIELDS.items()
    ]
    layout = 1, len(points), fields, False, _POINT.itemsize, points.nbytes
    dense = bool(np.isfinite(scan.points).all())
    return _encode(POINT_CLOUD, _header(time_ns, frame_id), *layout, points.view(np.uint8), dense)


def encode_camera_info(
    time_ns: int, frame_id: str, camera: Camera, view: RectifiedView | None
) -> list[Buffer]:
    info = camera_info(camera, view)
    whole = _make("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False)
    matrices = (matrix.astype(float).ravel() for matrix in (info.D, info.K, info.R, info.P))
    return _encode(
        CAMERA_INFO,
        _header(time_ns, frame_id),
        *camera.size_px[::-1],
        info.distortion_model,
        *matrices,
        0,
        0,
        whole,
    )


def encode_fix(frame_id: str, sample: Table) -> list[Buffer]:
    position = np.degrees(sample["latitude_rad"]), np.degrees(sample["longitude_rad"]), sample["altitude_m"]
    quality = (
        _FIX_BY_MODE.get(int(sample["position_mode"]), _PLAIN_FIX) if np.isfinite(sum(position)) else _NO_FIX
    )
    status = _make("sensor_msgs/msg/NavSatStatus", quality, _GPS_SERVICE)
    covariance = _covariance(sample["position_accuracy_m"])
    header = _header(int(sample["time_ns"]), frame_id)
    return _encode(FIX, header, status, *position, covariance, _DIAGONAL_KNOWN if covariance.any() else 0)


def encode_imu(frame_id: str, sample: Table) -> list[Buffer]:
    angles = [sample[name] for name in ("roll_rad", "pitch_rad", "yaw_rad")]
    quaternion = (
        Rotation.from_euler("xyz", angles).as_quat() if np.isfinite(sum(angles)) else np.full(4, np.nan)
    )
    return _encode(
        IMU,
        _header(int(sample["time_ns"]), frame_id),
        *_measured("Quaternion", quaternion, _covariance(sample["attitude_accuracy_rad"])),
        *_measured("Vector3", sample["angular_rate_radps"], np.zeros(9)),
        *_measured("Vector3", sample["acceleration_mps2"], np.zeros(9)),
    )


def encode_transforms(time_ns: int, parent: str, children: Mapping[str, Floats]) -> list[Buffer]:
    """`children` holds T_parent_child for each frame."""
    stamped = []
    for child, T in children.items():
        shift = _make("geometry_msgs/msg/Vector3", *T[:3, 3])
        turn = _make("geometry_msgs/msg/Quaternion", *Rotation.from_matrix(T[:3, :3]).as_quat())
        transform = _make("geometry_msgs/msg/Transform", shift, turn)
        stamped.append(
            _make("geometry_msgs/msg/TransformStamped", _header(time_ns, parent), child, transform)
        )
    return _encode(TRANSFORMS, stamped)


def _measured(kind: str, values: Floats, covariance: Floats) -> tuple[Any, Floats]:
    if not np.isfinite(values).all():
        values, covariance = np.zeros(len(values)), np.append(-1.0, np.zeros(8))  # ROS's mark of absence
    return _make(f"geometry_msgs/msg/{kind}", *values.tolist()), covariance


def _covariance(deviations: Floats) -> Floats:
    """All zeros, which means unknown, unless every axis is known."""
    return np.diag(deviations.astype(float) ** 2).ravel() if np.isfinite(deviations).all() else np.zeros(9)


def _header(time_ns: int, frame_id: str) -> Any:
    return _make(
        "std_msgs/msg/Header", _make("builtin_interfaces/msg/Time", *divmod(time_ns, SECOND)), frame_id
    )


def _make(kind: str, *fields: Any) -> Any:
    return typestore().types[kind](*fields)


def _encode(kind: str, *fields: object) -> list[Buffer]:
    return [typestore().serialize_cdr(_make(kind, *fields), kind, little_endian=True)]
