"""The LiDAR's path through a recording, in pieces that were each solved alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from calibration.geometry import invert
from foundation.arrays import Floats, Floats32, Integers, Mask
from foundation.timescales import SECOND
from rig.recordings.streams import Scan
from rig.trajectory.deskewing import moved, sweep_instants
from rig.trajectory.spline import Spline

TRUSTED_M = 0.05  # for a point 20 m away, over one step: a pixel at KITTI's focal length is 3 cm there


@dataclass(frozen=True, eq=False)
class Piece:
    """A few seconds of the path in a frame of their own, on the LiDAR's clock."""

    spline: Spline
    zero_ns: int  # the spline's start
    from_ns: int
    to_ns: int  # where the next piece takes over, unless a gap follows
    scans_ns: Integers
    sigmas: Floats  # (scans, 2): radians and metres, of the step from the scan before
    overlaps: Floats

    def at(self, times_ns: ArrayLike) -> Floats:
        return self.spline.at((np.asarray(times_ns, np.int64) - self.zero_ns) / SECOND)


class Trajectory:
    """Instants are the cameras': a LiDAR stamp plus `offset_ns`. A pose is NaN where it is not known.

    For each scan, `scans_ns` is its instant; `sigmas_rad` and `sigmas_m` are the standard deviations of the
    step that led to it, in its worst direction; and `overlaps` is the share of its surfaces that a neighbour saw.
    """

    def __init__(self, pieces: Sequence[Piece], anchors: Sequence[Floats | None], offset_ns: int = 0) -> None:
        """An anchor is T_world_lidar at its piece's first scan. It counts only at the start and after a gap."""
        self.offset_ns, self._pieces = offset_ns, pieces
        self._from_ns, self._to_ns = np.array([(each.from_ns, each.to_ns) for each in pieces]).T + offset_ns
        self._runs = np.cumsum(np.append(0, self._from_ns[1:] != self._to_ns[:-1]))
        self.scans_ns = np.concatenate([each.scans_ns for each in pieces]) + offset_ns
        self.sigmas_rad, self.sigmas_m = np.concatenate([each.sigmas for each in pieces]).T
        self.overlaps = np.concatenate([each.overlaps for each in pieces])
        self._T_world_pieces: list[Floats] = []
        T_world_last = np.eye(4)
        for index, (piece, anchor) in enumerate(zip(pieces, anchors, strict=True)):
            if index and self._runs[index] == self._runs[index - 1]:
                T_world_piece = self._T_world_pieces[-1] @ self._T_piece_piece(index - 1, index)
            else:
                T_world_piece = (T_world_last if anchor is None else anchor) @ invert(
                    piece.at(piece.scans_ns[0])
                )
            self._T_world_pieces.append(T_world_piece)
            T_world_last = T_world_piece @ piece.at(piece.to_ns)

    @property
    def trusted(self) -> Mask:
        """For each scan, whether the step that led to it is good enough to stack scans by."""
        return np.hypot(self.sigmas_m, 20 * self.sigmas_rad) <= TRUSTED_M

    def T_world_lidar(self, times_ns: ArrayLike) -> Floats:
        """(N, 4, 4), or (4, 4) for one instant. The world is the GPS/IMU's at the start, or else the first scan."""
        instants_ns = np.atleast_1d(np.asarray(times_ns, np.int64))
        owners, poses = self._owners(instants_ns), np.full((len(instants_ns), 4, 4), np.nan)
        for owner in np.unique(owners[owners >= 0]):
            own_ns = instants_ns[owners == owner] - self.offset_ns
            poses[owners == owner] = self._T_world_pieces[owner] @ self._pieces[owner].at(own_ns)
        return poses.reshape(*np.shape(times_ns), 4, 4)

    def T_lidar_lidar(self, at_ns: int, times_ns: ArrayLike) -> Floats:
        """From the LiDAR's frame at each of `times_ns` to its frame at `at_ns`; NaN across a gap.

        The result is the same to the last bit whichever other frames the trajectory was made for.
        """
        instants_ns = np.atleast_1d(np.asarray(times_ns, np.int64))
        owners, poses = self._owners(instants_ns), np.full((len(instants_ns), 4, 4), np.nan)
        if (home := int(self._owners(np.array([at_ns]))[0])) >= 0:
            T_lidar_home = invert(self._pieces[home].at(at_ns - self.offset_ns))
            for owner in np.unique(owners[(owners >= 0) & (self._runs[owners] == self._runs[home])]):
                T_piece_lidar = self._pieces[owner].at(instants_ns[owners == owner] - self.offset_ns)
                poses[owners == owner] = T_lidar_home @ self._T_piece_piece(home, owner) @ T_piece_lidar
        return poses.reshape(*np.shape(times_ns), 4, 4)

    def deskew(self, scan: Scan, at_ns: int | None = None, T_sensor_lidar: Floats | None = None) -> Floats32:
        """The points (N, 3) in the LiDAR's frame at `at_ns`, by default the scan's own instant; NaN if unknown.

        With `T_sensor_lidar` they come in that sensor's frame, at no further cost.
        """
        own_ns, instants_s = scan.time_ns + self.offset_ns, sweep_instants(scan.offsets_s)
        sweep_ns = own_ns + np.rint(instants_s * SECOND).astype(np.int64)
        poses = self.T_lidar_lidar(own_ns if at_ns is None else at_ns, sweep_ns)
        poses = poses if T_sensor_lidar is None else T_sensor_lidar @ poses
        return moved(scan.points, scan.offsets_s, instants_s, poses)

    def error_m(self, first_ns: int, second_ns: int, range_m: float = 20.0) -> float:
        """About how far a point at that range is misplaced when carried from one instant to the other."""
        owners = self._owners(np.array([first_ns, second_ns]))
        if owners.min() < 0 or self._runs[owners[0]] != self._runs[owners[1]]:
            return np.inf
        early, late = sorted(self._nearest_scan(instant_ns) for instant_ns in (first_ns, second_ns))
        steps = slice(min(early + 1, late), late + 1)  # within one scan, its own step stands for its skew
        shifts_m, turns_m = self.sigmas_m[steps], range_m * self.sigmas_rad[steps]
        # What geometry left open was bridged, and a bridge errs the same way at each step.
        bridged_m = shifts_m[shifts_m > TRUSTED_M / 5].sum()
        return float(np.sqrt(max(shifts_m @ shifts_m, bridged_m**2) + turns_m @ turns_m))

    def _nearest_scan(self, time_ns: int) -> int:
        first = max(int(np.searchsorted(self.scans_ns, time_ns)) - 1, 0)
        return first + int(np.abs(self.scans_ns[first : first + 2] - time_ns).argmin())

    def _owners(self, times_ns: Integers) -> Integers:
        """The piece that holds each instant, or -1."""
        owners = np.searchsorted(self._from_ns, times_ns, "right") - 1
        return np.where(times_ns < self._to_ns[owners], owners, -1)

    def _T_piece_piece(self, home: int, other: int) -> Floats:
        T = np.eye(4)
        for index in range(min(home, other), max(home, other)):
            before, after = self._pieces[index], self._pieces[index + 1]
            T = T @ before.at(before.to_ns) @ invert(after.at(after.from_ns))
        return T if home <= other else invert(T)
