"""DrivingStereo's pipeline as published (Yang et al., CVPR 2019), and its LiDAR baseline."""

from collections.abc import Sequence

import cv2
import numpy as np

from foundation.arrays import Bytes, Floats32
from labeling.drive.geometry.fusion import Placed
from labeling.drive.geometry.projection import View
from labeling.drive.judging.filtering import Fate

VOXEL_M = 0.03
FILTER_PX = 2.0
_REACH_M = 500.0


def fused(scans: Sequence[Placed], view: View) -> Floats32:
    """Merge the scans, thin them in a voxel grid, project, and let the nearest point win each pixel."""
    merged = np.hstack([_in_view(scan, view) for scan in scans])
    return view.nearest(view.project(_one_for_each_voxel(merged), np.eye(4)))


def filtered(disparity: Floats32, guide: Floats32) -> Bytes:
    found = np.where(np.isnan(guide), Fate.UNCONFIRMED, Fate.CONTRADICTED).astype(np.uint8)
    found[np.abs(disparity - guide) <= FILTER_PX] = Fate.KEPT_BY_GUIDE
    found[disparity == 0] = Fate.NO_POINT
    return found


def completed(single: Floats32, spacing_px: tuple[int, int]) -> Floats32:
    """One scan made dense by morphology, after Ku et al. (2018). Near things grow first. It is never a label."""
    across, down = (gap | 1 for gap in spacing_px)
    dense = cv2.dilate(single, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (across + 2, down)))
    dense = cv2.morphologyEx(dense, cv2.MORPH_CLOSE, np.ones((down, across + 2), np.uint8))
    for side in (2 * down + 1, 6 * down + 1):
        dense = np.where(dense > 0, dense, cv2.dilate(dense, np.ones((side, side), np.uint8)))
    tops = (dense > 0).argmax(axis=0)
    dense = np.where(np.arange(len(dense))[:, None] < tops, dense[tops, np.arange(len(tops))], dense)
    return np.asarray(cv2.medianBlur(dense, 5), np.float32)


def _in_view(scan: Placed, view: View) -> Floats32:
    T = scan.T_lidar_points.astype(np.float32)
    points = T[:3, :3] @ scan.points + T[:3, 3:]
    return points[:, view.sees(points) & (np.abs(points).max(axis=0, initial=0) < _REACH_M)]


def _one_for_each_voxel(points: Floats32) -> Floats32:
    """The first point, not the voxel's mean, which nobody measured."""
    cells = ((points + _REACH_M) / VOXEL_M).astype(np.int64)
    _, firsts = np.unique(cells[0] << 40 | cells[1] << 20 | cells[2], return_index=True)
    return np.ascontiguousarray(points[:, firsts])
