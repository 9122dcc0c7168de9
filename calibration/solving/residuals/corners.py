"""A camera's sightings of a board's corners, as observations for the least-squares core."""

from collections.abc import Hashable, Mapping

import numpy as np

from calibration.boards.detection import Detection
from calibration.cameras import Camera
from calibration.geometry import adjoint, invert
from calibration.least_squares.problem import POSE, Unknowns
from calibration.solving.residuals.shape import BoardShape
from foundation.arrays import Floats


def lens_block(camera: str) -> Hashable:
    """The name under which `Camera.intrinsics` are unknown."""
    return "lens", camera


def place_block(sensor: str) -> Hashable:
    """The name under which T_rig_sensor is unknown."""
    return "place", sensor


def shape_block(sheet: int) -> Hashable:
    return "shape", sheet


def camera_at(at: Unknowns, name: str, start: Camera) -> Camera:
    """`start`, with whatever of it is unknown taken from `at`."""
    return start.changed(at.shared.get(lens_block(name)), at.shared.get(place_block(name)))


class BoardCorners:
    """One camera and one sheet. A view's pose is T_rig_board, and its points are all the board's corners."""

    least_noise = 1e-3

    def __init__(self, name: str, camera: Camera, shape: BoardShape, found: Mapping[int, Detection]) -> None:
        """`found` is by the view's index."""
        self.name, self._camera, self._shape = name, camera, shape
        self._sheet = next(iter(found.values())).sheet
        self.blocks: tuple[Hashable, ...] = lens_block(name), shape_block(self._sheet), place_block(name)
        self.views = np.array(list(found))
        self.seen = np.zeros((len(found), shape.nominal.shape[1]), bool)
        self._pixels = np.zeros((2, *self.seen.shape))
        rows = np.repeat(np.arange(len(found)), [len(each) for each in found.values()])
        ids = np.concatenate([each.ids for each in found.values()])
        self.seen[rows, ids] = True
        self._pixels[:, rows, ids] = np.concatenate([each.pixels for each in found.values()]).T
        self._latest: tuple[Unknowns, Camera, Floats, Floats] | None = None

    def misses(self, at: Unknowns) -> Floats:
        camera, _, points = self._placed(at)
        return camera.formula(points) - self._pixels

    def derivatives(self, at: Unknowns, groups: slice) -> tuple[Floats, Floats]:
        camera, T_cam_board, points = self._placed(at)
        T_cam_board, points = T_cam_board[groups], points[:, groups]
        lens, shape, place = (len(at.columns(block)) for block in self.blocks)
        own = POSE + lens + shape
        rows = np.empty((own, 2, *points.shape[1:]))
        camera.differentiate(points, rows[: POSE + lens])
        if shape:
            by_corner = T_cam_board[:, :3, :3].mT @ rows[3:POSE].transpose(1, 2, 0, 3)
            np.einsum("kan,dgan->kdgn", self._shape.terms, by_corner, out=rows[POSE + lens :])
        chain = np.tile(np.eye(own, own + place), (len(T_cam_board), 1, 1))
        chain[:, :POSE, :POSE] = adjoint(T_cam_board)
        if place:
            chain[:, :POSE, own:] = -np.eye(POSE)
        return rows, chain

    def _placed(self, at: Unknowns) -> tuple[Camera, Floats, Floats]:
        """The camera, each T_cam_board, and the corners (3, G, N) in the camera's frame."""
        if self._latest is None or self._latest[0] is not at:
            camera = camera_at(at, self.name, self._camera)
            amounts = at.shared.get(shape_block(self._sheet), self._shape.of_sheet(self._sheet))
            corners = self._shape.nominal + self._shape.offsets(amounts)
            T_cam_board = invert(camera.T_rig_sensor) @ at.views[self.views]
            rows = T_cam_board.transpose(1, 0, 2)[:3]
            points = rows[..., :3] @ corners + rows[..., 3:]
            points[:, ~self.seen] = [[0], [0], [1]]  # an unseen corner may lie where the lens has no value
            self._latest = at, camera, T_cam_board, points
        return self._latest[1:]
