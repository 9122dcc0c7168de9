"""The two sensors' motions as observations for the least-squares core."""

from collections.abc import Hashable

import numpy as np

from calibration.calibration import Calibration
from calibration.geometry import adjoint, invert, steps_of
from calibration.least_squares.problem import POSE, Unknowns
from calibration.mounting.imu.motions import SPAN_S, STRIDE_S, Motions
from calibration.mounting.result import time_offset_block
from calibration.solving.residuals.corners import place_block
from foundation.arrays import Floats

# A view is a part of the drive. Both sensors' errors last for many seconds, so there are few, and long.
_MOST_VIEWS = 12
_LEAST_VIEWS = 4
_VIEW_S = 4 * SPAN_S
_LEAST_NOISES = np.repeat([2e-5, 3e-4], 3)
_NUDGE_S = 0.02


def stretch_block(imu: str) -> Hashable:
    """A vector of one. A LiDAR's ranges and a map projection are each off by a few parts in a thousand."""
    return "stretch", imu


def view_count(motions: Motions) -> int:
    return int(np.clip(len(motions) * STRIDE_S / _VIEW_S, _LEAST_VIEWS, _MOST_VIEWS))


def motion_observations(motions: Motions, start: Calibration, first_view: int = 0) -> list[MotionAxis]:
    """One for each axis of turn and of shift, since their noises differ. `start` gives what is not unknown."""
    shared = _Comparison(motions, start)
    return [MotionAxis(shared, axis, first_view) for axis in range(POSE)]


class _Comparison:
    """What the six axes have in common, worked out once for each value of the unknowns."""

    def __init__(self, motions: Motions, start: Calibration) -> None:
        self.motions, lidar, imu = motions, start.mounts[motions.lidar], start.mounts[motions.imu]
        self.given: dict[Hashable, Floats] = {
            place_block(motions.lidar): lidar.T_rig_sensor,
            place_block(motions.imu): imu.T_rig_sensor,
            time_offset_block(motions.lidar): np.array([lidar.time_offset_s]),
            time_offset_block(motions.imu): np.array([imu.time_offset_s]),
            stretch_block(motions.imu): np.zeros(1),
        }
        self._at: Unknowns | None = None

    def evaluated(self, at: Unknowns) -> tuple[Floats, Floats]:
        """Misses (M, 6), and their derivatives (M, 6, P) by the blocks that are unknown."""
        if at is not self._at:
            self._at, self._result = at, self._evaluate(at)
        return self._result

    def _evaluate(self, at: Unknowns) -> tuple[Floats, Floats]:
        T_rig_lidar, T_rig_imu, lidar_s, imu_s, (stretch,) = (
            at.shared.get(*each) for each in self.given.items()
        )
        T_imu_lidar, lag_s = invert(T_rig_imu) @ T_rig_lidar, float(lidar_s[0] - imu_s[0])
        implied, earlier, later = (
            self.motions.implied(T_imu_lidar, lag_s + nudge_s, stretch)
            for nudge_s in (0, -_NUDGE_S, _NUDGE_S)
        )
        by_lidar = np.eye(POSE) - adjoint(invert(implied))
        by_lag = steps_of(invert(earlier) @ later)[..., None] / (2 * _NUDGE_S)
        by_stretch = steps_of(invert(implied) @ self.motions.implied(T_imu_lidar, lag_s, stretch + 1))[
            ..., None
        ]
        slopes = by_lidar, -by_lidar @ adjoint(invert(T_imu_lidar)), by_lag, -by_lag, by_stretch
        unknown = [slope for slope, block in zip(slopes, self.given, strict=True) if block in at.shared]
        misses = steps_of(invert(self.motions.T_start_end) @ implied)
        return misses, np.concatenate([by_lag[..., :0], *unknown], axis=2)


class MotionAxis:
    """`Observations` of one of the six numbers by which the motions differ, on the LiDAR's axes."""

    def __init__(self, comparison: _Comparison, axis: int, first_view: int) -> None:
        self._comparison, self._axis = comparison, axis
        count, views = len(comparison.motions), view_count(comparison.motions)
        limits = np.arange(views + 1) * count // views
        rows = limits[:-1, None] + np.arange(np.diff(limits).max())
        self.seen, self._rows = rows < limits[1:, None], rows.clip(max=count - 1)
        self.blocks: tuple[Hashable, ...] = tuple(comparison.given)
        self.views = first_view + np.arange(views)
        self.least_noise = float(_LEAST_NOISES[axis])

    def misses(self, at: Unknowns) -> Floats:
        return self._comparison.evaluated(at)[0][self._rows, self._axis][None]

    def derivatives(self, at: Unknowns, groups: slice) -> tuple[Floats, Floats]:
        slopes = self._comparison.evaluated(at)[1][self._rows[groups], self._axis]
        count, _, size = slopes.shape
        return np.moveaxis(slopes, 2, 0)[:, None], np.tile(np.eye(size, POSE + size, POSE), (count, 1, 1))
