"""KITTI's scans: x, y, z and reflectance, with rings and times implied by order and azimuth."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from foundation.arrays import Floats32
from foundation.errors import InputError
from rig.recordings.streams import Scan
from rig.sources.clouds.tables import LARGEST_CLOUD_BYTES, MOST_POINTS, text_numbers
from rig.sources.contents import parsing

_POINT_BYTES = 16
_MOST_RINGS = 128


def read_rows(path: Path) -> Floats32:
    """(N, 4), from a `.bin` file or from the `.txt` of an `_extract` drive."""
    with parsing(path, "a KITTI scan", LARGEST_CLOUD_BYTES) as content:
        if path.suffix.lower() == ".txt":
            return text_numbers(memoryview(content), 4, MOST_POINTS).astype(np.float32)
        if len(content) % _POINT_BYTES:
            raise InputError(
                f"It has {len(content):,} bytes, which is not {_POINT_BYTES} for each point, "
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
    offsets_s = np.float32((start_s + end_s) / 2) - azimuths * np.float32((end_s - start_s) / (2 * np.pi))
    full_intensity = 1.0 if intensity.max(initial=0) <= 1 else 255.0
    return Scan(points, intensity, offsets_s, rings_from_order(azimuths), time_ns, full_intensity)


def turned_from_ahead(azimuths: Floats32) -> Floats32:
    """Azimuths from 0 to 2 pi, the order in which each ring's points are stored."""
    return azimuths + (azimuths < 0).astype(np.float32) * np.float32(2 * np.pi)


def rings_from_order(azimuths: Floats32) -> NDArray[np.int16]:
    """Lasers follow one another from the highest, each starting straight ahead."""
    starts = np.flatnonzero(np.diff(turned_from_ahead(azimuths)) < -np.pi) + 1
    if not 0 < len(starts) < _MOST_RINGS:
        return np.full(len(azimuths), -1, np.int16)
    lengths = np.diff(starts, prepend=0, append=len(azimuths))
    return np.repeat(np.arange(len(starts), -1, -1, dtype=np.int16), lengths)
