"""A first guess that needs none: the lag from sizes of motion, which no mount changes, and then the rotation."""

import numpy as np

from calibration.geometry import nearest_rotation, steps_of
from calibration.mounting.imu.motions import Motions
from foundation.arrays import Floats

MOST_LAG_S = 2.0
_LAG_STEP_S = 0.05
_MOST_MOTIONS = 600
_LEVER_M = 30.0  # a turn is as well known as a shift of this many metres a radian


def guess_lag_s(motions: Motions, given_s: float) -> float:
    """Within MOST_LAG_S of the given one, which it keeps unless another is clearly better."""
    few = motions.only(np.arange(0, len(motions), len(motions) // _MOST_MOTIONS + 1))
    own, lags_s = _sizes(few.T_start_end), given_s + np.arange(-MOST_LAG_S, MOST_LAG_S + 1e-6, _LAG_STEP_S)
    costs = np.full(len(lags_s), np.inf)
    for index, lag_s in enumerate(lags_s):
        if (covered := few.imu_track.covers(few.spans_s + lag_s)).sum() > len(few) / 3:
            differences = _sizes(few.imu_track.moves(few.spans_s[covered] + lag_s)) - own[covered]
            costs[index] = np.log(np.abs(differences) + 0.01).mean()
    return float(lags_s[costs.argmin()]) if costs.min() < costs[len(costs) // 2] - 0.1 else given_s


def guess_R_imu_lidar(motions: Motions, lag_s: float) -> Floats:
    """The axes of turning fix two angles, and the direction of travel the third."""
    imu, lidar = (
        (steps_of(moves) * np.repeat([_LEVER_M, 1], 3)).reshape(-1, 3)
        for moves in (motions.imu_track.moves(motions.spans_s + lag_s), motions.T_start_end)
    )
    # A jump of the GPS fix must not outweigh the drive.
    alike = np.abs(np.linalg.norm(imu, axis=1) - np.linalg.norm(lidar, axis=1)) < 2
    return nearest_rotation(imu[alike].T @ lidar[alike])


def _sizes(moves: Floats) -> Floats:
    return np.linalg.norm(steps_of(moves).reshape(-1, 2, 3), axis=2) * [_LEVER_M, 1]
