"""The evidence: how the LiDAR moved over short spans, and the IMU's poses around them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calibration.geometry import invert, motions, steps_of
from foundation.arrays import Floats, Integers, Mask

SPAN_S = 1.0  # long enough to turn in, and too short for either sensor to drift far
STRIDE_S = 0.2
_LONGEST_GAP_S = 0.3


@dataclass(frozen=True, eq=False)
class Track:
    """Two or more poses in order of time, on their sensor's own clock."""

    times_s: Floats
    poses: Floats

    @cached_property
    def _steps(self) -> Floats:
        return steps_of(invert(self.poses[:-1]) @ self.poses[1:])

    def at(self, times_s: Floats) -> Floats:
        before = (np.searchsorted(self.times_s, times_s) - 1).clip(0, len(self.times_s) - 2)
        shares = (times_s - self.times_s[before]) / (self.times_s[before + 1] - self.times_s[before])
        return self.poses[before] @ motions(self._steps[before] * shares[..., None])

    def moves(self, spans_s: Floats) -> Floats:
        """T_start_end for spans (..., 2)."""
        return invert(self.at(spans_s[..., 0])) @ self.at(spans_s[..., 1])

    def covers(self, spans_s: Floats) -> Mask:
        gaps = np.cumsum(np.diff(self.times_s, prepend=-np.inf, append=np.inf) > _LONGEST_GAP_S)
        first, last = np.searchsorted(self.times_s, spans_s.T)
        return (np.append(0, gaps)[first] == gaps[last]) & (first > 0)


@dataclass(frozen=True, eq=False)
class Motions:
    lidar: str
    imu: str
    spans_s: Floats  # (M, 2), on the LiDAR's clock
    T_start_end: Floats  # (M, 4, 4): the LiDAR's motion
    frames: Integers  # the number of the frame set at each start
    imu_track: Track

    def __len__(self) -> int:
        return len(self.spans_s)

    def only(self, chosen: Mask | Integers) -> Motions:
        return replace(
            self,
            spans_s=self.spans_s[chosen],
            T_start_end=self.T_start_end[chosen],
            frames=self.frames[chosen],
        )

    def misses(self, T_imu_lidar: Floats, lag_s: float, stretch: float = 0.0) -> Floats:
        """(M, 6): from the LiDAR's own motion to that which the IMU implies."""
        return steps_of(invert(self.T_start_end) @ self.implied(T_imu_lidar, lag_s, stretch))

    def implied(self, T_imu_lidar: Floats, lag_s: float, stretch: float) -> Floats:
        """`lag_s` turns a LiDAR stamp into the IMU's. `stretch` is the share by which its distances are short."""
        moves = self.imu_track.moves(self.spans_s + lag_s)
        moves[:, :3, 3] *= 1 + stretch
        return invert(T_imu_lidar) @ moves @ T_imu_lidar


def spans_among(times_s: Floats) -> Integers:
    """(M, 2): pairs of indices about SPAN_S apart, which start about every STRIDE_S."""
    starts = np.unique(np.floor((times_s - times_s[:1]) / STRIDE_S + 0.25), return_index=True)[1]
    ends = np.searchsorted(times_s, times_s[starts] + 0.95 * SPAN_S)
    pairs = np.column_stack([starts, ends])[ends < len(times_s)]
    return pairs[np.diff(times_s[pairs])[:, 0] < 2 * SPAN_S]
