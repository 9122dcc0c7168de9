"""What is believed of a lens where its views say nothing."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from calibration.cameras import Camera, border_pixels
from calibration.least_squares.problem import NearZero
from calibration.solving.residuals.corners import lens_block
from foundation.arrays import Floats

# The rational terms can cancel one another, and the prism terms mimic a shift of the centre.
_SPREADS = np.array([np.inf] * 9 + [3.0] * 3 + [0.05] * 4)
_WIDEST_ANGLE = {"opencv": np.radians(80), "fisheye": np.radians(170)}
_LEAST_RISE = 0.3  # of the radial curve, which is 1 at the centre


def modest_terms(name: str, camera: Camera) -> NearZero:
    return NearZero(lens_block(name), _SPREADS[: len(camera.intrinsics)])


@dataclass(frozen=True, eq=False)
class Continuation:
    """The belief that past the last corner seen, the radial curve goes on as it was going.

    A polynomial that is left to itself there often turns back before it reaches the image's corners.
    """

    block: Hashable
    camera: Camera
    angles: Floats
    radii: Floats
    spread: float  # as a share of the radius

    def linearized(self, value: Floats) -> tuple[Floats, Floats]:
        radii, slopes = _radial_curve(self.camera.changed(value), self.angles)
        spreads = self.spread * self.radii
        return (radii - self.radii) / spreads, np.pad(slopes, [(0, 0), (4, 0)]) / spreads[:, None]


def continuation(name: str, camera: Camera, widest_seen: float, spread: float) -> Continuation:
    """`widest_seen` is the angle from the axis to the outermost corner."""
    last = min(widest_seen, 0.95 * _WIDEST_ANGLE[camera.model])
    (inner, radius), _ = _radial_curve(camera, np.array([0.9 * last, last]))
    corners = (border_pixels(camera.size_px, 2) - camera.K[:2, 2]) / camera.K.diagonal()[:2]
    remaining = max(1.05 * np.linalg.norm(corners, axis=1).max() - radius, 0.05 * radius)
    rise = max((radius - inner) / (0.1 * last), _LEAST_RISE, remaining / (_WIDEST_ANGLE[camera.model] - last))
    further = remaining * np.linspace(0.25, 1, 4)
    return Continuation(lens_block(name), camera, last + further / rise, radius + further, spread)


def _radial_curve(camera: Camera, angles: Floats) -> tuple[Floats, Floats]:
    """Radii (M,) and their derivatives (M, K). Opposite sides are averaged, so the lopsided terms cancel."""
    sides = np.outer([1, -1], angles)
    by_terms = np.empty((len(camera.distortion), 2, *sides.shape))
    points = np.array([np.sin(sides), 0 * sides, np.cos(sides)])
    u, _ = camera.lens.differentiate(points, np.empty((3, 2, *sides.shape)), by_terms)
    return (u[0] - u[1]) / 2, (by_terms[:, 0, 0] - by_terms[:, 0, 1]).T / 2
