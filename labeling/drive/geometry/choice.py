"""Choosing each pixel's point among those of all scans."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foundation.arrays import Bytes, Floats32
from foundation.compiled import kernel
from labeling.drive.geometry.projection import Hits, View
from labeling.drive.geometry.surfaces import RANGE_NOISE_M, Surfaces

ON_SURFACE_PX = 0.5
OTHER_SURFACE_PX = 2.0


class Standing(IntEnum):
    """Of a pixel's best point, against the frame's own scan."""

    NO_POINT = 0
    HIDDEN = 1
    SEEN_THROUGH = 2
    POSSIBLE = 3  # at an edge, or where that scan has no points
    CONFIRMED = 4


class Choice(NamedTuple):
    disparity: Floats32  # 0 where no point is possible
    standing: Bytes


def choose(scans: Iterable[Hits], surfaces: Surfaces, view: View) -> Choice:
    """`scans` come in order of preference. A later point wins only from a nearer surface, or by being confirmed."""
    choice = Choice(view.blank(), np.zeros(view.size_px[::-1], np.uint8))
    farthest, nearest, smooth = (each.ravel() for each in surfaces[:3])
    noise = RANGE_NOISE_M / (view.focal_px * view.baseline_m)
    for hits in scans:
        _choose(*hits, noise, farthest, nearest, smooth, choice.disparity.ravel(), choice.standing.ravel())
    return choice


@kernel
def _choose(
    pixels: NDArray[np.int32],
    disparities: Floats32,
    noise: float,
    farthest: Floats32,
    nearest: Floats32,
    smooth: Floats32,
    chosen: Floats32,
    standing: Bytes,
) -> None:
    for i in range(len(pixels)):
        at, disparity = pixels[i], disparities[i]
        if standing[at] == Standing.CONFIRMED.value:
            continue
        slack = ON_SURFACE_PX + noise * disparity * disparity
        if smooth[at] > 0 and abs(disparity - smooth[at]) <= slack:
            chosen[at], standing[at] = disparity, Standing.CONFIRMED.value
        elif disparity < farthest[at] - slack:
            standing[at] = max(standing[at], Standing.HIDDEN.value)
        elif nearest[at] > 0 and disparity > nearest[at] + slack:
            standing[at] = max(standing[at], Standing.SEEN_THROUGH.value)
        elif chosen[at] == 0 or disparity > chosen[at] + OTHER_SURFACE_PX + slack:
            chosen[at], standing[at] = disparity, Standing.POSSIBLE.value
