"""From a table with named fields, as PCD, PLY and PointCloud2 hold, to a scan."""

import numpy as np
from numpy.typing import NDArray

from foundation.arrays import Floats, Floats32, Integers, Table
from foundation.errors import InputError
from foundation.timescales import SECOND
from rig.recordings.streams import Scan

# In order of preference.
INTENSITY_FIELDS = ("intensity", "i", "reflectivity", "reflectance", "remission", "signal")
RING_FIELDS = ("ring", "channel", "laser_id", "laser_number", "line", "beam")
TIME_FIELDS = ("time", "t", "timestamp", "time_stamp", "timestamps", "offset_time", "time_offset", "gps_time")

# Ouster, Livox and Autoware count nanoseconds in integer fields of these names.
_NANOSECOND_FIELDS = ("t", "offset_time", "time_stamp")
_UNITS_S = (1.0, 1e-3, 1e-6, 1e-9)
_LONGEST_SCAN_S = 10.0
_UNIX_SECONDS = (5e8, 5e9)
_MOST_RINGS = 1024


def scan_from_fields(table: Table, time_ns: int) -> Scan:
    """A scan stamped `time_ns`, from a structured array of any shape.

    Beams with no return (NaN, or all zeros) are dropped. Points timed on another clock than the
    stamp's count from the earliest of them. An error does not name the source: the caller adds that.
    """
    table = table.reshape(-1)
    columns = {
        name.lower().removeprefix("scalar_"): table[name]  # CloudCompare adds the prefix
        for name in table.dtype.names or ()
        if table.dtype[name].kind in "iuf"
    }
    if not {"x", "y", "z"} <= columns.keys():
        found = ", ".join(table.dtype.names or ()) or "none"
        raise InputError(f"A point cloud needs the fields x, y and z, and this one has: {found}.")
    with np.errstate(over="ignore", invalid="ignore"):
        x, y, z = (columns[axis].astype(np.float32) for axis in "xyz")
        returned = np.isfinite(x + y + z) & ((x != 0) | (y != 0) | (z != 0))
        rows = slice(None) if returned.all() else np.flatnonzero(returned)
        points = np.column_stack([x[rows], y[rows], z[rows]])
        intensity = _field(columns, INTENSITY_FIELDS, rows, 0)[1].astype(np.float32)
        intensity = intensity if np.isfinite(intensity).all() else np.nan_to_num(intensity)
        rings = _rings_from_lowest(_field(columns, RING_FIELDS, rows, -1)[1], points)
        offsets_s = _offsets_s(*_field(columns, TIME_FIELDS, rows, 0), time_ns)
    return Scan(points, intensity, offsets_s, rings, time_ns, _full_intensity(intensity))


def _field(
    columns: dict[str, Table], names: tuple[str, ...], rows: Integers | slice, default: int
) -> tuple[str, Table]:
    for name in names:
        if name in columns:
            return name, columns[name][rows]
    return "", np.full(len(columns["x"]), default, np.int8)[rows]


def _full_intensity(intensity: Floats32) -> float:
    """No format states the scale, so it is the smallest usual one that holds the values."""
    brightest = float(intensity.max(initial=0))
    if 0 < brightest <= 1:
        return 1.0
    return 255.0 if brightest <= 255 else max(65535.0, brightest)


def _rings_from_lowest(labels: Table, points: Floats32) -> NDArray[np.int16]:
    """Ouster and Hesai number their lasers from the top, and some tools in firing order."""
    labels = np.ascontiguousarray(labels)
    if not len(labels) or not 0 <= labels.min() <= labels.max() < _MOST_RINGS:
        return np.full(len(labels), -1, np.int16)
    rings = labels.astype(np.int16)
    counts = np.bincount(rings)
    present = np.flatnonzero(counts)
    if len(present) < 2 or len(rings) < 8 * len(present):
        return rings
    # A sample tells as much. Its stride is prime, so that it meets every laser of a firing order.
    few = slice(None, None, 13 if len(rings) > 500 * len(present) else 1)
    if not (seen := np.bincount(rings[few], minlength=len(counts)))[present].all():
        few, seen = slice(None, None, 1), counts
    elevations = np.arctan2(points[few, 2], np.hypot(points[few, 0], points[few, 1]))
    means = np.bincount(rings[few], elevations) / np.maximum(seen, 1)
    are_cones = np.var(elevations - means[rings[few]]) < 0.1 * np.var(elevations)
    if not are_cones or np.corrcoef(present, means[present])[0, 1] > 0.8:
        return rings
    renumbered = np.zeros(len(counts), np.int16)
    renumbered[present[np.argsort(means[present])]] = np.arange(len(present))
    return renumbered[rings]


def _offsets_s(name: str, stamps: Table, time_ns: int) -> Floats32:
    values = stamps.astype(np.float64)
    if not values.any() or not np.isfinite(values).all():
        return np.zeros(len(values), np.float32)
    counts_ns = name in _NANOSECOND_FIELDS and stamps.dtype.kind != "f"
    seconds = values * (1e-9 if counts_ns else _unit_s(values))
    earliest = seconds.min()
    origin = min((0.0, time_ns / SECOND), key=lambda candidate: abs(earliest - candidate))
    return (seconds - (origin if abs(earliest - origin) < 1 else earliest)).astype(np.float32)


def _unit_s(values: Floats) -> float:
    """The coarsest unit in which the values are Unix times, or else span no more than a scan can."""
    span = np.ptp(values)
    plausible = [unit for unit in _UNITS_S if span * unit <= _LONGEST_SCAN_S]
    unix = [unit for unit in plausible if _UNIX_SECONDS[0] < values[0] * unit < _UNIX_SECONDS[1]]
    # With no plausible unit the field is no clock, and every offset is zero.
    return next(iter(unix + plausible), 0.0)
