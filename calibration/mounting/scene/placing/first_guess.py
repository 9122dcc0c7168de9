"""Where a LiDAR may be, from nothing: lay its ground on the cameras', then turn and slide what stands on it."""

from collections.abc import Iterator, Sequence
from itertools import product

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from calibration.geometry import invert, make_transform, motions, transform_points
from foundation.arrays import Floats

REACH_M = 25.0
_CELL_M = 0.3
_MOST_SHIFT_CELLS = 10  # between the LiDAR and the camera, along the ground
_YAWS_RAD = np.radians(np.arange(0, 360, 2))
_STANDING_M = 0.4, 2.5
_PLANE_M = 0.08
_PLANE_TRIES, _PLANE_POINTS = 300, 3000
_STANDING_POINTS = 1200
_YAWS_TRIED = 2


def guesses(seen: Sequence[Floats], scanned: Sequence[Floats]) -> Iterator[Floats]:
    """T_camera_lidar, the likeliest first, from points (N, 3) of the same frame sets in each sensor's frame.

    The ground is the plane that stays put from frame to frame. Standing still, it may be a wall, which serves too.
    """
    seen, scanned = (
        [each[np.linalg.norm(each, axis=1) < REACH_M] for each in side] for side in (seen, scanned)
    )
    for T_ground_camera, T_ground_lidar in product(_grounds(seen), _grounds(scanned)):
        standing = [_standing(T_ground_camera, each) for each in seen]
        plans = np.array([_plan(_standing(T_ground_lidar, each)) for each in scanned])
        for T in _best_slides(standing, plans):
            yield invert(T_ground_camera) @ invert(T) @ T_ground_lidar


def _grounds(clouds: Sequence[Floats]) -> list[Floats]:
    """T_ground_sensor for the two largest planes, with the sensor above the origin."""
    random, points = np.random.default_rng(0), np.concatenate(clouds)
    grounds: list[Floats] = []
    points = points[random.permutation(len(points))[:_PLANE_POINTS]]
    while len(grounds) < 2 and len(points) > 50:
        a, b, c = points[random.integers(len(points), size=(3, _PLANE_TRIES))]
        normals = np.cross(b - a, c - a)
        sizes = np.linalg.norm(normals, axis=1)
        near = np.abs(points @ normals.T - np.sum(normals * a, axis=1)) < _PLANE_M * sizes
        on = near[:, near.sum(axis=0).argmax()]
        if on.sum() < 10:
            break
        middle = points[on].mean(axis=0)
        along, _, up = np.linalg.svd(points[on] - middle, full_matrices=False)[2]
        up = up * -np.sign(up @ middle)
        grounds.append(make_transform([along, np.cross(up, along), up], [0, 0, -up @ middle]))
        points = points[np.abs((points - middle) @ up) > 3 * _PLANE_M]
    return grounds


def _standing(T_ground_sensor: Floats, points: Floats) -> Floats:
    """One place (N, 2) for each cell in which something stands."""
    x, y, height = transform_points(T_ground_sensor, points).T
    places = np.column_stack([x, y])[(height > _STANDING_M[0]) & (height < _STANDING_M[1])]
    return places[np.unique(np.rint(places / _CELL_M) @ [10_000, 1], return_index=True)[1]]


def _plan(places: Floats) -> np.ndarray:
    """Seen from above. A thicket scores less than a lone wall, since anything would fit it."""
    half = int(REACH_M / _CELL_M) + _MOST_SHIFT_CELLS + 2
    plan = np.zeros((2 * half + 1, 2 * half + 1), np.float32)
    plan[tuple(np.rint(places / _CELL_M).astype(int).T + half)] = 1
    near = np.minimum(cv2.GaussianBlur(plan, (0, 0), 1) * 3, 1)
    return np.asarray(near - cv2.GaussianBlur(near, (0, 0), 5))


def _best_slides(standing: Sequence[Floats], plans: np.ndarray) -> Iterator[Floats]:
    """From the camera's ground to the LiDAR's."""
    frames = np.repeat(np.arange(len(standing)), [len(each) for each in standing])
    stride = len(frames) // _STANDING_POINTS + 1
    frames, places = frames[::stride], np.concatenate(standing)[::stride]
    side = 2 * _MOST_SHIFT_CELLS + 1
    windows = sliding_window_view(plans, (side, side), axis=(1, 2))
    turns = motions(np.outer(_YAWS_RAD, [0, 0, 1, 0, 0, 0]))
    corners = np.rint(places @ turns[:, :2, :2].mT / _CELL_M).astype(int) + windows.shape[1] // 2
    scores = np.array([windows[frames, x, y].sum(axis=0) for x, y in corners.mT])
    for _ in range(_YAWS_TRIED):
        yaw, *cell = np.unravel_index(scores.argmax(), scores.shape)
        T = turns[yaw].copy()
        T[:2, 3] = (np.array(cell) - _MOST_SHIFT_CELLS) * _CELL_M
        yield T
        scores[np.arange(yaw - 5, yaw + 6) % len(scores)] = -np.inf
