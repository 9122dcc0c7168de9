"""How uncertain a camera's projection is at each pixel, and how two cameras' projections differ."""

from dataclasses import dataclass

import cv2
import numpy as np

from calibration.cameras import Camera
from calibration.geometry import nearest_rotation
from calibration.least_squares.problem import POSE
from foundation.arrays import Floats, Mask

_COLUMNS, _ROWS = 33, 25


@dataclass(frozen=True, eq=False)
class UncertaintyMap:
    pixels: Floats  # (rows, columns, 2), out to the image's edge
    std_px: Floats  # (rows, columns), in the worst direction, of a distant point's projection
    covered: Mask  # (rows, columns): within the outline of all corners seen


def pixel_grid(size_px: tuple[int, int], columns: int = _COLUMNS, rows: int = _ROWS) -> Floats:
    across, down = np.linspace(0, size_px[0] - 1, columns), np.linspace(0, size_px[1] - 1, rows)
    return np.stack(np.meshgrid(across, down), axis=-1)


def outline(pixels: Floats) -> Floats:
    return cv2.convexHull(pixels.astype(np.float32))[:, 0].astype(float)


def derivatives(camera: Camera, points_cam: Floats) -> Floats:
    """(N, 2, 6 + L): of the pixels of points (N, 3), by a turn and a shift of them and by the intrinsics."""
    rows = np.empty((POSE + len(camera.intrinsics), 2, len(points_cam)))
    camera.differentiate(points_cam.T, rows)
    return rows.T


def lens_effect(camera: Camera, rays: Floats, seen: Floats) -> Floats:
    """(N, 2, L): how the intrinsics move the pixels of `rays`, less what a turn of the camera would undo.

    A shifted centre is nearly a turned camera, and the camera's pose makes up for it. The turn is fitted
    over the points `seen`, as mrcal does.
    """
    known = derivatives(camera, seen[:: len(seen) // 2000 + 1])
    known = known.reshape(-1, known.shape[-1])
    turn = np.linalg.lstsq(known[:, :3], known[:, POSE:])[0]
    slopes = derivatives(camera, rays)
    return slopes[..., POSE:] - slopes[..., :3] @ turn


def uncertainty_map(camera: Camera, covariance: Floats, seen: Floats) -> UncertaintyMap:
    """From the covariance of the intrinsics, and the points (N, 3) that the camera saw."""
    pixels = pixel_grid(camera.size_px)
    effect = lens_effect(camera, camera.unproject(pixels), seen)
    (xx, xy), (_, yy) = (effect @ covariance @ effect.mT).transpose(1, 2, 0)
    worst = np.sqrt((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy))
    hull = outline(camera.formula(seen.T).T).astype(np.float32)
    covered = [cv2.pointPolygonTest(hull, (x, y), False) >= 0 for x, y in pixels.reshape(-1, 2).tolist()]
    return UncertaintyMap(pixels, worst.reshape(_ROWS, _COLUMNS), np.reshape(covered, (_ROWS, _COLUMNS)))


def implied_rotation(first: Camera, second: Camera, pixels: Floats) -> Floats:
    """R_first_second, for two calibrations of one camera: it best aligns their rays through `pixels`."""
    return nearest_rotation(
        np.nan_to_num(first.unproject(pixels)).T @ np.nan_to_num(second.unproject(pixels))
    )


def projection_difference(first: Camera, second: Camera, pixels: Floats) -> Floats:
    """(N,): how far apart two calibrations of one camera put distant points, once aligned."""
    rays = second.unproject(pixels) @ implied_rotation(first, second, pixels).T
    return np.linalg.norm(first.formula(rays.T).T - pixels.reshape(-1, 2), axis=1)
