"""Where the LiDAR was at any instant, from its own scans and the GPS/IMU together."""

from rig.trajectory.estimation import estimate_trajectory
from rig.trajectory.trajectory import Trajectory

__all__ = ["Trajectory", "estimate_trajectory"]
