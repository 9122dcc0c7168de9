"""Long drives of a LiDAR and a GPS/IMU alone. They skip the packets and the recorder, and so cost little."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pymap3d
from scipy.spatial.transform import Rotation

from calibration.calibration import Calibration
from calibration.geometry import make_transform
from drivers.oxts.samples import unknown_samples
from foundation.arrays import Floats, Table
from foundation.timescales import SECOND
from rig.recordings.navigation import NavigationStream, rotations_earth_local, rotations_from_angles
from rig.recordings.recording import FrameTable, Recording
from rig.recordings.streams import LidarStream, Scan
from rig.simulation.devices.oxts import ORIGIN
from rig.simulation.world.casting.lidar import lidar_returns
from rig.simulation.world.casting.stage import Stage
from rig.simulation.world.mounts import true_calibration
from rig.simulation.world.scenery.solids import Scenery

START_NS = 1_750_000_000 * SECOND
_SWEEP_S, _SAMPLE_S = 0.1, 0.01
_RANGE_NOISE_M, _FARTHEST_M = 0.02, 120.0
# The data sheet's figures for an RT3003 with RTK. Such errors wander over seconds.
_ATTITUDE_ERRORS_RAD, _POSITION_ERROR_M = np.radians([0.03, 0.03, 0.1]), 0.01
_WANDER_PERIODS_S = np.geomspace(4, 60, 8)


@dataclass(frozen=True, eq=False)
class Journey:
    scenery: Scenery
    T_world_vehicle: Callable[[Floats], Floats]  # at times in seconds
    elevations_deg: Floats = field(default_factory=lambda: np.linspace(-24.3, 2, 64))
    columns: int = 1800
    imu_errors: float = 1.0  # as a multiple of the data sheet's
    imu_offset_s: float = 0.0  # added to the IMU's stamps, it gives true time
    seed: int = 0
    range_bias_m: float = 0.0
    lidar_offset_s: float = 0.0  # added to the LiDAR's stamps, it gives true time

    @property
    def truth(self) -> Calibration:
        mounts = true_calibration({}, "lidar", "imu", self.seed).mounts
        offsets_s = {"lidar": self.lidar_offset_s, "imu": self.imu_offset_s}
        return Calibration(
            {name: replace(mounts[name], time_offset_s=each) for name, each in offsets_s.items()}
        )

    def T_world_lidar(self, times_s: Floats) -> Floats:
        return self.T_world_vehicle(times_s) @ self.truth.T("imu", "lidar")

    def recording(self, turns: Sequence[int], imu: bool = True) -> Recording:
        """Of the LiDAR's `turns`, ten to a second. Each scan is cast when first read, and kept."""
        stage, numbers = Stage(self.scenery), np.array(turns, np.int64)
        half_ns = round(_SWEEP_S * SECOND / 2)
        times_ns = START_NS + 2 * half_ns * numbers
        read = cache(lambda index: self._scan(stage, int(times_ns[index])))
        samples_s = np.arange(numbers[0] * _SWEEP_S - 1, numbers[-1] * _SWEEP_S + 1, _SAMPLE_S)
        return Recording(
            "a simulated journey",
            "simulation",
            (),
            FrameTable(numbers, times_ns, {"lidar": np.arange(len(numbers))}),
            lidars={"lidar": LidarStream(times_ns, times_ns - half_ns, times_ns + half_ns, read)},
            imus={"imu": NavigationStream(lambda: self._samples(samples_s))} if imu else {},
        )

    def _scan(self, stage: Stage, time_ns: int) -> Scan:
        random = np.random.default_rng([self.seed, time_ns])
        turned = (np.arange(self.columns) + random.random()) / self.columns - 0.5
        shares, rings = (
            each.ravel() for each in np.meshgrid(turned, range(len(self.elevations_deg)), indexing="ij")
        )
        up, around = np.radians(self.elevations_deg)[rings.astype(int)], -2 * np.pi * shares
        rays = np.column_stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
        T_imu_lidar = self.truth.T("imu", "lidar")
        times_s = (time_ns - START_NS) / SECOND + self.lidar_offset_s + shares * _SWEEP_S
        ranges_m, reflectance = lidar_returns(
            stage, lambda at_s: self.T_world_vehicle(at_s) @ T_imu_lidar, 0 * rays, rays, times_s
        )
        hit = ranges_m < _FARTHEST_M
        points = rays[hit] * random.normal(ranges_m[hit] + self.range_bias_m, _RANGE_NOISE_M)[:, None]
        xyz, intensity, offsets_s = (
            each.astype(np.float32) for each in (points, reflectance[hit], shares[hit] * _SWEEP_S)
        )
        return Scan(xyz, intensity, offsets_s, rings[hit].astype(np.int16), time_ns, 1.0)

    def _samples(self, times_s: Floats) -> Table:
        poses = self.T_world_vehicle(times_s)
        phases = np.random.default_rng([self.seed, 1]).uniform(0, 2 * np.pi, (6, len(_WANDER_PERIODS_S)))
        waves = np.sin(2 * np.pi * times_s[:, None, None] / _WANDER_PERIODS_S + phases).sum(axis=2)
        errors = self.imu_errors * np.sqrt(2 / len(_WANDER_PERIODS_S)) * waves
        poses = poses @ make_transform(
            rotations_from_angles(*(errors[:, :3] * _ATTITUDE_ERRORS_RAD).T), 0 * errors[:, 3:]
        )
        places_m = poses[:, :3, 3] + _POSITION_ERROR_M * errors[:, 3:]
        samples = unknown_samples(len(times_s))
        samples["time_ns"] = START_NS + np.rint((times_s - self.imu_offset_s) * SECOND).astype(np.int64)
        where = pymap3d.enu2geodetic(*places_m.T, *ORIGIN, deg=False)
        samples["latitude_rad"], samples["longitude_rad"], samples["altitude_m"] = where
        R_local_world = rotations_earth_local(*where[:2]).mT @ rotations_earth_local(*ORIGIN[:2])
        angles = Rotation.from_matrix(R_local_world @ poses[:, :3, :3]).as_euler("xyz")
        samples["roll_rad"], samples["pitch_rad"], samples["yaw_rad"] = angles.T
        samples["velocity_mps"] = np.einsum(
            "nij,nj->ni", R_local_world, np.gradient(places_m, times_s, axis=0)
        )
        return samples
