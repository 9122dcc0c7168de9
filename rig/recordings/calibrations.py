"""Applying a calibration to a recording, and refusing one that is for other images."""

from dataclasses import replace

import numpy as np

from calibration.calibration import Calibration
from calibration.cameras import Camera
from foundation.arrays import Pixels
from foundation.errors import InputError
from rig.recordings.recording import FrameSet, Recording

_SIDE_BY_SIDE = np.cos(np.radians(20))


def calibration_for(recording: Recording, given: Calibration | None) -> tuple[Calibration | None, list[str]]:
    """The one given, under the recording's names for its sensors, or else the recording's own. With notes."""
    if given is None:
        return recording.calibration, recording.calibration.doubts if recording.calibration else []
    names = _names_in(recording, given) | _mount_names_in(recording, given)
    notes = [
        f"The calibration's '{old}' is taken as '{new}', by its {clue}." for old, (new, clue) in names.items()
    ]
    notes += given.doubts
    given = given.renamed({old: new for old, (new, _) in names.items()})
    _check_kinds(recording, given)
    shared = [name for name in recording.cameras if name in given.cameras]
    if recording.cameras and given.cameras and not shared:
        raise InputError(
            f"The calibration has no camera '{next(iter(recording.cameras))}', nor any other of {recording.name}. "
            f"Its cameras are {', '.join(given.cameras)}. Rename them with `stereorig convert --names`."
        )
    own = recording.calibration
    if own is not None and own.rectified and not given.rectified:
        if not _is_ideal(given, shared):
            raise InputError(
                f"The images of {recording.name} are already rectified, but the calibration given is for raw "
                "ones and would warp them again. Leave out --calibration."
            )
        return replace(given, rectified=True), notes
    if given.rectified and _are_raw(recording, shared):
        raise InputError(
            f"The images of {recording.name} are raw, but the calibration given is for rectified ones. Name the "
            "one that they were rectified with, such as raw_calibration.json."
        )
    return given, notes


def checked_picture(recording: Recording, frame_set: FrameSet, name: str, camera: Camera) -> Pixels:
    """The picture, if it has the size, serial and sensor region that `camera` was calibrated with."""
    stream, picture = recording.cameras[name], frame_set.picture(name)
    where = f"{recording.name}: frame {frame_set.number} of '{name}'"
    camera.check_images(where, (picture.shape[1], picture.shape[0]), stream.serial, stream.offset_px)
    return picture


def _names_in(recording: Recording, calibration: Calibration) -> dict[str, tuple[str, str]]:
    """Where no name is shared: the recording's name for each camera, and what shows it."""
    if recording.cameras.keys() & calibration.sensors.keys():
        return {}
    serials = {stream.serial: name for name, stream in recording.cameras.items() if stream.serial}
    cameras = calibration.cameras
    if known := {
        name: (serials[each.serial], "serial") for name, each in cameras.items() if each.serial in serials
    }:
        return known
    if len(cameras) == 2 and recording.cameras.keys() == {"left", "right"}:
        first, second = cameras
        T = calibration.T(first, second)
        if T[0, 0] > _SIDE_BY_SIDE and abs(T[0, 3]) > _SIDE_BY_SIDE * np.linalg.norm(T[:3, 3]):
            left, right = (first, second) if T[0, 3] > 0 else (second, first)
            return {left: ("left", "position"), right: ("right", "position")}
    return {}


def _mount_names_in(recording: Recording, calibration: Calibration) -> dict[str, tuple[str, str]]:
    """Formats that name no LiDAR or IMU get `lidar` and `imu`. Two names that people chose are two sensors."""
    names = {}
    for kind, streams in (("lidar", recording.lidars), ("imu", recording.imus)):
        own = [name for name, mount in calibration.mounts.items() if mount.kind == kind]
        if len(own) == len(streams) == 1 and (new := next(iter(streams))) not in calibration.sensors:
            solved_here = calibration.evidence.keys() - {"imported"}
            if new == kind or (own[0] == kind and not solved_here):
                names[own[0]] = new, "kind"
    return names


def _check_kinds(recording: Recording, calibration: Calibration) -> None:
    kinds = {"camera": recording.cameras, "lidar": recording.lidars, "imu": recording.imus}
    for kind, streams in kinds.items():
        for name in streams.keys() & calibration.sensors.keys():
            if (stated := calibration.sensors[name].kind) != kind:
                raise InputError(
                    f"'{name}' is of the kind {kind} in {recording.name}, but {stated} in the calibration. "
                    f"Rename it with `stereorig convert --names {name}=NEW`."
                )


def _is_ideal(calibration: Calibration, names: list[str]) -> bool:
    cameras = {name: calibration.cameras[name] for name in names}
    return all(
        camera.model == "opencv" and not camera.distortion.any() and calibration.are_parallel(names[0], name)
        for name, camera in cameras.items()
    )


def _are_raw(recording: Recording, names: list[str]) -> bool:
    """As far as the source shows. A mosaic does not survive a warp."""
    if (own := recording.calibration) is None:
        return any(recording.cameras[name].bayer for name in names)
    return not own.rectified and not _is_ideal(own, [name for name in names if name in own.cameras])
