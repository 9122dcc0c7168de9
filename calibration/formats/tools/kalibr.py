"""Kalibr's camchain and camchain-imucam files, and OpenVINS's variant of them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import yaml

from calibration.calibration import Calibration, Mount
from calibration.cameras import Camera
from calibration.formats.facts import Facts
from calibration.formats.naming import camera_names
from calibration.formats.parsing.documents import Document
from calibration.formats.parsing.entries import Entry, image_size, projection, rigid_transform
from calibration.formats.parsing.syntax import parse_yaml
from calibration.formats.refit import padded
from calibration.formats.tools.camera_info import named_lens
from calibration.geometry import invert, rotation_angle, transform_points
from foundation.arrays import Floats
from foundation.errors import InputError

# Kalibr's own transforms agree exactly. A direction that was mistaken is off by far more than this.
_AGREED_M, _AGREED_RAD = 0.01, np.radians(1)
_MODELS_READ = "Only pinhole cameras with radtan, equidistant or no distortion are read."


def read_kalibr(documents: Sequence[Document], facts: Facts) -> Calibration:
    origin = documents[0].origin
    root = Entry(parse_yaml(documents[0].text, origin), origin)
    count = sum(bool(re.fullmatch(r"(?i)cam\d+", key)) for key in root.table())
    entries = [root[f"cam{index}"] for index in range(max(count, 1))]
    names = camera_names([str(entry.table().get("camera_name", "")) for entry in entries])
    T_imus = [_imu_transform(entry) for entry in entries]
    places = [np.eye(4)]  # T_cam0_cam
    for index, entry in enumerate(entries[1:], 1):
        before, own = T_imus[index - 1], T_imus[index]
        by_imu = None if before is None or own is None else own @ invert(before)
        by_chain = _transform(entry, "T_cn_cnm1")
        _check_agreement(by_chain, by_imu, f"{origin}: cam{index}'s T_cn_cnm1 and the IMU's transforms")
        T_own_before = by_imu if by_chain is None else by_chain
        if T_own_before is None:
            raise InputError(
                f"{origin}: cam{index} has neither T_cn_cnm1 nor T_cam_imu to place it. Add one."
            )
        places.append(places[-1] @ invert(T_own_before))
    sensors: dict[str, Camera | Mount] = {
        name: replace(_camera(entry, f"{origin}: cam{index}"), T_rig_sensor=place)
        for index, (name, entry, place) in enumerate(zip(names, entries, places, strict=True))
    }
    for place, T_cam_imu in zip(places, T_imus, strict=True):
        if T_cam_imu is not None:
            sensors["imu"] = Mount("imu", place @ T_cam_imu, _time_offset_s(entries, "imu", facts.notes))
            break
    if (T_cam_lidar := _transform(entries[0], "T_cam_lidar")) is not None:
        sensors["lidar"] = Mount("lidar", T_cam_lidar, _time_offset_s(entries, "lidar", facts.notes))
    return Calibration(sensors)


def _transform(entry: Entry, key: str) -> Floats | None:
    return rigid_transform(entry[key].shaped(4, 4)) if key in entry else None


def _imu_transform(entry: Entry) -> Floats | None:
    T_cam_imu, T_imu_cam = _transform(entry, "T_cam_imu"), _transform(entry, "T_imu_cam")
    inverse = None if T_imu_cam is None else invert(T_imu_cam)
    _check_agreement(T_cam_imu, inverse, f"{entry.origin}: T_cam_imu and T_imu_cam")
    return inverse if T_cam_imu is None else T_cam_imu


def _check_agreement(a: Floats | None, b: Floats | None, what: str) -> None:
    if a is not None and b is not None:
        apart_m, turned = np.linalg.norm((a - b)[:3, 3]), rotation_angle(invert(a) @ b)
        if apart_m > _AGREED_M or turned > _AGREED_RAD:
            raise InputError(
                f"{what} disagree by {apart_m * 1000:.0f} mm and {np.degrees(turned):.1f}°. Remove the wrong one."
            )


def _time_offset_s(entries: Sequence[Entry], kind: str, notes: list[str]) -> float:
    """Kalibr's shift takes camera time to IMU time, and ours goes the other way."""
    stated = (entry.get(f"timeshift_cam_{kind}", None) for entry in entries)
    shifts = [float(shift.numbers()) for shift in stated if shift.value is not None] or [0.0]
    if spread := max(shifts) - min(shifts):
        notes.append(
            f"The cameras' time shifts differ by {spread * 1000:.2f} ms. The first camera's is kept."
        )
    return 0.0 - shifts[0]


def _camera(entry: Entry, where: str) -> Camera:
    if (kind := str(entry["camera_model"].value)).lower() != "pinhole":
        raise InputError(f"{where} has the camera model {kind[:40]!r}. {_MODELS_READ}")
    name = str(entry["distortion_model"].value)
    coefficients = np.zeros(4) if name.lower() == "none" else entry["distortion_coeffs"].flat()
    try:
        model, distortion = named_lens(name, coefficients)
    except InputError as error:
        raise InputError(f"{where} {error}. {_MODELS_READ}") from None
    if len(coefficients) not in (4, 5, 8):
        entry["distortion_coeffs"].expected("4 numbers")
    fx, fy, cx, cy = entry["intrinsics"].numbers(4).tolist()
    K = projection(entry["intrinsics"].holding([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), 3)
    return Camera(model, image_size(entry["resolution"]), K, distortion[: len(coefficients)], np.eye(4))


def write_kalibr(calibration: Calibration, suffix: str, notes: list[str]) -> dict[str, str]:
    names = list(calibration.cameras)
    # Kalibr has no LiDAR, and passes over the keys that are made for one here after the IMU's pattern.
    mounts = {kind: mount for kind in ("imu", "lidar") if (mount := calibration.first_mount(kind))}
    chain: dict[str, dict[str, Any]] = {}
    for index, (name, camera) in enumerate(calibration.cameras.items()):
        chain[f"cam{index}"] = entry = {
            "cam_overlaps": [
                i for i, other in enumerate(names) if i != index and _overlap(calibration, name, other)
            ],
            "camera_model": "pinhole",
            "camera_name": name,  # Kalibr passes over it
            "distortion_coeffs": padded(camera.distortion, 4).tolist(),
            "distortion_model": "equidistant" if camera.model == "fisheye" else "radtan",
            "intrinsics": camera.K[[0, 1, 0, 1], [0, 1, 2, 2]].tolist(),
            "resolution": list(camera.size_px),
            "rostopic": f"/{name}/{'image_rect' if calibration.rectified else 'image_raw'}",
        }
        if index:
            entry["T_cn_cnm1"] = calibration.T(name, names[index - 1]).tolist()
        for kind, mount in mounts.items():
            entry[f"T_cam_{kind}"] = calibration.T(name, mount).tolist()
            entry[f"timeshift_cam_{kind}"] = 0.0 - float(calibration.mounts[mount].time_offset_s)
    text = yaml.safe_dump(dict(chain), default_flow_style=None, width=1000, allow_unicode=True)
    return {"camchain.yaml": text}


def _overlap(calibration: Calibration, a: str, b: str) -> bool:
    """Whether either camera sees some of what the other does, ten metres away."""
    for one, other in ((a, b), (b, a)):
        source, target = calibration.cameras[one], calibration.cameras[other]
        rays = source.unproject(np.mgrid[0:1:15j, 0:1:15j].reshape(2, -1).T * source.size_px)
        pixels = target.project(transform_points(calibration.T(other, one), 10 * rays))
        if ((pixels >= 0) & (pixels < target.size_px)).all(axis=1).any():
            return True
    return False
