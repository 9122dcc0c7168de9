"""Semi-global matching of a rectified pair, coarse to fine."""

import math
import os
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from calibration.matching.pairs import Match, at_one_size, eight_bits, reduced
from calibration.matching.semiglobal import bands, costs, paths
from calibration.matching.semiglobal.lanes import LANES
from calibration.matching.semiglobal.costs import T
from foundation.arrays import Floats32, Pixels
from foundation.progress import Progress, no_progress

__all__ = ["Match", "match", "match_stereo"]


def match_stereo(
    left: Pixels,
    right: Pixels,
    max_disparity: int | None = None,
    min_disparity: int = 0,
    threads: int | None = None,
) -> Floats32:
    """The left image's disparity, NaN if unknown."""
    return match(left, right, max_disparity, min_disparity, threads).disparity


def match(
    left: Pixels,
    right: Pixels,
    max_disparity: int | None = None,
    min_disparity: int = 0,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Match:
    """Match grey or BGR images of 8 or 16 bits. Any number of threads may call this at once."""
    pair = [
        eight_bits(i if i.ndim == 2 else cv2.cvtColor(i, cv2.COLOR_BGR2GRAY))
        for i in at_one_size(left, right)
    ]
    scale = pair[0].shape[1] / left.shape[1]
    highest = left.shape[1] // 2 if max_disparity is None else max_disparity
    with ThreadPoolExecutor(threads or os.cpu_count()) as pool:
        found = _level(*pair, math.floor(min_disparity * scale), math.ceil(highest * scale), pool)
    return found.enlarged(left.shape)


def _level(left, right, lowest, highest, pool):
    height, width = left.shape
    if highest - lowest <= LANES:
        tops = np.full(left.shape, min(highest, lowest + LANES - 1), np.int32)
    else:
        halves = [reduced(i, (width + 1) // 2, (height + 1) // 2) for i in (left, right)]
        coarse = _level(*halves, lowest // 2, -(-highest // 2), pool)
        tops = bands.band_tops(coarse.disparity, left.shape, lowest, highest)
    b = costs.BORDER
    padded = [cv2.copyMakeBorder(i, b, b, b, b + LANES, cv2.BORDER_REFLECT_101) for i in (left, right)]
    disparity, confidence = np.empty((2, height, width), np.float32)
    edges = np.linspace(0, height, 1 + 2 * -(-height // T("STRIP", 256))).astype(int)

    def strip(start, stop):
        first, end = max(start - 16, 0), min(stop + 16, height)
        planes = np.zeros((2, end - first, costs.PLANES, width + 2 * LANES + 64), np.uint8)[..., :-64].copy()
        for image, out in zip(padded, planes):
            costs.describe(image, first, out)
        volume, totals = np.empty((2, ((end - first) * width + 2) * LANES), np.uint8)
        rows = np.empty((7 * width + 2) * LANES, np.uint8)
        own = tops[first:end]
        costs.fill_costs(*planes, own, lowest, rows, volume)
        paths.sweep(volume, own, padded[0], first, 0, stop - first, 1, rows, totals)
        paths.sweep(volume, own, padded[0], first, end - first - 1, start - first - 1, -1, rows, totals)
        paths.choose(totals, own, start - first, rows, disparity[start:stop], confidence[start:stop])

    list(pool.map(strip, edges[:-1], edges[1:]))
    disparity[confidence < T("UNIQ", 0.08)] = np.nan
    fixed = np.nan_to_num((disparity - lowest) * 4, nan=-999).astype(np.int16)
    cv2.filterSpeckles(fixed, -999, T("SPK", 100), 4)
    disparity[fixed == -999] = np.nan
    confidence[fixed == -999] = 0
    return Match(disparity, confidence)
