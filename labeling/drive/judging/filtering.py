"""Rejecting chosen points. A label is only ever kept as it was measured, or dropped."""

from enum import IntEnum

import numpy as np

from calibration.matching.pairs import Match
from foundation.arrays import Bytes, Floats32
from foundation.compiled import inlined, kernel
from labeling.drive.geometry.choice import Choice, Standing
from labeling.drive.geometry.projection import View
from labeling.drive.geometry.surfaces import Surfaces

_AGREES_PX = 1.25
_CONTRADICTS_PX, _CONTRADICTS_SHARE, _CONFIDENT = 2.0, 0.02, 0.3
_STEP_PX, _STEP_SHARE = 2.0, 0.03  # of disparity, between two surfaces
_GREATEST_BIAS_PX = 1.0  # a pair's yaw shifts every stereo disparity alike: KITTI's by half a pixel
_CAMERA_HEIGHT_M = 1.5  # the road's disparity grows by baseline / this with each row
# A surface may reach this far beyond its last point, in the scan's spacings. A LiDAR on the roof looks over it.
_BESIDE, _ABOVE, _BELOW = 1.5, 1.2, 0.3


class Fate(IntEnum):
    """Why a pixel has a label, or none. The numbers are stored."""

    NO_POINT = 0
    HIDDEN = 1  # its points lie behind what the frame's own scan saw
    SEEN_THROUGH = 2  # they lie where that scan saw empty space: they have moved
    AT_EDGE = 3  # too close to the rim of another surface
    UNCONFIRMED = 4  # neither that scan nor the guide speaks for it
    CONTRADICTED = 5  # the guide is sure of another disparity
    KEPT_BY_GEOMETRY = 10  # where the guide has no opinion
    KEPT_BY_GUIDE = 11  # where that scan has none
    KEPT_BY_BOTH = 12


def fates(choice: Choice, surfaces: Surfaces, guide: Match, view: View, simultaneous: bool) -> Bytes:
    """Geometry suffices only if the own scan is `simultaneous` with the images, and so shows what they do."""
    confirmed = choice.standing[::3, ::3] == Standing.CONFIRMED
    misses = guide.disparity[::3, ::3][confirmed] - choice.disparity[::3, ::3][confirmed]
    misses = misses[np.abs(misses) < _CONTRADICTS_PX]
    bias = float(np.clip(np.median(misses), -_GREATEST_BIAS_PX, _GREATEST_BIAS_PX)) if len(misses) else 0.0
    (across, down), slope = surfaces.spacing_px, view.baseline_m / _CAMERA_HEIGHT_M
    rims, found = view.blank(), choice.standing.copy()
    reach = round(_BESIDE * across) + 1, round(_ABOVE * down), round(_BELOW * down)
    _spread(surfaces.scan, *reach, slope, rims)
    maps = choice.disparity, surfaces.scan, rims, guide.disparity, guide.confidence
    _judge(*maps, bias, across, slope, simultaneous, found)
    return found


@kernel
def _spread(scan: Floats32, beside: int, above: int, below: int, slope: float, rims: Floats32) -> None:
    """The nearest that the surface of any point could be at each pixel. The road falls away, and hides nothing."""
    height, width = scan.shape
    for y in range(height):
        for x in range(width):
            if scan[y, x] > 0:
                for row in range(max(y - above, 0), min(y + below + 1, height)):
                    disparity = np.float32(scan[y, x] - slope * max(y - row, 0))
                    span = rims[row, max(x - beside, 0) : x + beside + 1]
                    for i in range(len(span)):
                        span[i] = max(span[i], disparity)


@inlined
def _steps_near(values: Floats32, x: int, y: int, reach: int, expected: float, step: float) -> bool:
    """Whether any of eight known values round the pixel is further than `step` from the one expected."""
    height, width = values.shape
    found = False
    for j in range(-1, 2):
        for i in range(-1, 2):
            value = values[min(max(y + j * reach, 0), height - 1), min(max(x + i * reach, 0), width - 1)]
            found |= (value != 0) & (abs(value - expected) > step)
    return found


@kernel
def _judge(
    chosen: Floats32,
    scan: Floats32,
    rims: Floats32,
    guide: Floats32,
    confidence: Floats32,
    bias: float,
    across: int,
    slope: float,
    simultaneous: bool,
    found: Bytes,
) -> None:
    height, width = chosen.shape
    for y in range(height):
        for x in range(width):
            disparity = chosen[y, x]
            if disparity == 0:
                continue
            confirmed, own = found[y, x] == Standing.CONFIRMED.value, scan[y, x] == disparity
            miss, step = abs(guide[y, x] - bias - disparity), _STEP_PX + _STEP_SHARE * disparity
            if rims[y, x] > disparity + step:
                fate = Fate.AT_EDGE.value
            elif miss <= _AGREES_PX and (confirmed or own):
                fate = Fate.KEPT_BY_BOTH.value
            elif _steps_near(chosen, x, y, 1, disparity, step + 0.5):
                fate = Fate.AT_EDGE.value
            elif miss <= _AGREES_PX:  # a matcher fattens near things, and would vouch for their trails
                doubtful = _steps_near(guide, x, y, across, disparity + bias, step + slope * across)
                fate = Fate.AT_EDGE.value if doubtful else Fate.KEPT_BY_GUIDE.value
            elif miss > _CONTRADICTS_PX + _CONTRADICTS_SHARE * disparity and confidence[y, x] > _CONFIDENT:
                fate = Fate.CONTRADICTED.value
            elif simultaneous and (confirmed or own):
                fate = Fate.KEPT_BY_GEOMETRY.value
            else:
                fate = Fate.UNCONFIRMED.value
            found[y, x] = fate
