"""What moved, by the scans before and after: one of them saw through the place where it stood.

A vehicle is scanned some milliseconds before or after it is photographed. At 30 m/s that is a decimetre, and on
a motorway little else faces along the road.
"""

import cv2
import numpy as np

from calibration.calibration import Calibration
from calibration.mounting.scene.measuring.shots import Shot
from foundation.arrays import Integers, Mask

_CELL_RAD = np.radians([0.4, 0.5])  # of bearing and of elevation
_SHAPE = 361, 901
_THROUGH_M, _THROUGH_SHARE = 0.25, 0.01


class Traffic:
    def __init__(self, shot: Shot, at: Calibration, lidar: str) -> None:
        """`at` need be right only to a degree or so."""
        self._shot, self._at, self._lidar = shot, at, lidar
        self._nearest_m = {}
        for later_s, points in shot.neighbours if shot.motion else ():
            ranges = np.full(np.prod(_SHAPE), np.inf, np.float32)
            cells, own = _cells(points)
            np.minimum.at(ranges, cells, own)
            self._nearest_m[later_s] = cv2.erode(ranges.reshape(_SHAPE), np.ones((3, 3), np.uint8)).ravel()

    def moved(self, points: np.ndarray) -> Mask:
        """For points (N, 3) of the shot's own scan."""
        moved, drift = np.zeros(len(points), bool), self._shot.drift(self._at, self._lidar, points)
        for later_s, nearest_m in self._nearest_m.items():
            cells, ranges = _cells(points - later_s * drift)
            beyond_m = nearest_m[cells] - ranges
            moved |= (beyond_m > _THROUGH_M + _THROUGH_SHARE * ranges) & (beyond_m < 1e3)
        return moved


def _cells(points: np.ndarray) -> tuple[Integers, np.ndarray]:
    x, y, z = points.T
    level = np.sqrt(x * x + y * y)
    columns = (np.arctan2(y, x) / float(_CELL_RAD[0]) + _SHAPE[1] / 2).astype(np.int64)
    rows = (np.arctan2(z, level) / float(_CELL_RAD[1]) + _SHAPE[0] / 2).astype(np.int64)
    return (rows * _SHAPE[1] + columns).clip(0, np.prod(_SHAPE) - 1), np.sqrt(level * level + z * z)
