"""What GuideNet is fine-tuned on."""

import cv2
import numpy as np

from foundation.arrays import Floats32

_DISAGREEING_PX = 2.0


def lesson(labels: Floats32, guide: Floats32, spacing_px: tuple[int, int]) -> Floats32:
    """The labels, and between them the guide's own estimate, unless a label nearby shows it to be wrong.

    Labels stop short of the rims of near things. Taught by them alone, a network spreads those things wider.
    """
    misses = guide - labels
    known = misses[np.isfinite(misses)]
    bias = np.median(known) if len(known) else np.float32(0)
    across, down = spacing_px
    wrong = (np.abs(misses - bias) > _DISAGREEING_PX).view(np.uint8)
    doubted = cv2.dilate(wrong, np.ones((down | 1, 2 * across + 1), np.uint8)) > 0
    return np.where(np.isfinite(labels) | doubted, labels, guide - bias)
