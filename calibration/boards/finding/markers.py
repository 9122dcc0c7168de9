"""Coded markers: finding some to start from, and reading one wherever a lattice says it is."""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from calibration.boards.fitting.local_maps import mapped
from calibration.boards.fitting.pyramid import Pyramid
from foundation.arrays import Floats, Integers

UNREAD = -1
UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
_FIRST_SIDE_PX = 300
_THRESHOLD_WINDOW_PX = 15
_SHORTEST_OUTLINE_PX = 28
_LEAST_CORRELATION = 0.75


@cache
def marker_bits(dictionary: str) -> Floats:
    """(markers, n, n), 1 for white, without the border."""
    codes = _opencv_dictionary(dictionary)
    bits = np.unpackbits(codes.bytesList.reshape(len(codes.bytesList), 4, -1)[:, 0], axis=1)
    count, spare = codes.markerSize**2, -(codes.markerSize**2) % 8
    # The bits of a last byte that is not full lie at its low end.
    whole = count // 8 * 8
    bits = np.hstack([bits[:, :whole], bits[:, whole + spare :]])
    return bits.reshape(-1, codes.markerSize, codes.markerSize).astype(np.float64)


def seed_markers(pyramid: Pyramid, dictionary: str) -> Iterator[list[tuple[int, Floats]]]:
    """For each level from coarse to fine, the ids and outlines (4, 2) of the markers that OpenCV finds."""
    settings = cv2.aruco.DetectorParameters()
    settings.adaptiveThreshWinSizeMin = settings.adaptiveThreshWinSizeMax = _THRESHOLD_WINDOW_PX
    settings.adaptiveThreshConstant = 4
    settings.minMarkerDistanceRate = 0.05  # a ChArUco marker lies close inside its square's outline
    settings.polygonalApproxAccuracyRate = 0.05
    for level in pyramid.coarse_to_fine(_FIRST_SIDE_PX):
        image = pyramid.levels[level]
        settings.minMarkerPerimeterRate = _SHORTEST_OUTLINE_PX / max(image.shape)
        # OpenCV's thresholds are in grey levels, so a dark image is brightened for it.
        brightest = np.quantile(pyramid.levels[-1], 0.995)
        image = cv2.convertScaleAbs(image, alpha=max(1, 150 / max(brightest, 15)))
        outlines, ids, _ = cv2.aruco.ArucoDetector(_opencv_dictionary(dictionary), settings).detectMarkers(
            image
        )
        if ids is not None:
            pixels = np.reshape(outlines, (-1, 4, 2)).astype(np.float64) * 2**level
            yield list(zip(ids.ravel().tolist(), pixels, strict=True))


def read_markers(
    pyramid: Pyramid, maps: Floats, dictionary: str, border: int, size: tuple[float, float]
) -> Integers:
    """The id of the marker at each map's place, or UNREAD. A negative `size` runs against the map's axis."""
    bits = marker_bits(dictionary)
    side = bits.shape[1] + 2 * border
    cells = (np.mgrid[:side, :side][::-1].reshape(2, -1).T + 0.5) / side - 0.5
    offsets = (cells[:, None] + (UNIT_SQUARE - 0.5) * 0.3 / side).reshape(-1, 2) * size
    pixels = mapped(maps, offsets)
    shades = pyramid.shades(pixels).reshape(-1, side, side, 4).mean(axis=3)
    # One ring of the border goes with the code, so that a marker with few dark bits still has some.
    inner = slice(border - 1, side - border + 1)
    likeness = _standardized(shades[:, inner, inner]) @ _templates(dictionary).T
    clear = (likeness.max(axis=1) > _LEAST_CORRELATION) & pyramid.contains(pixels).all(axis=1)
    return np.where(clear, likeness.argmax(axis=1), UNREAD)


@cache
def _templates(dictionary: str) -> Floats:
    return _standardized(np.pad(marker_bits(dictionary), ((0, 0), (1, 1), (1, 1))))


def _standardized(patterns: Floats) -> Floats:
    rows = patterns.reshape(len(patterns), patterns.shape[1] ** 2)
    rows = rows - rows.mean(axis=1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


def _opencv_dictionary(name: str) -> cv2.aruco.Dictionary:
    return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{name}"))
