"""Stereo depth at the size of a preview, and the colours that it shares with the LiDAR's dots."""

import cv2
import numpy as np

from calibration.calibration import Rectification
from foundation.arrays import Bytes, Floats32, Pixels
from ui.desktop.views.aids import turbo

WIDEST_PX = 960
NEAREST_IN_BASELINES, FARTHEST_IN_BASELINES = 5.5, 110.0
USUAL_BASELINE_M = 0.54


def shades(depth_m: Floats32, baseline_m: float = USUAL_BASELINE_M) -> Bytes:
    """Indices into `turbo()`: 3 to 60 m on a vehicle, and in proportion on a smaller rig."""
    span = np.log(FARTHEST_IN_BASELINES / NEAREST_IN_BASELINES)
    nearness = np.log(FARTHEST_IN_BASELINES * baseline_m / depth_m) / np.float32(span)
    return (np.nan_to_num(nearness).clip(0, 1) * 255).astype(np.uint8)


def depth_map(left: Pixels, right: Pixels, pair: Rectification) -> tuple[Pixels, Floats32]:
    """Colours, black where unknown, and metres. Both have the left image's size."""
    from calibration.matching.pairs import reduced
    from calibration.matching.stereo import match_stereo

    size_px = width, height = pair.left.size_px
    shrink = -(-width // WIDEST_PX)
    images = [reduced(image, width // shrink, height // shrink) for image in (left, right)]
    # The matcher wants disparities that are positive and run along rows.
    way = -1 if pair.baseline_m < 0 else 1
    first, second = (np.ascontiguousarray(image.swapaxes(0, pair.axis)[:, ::way]) for image in images)
    scale, offset_px = size_px[pair.axis] / first.shape[1], way * pair.disparity_offset_px
    lowest = int(np.floor(-offset_px / scale))
    found = match_stereo(first, second, lowest + first.shape[1] // 3, lowest)
    disparity = found[:, ::way].swapaxes(0, pair.axis) * np.float32(scale) + np.float32(offset_px)
    baseline_m = abs(pair.baseline_m)
    known = np.where(disparity > 0, disparity, np.nan)
    depth_m = np.asarray(pair.left.K[pair.axis, pair.axis] * baseline_m / known, np.float32)
    colours = turbo()[shades(depth_m, baseline_m)]
    colours[np.isnan(depth_m)] = 0
    colours, enlarged_m = (
        cv2.resize(each, size_px, interpolation=cv2.INTER_NEAREST_EXACT) for each in (colours, depth_m)
    )
    return colours, np.asarray(enlarged_m, np.float32)
