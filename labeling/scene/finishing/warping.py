"""Between two rectified views of one camera, which differ by a turn about its centre."""

import cv2
import numpy as np

from calibration.calibration import Rectification, RectifiedView
from foundation.arrays import Bytes, Floats, Floats32, Mask

_SAME_SURFACE_PX = 1.5


def homography(source: RectifiedView, target: RectifiedView) -> Floats:
    """From the source's pixels to the target's."""
    return np.asarray(target.K @ target.R_rect_cam @ source.R_rect_cam.T @ np.linalg.inv(source.K))


def warped_classes(classes: Bytes, source: RectifiedView, target: RectifiedView) -> Bytes:
    """By nearest neighbour; 0 beyond the source."""
    moved = cv2.warpPerspective(classes, homography(source, target), target.size_px, flags=cv2.INTER_NEAREST)
    return np.asarray(moved, np.uint8)


def warped_disparity(disparity: Floats32, source: Rectification, target: Rectification) -> Floats32:
    """Of the left view. Values are interpolated within a surface, and never across an edge or a hole."""
    to_target, size = homography(source.left, target.left), target.left.size_px
    known = np.nan_to_num(disparity, nan=-1e6)
    nearest, between = (
        cv2.warpPerspective(known, to_target, size, flags=flags, borderValue=-1e6)
        for flags in (cv2.INTER_NEAREST, cv2.INTER_LINEAR)
    )
    spread = cv2.morphologyEx(known, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    smooth = warped_classes((spread < 2 * _SAME_SURFACE_PX).view(np.uint8), source.left, target.left)
    np.copyto(nearest, between, where=smooth.view(bool) & (between > 0) & (np.abs(between - nearest) < 1))
    nearest[nearest <= 0] = np.nan
    # Depth along the source's axis over depth along the target's, then the pairs' own scales.
    across, down, middle = np.linalg.inv(to_target)[2] * _scale(target) / _scale(source)
    columns, rows = (np.arange(side, dtype=np.float32) for side in size)
    nearest *= float(across) * columns + (float(down) * rows + float(middle))[:, None]
    return np.asarray(nearest, np.float32)


def in_sight(disparity: Floats32) -> Mask:
    """Left pixels that neither fall outside the right image nor are covered there by a labelled one."""
    lands = np.arange(disparity.shape[1], dtype=np.float32) - disparity
    leftmost = np.fmin.accumulate(lands[:, ::-1], axis=1)[:, ::-1]
    return np.asarray((lands >= 0) & (lands <= leftmost + 1))


def _scale(pair: Rectification) -> float:
    return float(pair.left.K[0, 0] * pair.baseline_m)
