"""KITTI's OXTS records, one line of 30 numbers each, and the poses that KITTI derives from them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from drivers.oxts.samples import unknown_samples
from foundation.arrays import Floats, Integers, Table
from foundation.errors import InputError
from rig.recordings.navigation import rotations_from_angles
from rig.sources.contents import parsing_text

COLUMNS = {
    "lat lon": "latitude and longitude (deg)",
    "alt": "altitude (m)",
    "roll": "left side up is positive (rad)",
    "pitch": "nose down is positive (rad)",
    "yaw": "0 is east, anticlockwise is positive (rad)",
    "vn ve": "velocity north and east (m/s)",
    "vf vl vu": "velocity forward, left and up, in the level frame (m/s)",
    "ax ay az": "acceleration along the body's axes, with gravity (m/s^2)",
    "af al au": "acceleration in the level frame (m/s^2)",
    "wx wy wz": "turn rate about the body's axes (rad/s)",
    "wf wl wu": "turn rate in the level frame (rad/s)",
    "pos_accuracy": "horizontal position accuracy (m)",
    "vel_accuracy": "horizontal velocity accuracy (m/s)",
    "navstat numsats posmode velmode orimode": "the unit's status, satellites and modes (-1 if unknown)",
}

_NUMBERS = 30
_ANGLES = ("roll_rad", "pitch_rad", "yaw_rad")
_ACCURACIES = ("position_accuracy_m", "velocity_accuracy_mps")
_CODES = ("status", "satellites", "position_mode", "velocity_mode", "attitude_mode")
_EARTH_RADIUS_M = 6_378_137.0


def read_samples(paths: Sequence[Path], times_ns: Integers) -> tuple[Table, list[str]]:
    """One sample from each file that can be read, in time order, and what is wrong with each of the rest."""
    read, errors = {}, []
    for place, path in enumerate(paths):
        try:
            read[place] = _read_record(path)
        except InputError as error:
            errors.append(str(error))
    records, times_ns = np.array(list(read.values())).reshape(-1, _NUMBERS), times_ns[list(read)]
    samples = unknown_samples(len(records))
    samples["time_ns"] = times_ns
    samples["latitude_rad"], samples["longitude_rad"] = np.radians(records[:, :2]).T
    for name, column in zip(("altitude_m", *_ANGLES), records.T[2:6], strict=True):
        samples[name] = column
    samples["velocity_mps"] = records[:, [7, 6, 10]]
    samples["acceleration_mps2"] = records[:, 11:14]
    samples["angular_rate_radps"] = records[:, 17:20]
    for name, horizontal in zip(_ACCURACIES, records.T[23:25], strict=True):
        known = (horizontal >= 0) & (horizontal < 1e9)
        samples[name][known, :2] = horizontal[known, None] / np.sqrt(2)
    for name, codes in zip(_CODES, records.T[25:], strict=True):
        samples[name] = np.where(np.abs(codes) < 2**15 - 1, np.rint(codes), -1)
    return samples[np.argsort(times_ns, kind="stable")], errors


def _read_record(path: Path) -> list[float]:
    with parsing_text(path, "an OXTS record", 4096) as text:
        words = text.split()
        if len(words) != _NUMBERS:
            raise InputError(f"It holds {len(words)} values, where a record has {_NUMBERS}, between spaces.")
        try:
            record = [float(word) for word in words]
        except ValueError as error:
            raise InputError(f"A value is not a number ({error}).") from None
        if abs(record[0]) >= 90:
            raise InputError(f"Its first value, {words[0]}, is no latitude in degrees.")
        return record


def record_lines(samples: Table) -> list[str]:
    """Each sample as KITTI writes it. An unknown value is `nan`, or -1 for a code."""
    roll, pitch, yaw = (samples[name] for name in _ANGLES)
    R_level_body = rotations_from_angles(roll, pitch, 0 * yaw)
    east, north, up = samples["velocity_mps"].T
    columns = [np.degrees(samples["latitude_rad"]), np.degrees(samples["longitude_rad"])]
    columns += [samples["altitude_m"], roll, pitch, yaw, north, east]
    columns += [east * np.cos(yaw) + north * np.sin(yaw), north * np.cos(yaw) - east * np.sin(yaw), up]
    for name in ("acceleration_mps2", "angular_rate_radps"):
        columns += [samples[name], np.einsum("nij,nj->ni", R_level_body, samples[name])]
    columns += [np.hypot(*samples[name].T[:2]) for name in _ACCURACIES]
    columns += [samples[name] for name in _CODES]
    return [" ".join(f"{value:.14g}" for value in row) + "\n" for row in np.column_stack(columns)]


def mercator_poses(samples: Table, origin: Table) -> Floats:
    """KITTI's spherical Mercator, scaled at the origin. It is a few tenths of a percent off the ellipsoid."""
    scale_m = _EARTH_RADIUS_M * np.cos(origin["latitude_rad"])
    here, there = (np.log(np.tan(np.pi / 4 + each["latitude_rad"] / 2)) for each in (samples, origin))
    eastwards = (samples["longitude_rad"] - origin["longitude_rad"] + np.pi) % (2 * np.pi) - np.pi
    poses = np.tile(np.eye(4), (len(samples), 1, 1))
    poses[:, :3, :3] = rotations_from_angles(*(samples[name] for name in _ANGLES))
    poses[:, 0, 3] = scale_m * eastwards
    poses[:, 1, 3] = scale_m * (here - there)
    poses[:, 2, 3] = samples["altitude_m"] - origin["altitude_m"]
    return poses
