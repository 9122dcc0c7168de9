"""Known rigs and what they see of a board. Projection is OpenCV's, so the truth is not our own code."""

import cv2
import numpy as np

from calibration.boards.boards import parse_board
from calibration.boards.detection import Detection
from calibration.cameras import Camera
from calibration.geometry import invert, make_transform, transform_points
from calibration.solving.views import Shot, fixes_a_pose

BOARD = parse_board("chessboard:9x6:50mm")


def pose(degrees=(0, 0, 0), shift=(0, 0, 0)):
    return make_transform(cv2.Rodrigues(np.radians(degrees).astype(float))[0], shift)


def camera(
    T_rig_sensor=None, size=(1280, 800), focal=900, distortion=(-0.2, 0.07, 8e-4, -5e-4), model="opencv"
):
    K = [[focal, 0, size[0] / 2 + 9], [0, focal * 1.002, size[1] / 2 - 6], [0, 0, 1]]
    return Camera(model, size, K, distortion, pose() if T_rig_sensor is None else T_rig_sensor)


def stereo_pair(**options):
    return {
        "left": camera(**options),
        "right": camera(pose((0.6, -1.5, 0.9), (0.12, 0.003, -0.002)), **options),
    }


def opencv_pixels(cam, points_cam):
    project = cv2.fisheye.projectPoints if cam.model == "fisheye" else cv2.projectPoints
    return project(points_cam[:, None].copy(), np.zeros(3), np.zeros(3), cam.K, cam.distortion)[0][:, 0]


def board_poses(count, rng, board=BOARD, tilt=35, spread=(0.45, 0.25), ranges=(0.7, 1.3)):
    """T_rig_board, with the board's middle in front of the rig."""
    centring = pose(shift=-board.corners.mean(axis=0))
    for _ in range(count):
        place = np.append(rng.uniform(-1, 1, 2) * spread, 1) * rng.uniform(*ranges)
        yield pose((*rng.uniform(-tilt, tilt, 2), 0), place) @ pose((0, 0, rng.uniform(-25, 25))) @ centring


def sizes(cameras):
    return {name: cam.size_px for name, cam in cameras.items()}


def observe(cameras, poses, rng, board=BOARD, noise=0.1, any_way_up=False, partial=False, flaw=0):
    """`flaw` (N, 3) moves the board's corners from where they should be."""
    views = {}
    for frame, T_rig_board in enumerate(poses):
        for name, cam in cameras.items():
            points = transform_points(invert(cam.T_rig_sensor) @ T_rig_board, board.corners + flaw)
            pixels = opencv_pixels(cam, points) + rng.normal(0, noise, (len(points), 2))
            ahead = (points[:, 2] > 0.05) & cam.lens.sees(points.T)
            inside = ahead & (pixels > 0).all(axis=1) & (pixels < cam.size_px).all(axis=1)
            if inside.all() or partial:
                turn = board.turns[rng.integers(len(board.turns)) if any_way_up else 0]
                found = Detection(np.flatnonzero(inside[turn]), pixels[turn][inside[turn]])
                if fixes_a_pose(found, board):
                    views.setdefault(Shot(frame), {})[name] = found
    return views


def render(cam, T_rig_board, board=BOARD):
    """An 8-bit picture of the board, with a white margin, before a grey wall."""
    width, height = cam.size_px
    rays = cam.unproject(np.mgrid[:height, :width][::-1].reshape(2, -1).T)
    T_board_cam = invert(T_rig_board) @ cam.T_rig_sensor
    rays, origin = rays @ T_board_cam[:3, :3].T, T_board_cam[:3, 3]
    squares = (origin[:2] - rays[:, :2] * origin[2] / rays[:, 2:]).reshape(height, width, 2) / board.square_m
    # Each edge is a smooth step about a pixel wide, so that its place is exact.
    per_pixel = np.hypot(*np.gradient(squares, axis=(0, 1)))
    pattern = np.tanh(np.sin(np.pi * squares) / (np.pi * per_pixel)).prod(axis=2)
    outside = np.maximum(-1 - squares, squares - [board.columns, board.rows]).max(axis=2)
    return np.select([outside < 0, outside < 0.7], [125 - 95 * pattern, 220], 110).round().astype(np.uint8)
