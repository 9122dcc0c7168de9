"""Whether the rig or an object moved between two pictures, which may be lit differently and partly painted."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from foundation.arrays import Bytes, Floats, Floats32, Mask, Pixels

RIG_MOVED_PX = 0.2
OBJECT_MOVED_PX = 0.3
_WIDEST_PX = 2200  # a wider picture is reduced, which costs no precision that matters here
_TILES_ACROSS = 56
_LEAST_TILE_PX = 15
_SEARCH_PX = 24
_ALIKE = 0.7  # correlation
_UNIQUE = 0.15  # by which a match that was searched for beats any other
_LEAST_ROUNDNESS = 0.25  # of a tile's gradients: an edge cannot be followed, and may be a shadow's
_LEAST_TILES = 15
_LEAST_COMPANY = 3  # among nine tiles
_LEAST_COMPANY_IF_RELIT = 7  # other light displaces edges and shadows, but they cross only a row or two
_SIGNIFICANT = 3.5
_TILES_ALIKE = 12  # share one error, along an edge, and so count as one


@dataclass(frozen=True)
class Movement:
    """The masks have a value for each tile."""

    followed: Mask
    rig_px: float | None  # how far the picture moved as a whole; None if too little could be followed
    rig_doubt_px: float  # as much can come from the tiles' scatter
    moved: Mask  # besides that
    object_px: float

    @property
    def rig_moved(self) -> bool:
        return (self.rig_px or 0) > max(RIG_MOVED_PX, self.rig_doubt_px)


def movement_between(before: Pixels, after: Pixels, same_light: bool) -> Movement:
    """The pictures are 8-bit grey."""
    factor = math.ceil(max(before.shape) / _WIDEST_PX)
    first, second = _detail(before, factor), _detail(after, factor)
    side = max(max(first.shape) // _TILES_ACROSS, _LEAST_TILE_PX) | 1
    shape = first.shape[0] // side, first.shape[1] // side
    if min(shape) < 2:
        return Movement(np.zeros((1, 1), bool), None, math.inf, np.zeros((1, 1), bool), 0.0)
    centres = np.ascontiguousarray(np.indices(shape)[::-1].reshape(2, -1).T * side + side // 2, np.float32)
    shifts, deviations = (factor * each for each in _follow(first, second, centres, side))
    followed = np.isfinite(deviations)
    if followed.sum() < _LEAST_TILES:
        return Movement(followed.reshape(shape), None, math.inf, np.zeros(shape, bool), 0.0)
    common = _common_shift(centres / max(first.shape), shifts, deviations)
    own = shifts - common
    distances = np.linalg.norm(own, axis=1)
    strays = distances > np.maximum(OBJECT_MOVED_PX, _SIGNIFICANT * deviations)
    least = _LEAST_COMPANY if same_light else _LEAST_COMPANY_IF_RELIT
    moved = _in_company(strays.reshape(shape), own.reshape(*shape, 2), least)
    object_px = float(np.median(distances[moved.ravel()])) if moved.any() else 0.0
    rig_px = float(np.median(np.linalg.norm(common[followed], axis=1)))
    doubt_px = _SIGNIFICANT * float(np.median(distances[followed])) / math.sqrt(followed.sum() / _TILES_ALIKE)
    return Movement(followed.reshape(shape), rig_px, doubt_px, moved, object_px)


def _detail(grey: Pixels, factor: int) -> Bytes:
    """The surfaces' own markings, at even contrast. The logarithm turns lighting into an offset."""
    small = cv2.resize(grey, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    smooth = cv2.log(cv2.GaussianBlur(small.astype(np.float32), (0, 0), 1.0) + 4)
    detail = smooth - cv2.GaussianBlur(smooth, (0, 0), 2.5)
    spread = cv2.sqrt(np.maximum(cv2.GaussianBlur(detail * detail, (0, 0), 3.0), 1e-6))
    return (128 + 45 * detail / spread).clip(0, 255).astype(np.uint8)


def _follow(first: Bytes, second: Bytes, centres: Floats32, side: int) -> tuple[Floats, Floats]:
    """Each tile's shift, and its standard deviation: infinite where it was not found."""
    (x, y), _ = cv2.phaseCorrelate(*(each.astype(np.float32) - 128 for each in (first, second)))
    tiles = _tiles(first, centres, side)
    # A pattern that repeats, or a shadow, can lead the whole picture's correlation astray.
    starts = centres, centres + np.rint([x, y]).astype(np.float32)
    fits = [_likeness(tiles, _tiles(second, start, side)) for start in starts]
    better = int(np.sum(fits[1] > _ALIKE) > np.sum(fits[0] > _ALIKE))
    guesses = starts[better].copy()
    for at in np.flatnonzero(fits[better] < _ALIKE / 2):
        guesses[at] += _searched(tiles[at], _tiles(second, guesses[at : at + 1], side + 2 * _SEARCH_PX)[0])
    until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 0.005
    found, tracked, _ = cv2.calcOpticalFlowPyrLK(
        first, second, centres, guesses, None, None, (side, side), 0, until, cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    found = np.where(tracked > 0, found, centres).astype(np.float32)
    matches = _tiles(second, found, side)
    likeness = _likeness(tiles, matches)
    # Only what both pictures show counts: along a bare edge, each has noise of its own.
    ours, theirs = (
        np.stack([*np.gradient(each, axis=(1, 2))], axis=1).reshape(len(each), 2, -1)
        for each in (tiles, matches)
    )
    shared = ours @ theirs.transpose(0, 2, 1)
    weakest, strongest = np.linalg.eigvalsh((shared + shared.transpose(0, 2, 1)) / 2).T
    sound = (tracked[:, 0] > 0) & (likeness > _ALIKE) & (weakest > _LEAST_ROUNDNESS * strongest)
    # About ten neighbouring pixels share their noise, after the blur.
    noise = 2 * (1 - likeness.clip(max=0.995)) * tiles.var(axis=(1, 2)) * 10
    return (found - centres).astype(float), np.where(sound, np.sqrt(noise / weakest.clip(1)), np.inf)


def _searched(tile: Floats32, around: Floats32) -> tuple[int, int]:
    """From the middle of `around` to the one place that is like the tile. Bricks and weaves have many."""
    likeness = cv2.matchTemplate(around, tile, cv2.TM_CCOEFF_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(likeness)
    likeness[max(y - 3, 0) : y + 4, max(x - 3, 0) : x + 4] = 0
    return (x - _SEARCH_PX, y - _SEARCH_PX) if best > max(_ALIKE, likeness.max() + _UNIQUE) else (0, 0)


def _tiles(image: Bytes, centres: Floats32, side: int) -> Floats32:
    return np.array(
        [cv2.getRectSubPix(image, (side, side), at, patchType=cv2.CV_32F) for at in centres.tolist()]
    )


def _likeness(first: Floats32, second: Floats32) -> Floats32:
    a, b = (each - each.mean(axis=(1, 2), keepdims=True) for each in (first, second))
    return (a * b).sum(axis=(1, 2)) / np.sqrt((a * a).sum(axis=(1, 2)) * (b * b).sum(axis=(1, 2)) + 1e-6)


def _common_shift(places: Floats32, shifts: Floats, deviations: Floats) -> Floats:
    """At each tile, by the affine map that most agree on."""
    terms = np.column_stack([places, np.ones(len(places))])
    common = np.median(shifts[np.isfinite(deviations)], axis=0)
    for _ in range(10):
        misses = np.linalg.norm(shifts - common, axis=1)
        scale = max(float(np.median(misses[np.isfinite(deviations)])), 0.02)
        weights = (1 / np.hypot(deviations, scale) / (1 + (misses / (2 * scale)) ** 2))[:, None]
        common = terms @ np.linalg.lstsq(terms * weights, shifts * weights)[0]
    return common


def _in_company(strays: Mask, shifts: Floats, least: int) -> Mask:
    """Those that went the same way as their neighbours. A highlight or a chance match has none."""
    moved = np.zeros_like(strays)
    for row, column in np.argwhere(strays):
        near = np.s_[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        gaps = np.linalg.norm(shifts[near] - shifts[row, column], axis=2)
        alike = strays[near] & (gaps < 0.4 * np.linalg.norm(shifts[row, column]))
        if alike.sum() >= least:
            moved[near] |= alike
    return moved
