"""The pose of the board that would help a camera most."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from calibration.cameras import Camera
from calibration.geometry import make_transform, motions
from calibration.least_squares.problem import POSE
from calibration.solving.trust.projection import derivatives, lens_effect, pixel_grid
from foundation.arrays import Floats

_TILT = np.radians(35)
_TILTS = {"top": (-_TILT, 0), "bottom": (_TILT, 0), "left": (0, _TILT), "right": (0, -_TILT)}  # the far edge
_NEARNESS = (0.6, 0.8, 1.0, 1.5)  # times the usual distance, at which the lens is known to focus
_SAMPLES = 4  # a side, standing for all the board's corners
_PLACES = [
    ["top left", "top", "top right"],
    ["left", "middle", "right"],
    ["bottom left", "bottom", "bottom right"],
]


@dataclass(frozen=True)
class NextView:
    T_camera_board: list[list[float]]
    outline_px: list[list[float]]
    gain: float  # the share by which the projection's uncertainty would fall, in RMS over the image
    advice: str


def best_next_view(
    camera: Camera, covariance: Floats, noise_px: float, seen: Floats, corners: Floats, facing: float
) -> NextView | None:
    """Tries whole boards across the image, near and far, tilted each way. None if none fits in view."""
    low, high = corners.min(axis=0), corners.max(axis=0)
    shares = np.stack(np.meshgrid(*[np.linspace(0, 1, _SAMPLES)] * 2, [0.0]), axis=-1).reshape(-1, 3)
    samples = low + shares * (high - low)
    T_cam_board, edges = _candidates(camera, float(np.median(np.linalg.norm(seen, axis=1))))
    T_cam_board = T_cam_board @ make_transform(np.diag([1, facing, facing]), np.zeros(3))
    T_cam_board = T_cam_board @ make_transform(np.eye(3), -(low + high) / 2)
    points = samples @ T_cam_board[:, :3, :3].mT + T_cam_board[:, None, :3, 3]
    pixels = camera.project(points).reshape(*points.shape[:2], 2)
    fitting = np.flatnonzero(((pixels >= 0) & (pixels <= np.subtract(camera.size_px, 1))).all(axis=(1, 2)))
    if not len(fitting):
        return None

    slopes = derivatives(camera, points[fitting].reshape(-1, 3)).reshape(len(fitting), 2 * len(samples), -1)
    by_pose = np.linalg.qr(slopes[..., :POSE])[0]
    telling = slopes[..., POSE:] - by_pose @ (by_pose.mT @ slopes[..., POSE:])  # what the pose cannot absorb
    information = telling.mT @ telling * (len(corners) / len(samples) / noise_px**2)
    after = np.linalg.solve(np.eye(len(covariance)) + covariance @ information, covariance)
    effect = lens_effect(camera, camera.unproject(pixel_grid(camera.size_px, 12, 9)), seen)
    effect = np.nan_to_num(effect.reshape(-1, len(covariance)))
    variances = np.tensordot(after, effect.T @ effect, 2)
    best = fitting[variances.argmin()]
    gain = 1 - np.sqrt(max(variances.min(), 0) / np.sum(covariance * (effect.T @ effect)))

    column, row = np.digitize(pixels[best].mean(axis=0) / camera.size_px, [0.42, 0.58])
    advice = (
        f"Hold the board at the {_PLACES[row][column]} of the image, "
        f"{np.linalg.norm(points[best].mean(axis=0)):.2g} m away, with its {edges[best]} edge tilted "
        f"{np.degrees(_TILT):.0f}° away."
    )
    around = [0, _SAMPLES - 1, -1, -_SAMPLES]
    return NextView(T_cam_board[best].tolist(), pixels[best, around].tolist(), float(gain), advice)


def _candidates(camera: Camera, usual_m: float) -> tuple[Floats, list[str]]:
    """Poses of a board's middle, with z away from the camera, and which edge of each is the far one."""
    rays = camera.unproject(pixel_grid(camera.size_px, 11, 9)[1:-1, 1:-1])
    off_axis = np.maximum(np.hypot(rays[:, :1], rays[:, 1:2]), 1e-12)
    towards = np.cross([0, 0, 1], rays) / off_axis * np.arctan2(off_axis, rays[:, 2:])
    facing = motions(np.pad(towards, [(0, 0), (0, 3)]))
    choices = list(product(_TILTS, _NEARNESS))
    held = motions(np.array([(*_TILTS[edge], 0, 0, 0, nearness * usual_m) for edge, nearness in choices]))
    poses = facing[:, None] @ held
    return poses.reshape(-1, 4, 4), [edge for edge, _ in choices] * len(rays)
