"""A GPS/IMU's samples, and the east-north-up pose that they give at any instant."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pymap3d

from foundation.arrays import Floats, Integers, Mask, Table
from foundation.timescales import MILLISECOND

# Over a longer dropout a vehicle can leave the straight line between two samples by decimetres.
LONGEST_GAP_NS = 300 * MILLISECOND
# KITTI's first and last records lie up to 20 ms inside the frames that they belong to.
LONGEST_EXTRAPOLATION_NS = 25 * MILLISECOND
# No sample further than this from an instant bears on its pose.
REACH_NS = LONGEST_GAP_NS + LONGEST_EXTRAPOLATION_NS

Projection = Callable[[Table, Table], Floats]
"""(samples, the origin's sample) to T_world_imu, (N, 4, 4)."""


def rotations_from_angles(roll: Floats, pitch: Floats, yaw: Floats) -> Floats:
    """Rz(yaw) Ry(pitch) Rx(roll), (N, 3, 3)."""
    cr, sr, cp, sp, cy, sy = (f(angle) for angle in (roll, pitch, yaw) for f in (np.cos, np.sin))
    rows = [
        [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
        [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
        [-sp, cp * sr, cp * cr],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def rotations_earth_local(latitude_rad: Floats, longitude_rad: Floats) -> Floats:
    """From a place's east-north-up axes to the Earth-fixed ones."""
    return rotations_from_angles(np.pi / 2 - latitude_rad, 0 * latitude_rad, np.pi / 2 + longitude_rad)


def tangent_plane_poses(samples: Table, origin: Table) -> Floats:
    """Poses in the plane that touches the WGS 84 ellipsoid at the origin."""
    here, there = ((s["latitude_rad"], s["longitude_rad"], s["altitude_m"]) for s in (samples, origin))
    poses = np.tile(np.eye(4), (len(samples), 1, 1))
    poses[:, :3, 3] = np.column_stack(pymap3d.geodetic2enu(*here, *there, deg=False))
    # The unit's angles refer to the level where it is, which turns by 0.009° a kilometre.
    R_world_local = rotations_earth_local(*there[:2]).T @ rotations_earth_local(*here[:2])
    R_local_imu = rotations_from_angles(samples["roll_rad"], samples["pitch_rad"], samples["yaw_rad"])
    poses[:, :3, :3] = R_world_local @ R_local_imu
    return poses


def with_pose(samples: Table) -> Table:
    """The samples that hold a time, a position and an attitude."""
    total = samples["latitude_rad"] + samples["longitude_rad"] + samples["altitude_m"]
    total += samples["roll_rad"] + samples["pitch_rad"] + samples["yaw_rad"]
    return samples[np.isfinite(total) & (samples["time_ns"] >= 0)]


class NavigationStream:
    """Samples (`drivers.oxts.samples.SAMPLE`) in time order. The world's origin is the first with a pose."""

    kind = "imu"

    def __init__(self, load: Callable[[], Table], projection: Projection = tangent_plane_poses) -> None:
        self._load = load
        self._projection = projection

    def __len__(self) -> int:
        return len(self.samples)

    @cached_property
    def samples(self) -> Table:
        return self._load()

    @cached_property
    def origin(self) -> Table | None:
        return self._posed[0] if len(self._posed) else None

    @cached_property
    def _posed(self) -> Table:
        return with_pose(self.samples)

    @cached_property
    def _posed_times_ns(self) -> Integers:
        return np.ascontiguousarray(self._posed["time_ns"])

    def posed_between(self, start_ns: int, end_ns: int) -> Table:
        """The samples that have a pose, from `start_ns` to `end_ns`."""
        first, last = np.searchsorted(self._posed_times_ns, [start_ns, end_ns + 1])
        return self._posed[first:last]

    def has_pose(self, times_ns: Integers) -> Mask:
        return np.isfinite(self.poses_at(times_ns)[:, 0, 3])

    def pose_at(self, time_ns: int) -> Floats | None:
        """T_world_imu, or None where the unit gave no pose."""
        pose = self.poses_at(np.array([time_ns]))[0]
        return None if np.isnan(pose).any() else pose

    def poses_at(self, times_ns: Integers) -> Floats:
        """T_world_imu at each instant, (N, 4, 4); NaN where the unit gave no pose."""
        times_ns = np.asarray(times_ns, np.int64)
        poses = np.full((len(times_ns), 4, 4), np.nan)
        if not len(times_ns) or self.origin is None:
            return poses
        near = self.posed_between(int(times_ns.min()) - REACH_NS, int(times_ns.max()) + REACH_NS)
        if len(near):
            before, after, weights, known = _neighbours(near["time_ns"], times_ns)
            first, second = (self._projection(near[index[known]], self.origin) for index in (before, after))
            poses[known] = _blend(first, second, weights[known])
        return poses


def _neighbours(sample_ns: Integers, times_ns: Integers) -> tuple[Integers, Integers, Floats, Table]:
    """For each instant: two samples, the share of the way from one to the other, and whether that holds."""
    linked = np.append(np.diff(sample_ns) <= LONGEST_GAP_NS, False)
    last = len(sample_ns) - 1
    previous = np.clip(np.searchsorted(sample_ns, times_ns, "right") - 1, 0, last)
    following = np.minimum(previous + 1, last)
    between = linked[previous] & (times_ns >= sample_ns[previous])
    closer = np.abs(sample_ns[following] - times_ns) < np.abs(sample_ns[previous] - times_ns)
    nearest = np.where(closer, following, previous)
    # At the edge of a run of samples, its first or last step is carried on.
    edge = np.where(~linked[nearest] & linked[nearest - 1], nearest - 1, nearest)
    before = np.where(between, previous, edge)
    after = before + linked[before]
    weights = (times_ns - sample_ns[before]) / np.maximum(sample_ns[after] - sample_ns[before], 1)
    known = between | (np.abs(sample_ns[nearest] - times_ns) <= LONGEST_EXTRAPOLATION_NS)
    return before, after, weights, known


def _blend(first: Floats, second: Floats, weights: Floats) -> Floats:
    """Constant velocity and turn rate between two poses."""
    step = first[:, :3, :3].transpose(0, 2, 1) @ second[:, :3, :3]
    cosine = (np.trace(step, axis1=1, axis2=2) - 1) / 2
    angle = np.arccos(np.clip(cosine, -1, 1))[:, None, None]
    share = weights[:, None, None]
    # Rodrigues' formula, through sinc so that a vehicle at rest divides by nothing.
    turn = share * (step - step.transpose(0, 2, 1)) / (2 * np.sinc(angle / np.pi))
    part = share * angle / np.pi
    poses = first.copy()
    poses[:, :3, :3] = first[:, :3, :3] @ (
        np.eye(3) + np.sinc(part) * turn + np.sinc(part / 2) ** 2 / 2 * turn @ turn
    )
    poses[:, :3, 3] += weights[:, None] * (second[:, :3, 3] - first[:, :3, 3])
    return poses
