"""A scan as rays, and those of them that strike the board."""

from dataclasses import dataclass

import numpy as np

from calibration.geometry import transform_points
from calibration.mounting.board.poses import Print
from foundation.arrays import Floats, Floats32, Integers, Mask

LEAST_POINTS = 15
WIDEST_MARGIN = 0.9  # of the plate around the print, in radii of the print
_SEARCH_M = 0.12  # either side of where the board is expected
_LEAST_GATE_M = 0.03
_LEAST_COSINE = 0.2  # of incidence


@dataclass(frozen=True, eq=False)
class Rays:
    """In the LiDAR's frame."""

    origins: Floats  # (N, 3)
    directions: Floats  # (N, 3), unit vectors
    ranges_m: Floats
    reflectance: Floats  # in any unit; all alike if the source has none

    def __len__(self) -> int:
        return len(self.ranges_m)

    def __getitem__(self, which: Integers | Mask | slice) -> Rays:
        return Rays(
            self.origins[which], self.directions[which], self.ranges_m[which], self.reflectance[which]
        )

    @property
    def points(self) -> Floats:
        return self.origins + self.directions * self.ranges_m[:, None]

    def on_board(self, T_board_lidar: Floats, sheet: Print) -> tuple[Floats, Floats]:
        """Where each crosses the board's plane, (N, 2) from the print's middle, and how far behind it ends."""
        origins = transform_points(T_board_lidar, self.origins) - sheet.middle
        directions = self.directions @ T_board_lidar[:3, :3].T
        with np.errstate(all="ignore"):
            reach = -origins[:, 2] / directions[:, 2]
            reach[~(reach > 0) | (np.abs(directions[:, 2]) < _LEAST_COSINE)] = np.nan
        places = origins[:, :2] + reach[:, None] * directions[:, :2]
        return places, (self.ranges_m - reach) * np.abs(directions[:, 2])


@dataclass(frozen=True, eq=False)
class Sweep:
    """A whole scan, in a third of the memory that its rays would take."""

    points: Floats32
    heights_m: Floats32  # of each point's laser
    reflectance: Floats32

    @classmethod
    def of(cls, points: Floats32, reflectance: Floats32, rings: Integers) -> Sweep:
        """`rings` may all be -1."""
        return cls(points, _laser_heights(points.astype(float), rings).astype(np.float32), reflectance)

    def towards(self, centre: Floats, reach_m: float) -> Rays:
        """The rays that pass that near a place."""
        origins = np.zeros(self.points.shape)
        origins[:, 2] = self.heights_m
        paths, offsets = self.points - origins, centre - origins
        ranges_m = np.sqrt(np.einsum("ni,ni->n", paths, paths)).clip(1e-9)
        along = np.einsum("ni,ni->n", offsets, paths) / ranges_m
        near = np.flatnonzero((along > 0) & (np.einsum("ni,ni->n", offsets, offsets) - along**2 < reach_m**2))
        directions = paths[near] / ranges_m[near, None]
        return Rays(origins[near], directions, ranges_m[near], self.reflectance[near].astype(float))


@dataclass(frozen=True, eq=False)
class Struck:
    """What one scan shows of the board."""

    plate: Rays  # that end in the board's plane, on or near the print
    places: Floats  # of those, (N, 2) from the print's middle
    printed: Mask  # which of those are on the print
    nearer: Rays  # that end on something in front


def strike(rays: Rays, T_board_lidar: Floats, sheet: Print) -> Struck | str:
    """The board's points, about where they are expected, or why there are none."""
    places, behind_m = rays.on_board(T_board_lidar, sheet)
    inside = np.asarray((np.abs(places) < sheet.halves_m).all(axis=1))
    if inside.sum() < LEAST_POINTS or _width_m(places[inside]) < 0.06 * sheet.radius_m:
        return OUT_OF_VIEW
    terms = np.column_stack([np.ones(len(rays)), places])
    kept = inside & (np.abs(behind_m) < _SEARCH_M)
    if kept.sum() < LEAST_POINTS:
        return NOT_THERE
    # The scan's own plane picks the points, so that the choice does not favour the present estimate.
    off_m = behind_m - np.median(behind_m[kept])
    for spreads in (2, 2.5, 3, 4):
        gate_m = max(spreads * 1.48 * float(np.median(np.abs(off_m[kept]))), _LEAST_GATE_M * spreads / 4)
        core = kept & (np.abs(off_m) <= gate_m)
        off_m = behind_m - terms @ np.linalg.lstsq(terms[core], behind_m[core])[0]
    on_plane = np.asarray((np.abs(off_m) < gate_m) & (np.abs(places) < window_m(sheet)).all(axis=1))
    hits, through = (int(np.sum(inside & each)) for each in (on_plane, off_m > gate_m))
    if hits < max(LEAST_POINTS, through, 0.3 * int(inside.sum())):
        return NOT_THERE
    return Struck(rays[on_plane], places[on_plane], inside[on_plane], rays[off_m < -gate_m])


OUT_OF_VIEW = "fewer than two scan lines cross the board"
NOT_THERE = "the scan has no board where the cameras see it"


def window_m(sheet: Print) -> Floats:
    """Half the size of the largest plate that is looked for."""
    return sheet.halves_m + WIDEST_MARGIN * sheet.radius_m


def _width_m(places: Floats) -> float:
    return float(np.sqrt(max(np.linalg.eigvalsh(np.cov(places.T))[0], 0)))


def _laser_heights(points: Floats, rings: Integers) -> Floats:
    """Of each point's laser on the spin axis: an HDL-64E's are 0.2 m above its origin. Zero if unknown."""
    labels = rings + 1
    across, up = np.hypot(points[:, 0], points[:, 1]), points[:, 2]
    counts = np.bincount(labels).clip(1)

    def mean(values: Floats) -> Floats:
        return np.bincount(labels, values) / counts

    variances = mean(across**2) - mean(across) ** 2
    slopes = (mean(across * up) - mean(across) * mean(up)) / variances.clip(1e-9)
    heights = mean(up) - slopes * mean(across)
    scatter = np.sqrt(mean((up - heights[labels] - slopes[labels] * across) ** 2))
    is_cone = (variances > 0.05**2) & (scatter < 0.01 * np.sqrt(variances.clip(0))) & (counts > 50)
    return np.where(is_cone, heights, 0)[labels]
