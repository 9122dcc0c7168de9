"""The disparity of a rectified pair, by semi-global matching."""

import math
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from calibration.matching.pairs import Match, at_one_size, check_range, eight_bits
from calibration.matching.semiglobal.levels import Pyramid
from foundation.arrays import Bytes, Floats32, Pixels
from foundation.cores import THREADS
from foundation.errors import InputError
from foundation.progress import Progress, no_progress

__all__ = ["Match", "match", "match_stereo"]


def match_stereo(
    left: Pixels,
    right: Pixels,
    max_disparity: float | None = None,
    min_disparity: float = 0,
    threads: int | None = None,
) -> Floats32:
    """The left image's disparity, NaN if unknown. See `match`."""
    return match(left, right, max_disparity, min_disparity, threads).disparity


def match(
    left: Pixels,
    right: Pixels,
    max_disparity: float | None = None,
    min_disparity: float = 0,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Match:
    """Match grey or BGR images of 8 or 16 bits. Any number of threads may call this at once.

    The range includes both ends and is in pixels of the left image. With no `max_disparity`, the coarsest
    level searches half the image's width. `threads` changes the time and never the result.
    """
    own, other = map(_grey, at_one_size(left, right))
    check_range(min_disparity, max_disparity, left.shape[1])
    if threads is not None and threads < 1:
        raise InputError(f"Matching needs one thread or more, not {threads}.")
    width, scale = own.shape[1], own.shape[1] / left.shape[1]
    lowest = math.floor(max(min_disparity * scale, -width))
    highest = max(lowest, 0) + width // 2 if max_disparity is None else max_disparity * scale
    threads = threads or THREADS
    with ThreadPoolExecutor(threads) as pool:
        pyramid = Pyramid(own, other, map if threads == 1 else pool.map, progress)
        return pyramid.match(lowest, math.ceil(min(highest, width))).enlarged(left.shape)


def _grey(image: Pixels) -> Bytes:
    if image.shape[2:] in ((3,), (4,)):
        image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return np.ascontiguousarray(eight_bits(image).reshape(image.shape[:2]))
