"""How two scans' patches disagree, as normal equations for a small motion of the first."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foundation.arrays import Floats, Floats32, Mask
from foundation.compiled import kernel
from rig.trajectory.registration.patches import Patches

_COLUMNS = 128  # each way. The grid wraps round, so that it needs no bounds.
_LEAST_COSINE = 0.85
_KNEE = 3.0  # in standard deviations: a miss this large counts a quarter
_LEVERS = np.array([10.0, 10.0, 10.0, 1.0, 1.0, 1.0])  # metres, which make turns comparable with shifts
# A pair adds the products of: its six derivatives, its miss, 1, both its times, and its normal's tilt.
_MISS, _ONE, _TIMES, _TILT, _TERMS = 6, 7, slice(8, 10), 10, 11


@dataclass(frozen=True, eq=False)
class Target:
    """Patches sorted into upright columns."""

    rows: Floats32  # centre, normal, time, variances
    starts: NDArray[np.int32]
    reach_m: float

    @staticmethod
    def of(patches: Patches, reach_m: float) -> Target:
        x, y = (np.floor(patches.centres[:, :2] / reach_m).astype(np.int32) % _COLUMNS).T
        columns = (x * _COLUMNS + y).astype(np.int16)
        starts = np.cumsum(np.bincount(columns + 1, minlength=_COLUMNS**2 + 1), dtype=np.int32)
        rows = np.column_stack(list(vars(patches).values()))
        return Target(rows[np.argsort(columns, kind="stable")], starts, reach_m)


@dataclass(frozen=True, eq=False)
class Agreement:
    """For any stack of scan pairs, by sector of the sweep. A motion is a turn about a pivot, then a shift."""

    products: Floats  # (..., sectors, terms, terms)
    facing: Floats  # (..., 3, 3): the sum of the agreeing patches' normals times themselves

    @property
    def count(self) -> Floats:
        return np.trace(self.facing, axis1=-2, axis2=-1)

    @property
    def grip(self) -> Floats:
        """How many agreeing patches face the direction that fewest face. Road and walls fit any speed."""
        return np.asarray(np.linalg.eigvalsh(self.facing)[..., 0], float)

    @property
    def offsets_s(self) -> Floats:
        """(..., sectors, 2): the mean time within each of the two scans."""
        return self.products[..., _ONE, _TIMES] / (self.products[..., _ONE, _ONE, None] + 1e-30)

    @property
    def firm(self) -> Mask:
        """Whether geometry leaves no motion open."""
        return np.asarray(self._directions()[1].all(axis=-1))

    def equations(self) -> tuple[Floats, Floats]:
        """Curvatures (..., sectors, 6, 6) and gradients, silent on the motions that geometry leaves open."""
        directions, held = self._directions()
        kept = (directions * held[..., None, :]) @ directions.mT * _LEVERS / _LEVERS[:, None]
        keep = kept[..., None, :, :]
        gradients = keep.mT @ self.products[..., :6, _MISS, None]
        return keep.mT @ self.products[..., :6, :6] @ keep, gradients[..., 0]

    def _directions(self) -> tuple[Floats, Mask]:
        """Six motions as columns, and which of them the surfaces hold.

        Noisy normals seem to resist sliding along a tunnel. A direction counts only if it is held much more
        firmly than that noise explains.
        """
        total = self.products.sum(axis=-3)
        firmness, directions = np.linalg.eigh(total[..., :6, :6] / np.outer(_LEVERS, _LEVERS))
        return directions, firmness > (4 * total[..., _TILT, _TILT] + 5e-4 * total[..., _ONE, _ONE])[
            ..., None
        ]


def compare(
    source: Patches, T: Floats, target: Target, pivot: Floats, slack_m: float, sectors: int = 1
) -> Agreement:
    """With `source` moved by T. Misses well beyond `slack_m` and the noise are taken for things that moved."""
    products, facing = np.zeros((sectors, _TERMS, _TERMS)), np.zeros((3, 3))
    if len(source):
        first_s = float(source.offsets_s.min())
        rate = sectors / (float(source.offsets_s.max()) - first_s + 1e-6)
        own = source.centres, source.normals, source.offsets_s, source.variances, np.ascontiguousarray(T)
        other = target.rows, target.starts, target.reach_m
        _compare(*own, *other, pivot.copy(), slack_m, first_s, rate, products, facing)
    return Agreement(products, facing)


@kernel
def _compare(
    centres: Floats32,
    normals: Floats32,
    offsets_s: Floats32,
    variances: Floats32,
    T: Floats,
    rows: Floats32,
    starts: NDArray[np.int32],
    reach_m: float,
    pivot: Floats,
    slack_m: float,
    first_s: float,
    rate: float,
    products: Floats,
    facing: Floats,
) -> None:
    terms, p, n = np.empty(_TERMS), np.empty(3), np.empty(3)
    for i in range(len(centres)):
        for a in range(3):
            p[a] = T[a, 0] * centres[i, 0] + T[a, 1] * centres[i, 1] + T[a, 2] * centres[i, 2] + T[a, 3]
            n[a] = T[a, 0] * normals[i, 0] + T[a, 1] * normals[i, 1] + T[a, 2] * normals[i, 2]
        x, y, z, nx, ny, nz = p[0], p[1], p[2], n[0], n[1], n[2]
        best, nearest = np.int64(-1), reach_m * reach_m
        east, north = int(np.floor(x / reach_m)), int(np.floor(y / reach_m))
        for around in range(9):
            column = ((east + around // 3 - 1) & _COLUMNS - 1) * _COLUMNS + (
                (north + around % 3 - 1) & _COLUMNS - 1
            )
            for j in range(np.uint32(starts[column]), np.uint32(starts[column + 1])):
                square = (x - rows[j, 0]) ** 2 + (y - rows[j, 1]) ** 2 + (z - rows[j, 2]) ** 2
                if square < nearest and nx * rows[j, 3] + ny * rows[j, 4] + nz * rows[j, 5] > _LEAST_COSINE:
                    best, nearest = np.int64(j), square
        if best < 0:
            continue
        # Along the mean of the two normals, the curve of a trunk or a car's side cancels.
        nx, ny, nz = nx + rows[best, 3], ny + rows[best, 4], nz + rows[best, 5]
        length = np.sqrt(nx * nx + ny * ny + nz * nz)
        nx, ny, nz = nx / length, ny / length, nz / length
        miss = nx * (x - rows[best, 0]) + ny * (y - rows[best, 1]) + nz * (z - rows[best, 2])
        tilt = (variances[i, 1] + rows[best, 8]) / 4
        variance = variances[i, 0] + rows[best, 7] + tilt * nearest
        share = 1 / (1 + miss * miss / (_KNEE**2 * variance + slack_m**2)) ** 2
        x, y, z = x - pivot[0], y - pivot[1], z - pivot[2]
        terms[0], terms[1], terms[2] = y * nz - z * ny, z * nx - x * nz, x * ny - y * nx
        terms[3], terms[4], terms[5], terms[_MISS], terms[_ONE] = nx, ny, nz, miss, 1.0
        terms[8], terms[9], terms[_TILT] = offsets_s[i], rows[best, 6], np.sqrt(tilt)
        sector, weight = min(int((offsets_s[i] - first_s) * rate), len(products) - 1), share / variance
        for a in range(_TERMS):
            weighted = weight * terms[a]
            for b in range(_TERMS):
                products[sector, a, b] += weighted * terms[b]
        for a in range(3):
            for b in range(3):
                facing[a, b] += share * terms[3 + a] * terms[3 + b]
