"""A LiDAR's sightings of a board, as observations for the least-squares core. A view's pose is T_rig_board."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from calibration.geometry import adjoint, invert
from calibration.least_squares.problem import POSE, Unknowns
from calibration.mounting.board.finding.marks import Marks
from calibration.mounting.board.finding.rays import Rays
from calibration.mounting.board.poses import Print
from calibration.solving.residuals.corners import place_block
from foundation.arrays import Floats


def range_bias_block(lidar: str) -> Hashable:
    """By how much its ranges read long."""
    return "range_bias", lidar


def plate_block(lidar: str) -> Hashable:
    """The plate's margins along x and y, and its offset from the print. The beam's width is in the margins."""
    return "plate", lidar


def spread_block(lidar: str) -> Hashable:
    """How far white squares seem to reach into black ones."""
    return "white_spread", lidar


class _RaysOnBoards:
    """Rays cut by each view's plane. A miss is one number of that crossing, less `terms` . unknowns."""

    least_noise = 2e-4

    def __init__(self, lidar: str, own: Hashable, rays: Mapping[int, Rays], terms: Sequence[Floats]) -> None:
        self.blocks: tuple[Hashable, ...] = own, place_block(lidar)
        self.views = np.array(list(rays))
        counts = np.array([len(each) for each in rays.values()])
        self.seen = np.arange(counts.max()) < counts[:, None]
        self._origins = self._padded([each.origins for each in rays.values()])
        self._directions = self._padded([each.directions for each in rays.values()])
        self._terms = self._padded(terms)

    def _padded(self, groups: Sequence[Floats]) -> Floats:
        """(..., G, N) from G arrays (n, ...), each repeated to fill its row."""
        rows = np.array([each[np.arange(self.seen.shape[1]) % len(each)] for each in groups])
        return np.ascontiguousarray(np.moveaxis(rows, (0, 1), (-2, -1)))

    def _crossings(self, at: Unknowns, groups: slice) -> tuple[Floats, Floats, Floats, Floats]:
        """T_board_lidar; and in the board's frame the rays' directions, lengths and ends."""
        T = invert(at.views[self.views[groups]]) @ at.shared[self.blocks[1]]
        origins, directions = (
            (T[:, :3, :3] @ each[:, groups].swapaxes(0, 1)).swapaxes(0, 1)
            for each in (self._origins, self._directions)
        )
        origins = origins + T[:, :3, 3].T[..., None]
        reach = -origins[2] / directions[2]
        return T, directions, reach, origins + reach * directions

    def _own_part(self, at: Unknowns) -> Floats:
        return np.tensordot(at.shared[self.blocks[0]], self._terms, 1)

    def _chained(
        self, T_board_lidar: Floats, ends: Floats, slopes: Floats, groups: slice
    ) -> tuple[Floats, Floats]:
        """From the misses' `slopes` by a shift of the rays in the board's frame."""
        rows = np.concatenate([np.cross(ends, slopes, axis=0), slopes, -self._terms[:, groups]])
        chain = np.tile(np.eye(len(rows), len(rows) + POSE), (len(T_board_lidar), 1, 1))
        chain[:, :POSE, :POSE] = -np.eye(POSE)
        chain[:, :POSE, len(rows) :] = adjoint(T_board_lidar)
        return rows[:, None], chain


class BoardRanges(_RaysOnBoards):
    """Misses are along the rays, as the noise is. Across the plane they would tilt it towards the rays."""

    def __init__(self, lidar: str, rays: Mapping[int, Rays]) -> None:
        super().__init__(
            lidar, range_bias_block(lidar), rays, [-np.ones((len(each), 1)) for each in rays.values()]
        )
        self._ranges_m = self._padded([each.ranges_m for each in rays.values()])

    def misses(self, at: Unknowns) -> Floats:
        return (self._crossings(at, slice(None))[2] - self._own_part(at) - self._ranges_m)[None]

    def derivatives(self, at: Unknowns, groups: slice) -> tuple[Floats, Floats]:
        T, directions, _, ends = self._crossings(at, groups)
        slopes = np.zeros(ends.shape)
        slopes[2] = -1 / directions[2]
        return self._chained(T, ends, slopes, groups)


class BoardLines(_RaysOnBoards):
    """Misses are across lines on the board. They use a ray's direction alone, so range noise is not in them."""

    def __init__(self, lidar: str, own: Hashable, marks: Mapping[int, Marks], sheet: Print) -> None:
        rays = {view: each.rays for view, each in marks.items()}
        super().__init__(lidar, own, rays, [each.terms for each in marks.values()])
        self._normals = self._padded([each.normals for each in marks.values()])
        self._offsets_m = self._padded(
            [each.offsets_m + each.normals @ sheet.middle[:2] for each in marks.values()]
        )

    def misses(self, at: Unknowns) -> Floats:
        ends = self._crossings(at, slice(None))[3]
        return np.asarray(np.sum(self._normals * ends[:2], axis=0) - self._offsets_m - self._own_part(at))[
            None
        ]

    def derivatives(self, at: Unknowns, groups: slice) -> tuple[Floats, Floats]:
        T, directions, _, ends = self._crossings(at, groups)
        normals = self._normals[:, groups]
        slopes = np.concatenate([normals, -np.sum(normals * directions[:2], axis=0)[None] / directions[2]])
        return self._chained(T, ends, slopes, groups)
