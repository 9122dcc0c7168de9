"""A scan as a few thousand flat patches. Each is the mean of many points, so most range noise is gone."""

from dataclasses import dataclass

import numpy as np

from foundation.arrays import Floats, Floats32, Integers, Mask
from foundation.compiled import inlined, kernel

_NEAREST_M, _FARTHEST_M = 2.0, 120.0  # nearer than this is the vehicle itself
_CELL_M = 0.5
_LEVELS = 4  # a cell that holds too little joins its neighbours in one twice as large
_SLOTS = 1 << 16
_MOST_CELLS = _SLOTS * 3 // 4
_SUMS = 11  # count, x y z, time, xx xy xz yy yz zz
_BITS, _MIDDLE = 10, 512


@dataclass(frozen=True, eq=False)
class Patches:
    centres: Floats32  # (N, 3)
    normals: Floats32  # towards the sensor
    offsets_s: Floats32
    variances: Floats32  # (N, 2): of the centre along the normal, and of the normal's tilt

    def __len__(self) -> int:
        return len(self.centres)

    def only(self, chosen: Mask | slice) -> Patches:
        return Patches(*(np.ascontiguousarray(each[chosen]) for each in vars(self).values()))

    def thinned(self, most: int) -> Patches:
        return self.only(slice(None, None, len(self) // most + 1))


def flat_patches(points: Floats32, offsets_s: Floats32) -> Patches:
    """In the sensor's frame, each at its own time."""
    offsets_s = np.ascontiguousarray(offsets_s, np.float32)
    middle_s = (float(offsets_s.min()) + float(offsets_s.max())) / 2 if len(points) else 0.0
    table, keys = np.zeros(_SLOTS, np.int64), np.empty(_MOST_CELLS, np.int64)
    sums, rows = np.empty((_MOST_CELLS, _SUMS)), np.empty((_MOST_CELLS, 9), np.float32)
    cells = _sum_cells(np.ascontiguousarray(points, np.float32), offsets_s, middle_s, table, keys, sums)
    rows = rows[: _fit_cells(cells, table, keys, sums, rows)]
    return Patches(rows[:, :3].copy(), rows[:, 3:6].copy(), rows[:, 6].copy(), rows[:, 7:].copy())


@inlined
def _cell(key: int, cells: int, table: Integers, keys: Integers, sums: Floats) -> int:
    """The key's row, which is row `cells` if it is new. The table holds rows plus one."""
    slot = (key * 2654435761 >> 20) & (_SLOTS - 1)
    while table[slot] and keys[table[slot] - 1] != key:
        slot = (slot + 1) & (_SLOTS - 1)
    if not table[slot]:
        table[slot], keys[cells] = cells + 1, key
        for column in range(_SUMS):
            sums[cells, column] = 0
    return table[slot] - 1


@kernel
def _sum_cells(
    points: Floats32, offsets_s: Floats32, middle_s: float, table: Integers, keys: Integers, sums: Floats
) -> int:
    cells, last, row = 0, -1, 0
    for i in range(len(points)):
        x, y, z = np.float64(points[i, 0]), np.float64(points[i, 1]), np.float64(points[i, 2])
        if not _NEAREST_M**2 < x * x + y * y + z * z < _FARTHEST_M**2 or cells == _MOST_CELLS:
            continue
        # A sweep's two ends meet, but the vehicle has moved on in between.
        key = int(offsets_s[i] > middle_s)
        for value in (x, y, z):
            key = key << _BITS | int(value / _CELL_M + _MIDDLE)
        if key != last:
            row, last = _cell(key, cells, table, keys, sums), key
            cells = max(cells, row + 1)
        terms = 1.0, x, y, z, np.float64(offsets_s[i]), x * x, x * y, x * z, y * y, y * z, z * z
        for column in range(_SUMS):
            sums[row, column] += terms[column]
    return cells


@inlined
def _flattest(xx: float, xy: float, xz: float, yy: float, yz: float, zz: float) -> tuple[float, ...]:
    """A covariance's two least eigenvalues, and the direction of the least."""
    mean = (xx + yy + zz) / 3
    a, b, c = xx - mean, yy - mean, zz - mean
    spread = np.sqrt((a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6) + 1e-15
    determinant = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz)
    angle = np.arccos(min(max(determinant / (2 * spread**3), -1.0), 1.0)) / 3
    least = mean + 2 * spread * np.cos(angle + 2 * np.pi / 3)
    middle = 2 * mean - least - 2 * spread * np.cos(angle)
    # Every column of the adjugate lies along that direction, and the longest is the most exact.
    a, b, c = xx - least, yy - least, zz - least
    u, v, w = b * c - yz * yz, a * c - xz * xz, a * b - xy * xy
    if u >= v and u >= w:
        x, y, z = u, xz * yz - xy * c, xy * yz - xz * b
    elif v >= w:
        x, y, z = xz * yz - xy * c, v, xy * xz - a * yz
    else:
        x, y, z = xy * yz - xz * b, xy * xz - a * yz, w
    length = np.sqrt(x * x + y * y + z * z) + 1e-30
    return max(least, 0.0), middle, x / length, y / length, z / length


@inlined
def _fit(s: Floats, level: int, row: Floats32) -> int:
    """1 if the cell gives the patch `row`, 0 if it should join a larger cell, and -1 if it is not flat."""
    count, size_m = s[0], _CELL_M * (1 << level)
    if count < 7:
        return 0
    x, y, z = s[1] / count, s[2] / count, s[3] / count
    xx, xy, xz = s[5] / count - x * x, s[6] / count - x * y, s[7] / count - x * z
    yy, yz, zz = s[8] / count - y * y, s[9] / count - y * z, s[10] / count - z * z
    thickness, breadth, nx, ny, nz = _flattest(xx, xy, xz, yy, yz, zz)
    distance_m = nx * x + ny * y + nz * z
    # One laser's trace, however it bends, lies in a plane through the sensor.
    if breadth < (0.03 + 0.07 * size_m) ** 2 or abs(distance_m) < 0.3:
        return 0
    if thickness > min(breadth / 5, 0.07**2):
        return -1
    if level == 0 and abs(nz) > 0.95:  # the road would outnumber all else
        return 0
    side = -np.sign(distance_m)
    roughness = 0.05 * thickness + max(thickness - 0.022**2, 0.0)
    variance = 0.004**2 + thickness / (count - 3) + roughness
    tilt = (thickness / (count - 3) + 0.2 * roughness) / breadth
    values = x, y, z, side * nx, side * ny, side * nz, s[4] / count, variance, tilt
    for column in range(len(values)):
        row[column] = values[column]
    return 1


@kernel
def _fit_cells(cells: int, table: Integers, keys: Integers, sums: Floats, rows: Floats32) -> int:
    found, spare = 0, np.empty(_SUMS)
    for level in range(_LEVELS):
        for slot in range(_SLOTS):
            table[slot] = 0
        parents, lowest = 0, (1 + (1 << _BITS) + (1 << 2 * _BITS)) << level
        for cell in range(cells):
            outcome = _fit(sums[cell], level, rows[found])
            found += outcome == 1
            if outcome == 0:  # parents take the rows of cells that are done with
                for column in range(_SUMS):
                    spare[column] = sums[cell, column]
                parent = _cell(keys[cell] & ~lowest, parents, table, keys, sums)
                parents = max(parents, parent + 1)
                for column in range(_SUMS):
                    sums[parent, column] += spare[column]
        cells = parents
    return found
