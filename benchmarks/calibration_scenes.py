"""The simulated vehicle's cameras and a bent board, for the calibration benchmarks."""

import cv2
import numpy as np

from calibration.boards.boards import Board
from calibration.boards.detection import Detection
from calibration.cameras import Camera
from calibration.geometry import invert, make_transform, motions, transform_points
from calibration.solving.views import Shot, Views
from foundation.arrays import Floats, Pixels
from rig.simulation.world.casting.sensor import raw_frame
from rig.simulation.world.mounts import true_calibration

SIZE_PX = 1920, 1200
_WARM_LIGHT = np.array([1.0, 0.9, 0.7], np.float32)[:, None, None]


def vehicle_cameras(seed: int) -> dict[str, Camera]:
    return true_calibration({"left": SIZE_PX, "right": SIZE_PX}, None, None, seed).cameras


def height_m(board: Board, x: Floats, y: Floats, bend_m: float) -> Floats:
    """A sag and a twist, `bend_m` or so from peak to trough. It is no polynomial, as the solver's is."""
    across, down = np.pi * x / board.corners[:, 0].max(), np.pi * y / board.corners[:, 1].max()
    return bend_m * (0.6 * np.sin(across) + 0.3 * np.sin(down) + 0.15 * np.cos(across) * np.cos(down))


def board_poses(
    cameras: dict[str, Camera], board: Board, count: int, rng: np.random.Generator
) -> list[Floats]:
    """T_rig_board, tilted up to 35 degrees each way, with all the squares in every camera."""
    middle, side = board.corners.mean(axis=0), board.corners[1, 0]
    outline = (middle + 1.4 * side) * [[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]
    poses: list[Floats] = []
    while len(poses) < count:
        turn = np.radians(rng.uniform(-1, 1, 3) * (35, 35, 20))
        place = np.append(rng.uniform(-1, 1, 2) * (0.5, 0.3), 1) * rng.uniform(1.6, 3.6)
        T = motions(np.append(turn, place))
        points = [transform_points(invert(camera.T_rig_sensor) @ T, outline) for camera in cameras.values()]
        pixels = np.array(
            [camera.project(each) for camera, each in zip(cameras.values(), points, strict=True)]
        )
        if ((pixels > 0) & (pixels < SIZE_PX)).all():
            poses.append(T @ make_transform(np.eye(3), -middle))
    return poses


def noisy_views(
    cameras: dict[str, Camera],
    board: Board,
    poses: list[Floats],
    rng: np.random.Generator,
    bend_m: float = 0.0,
) -> Views:
    """OpenCV's projections, with 0.1 px of noise."""
    corners = board.corners + np.outer(height_m(board, *board.corners.T[:2], bend_m), [0, 0, 1])

    def seen(camera: Camera, T_rig_board: Floats) -> Detection:
        points = transform_points(invert(camera.T_rig_sensor) @ T_rig_board, corners)
        pixels = cv2.projectPoints(points, np.zeros(3), np.zeros(3), camera.K, camera.distortion)[0][:, 0]
        return Detection(np.arange(len(corners)), pixels + rng.normal(0, 0.1, pixels.shape))

    return {Shot(i): {name: seen(camera, T) for name, camera in cameras.items()} for i, T in enumerate(poses)}


class Photographer:
    """Raw RGGB frames of a bent chessboard, with the simulator's blur and noise."""

    def __init__(self, camera: Camera, board: Board, bend_m: float) -> None:
        self._camera, self._board, self._bend_m = camera, board, bend_m
        width, height = camera.size_px
        self._rays = camera.unproject(np.mgrid[:height, :width][::-1].reshape(2, -1).T).reshape(
            height, width, 3
        )

    def photograph(self, T_rig_board: Floats, seed: list[int]) -> Pixels:
        board, side = self._board, self._board.corners[1, 0]
        T_board_cam = invert(T_rig_board) @ self._camera.T_rig_sensor
        middle = board.corners.mean(axis=0)
        rim = self._camera.project(
            transform_points(
                invert(T_board_cam), middle + (board.corners - middle) * (1 + 2 * side / middle.clip(side))
            )
        )
        (left, top), (right, bottom) = (
            np.nanmin(rim, axis=0).clip(0).astype(int),
            np.nanmax(rim, axis=0).astype(int),
        )
        window = np.s_[top:bottom, left:right]
        x, y, z = (self._rays[window] @ T_board_cam[:3, :3].T).transpose(2, 0, 1)
        origin, lift = T_board_cam[:3, 3], 0.0 * z
        for _ in range(2):  # the second pass meets the bent surface to within a few micrometres
            reach = (lift - origin[2]) / z
            lift = height_m(board, origin[0] + reach * x, origin[1] + reach * y, self._bend_m)
        reach = (lift - origin[2]) / z
        across, down = (origin[0] + reach * x) / side, (origin[1] + reach * y) / side
        outside = np.max([-1 - across, across - board.columns, -1 - down, down - board.rows], axis=0)
        shade = np.full(self._rays.shape[:2], 0.3, np.float32)
        squares = 0.44 - 0.38 * _square_wave(across) * _square_wave(down)
        shade[window] = np.select([outside < 0, outside < 0.8], [squares, 0.82], 0.3)
        return raw_frame(shade * _WARM_LIGHT, "rggb", 8, 1.0, seed)


def _square_wave(place: Floats) -> Floats:
    """1 and -1 by turns, averaged over each pixel's width."""
    width = np.hypot(*np.gradient(place))
    return (np.abs((place - width / 2) % 2 - 1) - np.abs((place + width / 2) % 2 - 1)) / width
