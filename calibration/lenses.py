"""Lens models: between rays and the image plane at unit focal length, in OpenCV's conventions."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval

from foundation.arrays import Floats, Integers

_NEWTON_STEPS = 30
_CONVERGED = 1e-12  # 1e-8 px at a focal length of 10,000
_TABLE_STEPS = 4096


class _Lens(ABC):
    """What both models share: a radial curve, which holds only as far as it keeps rising."""

    _WIDEST_ANGLE: float

    @abstractmethod
    def _radius_at(self, angle: Floats) -> Floats:
        """How far from the centre a ray lands, by the radial terms alone."""

    @cached_property
    def _curve(self) -> tuple[Floats, Floats]:
        angles = np.linspace(0, self._WIDEST_ANGLE, _TABLE_STEPS)
        radii = self._radius_at(angles)
        falling = np.flatnonzero(~(np.diff(radii) > 0))
        # The last rise is dropped too: before a pole of the rational model it may be of any size.
        end = max(falling[0], 1) if len(falling) else len(angles)
        return angles[:end], radii[:end]

    @property
    def widest_angle(self) -> float:
        """From the optical axis. Past it the model folds back, and would put unseen points in the image."""
        return float(self._curve[0][-1])

    def _rough_angle(self, radius: Floats) -> Floats:
        angles, radii = self._curve
        return np.interp(radius, radii, angles)


class PinholeLens(_Lens):
    """k1 k2 p1 p2 [k3 [k4 k5 k6 [s1 s2 s3 s4]]]."""

    _WIDEST_ANGLE = np.radians(89.9)

    def __init__(self, coefficients: Floats) -> None:
        k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = np.pad(coefficients, (0, 12 - len(coefficients)))
        self._numerator = np.trim_zeros(np.array([1, k1, k2, k3]), "b")
        self._denominator = np.trim_zeros(np.array([1, k4, k5, k6]), "b")
        self._tangential = p1, p2
        self._prism = s1, s2, s3, s4

    def to_plane(self, points: Floats) -> tuple[Floats, Floats]:
        depth = np.where(points[:, 2] > 0, points[:, 2], np.nan)
        x, y = points[:, 0] / depth, points[:, 1] / depth
        return self._distort(np.where(self._holds(x, y), x, np.nan), y)

    def to_rays(self, u: Floats, v: Floats) -> Floats:
        radius = np.maximum(np.sqrt(u * u + v * v), 1e-30)
        scale = np.tan(self._rough_angle(radius)) / radius
        x, y = u * scale, v * scale
        pending: Integers = np.arange(len(u))
        px, py = x, y
        for _ in range(_NEWTON_STEPS):
            du, dv = self._distort(px, py)
            du, dv = du - u, dv - v
            far = np.abs(du) + np.abs(dv) > _CONVERGED
            if not far.all():
                x[pending], y[pending] = px, py
                pending = pending[far]
                px, py, u, v, du, dv = (part[far] for part in (px, py, u, v, du, dv))
            if not len(pending):
                break
            ux, uy, vx, vy = self._jacobian(px, py)
            determinant = ux * vy - uy * vx
            px, py = px - (vy * du - uy * dv) / determinant, py - (ux * dv - vx * du) / determinant
        x[pending] = np.nan
        z = np.where(self._holds(x, y), 1 / np.sqrt(x * x + y * y + 1), np.nan)
        return np.stack([x * z, y * z, z], axis=1)

    def _holds(self, x: Floats, y: Floats) -> Floats:
        return x * x + y * y <= np.tan(self.widest_angle) ** 2

    def _radius_at(self, angle: Floats) -> Floats:
        radius = np.tan(angle)
        r2 = radius * radius
        return np.where(polyval(r2, self._denominator) > 0, radius * self._gain(r2), np.nan)

    def _gain(self, r2: Floats) -> Floats:
        return polyval(r2, self._numerator) / polyval(r2, self._denominator)

    def _distort(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        (p1, p2), (s1, s2, s3, s4) = self._tangential, self._prism
        r2 = x * x + y * y
        gain = self._gain(r2) + 2 * p1 * y + 2 * p2 * x
        return x * gain + r2 * (p2 + s1 + s2 * r2), y * gain + r2 * (p1 + s3 + s4 * r2)

    def _jacobian(self, x: Floats, y: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """du/dx, du/dy, dv/dx, dv/dy of `_distort`."""
        (p1, p2), (s1, s2, s3, s4) = self._tangential, self._prism
        r2 = x * x + y * y
        radial = self._gain(r2)
        rise = _slope(r2, self._numerator) - radial * _slope(r2, self._denominator)
        rise /= polyval(r2, self._denominator)
        gain = radial + 2 * p1 * y + 2 * p2 * x
        gain_x, gain_y = 2 * (x * rise + p2), 2 * (y * rise + p1)
        shift_u, shift_v = 2 * (p2 + s1) + 4 * s2 * r2, 2 * (p1 + s3) + 4 * s4 * r2
        return (
            gain + x * (gain_x + shift_u),
            x * gain_y + y * shift_u,
            y * gain_x + x * shift_v,
            gain + y * (gain_y + shift_v),
        )


class FisheyeLens(_Lens):
    """k1 k2 k3 k4 of the equidistant model. Unlike OpenCV's functions, it also sees past 90 degrees."""

    _WIDEST_ANGLE = np.radians(179.9)

    def __init__(self, coefficients: Floats) -> None:
        self._polynomial = np.array([1, *coefficients])

    def to_plane(self, points: Floats) -> tuple[Floats, Floats]:
        off_axis = np.maximum(np.hypot(points[:, 0], points[:, 1]), 1e-30)
        angle = np.arctan2(off_axis, points[:, 2])
        scale = np.where(angle <= self.widest_angle, self._radius_at(angle) / off_axis, np.nan)
        return points[:, 0] * scale, points[:, 1] * scale

    def to_rays(self, u: Floats, v: Floats) -> Floats:
        radius = np.maximum(np.sqrt(u * u + v * v), 1e-30)
        radius[radius > self._curve[1][-1]] = np.nan
        angle = self._rough_angle(radius)
        derivative = self._polynomial * [1, 3, 5, 7, 9]
        for _ in range(_NEWTON_STEPS):
            miss = self._radius_at(angle) - radius
            if not (np.abs(miss) > _CONVERGED).any():
                break
            angle -= miss / polyval(angle * angle, derivative)
        scale = np.sin(angle) / radius
        return np.stack([u * scale, v * scale, np.cos(angle)], axis=1)

    def _radius_at(self, angle: Floats) -> Floats:
        return angle * polyval(angle * angle, self._polynomial)


def _slope(at: Floats, polynomial: Floats) -> Floats:
    return np.asarray(polyval(at, polyder(polynomial)))
