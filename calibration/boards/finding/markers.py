"""Coded markers: finding some to grow a lattice from, and reading those in a lattice's cells."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from calibration.boards.finding.lattices import Lattice, Patch
from calibration.boards.fitting.local_maps import mapped
from calibration.boards.fitting.pyramid import Pyramid
from foundation.arrays import Floats, Integers, Pixels

_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
_QUARTER_TURN = np.array([[0, 1], [-1, 0]])
_FIRST_SIDE_PX = 300
_THRESHOLD_WINDOW_PX = 15
_SHORTEST_OUTLINE_PX = 28
_LEAST_CORRELATION = 0.75


@dataclass(frozen=True, eq=False)
class Marked:
    """A lattice along its markers' axes. Marker `ids[i]` is in the cell after node `cells[i]`."""

    lattice: Lattice
    cells: Integers
    ids: Integers
    clearness: float  # how well the markers match their codes, summed


def marker_patches(pyramid: Pyramid, dictionary: str, side: float) -> Iterator[Patch]:
    """Nodes and rough pixels of the light cells about the markers that OpenCV finds, from coarse to fine."""
    settings = cv2.aruco.DetectorParameters()
    settings.adaptiveThreshWinSizeMin = settings.adaptiveThreshWinSizeMax = _THRESHOLD_WINDOW_PX
    settings.adaptiveThreshConstant = 4
    settings.minMarkerDistanceRate = 0.05  # a marker lies close inside its cell's outline
    settings.polygonalApproxAccuracyRate = 0.05
    # OpenCV's thresholds are in grey levels, so a dark image is brightened for it.
    gain = max(1, 150 / max(np.quantile(pyramid.levels[-1], 0.995), 15))
    for level in pyramid.coarse_to_fine(_FIRST_SIDE_PX):
        image = cv2.convertScaleAbs(pyramid.levels[level], alpha=gain)
        settings.minMarkerPerimeterRate = _SHORTEST_OUTLINE_PX / max(image.shape)
        outlines = cv2.aruco.ArucoDetector(_opencv_dictionary(dictionary), settings).detectMarkers(image)[0]
        if len(outlines):
            yield from _joined(np.array([_cell_about(outline, side) for outline in outlines]) * 2**level)


def _cell_about(outline: Pixels, side: float) -> Floats:
    homography = cv2.getPerspectiveTransform((_UNIT_SQUARE - 0.5).astype(np.float32), outline)
    # The outline runs through the marker's outermost dark pixels, and so lies inside its edge.
    growth = 1 + 1 / np.sqrt(cv2.contourArea(outline))
    return cv2.perspectiveTransform((_UNIT_SQUARE[None] - 0.5) * growth / side, homography)[0]


def _joined(cells: Floats) -> Iterator[Patch]:
    """Patches of the cells (N, 4, 2) that touch at their corners. Markers on one print all lie the same way up."""
    left = np.ones(len(cells), bool)
    while left.any():
        first = int(left.argmax())
        left[first], members = False, [(first, np.array([1, 0]))]
        for cell, node in members:  # grows as it is walked
            gaps = np.linalg.norm(cells[:, [2, 3, 0, 1]] - cells[cell], axis=2)
            close = gaps < 0.25 * np.linalg.norm(cells[cell, 2] - cells[cell, 0])
            for other, corner in np.argwhere(close & left[:, None]).tolist():
                left[other] = False
                members.append((other, node + 2 * _UNIT_SQUARE[corner] - 1))
        seen = np.concatenate([node + _UNIT_SQUARE for _, node in members])
        nodes, which, counts = np.unique(seen, axis=0, return_inverse=True, return_counts=True)
        pixels = np.zeros(nodes.shape)
        np.add.at(pixels, which.ravel(), cells[[cell for cell, _ in members]].reshape(-1, 2))
        yield nodes, pixels / counts[:, None]


def read_markers(
    pyramid: Pyramid, lattice: Lattice, dictionary: str, side: float, border_bits: int
) -> Marked:
    """The markers of this side, in periods: in a chessboard's light cells, or an AprilGrid's large dark ones."""
    cells = np.unique((lattice.nodes[:, None] - _UNIT_SQUARE).reshape(-1, 2), axis=0)
    cells = cells[cells.sum(axis=1) % 2 == 1 if lattice.tag is None else (cells % 2 == 0).all(axis=1)]
    maps = lattice.maps(lattice.middles(cells))
    # One ring of the border goes with the code, so that a marker with few dark bits still has some.
    bits = marker_bits(dictionary).shape[1]
    grid = np.mgrid[: bits + 2, : bits + 2][::-1].reshape(2, -1).T - (bits + 1) / 2
    offsets = (grid[:, None] + 0.3 * (_UNIT_SQUARE - 0.5)).reshape(-1, 2) * side / (bits + 2 * border_bits)
    pixels = mapped(maps, offsets)
    shades = pyramid.shades(pixels).reshape(len(cells), bits + 2, bits + 2, 4).mean(axis=3)
    shades[~pyramid.contains(pixels).all(axis=1)] = 0

    def turned(quarters: int) -> Marked:
        likeness = _standardized(np.rot90(shades, -quarters, axes=(1, 2))) @ _templates(dictionary).T
        best = likeness.max(axis=1)
        clear = best > _LEAST_CORRELATION
        axes = np.linalg.matrix_power(_QUARTER_TURN, quarters)
        # The turn is about the middle of the cell after node (0, 0), which keeps every cell its kind.
        upright = replace(lattice, nodes=((2 * lattice.nodes - 1) @ axes + 1) // 2)
        return Marked(
            upright, cells[clear] @ axes, likeness.argmax(axis=1)[clear], float((best[clear] ** 8).sum())
        )

    return max(map(turned, range(4)), key=lambda marked: marked.clearness)


@cache
def marker_bits(dictionary: str) -> Floats:
    """(markers, n, n), 1 for white, without the border."""
    codes = _opencv_dictionary(dictionary)
    side = codes.markerSize + 2
    images = [codes.generateImageMarker(number, side) for number in range(len(codes.bytesList))]
    return np.array(images)[:, 1:-1, 1:-1] / 255


def _opencv_dictionary(name: str) -> cv2.aruco.Dictionary:
    return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{name}"))


@cache
def _templates(dictionary: str) -> Floats:
    return _standardized(np.pad(marker_bits(dictionary), ((0, 0), (1, 1), (1, 1))))


def _standardized(patterns: Floats) -> Floats:
    rows = patterns.reshape(len(patterns), patterns.shape[1] ** 2)
    rows = rows - rows.mean(axis=1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
