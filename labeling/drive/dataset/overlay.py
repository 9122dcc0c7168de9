"""Labels drawn on their image."""

import cv2
import numpy as np

from foundation.arrays import Floats32, Pixels

_NEAREST_SHARE, _DEPTH_SPAN = (
    0.14,
    25.0,
)  # red is a disparity of this share of the width; blue is 25 times less
_DOT_PX_A_COLUMN = 1 / 850  # so that sparse labels survive when a large image is shown small


def overlay(left: Pixels, disparity: Floats32) -> Pixels:
    """`left` is 8-bit BGR. The colours are the same in every frame of a dataset."""
    width = left.shape[1]
    dot = np.ones((max(round(width * _DOT_PX_A_COLUMN), 1),) * 2, np.uint8)
    known = cv2.dilate(np.nan_to_num(disparity), dot)
    nearness = 1 + np.log(np.maximum(known, 1e-3) / (_NEAREST_SHARE * width)) / np.log(_DEPTH_SPAN)
    colours = cv2.applyColorMap((255 * nearness.clip(0.05, 0.95)).astype(np.uint8), cv2.COLORMAP_TURBO)
    dimmed = cv2.convertScaleAbs(left, alpha=0.6)  # else yellow and green are lost on a sunlit road
    return np.where(known[..., None] > 0, cv2.addWeighted(colours, 0.8, dimmed, 0.2, 0), dimmed)
