"""KITTI's scans: x, y, z and reflectance, with rings and times implied by order and azimuth."""

import numpy as np
from numpy.typing import NDArray

from foundation.arrays import Floats32
from foundation.errors import InputError
from rig.recordings.streams import Scan

_POINT_BYTES = 16
_MOST_RINGS = 128


def parse_bin(content: bytes) -> Floats32:
    """(N, 4)."""
    if len(content) % _POINT_BYTES:
        raise InputError(
            f"It has {len(content):,} bytes, and a KITTI scan has {_POINT_BYTES} for each point, "
            "so it is of another format or cut off."
        )
    return np.frombuffer(content, "<f4").reshape(-1, 4)


def scan_from_rows(rows: Floats32, time_ns: int, sweep_s: tuple[float, float] = (0.0, 0.0)) -> Scan:
    """`sweep_s` is when the turn starts and ends, after `time_ns`."""
    if not np.isfinite(rows).all():
        rows = rows[np.isfinite(rows).all(axis=1)]
    points = np.empty((len(rows), 3), np.float32)
    x, y, points[:, 2], intensity = (rows[:, column].copy() for column in range(4))
    points[:, 0], points[:, 1] = x, y
    azimuths = np.arctan2(y, x)
    # The head turns clockwise from the rear, whatever KITTI's development kit says.
    start_s, end_s = sweep_s
    offsets_s = (start_s + end_s) / 2 - azimuths * ((end_s - start_s) / (2 * np.pi))
    full_intensity = 1.0 if intensity.max(initial=0) <= 1 else 255.0
    return Scan(points, intensity, offsets_s, _rings_from_order(azimuths), time_ns, full_intensity)


def turned_from_ahead(azimuths: Floats32) -> Floats32:
    """Azimuths from 0 to 2 pi, the order in which each ring's points are stored."""
    return azimuths + (azimuths < 0) * np.float32(2 * np.pi)


def _rings_from_order(azimuths: Floats32) -> NDArray[np.int16]:
    """Lasers follow one another from the highest, each starting straight ahead."""
    starts = np.flatnonzero(np.diff(turned_from_ahead(azimuths)) < -np.pi) + 1
    if not 0 < len(starts) < _MOST_RINGS:
        return np.full(len(azimuths), -1, np.int16)
    lengths = np.diff(starts, prepend=0, append=len(azimuths))
    return np.repeat(np.arange(len(starts), -1, -1, dtype=np.int16), lengths)
