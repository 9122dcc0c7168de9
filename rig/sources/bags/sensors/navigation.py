"""NavSatFix and Imu messages as navigation samples."""

from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np

from drivers.oxts.samples import unknown_samples
from foundation.arrays import Floats, Integers, Table
from foundation.timescales import MILLISECOND
from rig.recordings.navigation import NavigationStream
from rig.sources.bags.containers.container import Channel, Data
from rig.sources.bags.geometry.transforms import numbers_of, rotations_of, transforms_of
from rig.sources.bags.parsing import parse
from rig.sources.bags.storage import Bag, Place
from rig.sources.bags.topics import Topic, stamp_ns

FIX, IMU = "sensor_msgs/msg/NavSatFix", "sensor_msgs/msg/Imu"
LONGEST_FIX_GAP_NS = 1100 * MILLISECOND  # the slowest receivers give one fix a second
_ABSENT = -1  # as a fix's status, or as the first element of a covariance
_UNKNOWN = [np.nan] * 4


class NumberTopic(Topic):
    """A topic whose messages are small enough to keep, as one row of numbers each."""

    def __init__(self, bag: Bag, channel: Channel) -> None:
        super().__init__(bag, channel)
        self._numbers = array("d")

    @property
    def rows(self) -> Floats:
        rows = np.array(self._numbers).reshape(len(self), -1)[self._order]
        return np.where(np.abs(rows) < 1e30, rows, np.nan)

    def _keep(self, place: Place, header: Any, numbers: Iterable[float]) -> None:
        self._note(place, stamp_ns(header), header.frame_id)
        self._numbers.extend(numbers)


class FixTopic(NumberTopic):
    """Latitude and longitude in degrees, altitude, and variances east, north and up."""

    def take(self, place: Place, data: Data) -> None:
        fix = parse(self.channel, data)
        has_fix = fix.status.status > _ABSENT and abs(fix.latitude) <= 90
        position = [fix.latitude, fix.longitude, fix.altitude] if has_fix else _UNKNOWN[:3]
        variances = fix.position_covariance[::4].tolist() if fix.position_covariance_type else _UNKNOWN[:3]
        self._keep(place, fix.header, position + variances)


class ImuTopic(NumberTopic):
    """A quaternion, its three variances, angular rate and acceleration."""

    def take(self, place: Place, data: Data) -> None:
        imu = parse(self.channel, data)
        numbers = _present(imu.orientation, "xyzw", imu.orientation_covariance)
        numbers += imu.orientation_covariance[::4].tolist()
        numbers += _present(imu.angular_velocity, "xyz", imu.angular_velocity_covariance)
        numbers += _present(imu.linear_acceleration, "xyz", imu.linear_acceleration_covariance)
        self._keep(place, imu.header, numbers)

    @property
    def has_attitude(self) -> bool:
        return bool(np.isfinite(rotations_of(self.rows[:, :4])).any())


class PoseTopic(NumberTopic):
    """The poses in an export of ours, which keep the source's origin and projection."""

    def take(self, place: Place, data: Data) -> None:
        for stamped in parse(self.channel, data).transforms:
            self._keep(place, stamped.header, numbers_of(stamped.transform))


def open_navigation(
    imu: ImuTopic, fix: FixTopic, poses: PoseTopic | None = None, origin: tuple[float, ...] | None = None
) -> NavigationStream:
    if not poses or origin is None:
        return NavigationStream(lambda: _samples(imu, fix))
    stored = transforms_of(poses.rows)

    def look_up(samples: Table, _: Table) -> Floats:
        return stored[np.minimum(poses.times_ns.searchsorted(samples["time_ns"]), len(stored) - 1)]

    stream = NavigationStream(lambda: _samples(imu, fix), look_up)
    stream.origin = unknown_samples(1)[0]
    for name, value in zip(("latitude_rad", "longitude_rad", "altitude_m"), origin, strict=True):
        stream.origin[name] = value
    return stream


def _samples(imu: ImuTopic, fix: FixTopic) -> Table:
    """One for each Imu message, with the position between the fixes on either side."""
    times_ns, firsts = np.unique(imu.times_ns, return_index=True)
    rows, samples = imu.rows[firsts], unknown_samples(len(times_ns))
    R = rotations_of(rows[:, :4])
    samples["time_ns"] = times_ns
    samples["roll_rad"] = np.arctan2(R[:, 2, 1], R[:, 2, 2])
    samples["pitch_rad"] = np.arctan2(-R[:, 2, 0], np.hypot(R[:, 2, 1], R[:, 2, 2]))
    samples["yaw_rad"] = np.arctan2(R[:, 1, 0], R[:, 0, 0])
    samples["attitude_accuracy_rad"] = _deviations(rows[:, 4:7])
    samples["angular_rate_radps"], samples["acceleration_mps2"] = rows[:, 7:10], rows[:, 10:13]
    fixes = _between_fixes(fix.times_ns, fix.rows, times_ns)
    samples["latitude_rad"], samples["longitude_rad"] = np.radians(fixes[:, :2]).T
    samples["altitude_m"], samples["position_accuracy_m"] = fixes[:, 2], _deviations(fixes[:, 3:])
    return samples


def _between_fixes(fix_ns: Integers, fixes: Floats, times_ns: Integers) -> Floats:
    before = np.maximum(fix_ns.searchsorted(times_ns, "right") - 1, 0)
    after = np.minimum(fix_ns.searchsorted(times_ns), len(fix_ns) - 1)
    gaps_ns, elapsed_ns = fix_ns[after] - fix_ns[before], times_ns - fix_ns[before]
    steps = fixes[after] - fixes[before]
    steps[:, 1] = (steps[:, 1] + 180) % 360 - 180
    known = (elapsed_ns >= 0) & (elapsed_ns <= gaps_ns) & (gaps_ns <= LONGEST_FIX_GAP_NS)
    return fixes[before] + np.where(known, elapsed_ns / np.maximum(gaps_ns, 1), np.nan)[:, None] * steps


def _present(vector: Any, axes: str, covariance: Floats) -> list[float]:
    return _UNKNOWN[: len(axes)] if covariance[0] == _ABSENT else [getattr(vector, axis) for axis in axes]


def _deviations(variances: Floats) -> Floats:
    return np.sqrt(np.where(variances > 0, variances, np.nan))  # zero means unknown
