"""The centroid of a disc's image, which is an ellipse and so is symmetric about it.

Under perspective that is not the image of the disc's centre: a board's `centres` tells the solver to allow for it.
"""

import numpy as np

from calibration.boards.fitting.corners import Window, fit_at_levels
from calibration.boards.fitting.pyramid import Pyramid
from calibration.boards.fitting.symmetry import ASYMMETRY
from foundation.arrays import Floats, Mask

_RADIUS_PX = 10.0  # a disc over twice as large is measured in a halved image
_MOST_ASYMMETRY, _MOST_EXTRA_ASYMMETRY = 0.3, 0.08


def disc_centroids(pyramid: Pyramid, centres: Floats, axes: Floats, room: float) -> tuple[Floats, Mask]:
    """Centroids, and which are those of whole, clean discs. `axes` (N, 2, 2) take a unit circle to each outline.

    `room` is the clear space between two discs, as a share of their radius.
    """
    maps = np.zeros((len(centres), 6, 2))
    maps[:, 0], maps[:, 1:3] = centres, axes
    radii_px = np.sqrt(np.linalg.det(axes))
    reach = 1 + min(max(room / 2, 0.1), 0.7)
    levels = np.log2(radii_px / _RADIUS_PX)
    pixels, scores = fit_at_levels(pyramid, maps, levels, Window(reach, reach, 0.0), 1.0, 0.005)
    asymmetry = np.nan_to_num(scores[:, ASYMMETRY], nan=np.inf)
    clean = asymmetry < min(np.hypot(1.5 * np.median(asymmetry), _MOST_EXTRA_ASYMMETRY), _MOST_ASYMMETRY)
    extents = np.linalg.norm(axes, axis=1) + 1
    whole = pyramid.contains(pixels - extents) & pyramid.contains(pixels + extents)
    return pixels, clean & whole & (np.hypot(*(pixels - centres).T) < 0.3 * radii_px)
