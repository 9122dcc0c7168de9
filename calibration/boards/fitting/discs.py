"""The centroid of a dark disc's image, from its outline at half contrast.

The shades inside and outside are taken around the rim, so uneven light does not pull it. Under perspective this
centroid is not the image of the disc's centre: a board's `centres` tells the solver to allow for that.
"""

import numpy as np

from calibration.boards.fitting.local_maps import cross
from calibration.boards.fitting.pyramid import Pyramid
from foundation.arrays import Floats, Mask

_RAYS = 128
_SAMPLES = 32  # along a ray; the first and last fifth or so give the two shades
_PLATEAU = 6
_ANGLES = np.arange(_RAYS) * 2 * np.pi / _RAYS
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
_MOST_ROUGHNESS = 0.05  # of the radius


def _smoothing(harmonics: int) -> Floats:
    """The matrix that keeps these harmonics of values around a ring."""
    apart = _ANGLES[:, None] - _ANGLES
    return (1 + 2 * sum(np.cos(k * apart) for k in range(1, harmonics + 1))) * np.ones_like(apart) / _RAYS


_SLOPE, _OVAL = _smoothing(1), _smoothing(3)


def disc_centroids(pyramid: Pyramid, centres: Floats, axes: Floats, room: float) -> tuple[Floats, Mask]:
    """Centroids, and which are those of clean discs. `axes` (N, 2, 2) take a unit circle to each rough outline.

    `room` is the clear space beside a disc, as a share of its radius.
    """
    rays = _DIRECTIONS @ axes
    lengths_px = np.linalg.norm(rays, axis=2)
    level = int(np.clip(np.log2(np.median(lengths_px) / 20), 0, len(pyramid.levels) - 1))
    half = np.clip(5 * 2**level / lengths_px, 0.3, 0.7).clip(max=max(0.6 * room, 0.1))
    radii = np.ones(lengths_px.shape)
    for _ in range(3):
        along = radii[..., None] + half[..., None] * np.linspace(-1, 1, _SAMPLES)
        pixels = centres[:, None, None] + along[..., None] * rays[:, :, None]
        shades = pyramid.shades(pixels, level)
        dark, light = (
            shades[..., :_PLATEAU].mean(axis=2) @ _SLOPE,
            shades[..., -_PLATEAU:].mean(axis=2) @ _SLOPE,
        )
        darkness = (light[..., None] - shades) / np.maximum(light - dark, 1)[..., None]
        edges = radii + (darkness[..., _PLATEAU:-_PLATEAU] - 0.5).sum(axis=2) * 2 * half / (_SAMPLES - 1)
        radii = edges @ _OVAL
    outline = edges[..., None] * rays
    following = np.roll(outline, -1, axis=1)
    areas = cross(outline, following)
    centroids = (
        centres + (areas[..., None] * (outline + following)).sum(axis=1) / (3 * areas.sum(axis=1))[:, None]
    )
    roughness = (edges - radii).std(axis=1)
    smooth = roughness < np.minimum(
        _MOST_ROUGHNESS + 0.2 / lengths_px.mean(axis=1), 3 * np.median(roughness) + 0.004
    )
    whole = pyramid.contains(pixels[:, :, -_PLATEAU]).all(axis=1)
    return centroids, smooth & whole & ((light - dark).min(axis=1) > 3)
