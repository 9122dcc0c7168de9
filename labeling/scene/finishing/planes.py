"""The accuracy of labels as Booster and Middlebury state it: how far flat things are from a fitted plane."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from foundation.arrays import Floats, Floats32, Integers, Mask

Tile = tuple[int, int]
_SAMPLED_WIDTH_PX = 1100  # larger maps are read at every second or fourth pixel
_TILES_ACROSS, _LEAST_TILE = 40, 10
_LEAST_TILES, _LEAST_FILLED, _LEAST_POINTS = 4, 0.95, 12
# Far above the figure being measured, so that regions are not chosen for having little noise.
_ROUGHEST_PX, _FURTHEST_PX = 0.3, 0.15
_MOST_SAG_PX = 0.025  # what a curve explains, RMS, beyond as much as the noise
_MOST_REGIONS = 200
_INSET = np.ones((7, 7), np.uint8)  # a tile may just touch an edge or a crease


@dataclass(frozen=True)
class Plane:
    outlines: list[Floats]
    """(N, 2) pixels: its rim, and those of its holes."""
    drawn: bool
    pixels: int
    residual_px: float
    """The mean distance from the plane, in disparity."""
    unfiltered_px: float
    """The same before the bilateral filter."""


def plane_residuals(labels: Floats32, unfiltered: Floats32, drawn: Sequence[Floats] = ()) -> list[Plane]:
    """Of the polygons drawn, and of regions that are found to be flat. The two maps have the same holes."""
    step = -(-labels.shape[1] // _SAMPLED_WIDTH_PX)
    maps = [np.ascontiguousarray(each[::step, ::step]) for each in (labels, unfiltered)]
    regions = [(_inside(each / step, maps[0].shape), True) for each in drawn]
    regions += [(each, False) for each in _flat_regions(maps[1])]
    planes = []
    for region, is_drawn in regions:
        y, x = np.nonzero(region & np.isfinite(maps[0]))
        if len(x) >= _LEAST_POINTS:
            contours, _ = cv2.findContours(region.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            outlines = [each[:, 0].astype(float) * step for each in contours[::-1]]
            after, before = (float(np.abs(_residuals(x, y, each[y, x])).mean()) for each in maps)
            planes.append(Plane(outlines, is_drawn, len(x) * step**2, after, before))
    return planes


def _inside(polygon: Floats, shape: tuple[int, ...]) -> Mask:
    return cv2.fillPoly(np.zeros(shape, np.uint8), [np.rint(polygon).astype(np.int32)], 1).view(bool)


def _residuals(x: Integers, y: Integers, values: Floats32, curved: bool = False) -> Floats:
    u, v = ((each - each.mean()) / (np.ptp(each) + 1) for each in (x, y))
    terms = np.array([np.ones(len(u)), u, v, *([u * u, u * v, v * v] if curved else [])])
    return np.asarray(values - np.linalg.lstsq(terms @ terms.T, terms @ values)[0] @ terms)


def _is_flat(x: Integers, y: Integers, values: Floats32) -> bool:
    off_plane, off_curve = (np.mean(_residuals(x, y, values, curved) ** 2) for curved in (False, True))
    return bool(off_plane < _ROUGHEST_PX**2 and off_plane - off_curve < _MOST_SAG_PX**2 + off_curve)


def _flat_regions(disparity: Floats32) -> list[Mask]:
    """Flat tiles, joined while they lie in one plane."""
    side = max(disparity.shape[1] // _TILES_ACROSS, _LEAST_TILE)
    moments: dict[Tile, Floats] = {}
    for row, column in np.ndindex(disparity.shape[0] // side, disparity.shape[1] // side):
        y, x = np.nonzero(np.isfinite(disparity[_span(row, side), _span(column, side)]))
        y, x = y + row * side, x + column * side
        if len(x) >= _LEAST_FILLED * side**2 and _is_flat(x, y, disparity[y, x]):
            terms = np.array([np.ones(len(x)), x, y, disparity[y, x]])
            moments[row, column] = terms @ terms.T
    regions: list[Mask] = []
    while moments and len(regions) < _MOST_REGIONS:
        if len(tiles := _grown(moments)) >= _LEAST_TILES:
            region = np.zeros(disparity.shape, bool)
            for row, column in tiles:
                region[_span(row, side), _span(column, side)] = True
            region = cv2.erode(region.view(np.uint8), _INSET).view(bool)
            y, x = np.nonzero(region & np.isfinite(disparity))
            regions += [region] * _is_flat(x, y, disparity[y, x])
    return regions


def _span(place: int, side: int) -> slice:
    return slice(place * side, (place + 1) * side)


def _grown(moments: dict[Tile, Floats]) -> list[Tile]:
    """Takes one region's tiles out of `moments`."""
    seed, total = moments.popitem()
    tiles = [seed]
    for row, column in tiles:  # which grows on the way
        for tile in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if (own := moments.get(tile)) is not None:
                gap = _plane(own) - _plane(total)
                if gap @ own[:3, :3] @ gap < own[0, 0] * _FURTHEST_PX**2:
                    total = total + moments.pop(tile)
                    tiles.append(tile)
    return tiles


def _plane(moments: Floats) -> Floats:
    return np.asarray(np.linalg.solve(moments[:3, :3], moments[:3, 3]), float)
