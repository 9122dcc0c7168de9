"""Where a board's corners lie in a projector's image, from a camera's pictures of its Gray codes.

A corner is half black, where codes read badly. So a homography is fitted to the pixels around it, and maps the
corner (Moreno and Taubin, 2012). Only those patches are decoded.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from calibration.boards.detection import Detection
from foundation.arrays import Floats, Floats32, Integers, Mask, Pixels

_REACH = 0.2  # of the distance between corners
_REACH_PX = 8, 40
_LEAST_LIGHT = 0.03  # white less black, of full scale
_LEAST_OF_BRIGHTEST = 0.3  # darker pixels get their light from their neighbours, through blur
_LEAST_PIXELS = 40
_LEAST_AGREEING = 0.6
_MOST_LOPSIDED = 0.3  # of the reach: how far the decoded pixels' middle may be from the corner
_LEGIBLE = 0.25  # of white less black: a bit's usual contrast, below which it is too fine to read
_MOST_ILLEGIBLE_BITS = 3


@dataclass(frozen=True)
class DecodedCorners:
    corners: Detection  # in the projector's pixels
    variances: Floats  # of each, in px²


def decode_corners(
    found: Detection, white: Pixels, black: Pixels, codes: Iterator[Pixels], size_px: tuple[int, int]
) -> DecodedCorners:
    """Pictures are grey. `codes` has column bits from the coarsest, each with its inverse, then row bits."""
    spacing_px = np.median(KDTree(found.pixels).query(found.pixels, [2])[0])
    reach = int(np.clip(_REACH * spacing_px, *_REACH_PX))
    offsets = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
    places = np.rint(found.pixels).astype(np.int64)[:, None] + offsets
    inside = np.asarray(((places >= 0) & (places < white.shape[::-1])).all(axis=2))
    x, y = (places * inside[..., None]).transpose(2, 0, 1)

    def patches(picture: Pixels) -> Floats32:
        return picture[y, x].astype(np.float32) / np.iinfo(picture.dtype).max

    light = (patches(white) - patches(black)) * inside
    lit = light > np.maximum(_LEAST_LIGHT, _LEAST_OF_BRIGHTEST * np.percentile(light, 90, 1, keepdims=True))
    axes = [
        _coordinate([patches(next(codes)) - patches(next(codes)) for _ in range(bits)], light, lit)
        for bits in ((length - 1).bit_length() for length in size_px)
    ]
    decoded = np.stack([coordinate for coordinate, _ in axes], axis=2)
    steps_px = np.maximum(axes[0][1], axes[1][1])
    fits = {
        at: fit
        for at, corner in enumerate(found.pixels)
        if steps_px[at] <= 2**_MOST_ILLEGIBLE_BITS
        and (fit := _mapped((places[at, lit[at]] - corner) / reach, decoded[at, lit[at]], steps_px[at]))
    }
    results = np.array(list(fits.values())).reshape(-1, 3)
    return DecodedCorners(Detection(found.ids[list(fits)], results[:, :2], found.sheet), results[:, 2])


def _coordinate(contrasts: list[Floats32], light: Floats32, lit: Mask) -> tuple[Floats, Integers]:
    """Each pixel's column or row, and each patch's step. Past a bit that blur has erased, nothing is read."""
    value, bit = np.zeros(light.shape), np.zeros(light.shape, bool)
    steps_px, legible = np.full(len(light), 2 ** len(contrasts)), np.ones(len(light), bool)
    for contrast in contrasts:
        legible &= (np.abs(contrast) * lit).sum(axis=1) > _LEGIBLE * (light * lit).sum(axis=1)
        steps_px = np.where(legible, steps_px // 2, steps_px)
        bit ^= contrast > 0
        value += bit * (steps_px * legible)[:, None]
    return value + (steps_px[:, None] - 1) / 2, steps_px


def _mapped(around: Floats, decoded: Floats, step_px: int) -> tuple[float, float, float] | None:
    """The projector's pixel at (0, 0) of `around`, and its variance. None at the edge of the light."""
    if len(around) < _LEAST_PIXELS:
        return None
    middle = np.median(decoded, axis=0)
    homography, agrees = cv2.findHomography(around, decoded - middle, cv2.RANSAC, 1.0 + step_px)
    if homography is None or agrees.mean() < _LEAST_AGREEING:
        return None
    around, decoded = around[agrees[:, 0] > 0], decoded[agrees[:, 0] > 0] - middle
    if np.linalg.norm(around.mean(axis=0)) > _MOST_LOPSIDED or np.ptp(decoded, axis=0).min() < 2 * step_px:
        return None
    misses = cv2.perspectiveTransform(around[None], homography)[0] - decoded
    x, y = middle + homography[:2, 2] / homography[2, 2]
    return x, y, max(float(np.mean(misses**2)), 1 / 12) / len(around)
