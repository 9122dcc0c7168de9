"""What one frame set gives to the scene's solvers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calibration.calibration import Calibration
from foundation.arrays import Floats, Floats32, Pixels


@dataclass(frozen=True, eq=False)
class Motion:
    """Of one sensor, along its own axes."""

    sensor: str
    turn_radps: Floats
    velocity_mps: Floats

    def drift(self, calibration: Calibration, lidar: str, points: Floats) -> Floats:
        """The velocities (N, 3) that points in the LiDAR's frame would have if they rode with it."""
        T = calibration.T(lidar, self.sensor)
        return np.cross(T[:3, :3] @ self.turn_radps, points - T[:3, 3]) + T[:3, :3] @ self.velocity_mps


@dataclass(frozen=True, eq=False)
class Shot:
    frame: int
    images: Mapping[str, Pixels]  # 8-bit grey, by camera
    points: Floats32  # (N, 3) as scanned; none without a LiDAR
    delays_s: Floats32  # each point's stamp, after the images' instant
    reflectance: Floats32
    rings: NDArray[np.int16]
    motion: Motion | None = None
    neighbours: Sequence[
        tuple[float, Floats32]
    ] = ()  # how much later, and the points, of the scans next to it

    def drift(self, calibration: Calibration, lidar: str, points: Floats) -> Floats:
        return self.motion.drift(calibration, lidar, points) if self.motion else np.zeros_like(points)

    def swing(self, calibration: Calibration, lidar: str, directions: Floats) -> Floats:
        """The same for directions, which only turn."""
        return self.drift(calibration, lidar, directions) - self.drift(calibration, lidar, 0 * directions)

    def in_camera(self, calibration: Calibration, lidar: str, camera: str) -> Floats:
        """The scan in a camera's frame, at the images' instant."""
        points, T = self.points.astype(float), calibration.T(camera, lidar)
        late_s = self.delays_s + calibration.mounts[lidar].time_offset_s
        return (points + late_s[:, None] * self.drift(calibration, lidar, points)) @ T[:3, :3].T + T[:3, 3]
