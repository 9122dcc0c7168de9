"""Starting guesses for one camera and for a board's poses."""

from dataclasses import replace

import cv2
import numpy as np

from calibration.boards.detection import Detection
from calibration.cameras import Camera
from calibration.geometry import make_transform, motions, transform_points
from foundation.arrays import Floats

_FOCAL_LENGTHS = np.geomspace(0.12, 20, 16)  # in image diagonals: from a full fisheye to a long lens
_SAMPLE = 8


def guess_camera(seen: list[Detection], corners: Floats, size_px: tuple[int, int], fisheye: bool) -> Camera:
    """An undistorted, centred camera whose focal length suits the views best.

    OpenCV's closed form takes lens distortion for perspective, and its fisheye solver often aborts.
    """
    cx, cy = np.subtract(size_px, 1) / 2
    plain = Camera("fisheye" if fisheye else "opencv", size_px, np.eye(3), np.zeros(4), np.eye(4))
    sample = seen[:: max(len(seen) // _SAMPLE, 1)]
    pixels = np.concatenate([found.pixels for found in sample])

    def error(camera: Camera) -> float:
        poses = board_poses(camera, sample, corners)
        points = [transform_points(T, corners[found.ids]) for T, found in zip(poses, sample, strict=True)]
        distances = np.linalg.norm(camera.project(np.concatenate(points)) - pixels, axis=1)
        return float(
            np.nan_to_num(np.sqrt(distances).mean(), nan=np.inf)
        )  # the root forgives misread corners

    focal_lengths = _FOCAL_LENGTHS * np.hypot(*size_px)
    return min(
        (replace(plain, K=np.array([[f, 0, cx], [0, f, cy], [0, 0, 1]])) for f in focal_lengths), key=error
    )


def board_poses(camera: Camera, seen: list[Detection], corners: Floats) -> Floats:
    """T_cam_board (V, 4, 4), for any lens model. NaN where there is none."""
    all_rays = camera.unproject(np.concatenate([found.pixels for found in seen]))
    rays = np.split(all_rays, np.cumsum([len(found) for found in seen])[:-1])
    # Solved in a pinhole camera that faces the board, since a fisheye's rays may lie far off its axis.
    forward = np.array([np.nansum(each, axis=0) for each in rays]) + 1e-12
    forward /= np.linalg.norm(forward, axis=1, keepdims=True)
    across = np.cross([0, 1, 0], forward) / np.hypot(forward[:, :1], forward[:, 2:])
    R_cam_facing = np.stack([across, np.cross(forward, across), forward], axis=2)
    steps = np.full((len(seen), 6), np.nan)
    for index, found in enumerate(seen):
        facing = rays[index] @ R_cam_facing[index]
        ahead = facing[:, 2] > 0.01
        if ahead.sum() >= max(len(found) / 2, 4):
            plane = facing[ahead, :2] / facing[ahead, 2:]
            solved, turn, shift = cv2.solvePnP(
                corners[found.ids[ahead]], plane, np.eye(3), None, flags=cv2.SOLVEPNP_IPPE
            )
            if solved:
                steps[index] = np.append(turn, shift)
    return make_transform(R_cam_facing, np.zeros((len(seen), 3))) @ motions(steps)


def mirrored(T_cam_board: Floats, middle: Floats) -> Floats:
    """The board with its middle in the same place, tilted the other way about the line of sight."""
    place = transform_points(T_cam_board, middle)
    R = (np.eye(3) - 2 * np.outer(place, place) / (place @ place)) @ T_cam_board[:3, :3] * [1, 1, -1]
    return make_transform(R, place - R @ middle)
