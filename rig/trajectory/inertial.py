"""The GPS/IMU's account of the LiDAR's motion."""

from dataclasses import dataclass

import numpy as np

from calibration.calibration import Calibration
from foundation.arrays import Floats, Integers
from foundation.timescales import SECOND
from rig.recordings.navigation import REACH_NS, NavigationStream
from rig.recordings.recording import Recording

# A unit whose velocities stray further from its positions than this reports them in other axes, or not at all.
_MOST_DISAGREEMENT_MPS = 1.0


@dataclass(frozen=True, eq=False)
class Inertial:
    navigation: NavigationStream
    T_imu_lidar: Floats
    lag_ns: int  # added to a LiDAR stamp, it gives the IMU's

    @staticmethod
    def of(recording: Recording, calibration: Calibration | None, lidar: str) -> Inertial | None:
        """None unless the recording has an IMU and the calibration places both."""
        mounts = calibration.mounts if calibration else {}
        imu = next((name for name in recording.imus if name in mounts), None)
        if calibration is None or imu is None or lidar not in mounts:
            return None
        lag_ns = round((mounts[lidar].time_offset_s - mounts[imu].time_offset_s) * SECOND)
        return Inertial(recording.imus[imu], calibration.T(imu, lidar), lag_ns)

    def T_world_lidar(self, stamp_ns: int) -> Floats | None:
        T_world_imu = self.navigation.pose_at(stamp_ns + self.lag_ns)
        return None if T_world_imu is None else T_world_imu @ self.T_imu_lidar

    def reckoned(self, stamps_ns: Integers) -> Floats:
        """The LiDAR's poses in a frame of their own, good for the steps between them; NaN where unknown."""
        return reckoned_poses(self.navigation, stamps_ns + self.lag_ns) @ self.T_imu_lidar


def reckoned_poses(navigation: NavigationStream, times_ns: Integers) -> Floats:
    """T_world_imu with positions summed from the velocities, which do not jump when the GPS fix does."""
    poses = navigation.poses_at(times_ns)
    samples = navigation.posed_between(int(times_ns.min()) - REACH_NS, int(times_ns.max()) + REACH_NS)
    if len(samples) < 2:
        return poses
    sample_s, wanted_s = ((each - times_ns[0]) / SECOND for each in (samples["time_ns"], times_ns))
    places_m, velocities = navigation.poses_at(samples["time_ns"])[:, :3, 3], samples["velocity_mps"]
    spans_s, fixed_m = np.diff(sample_s)[:, None], np.diff(places_m, axis=0)
    summed_m = (velocities[1:] + velocities[:-1]) / 2 * spans_s
    usable = np.isfinite(summed_m) & (spans_s < REACH_NS / SECOND)
    corrections_m = np.where(usable, summed_m - fixed_m, 0)
    if np.median(np.linalg.norm(corrections_m, axis=1) - _MOST_DISAGREEMENT_MPS * spans_s[:, 0]) < 0:
        for axis, column in enumerate(np.cumsum(corrections_m, axis=0).T):
            poses[:, axis, 3] += np.interp(wanted_s, sample_s, np.append(0, column))
    return poses
