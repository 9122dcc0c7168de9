"""The scans around a frame, deskewed and placed in the LiDAR's frame at the instant of exposure."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache, partial
from threading import Lock
from typing import NamedTuple

import numpy as np

from foundation.arrays import Floats, Floats32
from foundation.errors import DamagedItem
from foundation.timescales import SECOND
from labeling.drive.geometry.projection import View
from rig.recordings.streams import LidarStream
from rig.trajectory import Trajectory

_GREATEST_ERROR_M = 0.1  # that the trajectory admits to, for a point 20 m away
_SPARE_SCANS = 20  # kept besides one frame's, for the frames that other threads have
_SAMPLE_STEP = 50


class Placed(NamedTuple):
    points: Floats32  # (3, N), in the LiDAR's frame at the scan's own instant
    T_lidar_points: Floats


class _Deskewed(NamedTuple):
    points: Floats32
    offsets_s: Floats32  # of every `_SAMPLE_STEP`th point


class ScanWindow:
    """Each scan is read and deskewed once, as long as frames come in order. Threads may share it."""

    def __init__(self, stream: LidarStream, trajectory: Trajectory, before: int, after: int) -> None:
        self._stream, self._trajectory = stream, trajectory
        self._times_ns = stream.times_ns + trajectory.offset_ns
        self._steps = np.array(sorted(range(-before, after + 1), key=lambda step: (abs(step), -step)))
        self._reader = lru_cache(len(self._steps) + _SPARE_SCANS)(self._reader_of)
        self._lock = Lock()

    def around(self, own: int, at_ns: int) -> list[Placed]:
        """Scan `own` first, then the nearest in time. Of those, one that is damaged or ill placed is left out."""
        indices = own + self._steps
        indices = indices[(indices >= 0) & (indices < len(self._stream))]
        times_ns = self._times_ns[indices]
        poses = self._trajectory.T_lidar_lidar(at_ns, times_ns)
        scans = [Placed(self._deskewed(own).points, poses[0])]
        for index, time_ns, pose in zip(indices[1:].tolist(), times_ns[1:].tolist(), poses[1:], strict=True):
            if self._trajectory.error_m(at_ns, time_ns) <= _GREATEST_ERROR_M:
                with suppress(DamagedItem):
                    scans.append(Placed(self._deskewed(index).points, pose))
        return scans

    def crossing_ns(self, index: int, view: View) -> int:
        """When that scan swept the view. Its stamp says so only of a camera that faces as the LiDAR does."""
        points, offsets_s = self._deskewed(index)
        seen_s = offsets_s[view.sees(points[:, ::_SAMPLE_STEP])]
        return int(self._times_ns[index]) + (round(float(np.median(seen_s)) * SECOND) if len(seen_s) else 0)

    def _deskewed(self, index: int) -> _Deskewed:
        with self._lock:
            lock, read = self._reader(index)
        with lock:
            return read()

    def _reader_of(self, index: int) -> tuple[Lock, Callable[[], _Deskewed]]:
        return Lock(), cache(partial(self._read, index))

    def _read(self, index: int) -> _Deskewed:
        scan = self._stream.read(index)
        points = np.ascontiguousarray(self._trajectory.deskew(scan).T)
        return _Deskewed(points, scan.offsets_s[::_SAMPLE_STEP].copy())
