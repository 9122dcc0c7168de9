"""Where scan lines cross the plate's edges and the squares' sides. These fix the board within its plane.

Scan lines are followed by the spacing of the rays, so ring numbers and the order of points do not matter.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from calibration.mounting.board.finding.rays import Rays, Struck, window_m
from calibration.mounting.board.poses import Print
from foundation.arrays import Floats, Integers, Mask

LEAST_MARKS = 4
_LEAST_LIKENESS = 0.45  # between the reflectance and a chessboard, of 1
_SHIFTS = np.linspace(-1.5, 1.5, 37)  # in squares
_GAP_STEPS = (1, 2, 3)  # a line has ended if these are all empty, since single returns do drop out


@dataclass(frozen=True, eq=False)
class Marks:
    """Rays that should meet the board on known lines: `normals` . place = `offsets_m` + `terms` . unknowns."""

    rays: Rays
    normals: Floats  # (N, 2)
    offsets_m: Floats  # from the print's middle
    terms: Floats  # (N, K)

    def noises(self, T_board_lidar: Floats, blur: float) -> Floats:
        """Each mark's noise against a usual one's.

        A mark lies anywhere between two returns, which matters little where its scan line runs along the board's
        line. `blur` is what the beam adds in every direction, as a share of that error.
        """
        directions = self.rays.directions @ T_board_lidar[:3, :3].T
        sweeps = np.cross(T_board_lidar[:3, 2], directions)
        along = (sweeps - directions * sweeps[:, 2:] / directions[:, 2:])[:, :2]
        return np.hypot(np.sum(along * self.normals, axis=1), blur) / np.sqrt(0.5 + blur**2)

    def over(self, noises: Floats) -> Marks:
        """With each miss divided by its noise."""
        return Marks(
            self.rays, self.normals / noises[:, None], self.offsets_m / noises, self.terms / noises[:, None]
        )


class ScanLines:
    """The rays on one plate, each with its neighbours along its scan line."""

    def __init__(self, struck: Struck) -> None:
        directions = struck.plate.directions
        # A second return, or a second turn, adds a ray but no spacing.
        repeats = KDTree(directions).query_pairs(1e-4, output_type="ndarray")[:, 1]
        single = np.setdiff1d(np.arange(len(directions)), repeats)
        self.rays, self._nearer = struck.plate[single], struck.nearer
        self._tree = KDTree(self.rays.directions)
        self._steps = self._local_steps()
        self._reach = 0.6 * float(np.median(np.linalg.norm(self._steps, axis=1)))

    def ends(self) -> Rays:
        """Half a step past each line's last return, unless something in front cut the line short."""
        shadows, origins, directions = KDTree(self._nearer.directions), [], []
        for steps in (self._steps, -self._steps):
            last = np.arange(len(self.rays))
            for count in _GAP_STEPS:
                beyond = self.rays.directions[last] + count * steps[last]
                last = last[~self._has(self._tree, beyond, 1) & ~self._has(shadows, beyond, 2)]
            origins.append(self.rays.origins[last])
            directions.append(self.rays.directions[last] + steps[last] / 2)
        return _aimed(np.concatenate(origins), np.concatenate(directions))

    def changes(self, brightness: Floats) -> Rays:
        """Where `brightness` changes sign between neighbours."""
        nearest = self._tree.query(self.rays.directions + self._steps)
        distances, following = np.asarray(nearest[0], float), np.asarray(nearest[1], np.int64)
        # A return is often lost just where the reflectance changes.
        lost = distances >= self._reach
        distances[lost], following[lost] = self._tree.query((self.rays.directions + 2 * self._steps)[lost])
        first = np.flatnonzero((distances < self._reach) & (brightness * brightness[following] < 0))
        second = following[first]
        share = (brightness[first] / (brightness[first] - brightness[second]))[:, None]
        origins, directions = (
            (1 - share) * each[first] + share * each[second]
            for each in (self.rays.origins, self.rays.directions)
        )
        return _aimed(origins, directions)

    def _local_steps(self) -> Floats:
        """(N, 3): from each ray to the next. It is the commonest way to a nearest neighbour."""
        directions = self.rays.directions
        neighbours = np.asarray(self._tree.query(directions, [2])[1])[:, 0]
        nearest = directions[neighbours % len(directions)] - directions
        lengths = np.linalg.norm(nearest, axis=1).clip(1e-9)
        units = nearest / lengths[:, None]
        way = np.linalg.eigh(units.T @ units)[1][:, 2]
        along = np.abs(units @ way) >= min(0.9, np.abs(units @ way).max())
        ways = way - directions * (directions @ way)[:, None]
        return np.asarray(ways * np.median(lengths[along]), float)

    def _has(self, tree: KDTree, directions: Floats, reaches: float) -> Mask:
        return np.isfinite(tree.query(directions, distance_upper_bound=reaches * self._reach)[0])


def guess_plate(ends: Sequence[Floats], sheet: Print) -> Floats:
    """The margins along x and y and the plate's offset from the print, from the places of all lines' ends."""
    places = np.concatenate(ends)
    places = places[(np.abs(places) < 0.95 * window_m(sheet)).all(axis=1)]
    sides = np.full((2, 2), np.nan)
    for axis, side in np.ndindex(2, 2):
        margins = (2 * side - 1) * places[:, axis] - sheet.halves_m[axis]
        beside = (np.abs(places[:, 1 - axis]) < sheet.halves_m[1 - axis]) & (margins > -0.15 * sheet.radius_m)
        if beside.sum() >= LEAST_MARKS:
            sides[axis, side] = np.median(margins[beside])
    sides = np.nan_to_num(np.where(np.isnan(sides), sides[:, ::-1], sides))
    return np.concatenate([sides.mean(axis=1), (sides[:, 1] - sides[:, 0]) / 2])


def edge_marks(ends: Rays, places: Floats, plate: Floats, sheet: Print, gate_m: float) -> Marks | None:
    """The ends that lie near one side of `plate`. Those on a hand, a tripod or a corner are left out."""
    centred = places - plate[2:]
    outside_m = np.abs(centred) - sheet.halves_m - plate[:2]
    kept = np.flatnonzero((np.abs(outside_m.max(axis=1)) < gate_m) & (outside_m.min(axis=1) < -gate_m))
    if len(kept) < LEAST_MARKS:
        return None
    axes = np.eye(2)[outside_m[kept].argmax(axis=1)]
    normals = axes * np.sign(centred[kept])
    return Marks(ends[kept], normals, axes @ sheet.halves_m, np.hstack([axes, normals]))


def square_marks(lines: ScanLines, T_board_lidar: Floats, sheet: Print) -> Marks | None:
    """The changes between black and white, if the reflectance shows the squares.

    Their one unknown is how far white spreads into black, as it does under a wide beam.
    """
    if sheet.squares_m is None:
        return None
    counts = np.rint(2 * sheet.halves_m / sheet.squares_m)
    cells = (lines.rays.on_board(T_board_lidar, sheet)[0] + sheet.halves_m) / sheet.squares_m
    printed = ((cells > 0) & (cells < counts)).all(axis=1)
    dark, light = np.percentile(lines.rays.reflectance[printed], [20, 80]) if printed.any() else (0, 0)
    if light <= dark:
        return None
    brightness = np.interp(lines.rays.reflectance, [dark, light], [-1, 1]) + 1e-9
    shift, sign = _lock_on(cells, brightness, counts)
    if not sign:
        return None
    rays = lines.changes(brightness)
    cells = (rays.on_board(T_board_lidar, sheet)[0] + sheet.halves_m) / sheet.squares_m + shift
    away = np.abs(cells - np.rint(cells))
    axes: Integers = away.argmin(axis=1)
    inner = ((cells > 0.5) & (cells < counts - 0.5)) | (
        (cells > 0) & (cells < counts) & (away > away[:, ::-1])
    )
    kept = np.flatnonzero(inner.all(axis=1) & (away.min(axis=1) < 0.25) & (away.max(axis=1) > 0.15))
    if len(kept) < 3 * LEAST_MARKS:
        return None
    normals, line = np.eye(2)[axes[kept]], np.rint(cells[kept, axes[kept]])
    white_beyond = sign * (-1.0) ** (line + np.floor(cells[kept, 1 - axes[kept]]))
    offsets_m = line * (normals @ sheet.squares_m) - normals @ sheet.halves_m
    return Marks(rays[kept], normals, offsets_m, -white_beyond[:, None])


def _lock_on(cells: Floats, brightness: Floats, counts: Floats) -> tuple[Floats, float]:
    """The shift, in squares, that best lays a chessboard over the reflectance, and its first square's sign.

    The sign is 0 if nothing fits.
    """
    few = slice(None, None, len(cells) // 2000 + 1)
    cells, brightness = np.nan_to_num(cells[few], nan=-9), brightness[few]
    shifted = cells.T[:, None] + _SHIFTS[:, None]
    across, down = (
        np.clip(2 * np.sin(np.pi * shifted), -1, 1) * (shifted > 0) * (shifted < counts[:, None, None])
    )
    likeness = (across * brightness) @ down.T
    # A shift by a whole square fits as well where the scan does not reach the print's border.
    favoured = np.abs(likeness) * (1 - 0.05 * np.hypot(_SHIFTS[:, None], _SHIFTS))
    i, j = np.unravel_index(favoured.argmax(), favoured.shape)
    fits = abs(likeness[i, j]) > _LEAST_LIKENESS * np.abs(across[i] * down[j]).sum()
    return _SHIFTS[[i, j]], float(np.sign(likeness[i, j]) * fits)


def _aimed(origins: Floats, directions: Floats) -> Rays:
    nothing = np.zeros(len(origins))
    return Rays(origins, directions / np.linalg.norm(directions, axis=1, keepdims=True), nothing, nothing)
