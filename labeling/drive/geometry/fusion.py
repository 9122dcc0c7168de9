"""The scans around a frame, deskewed and placed in the LiDAR's frame at the instant of exposure."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from threading import Lock
from typing import NamedTuple

import numpy as np

from foundation.arrays import Floats, Floats32
from foundation.errors import DamagedItem
from rig.recordings.streams import LidarStream
from rig.trajectory import Trajectory

_GREATEST_ERROR_M = 0.1  # that the trajectory admits to, for a point 20 m away
_SPARE_SCANS = 20  # kept besides one frame's, for the frames that other threads have


class Placed(NamedTuple):
    points: Floats32  # (3, N), in the LiDAR's frame at the scan's own instant
    T_lidar_points: Floats


class ScanWindow:
    """Each scan is read and deskewed once, as long as frames come in order. Threads may share it."""

    def __init__(self, stream: LidarStream, trajectory: Trajectory, before: int, after: int) -> None:
        self._stream, self._trajectory = stream, trajectory
        self._steps = np.array(sorted(range(-before, after + 1), key=lambda step: (abs(step), -step)))
        self._reader = lru_cache(len(self._steps) + _SPARE_SCANS)(self._reader_of)
        self._lock = Lock()

    def around(self, own: int, at_ns: int) -> list[Placed]:
        """Scan `own` first, then the nearest in time. One that cannot be placed well is left out."""
        indices = own + self._steps
        indices = indices[(indices >= 0) & (indices < len(self._stream))]
        times_ns = self._stream.times_ns[indices] + self._trajectory.offset_ns
        poses = self._trajectory.T_lidar_lidar(at_ns, times_ns)
        return [
            Placed(self._deskewed(index), pose)
            for index, time_ns, pose in zip(indices.tolist(), times_ns.tolist(), poses, strict=True)
            if index == own or self._trajectory.error_m(at_ns, time_ns) <= _GREATEST_ERROR_M
        ]

    def _deskewed(self, index: int) -> Floats32:
        with self._lock:
            lock, read = self._reader(index)
        with lock:
            return read()

    def _reader_of(self, index: int) -> tuple[Lock, Callable[[], Floats32]]:
        return Lock(), cache(partial(self._read, index))

    def _read(self, index: int) -> Floats32:
        try:
            return np.ascontiguousarray(self._trajectory.deskew(self._stream.read(index)).T)
        except DamagedItem:  # as good as missing
            return np.zeros((3, 0), np.float32)
