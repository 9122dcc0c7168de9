"""A disparity map seen as a cloud from any viewpoint, with no list of points and no graphics card.

A `camera` is 3 x 4, from (x, y, disparity, 1) to a screen's homogeneous pixels.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from foundation.arrays import Bytes, Floats, Floats32, Pixels
from foundation.compiled import inlined, kernel
from labeling.scene.editing.shades import NO_LABEL

_FAR = 2**31 - 256 + NO_LABEL
_RELIEF, _DARKEST = 40 / 2**23, 150  # a doubling of depth adds 2**23 to a float's bits
Places = NDArray[np.int32]


def cloud_image(
    disparity: Floats32,
    shades: Bytes,
    removed: Bytes,
    limit: int,
    camera: Floats,
    size_px: tuple[int, int],
    step: int,
    dot_px: int,
    palette: Bytes,
) -> Pixels:
    """The nearest point in each pixel, in the `palette` (256, 4), of every `step`th up to the shade `limit`.

    A point is darker the further it lies behind its neighbours on the screen, which shows slopes and edges.
    """
    width, height = size_px
    nearest = np.full(height * width, _FAR, np.int32)
    _splat(disparity, shades, removed, limit, camera.astype(np.float32), width, step, nearest)
    image = nearest.reshape(height, width)
    for _ in range(dot_px - 1):
        image[1:] = np.minimum(image[1:], image[:-1])
        image[:, 1:] = np.minimum(image[:, 1:], image[:, :-1])
    shades = image.astype(np.uint8)
    depth = image.astype(np.float32)
    behind = depth - cv2.erode(depth, np.ones((2 * dot_px + 1,) * 2, np.uint8))
    dark = cv2.convertScaleAbs(behind, alpha=_RELIEF * width / dot_px).clip(0, _DARKEST)
    light = cv2.cvtColor(255 - dark * (shades != NO_LABEL), cv2.COLOR_GRAY2BGRA)
    return cv2.multiply(
        cv2.LUT(cv2.cvtColor(shades, cv2.COLOR_GRAY2BGRA), palette[None]), light, scale=1 / 255
    )


def points_within(disparity: Floats32, camera: Floats, region: Bytes) -> Bytes:
    """1 for each pixel whose point falls in `region`, a mask of the screen, at whatever depth."""
    chosen = np.zeros(disparity.shape, np.uint8)
    _select(disparity, camera.astype(np.float32), region.shape[1], region.ravel(), chosen)
    return chosen


@inlined
def _project(
    row: Floats32,
    y: int,
    step: int,
    camera: Floats32,
    width: int,
    height: int,
    places: Places,
    depths: Floats32,
) -> None:
    """-1 for a point that is off the screen."""
    (ux, uy, ud, u0), (vx, vy, vd, v0), (wx, wy, wd, w0) = camera[0], camera[1], camera[2]
    down = np.float32(y)
    for i in range(len(places)):
        x, d = np.float32(i * step), row[np.uint64(i * step)]
        w = wx * x + wd * d + (wy * down + w0)
        u, v = (ux * x + ud * d + (uy * down + u0)) / w, (vx * x + vd * d + (vy * down + v0)) / w
        seen = (w > 0) & (u >= 0) & (u < np.float32(width)) & (v >= 0) & (v < np.float32(height))
        places[i], depths[i] = np.int32(v) * width + np.int32(u) if seen else -1, w / d


@kernel
def _splat(
    disparity: Floats32,
    shades: Bytes,
    removed: Bytes,
    limit: int,
    camera: Floats32,
    width: int,
    step: int,
    nearest: Places,
) -> None:
    count = (disparity.shape[1] + step - 1) // step
    places, depths = np.empty(count, np.int32), np.empty(count, np.float32)
    # Positive floats sort as their bits do, and the lowest byte can hold the shade.
    ranks = depths.view(np.int32)
    for y in range(0, len(disparity), step):
        _project(disparity[y], y, step, camera, width, len(nearest) // width, places, depths)
        for i in range(count):
            x, place = np.uint64(i * step), np.uint64(places[i])
            if places[i] >= 0 and NO_LABEL < shades[y, x] <= limit and not removed[y, x]:
                nearest[place] = min(nearest[place], ranks[i] & ~255 | shades[y, x])


@kernel
def _select(disparity: Floats32, camera: Floats32, width: int, region: Bytes, chosen: Bytes) -> None:
    places, depths = np.empty(disparity.shape[1], np.int32), np.empty(disparity.shape[1], np.float32)
    for y in range(len(disparity)):
        _project(disparity[y], y, 1, camera, width, len(region) // width, places, depths)
        for x in range(len(places)):
            chosen[y, x] = places[x] >= 0 and region[np.uint64(places[x])] != 0
