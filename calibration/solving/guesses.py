"""Starting guesses for one camera and for a board's pose, from OpenCV."""

from dataclasses import replace

import cv2
import numpy as np

from calibration.boards.detection import Detection
from calibration.cameras import Camera
from calibration.geometry import make_transform, transform_points
from calibration.solving.adjustment import rms
from foundation.arrays import Floats

_FOCAL_LENGTHS = np.geomspace(0.15, 20, 15)  # in image diagonals: from a full fisheye to a long lens


def guess_camera(seen: list[Detection], corners: Floats, size_px: tuple[int, int], fisheye: bool) -> Camera:
    """An undistorted, centred camera whose focal length suits the views best.

    OpenCV's closed form takes lens distortion for perspective, and its fisheye solver often aborts.
    """
    cx, cy = np.subtract(size_px, 1) / 2
    plain = Camera("fisheye" if fisheye else "opencv", size_px, np.eye(3), np.zeros(4), np.eye(4))
    sample = seen[:: max(len(seen) // 8, 1)]

    def error(camera: Camera) -> float:
        misses = [
            camera.project(transform_points(board_pose(camera, found, corners), corners[found.ids]))
            - found.pixels
            for found in sample
        ]
        return float(np.nan_to_num(rms(np.concatenate(misses)), nan=np.inf))

    focal_lengths = _FOCAL_LENGTHS * np.hypot(*size_px)
    return min(
        (replace(plain, K=np.array([[f, 0, cx], [0, f, cy], [0, 0, 1]])) for f in focal_lengths), key=error
    )


def board_pose(camera: Camera, found: Detection, corners: Floats) -> Floats:
    """T_cam_board, for any lens model."""
    rays = camera.unproject(found.pixels)
    # Solved in a pinhole camera that faces the board, since a fisheye's rays may lie far off its axis.
    forward = rays.mean(axis=0) / np.linalg.norm(rays.mean(axis=0))
    across = np.cross([0, 1, 0], forward) / np.hypot(forward[0], forward[2])
    R_facing_cam = np.array([across, np.cross(forward, across), forward])
    facing = rays @ R_facing_cam.T
    if not (facing[:, 2] > 0.01).all():
        return np.full((4, 4), np.nan)
    plane = facing[:, :2] / facing[:, 2:]
    _, rotation, shift = cv2.solvePnP(corners[found.ids], plane, np.eye(3), None)
    return make_transform(R_facing_cam.T @ cv2.Rodrigues(rotation)[0], R_facing_cam.T @ shift)
