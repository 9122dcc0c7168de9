"""KITTI's raw, object and odometry calibrations, and DrivingStereo's. The rig's frame is the left colour camera's."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from calibration.calibration import Calibration, Mount, Rectification, RectifiedView
from calibration.cameras import Camera
from calibration.formats.facts import Facts, Size
from calibration.formats.parsing.documents import Document
from calibration.formats.parsing.lines import Lines
from calibration.formats.refit import padded
from calibration.formats.tools.kitti.names import (
    CAM_TO_CAM,
    CAMERA_NUMBERS,
    DRIVINGSTEREO_SUFFIXES,
    FOR_RAW_IMAGES,
    IMU_TO_VELO,
    VELO_TO_CAM,
)
from calibration.geometry import invert, make_transform
from foundation.arrays import Floats
from foundation.errors import InputError

_PAIRS = (("left", "right"), ("left_grey", "right_grey"))
_SUFFIXES = {name: f"_0{number}" for name, number in CAMERA_NUMBERS.items()}


def read_kitti(documents: Sequence[Document], facts: Facts) -> Calibration:
    files: dict[str, Document] = {}
    for document in documents:
        role = _role(document)
        if files.setdefault(role, document) is not document:
            raise InputError(f"{files[role].origin} and {document.origin} are two calibrations. Name one.")
    cams = Lines(files.get(CAM_TO_CAM))
    if "P0" in cams or "P2" in cams:
        return _benchmark_calibration(cams, files[CAM_TO_CAM].origin, facts)
    stated = [name for name in _PAIRS[0] if f"P_rect{_SUFFIXES[name]}" in cams]
    suffixes = [each for each in _SUFFIXES.values() if f"K{each}" in cams and not cams.is_unknown(f"K{each}")]
    calibration = drive_calibration(files, not _is_for_raw_images(cams, suffixes, facts), stated)
    if calibration is None or (CAM_TO_CAM not in files and VELO_TO_CAM in files):
        raise InputError(
            f"{documents[0].origin} comes with no camera. Name a folder that has a {CAM_TO_CAM}."
        )
    return calibration


def _role(document: Document) -> str:
    lines = Lines(document)
    if "R" not in lines and "T" not in lines:
        return CAM_TO_CAM
    if "imu" in document.path.name.lower():
        return IMU_TO_VELO
    if "delta_f" in lines or "velo" in document.path.name.lower():
        return VELO_TO_CAM
    raise InputError(
        f"{document.origin} does not say what its R and T join. Name it {VELO_TO_CAM} or {IMU_TO_VELO}."
    )


def _is_for_raw_images(lines: Lines, suffixes: Sequence[str], facts: Facts) -> bool:
    """The published images are the rectified ones, and raw ones are then refused by their size.

    Where size would not tell them apart, raw is taken, as for any other tool's file.
    """
    if facts.images or not suffixes:
        return facts.images == "raw"
    pairs = [(_raw_camera(lines, suffix), _view(lines, suffix, "")) for suffix in suffixes]
    if all(view.leaves_unchanged(camera) for camera, view in pairs):
        return False
    raw = FOR_RAW_IMAGES in " ".join(lines.words("calib_time")).lower() or all(
        c.size_px == v.size_px for c, v in pairs
    )
    taken, other = ("raw", "rectified") if raw else ("rectified", "raw")
    facts.notes.append(f"Read the cameras of the {taken} images. For the others, give --images {other}.")
    return raw


def drive_calibration(
    files: Mapping[str, Document], rectified: bool, with_images: Collection[str]
) -> Calibration | None:
    """From those of a raw drive's three files that exist, by name. None if they state nothing."""
    cams, velo, imu = (Lines(files.get(name)) for name in (CAM_TO_CAM, VELO_TO_CAM, IMU_TO_VELO))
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
    # KITTI's own, so that rectified `_extract` images equal the `_sync` ones.
    pairs = [] if rectified else [pair for pair in _PAIRS if set(pair) <= cameras.keys()]
    stored = (Rectification.of(*(_view(cams, _SUFFIXES[name], name) for name in pair)) for pair in pairs)
    return Calibration(sensors, rectified, tuple(stored)).from_first()


def _cameras(cams: Lines, rectified: bool, with_images: Collection[str]) -> dict[str, Camera]:
    cameras: dict[str, Camera] = {}
    for name, suffix in _SUFFIXES.items():
        key = f"P_rect{suffix}" if rectified else f"K{suffix}"
        if cams.is_unknown(key) or (key not in cams and name not in with_images):
            continue
        if rectified:
            cameras[name] = _ideal_camera(cams.intrinsics(key, 4), cams.size_px(f"S_rect{suffix}"))
        else:
            cameras[name] = _raw_camera(cams, suffix)
    # An export of two cameras repeats them, since readers of the format expect four.
    taken = [camera.T_rig_sensor for name, camera in cameras.items() if name in with_images]
    return {
        name: camera
        for name, camera in cameras.items()
        if name in with_images or not any(np.array_equal(camera.T_rig_sensor, T) for T in taken)
    }


def _ideal_camera(P: Floats, size_px: Size) -> Camera:
    # The last column is K t, and for the colour cameras no part of t is zero.
    T_cam0_cam = make_transform(np.eye(3), -np.linalg.solve(P[:, :3], P[:, 3]))
    return Camera("opencv", size_px, P[:, :3], np.zeros(5), T_cam0_cam)


def _raw_camera(lines: Lines, suffix: str) -> Camera:
    K = lines.intrinsics(f"K{suffix}", 3)
    count = 4 if len(lines.words(f"D{suffix}")) == 4 and suffix in DRIVINGSTEREO_SUFFIXES.values() else 5
    distortion = padded(lines.numbers(f"D{suffix}", count), 5)
    return Camera("opencv", lines.size_px(f"S{suffix}"), K, distortion, invert(lines.transform(suffix)))


def _view(lines: Lines, suffix: str, name: str) -> RectifiedView:
    P = lines.intrinsics(f"P_rect{suffix}", 4)
    return RectifiedView(name, lines.rotation(f"R_rect{suffix}"), P, lines.size_px(f"S_rect{suffix}"))


def _benchmark_calibration(lines: Lines, origin: str, facts: Facts) -> Calibration:
    """The object, tracking and odometry benchmarks', which give no image size."""
    if facts.images == "raw":
        raise InputError(f"{origin} describes only rectified images. Leave out --images.")
    sensors: dict[str, Camera | Mount] = {
        name: _ideal_camera(lines.intrinsics(f"P{number}", 4), facts.size(name, origin))
        for name, number in CAMERA_NUMBERS.items()
    }
    if "Tr" in lines:  # odometry's includes the rectifying rotation
        sensors["lidar"] = Mount("lidar", lines.joined_transform("Tr"))
    elif velo := next((key for key in ("Tr_velo_to_cam", "Tr_velo_cam") if key in lines), None):
        R_rect_cam0 = lines.rotation("R_rect" if "R_rect" in lines else "R0_rect")
        T_rig_lidar = make_transform(R_rect_cam0, np.zeros(3)) @ lines.joined_transform(velo)
        sensors["lidar"] = Mount("lidar", T_rig_lidar)
        if imu := next((key for key in ("Tr_imu_to_velo", "Tr_imu_velo") if key in lines), None):
            sensors["imu"] = Mount("imu", T_rig_lidar @ lines.joined_transform(imu))
    return Calibration(sensors, rectified=True)


def read_drivingstereo(documents: Sequence[Document], facts: Facts) -> Calibration:
    lines = Lines(documents[0])
    cameras = {name: _raw_camera(lines, suffix) for name, suffix in DRIVINGSTEREO_SUFFIXES.items()}
    pair = Rectification.of(*(_view(lines, suffix, name) for name, suffix in DRIVINGSTEREO_SUFFIXES.items()))
    baseline_m = np.linalg.norm(Calibration(dict(cameras)).T("left", "right")[:3, 3])
    excess = np.linalg.norm(pair.right.place_m) / max(float(baseline_m), 1e-9)
    if abs(excess - 2) < 0.01:
        facts.notes.append(
            "This half-size file keeps full-size numbers in K and in P_rect_103's baseline. They were halved."
        )
        pair = replace(pair, right=replace(pair.right, P=pair.right.P / [1, 1, 1, excess]))
        cameras = {name: replace(each, K=each.K * [[0.5], [0.5], [1]]) for name, each in cameras.items()}
    elif abs(excess - 1) > 0.01:
        raise lines.error("gives one baseline in T_103 and another in P_rect_103")
    if _is_for_raw_images(lines, list(DRIVINGSTEREO_SUFFIXES.values()), facts):
        return Calibration(dict(cameras), rectifications=(pair,))
    return Calibration(
        {view.camera: _ideal_camera(view.P, view.size_px) for view in pair.views}, rectified=True
    )
