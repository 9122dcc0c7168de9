"""A glance at a rectified pair, for what a calibration cannot know: that it was given other cameras' images."""

from collections.abc import Sequence

import cv2
import numpy as np

from calibration.calibration import Rectification
from foundation.arrays import Floats, Pixels

_WORKING_PX = 640  # along the longer side
_FEATURES = 1000
_ALIKE_BITS = 40  # of a descriptor's 256
_LEAST_MATCHES = 20
_IN_LINE_PX = 2.0
_FEWEST_IN_LINE, _MOST_BEHIND = 0.15, 0.8  # real pairs have 0.3 to 1 in line, and wrong ones under 0.1


def disagreement(rectification: Rectification, pictures: Sequence[Pixels]) -> str | None:
    """Only of gross faults, and None where the scene is too plain to tell. `verify` finds the small ones."""
    scale = _WORKING_PX / max(rectification.left.size_px)
    size = [max(round(side * scale), 1) for side in rectification.left.size_px]
    places = matched_features(*(_working(each, size) for each in pictures))
    shifts = places[:, 0] - places[:, 1]
    if len(shifts) < _LEAST_MATCHES:
        return None
    along, across = shifts[:, rectification.axis], np.abs(shifts[:, 1 - rectification.axis])
    if np.mean(across < _IN_LINE_PX) < _FEWEST_IN_LINE:
        return f"the two images are about {np.median(across) / scale:.0f} px out of line"
    disparities = np.sign(rectification.baseline_m) * (along + scale * rectification.disparity_offset_px)
    if np.mean(disparities < -_IN_LINE_PX) > _MOST_BEHIND:
        return "the disparities have the wrong sign"
    return None


def _working(picture: Pixels, size: Sequence[int]) -> Pixels:
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) if picture.ndim == 3 else picture
    small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    return cv2.convertScaleAbs(small, alpha=255 / max(int(small.max()), 1))


def matched_features(left: Pixels, right: Pixels) -> Floats:
    """(N, 2, 2): each feature's place in the left grey image, and in the right."""
    (in_left, marks_left), (in_right, marks_right) = _lone_features(left), _lone_features(right)
    if min(len(in_left), len(in_right)) < _LEAST_MATCHES:
        return np.zeros((0, 2, 2))
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(marks_left, marks_right)
    alike = [(in_left[m.queryIdx], in_right[m.trainIdx]) for m in matches if m.distance < _ALIKE_BITS]
    return np.reshape(alike, (-1, 2, 2))


def _lone_features(image: Pixels) -> tuple[Floats, Pixels]:
    """Places and descriptors, less those that repeat: bricks and chessboards match on any row."""
    points, marks = cv2.ORB.create(_FEATURES, nlevels=1).detectAndCompute(image, None)
    if len(points) < 2:
        return np.zeros((0, 2)), np.zeros((0, 32), np.uint8)
    twins = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(marks, marks, 2)
    lone = np.array([other.distance > _ALIKE_BITS for _, other in twins])
    return np.array([each.pt for each in points])[lone], np.asarray(marks[lone], np.uint8)
