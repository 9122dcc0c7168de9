"""Fitting the corners where two dark and two light areas meet, and deciding which fits to believe."""

from dataclasses import dataclass

import numpy as np

from calibration.boards.fitting.local_maps import local_maps, narrowest_px
from calibration.boards.fitting.pyramid import Pyramid
from calibration.boards.fitting.symmetry import ASYMMETRY, CONTRAST, LIKENESS, fit_symmetry
from foundation.arrays import Floats, Mask

_MOST_ASYMMETRY = 0.3
_LEAST_LIKENESS = 0.3
_ROUGH_BAND_PX = 3.0
_FINE_REACH_PX = 45.0  # an edge over twice as long is measured in a halved image
_SMALL_SQUARE_PX = 48.0
_PASSES = ((2.6, 0.1), (1.3, 0.05))  # the samples' spacing and the step that ends the fit, in pixels


@dataclass(frozen=True)
class Window:
    """The cross about a corner in which the pattern is symmetric, in periods of the pattern."""

    reach: float  # along each edge
    band: float  # to either side of it
    probe: float  # how far from the edge its two sides are still plain


def rough_corners(pyramid: Pyramid, maps: Floats, signs: Floats, window: Window) -> tuple[Floats, Floats]:
    """The corners near the maps' guesses, and their asymmetry, which is infinite where there is none.

    `signs` is +1 where the side towards (+u, +v) is to be dark.
    """
    near = Window(min(window.reach, 1.6 * window.band), window.band, window.probe)
    levels = np.log2(np.fmax(narrowest_px(maps) * window.probe / _ROUGH_BAND_PX, 1))
    pixels, scores = fit_at_levels(pyramid, maps, levels, near, 1.2, 0.05)
    return pixels, np.where(
        _confirmed(pixels, scores, maps, signs, 1.2 * window.band), scores[:, ASYMMETRY], np.inf
    )


def exact_corners(
    pyramid: Pyramid, places: Floats, pixels: Floats, signs: Floats, window: Window
) -> tuple[Floats, Mask]:
    """Rough corners measured in the whole window. Each pass has the edges' curves from the one before."""
    good = np.ones(len(places), bool)
    for spacing_px, settled_px in _PASSES:
        maps = local_maps(places[good], pixels[good], places)
        expected = maps.copy()
        maps[good, 0] = pixels[good]
        size_px = np.fmax(narrowest_px(maps), 1e-9)
        levels = np.log2(np.maximum(size_px * window.reach / _FINE_REACH_PX, 1))
        usual_px = float(np.median(size_px))
        # Small plain squares were found in a fine level already, and a sparse pass over them would add nothing.
        small = usual_px < _SMALL_SQUARE_PX and window.probe >= window.band
        spacing_px, settled_px = _PASSES[-1] if small else (spacing_px, settled_px)
        spacing_px = min(spacing_px, usual_px * window.band / 3)
        pixels, scores = fit_at_levels(pyramid, maps, levels, window, spacing_px, settled_px)
        good = _confirmed(pixels, scores, expected, signs, window.band / 3)
        if small and good.all():
            break
    return pixels, good


def fit_at_levels(
    pyramid: Pyramid, maps: Floats, levels: Floats, window: Window, spacing_px: float, settled_px: float
) -> tuple[Floats, Floats]:
    """Pixels and scores of the symmetry fit, each made in the level of the pyramid that `levels` gives."""
    pixels, scores = np.empty((len(maps), 2)), np.empty((len(maps), 3))
    whole_levels = levels.clip(0, len(pyramid.levels) - 1).astype(int)
    for level in set(whole_levels.tolist()):
        chosen = whole_levels == level
        scaled, found = maps[chosen] / 2**level, np.full((chosen.sum(), 3), np.nan)
        image = pyramid.levels[level]
        fit_symmetry(image, scaled, window.reach, window.band, window.probe, spacing_px, settled_px, found)
        pixels[chosen], scores[chosen] = scaled[:, 0] * 2**level, found
    return pixels, scores


def _confirmed(pixels: Floats, scores: Floats, maps: Floats, signs: Floats, farthest: float) -> Mask:
    return (
        (scores[:, ASYMMETRY] < _MOST_ASYMMETRY)
        & (scores[:, LIKENESS] > _LEAST_LIKENESS)
        & (scores[:, CONTRAST] * signs > 0)
        & (np.hypot(*(pixels - maps[:, 0]).T) < farthest * np.sqrt((maps[:, 1:3] ** 2).sum(axis=(1, 2)) / 2))
    )
