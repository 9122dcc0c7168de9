"""Lens models: between rays and the image plane at unit focal length, in OpenCV's conventions."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from foundation.arrays import Floats, Integers

_NEWTON_STEPS = 30
_CONVERGED = 1e-12  # 1e-8 px at a focal length of 10,000
_TABLE_STEPS = 4096


class _Lens(ABC):
    """What both models share: a radial curve, which holds only as far as it keeps rising.

    Points are (3, ...), so that x, y and z are each an array.
    """

    _WIDEST_ANGLE: float

    @abstractmethod
    def to_plane(self, points: Floats) -> tuple[Floats, Floats]:
        """Where the formula puts points, whether or not it `sees` them."""

    @abstractmethod
    def differentiate(self, points: Floats, by_point: Floats, by_terms: Floats) -> tuple[Floats, Floats]:
        """`to_plane`, filling in its derivatives by the point (3, 2, ...) and the coefficients (K, 2, ...).

        `by_terms` is of length 0 if those are not wanted.
        """

    @abstractmethod
    def _radius_at(self, angle: Floats) -> Floats:
        """How far from the centre a ray lands, by the radial terms alone."""

    def sees(self, points: Floats) -> Floats:
        x, y, z = points
        return z > np.cos(self.widest_angle) * np.sqrt(x * x + y * y + z * z)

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
        k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = [*coefficients.tolist(), *[0.0] * 12][:12]
        self._numerator = [1.0, k1, k2, k3] if k3 else [1.0, k1, k2]
        self._denominator = [1.0, k4, k5, k6] if k4 or k5 or k6 else None
        self._tangential = p1, p2
        self._prism = s1, s2, s3, s4

    def to_plane(self, points: Floats) -> tuple[Floats, Floats]:
        return self._distort(points[0] / points[2], points[1] / points[2])

    def differentiate(self, points: Floats, by_point: Floats, by_terms: Floats) -> tuple[Floats, Floats]:
        nearness = 1 / points[2]
        x, y = plane = points[:2] * nearness
        by_point[0, 0], by_point[1, 0], by_point[0, 1], by_point[1, 1] = self._jacobian(x, y)
        by_point[:2] *= nearness
        by_point[2] = -x * by_point[0] - y * by_point[1]
        if len(by_terms):
            r2 = x * x + y * y
            by_terms[0] = plane * (r2 / _polynomial(r2, self._denominator) if self._denominator else r2)
            by_terms[1] = by_terms[0] * r2
            by_terms[2], by_terms[3] = plane * (2 * y), plane * (2 * x)
            by_terms[2, 1] += r2
            by_terms[3, 0] += r2
        if len(by_terms) > 4:
            by_terms[4] = by_terms[1] * r2
        if len(by_terms) > 5:
            by_terms[5:8] = by_terms[[0, 1, 4]] * -self._gain(r2)
        if len(by_terms) > 8:
            by_terms[8:] = 0
            by_terms[8:10, 0] = by_terms[10:, 1] = r2, r2 * r2
        return self._distort(x, y)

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
        z = 1 / np.sqrt(x * x + y * y + 1)
        z[z < np.cos(self.widest_angle)] = np.nan
        return np.stack([x * z, y * z, z], axis=1)

    def _radius_at(self, angle: Floats) -> Floats:
        radius = np.tan(angle)
        r2 = radius * radius
        if self._denominator:
            radius = np.where(_polynomial(r2, self._denominator) > 0, radius, np.nan)
        return radius * self._gain(r2)

    def _gain(self, r2: Floats) -> Floats:
        gain = _polynomial(r2, self._numerator)
        return gain / _polynomial(r2, self._denominator) if self._denominator else gain

    def _distort(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        (p1, p2), (s1, s2, s3, s4) = self._tangential, self._prism
        r2 = x * x + y * y
        gain = self._gain(r2) + 2 * p1 * y + 2 * p2 * x
        return x * gain + r2 * (p2 + s1 + s2 * r2), y * gain + r2 * (p1 + s3 + s4 * r2)

    def _jacobian(self, x: Floats, y: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """du/dx, du/dy, dv/dx, dv/dy of `_distort`."""
        (p1, p2), (s1, s2, s3, s4) = self._tangential, self._prism
        r2 = x * x + y * y
        radial, rise = self._gain(r2), _slope(r2, self._numerator)
        if self._denominator:
            rise = (rise - radial * _slope(r2, self._denominator)) / _polynomial(r2, self._denominator)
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
        self._gain = [1.0, *coefficients.tolist()]
        self._rise = [(2 * power + 1) * term for power, term in enumerate(self._gain)]

    def to_plane(self, points: Floats) -> tuple[Floats, Floats]:
        off_axis, angle = self._polar(points)
        scale = self._radius_at(angle) / off_axis
        return points[0] * scale, points[1] * scale

    def differentiate(self, points: Floats, by_point: Floats, by_terms: Floats) -> tuple[Floats, Floats]:
        off_axis, angle = self._polar(points)
        outwards, radius, square = points[:2] / off_axis, self._radius_at(angle), angle * angle
        rise = _polynomial(square, self._rise) / (off_axis * off_axis + points[2] * points[2])
        around = radius / off_axis
        by_point[:2] = outwards[:, None] * (outwards * (rise * points[2] - around))
        by_point[0, 0] += around
        by_point[1, 1] += around
        by_point[2] = outwards * (-rise * off_axis)
        for power in range(len(by_terms)):
            by_terms[power] = (by_terms[power - 1] if power else outwards * angle) * square
        return outwards[0] * radius, outwards[1] * radius

    def to_rays(self, u: Floats, v: Floats) -> Floats:
        radius = np.maximum(np.sqrt(u * u + v * v), 1e-30)
        radius[radius > self._curve[1][-1]] = np.nan
        angle = self._rough_angle(radius)
        for _ in range(_NEWTON_STEPS):
            miss = self._radius_at(angle) - radius
            if not (np.abs(miss) > _CONVERGED).any():
                break
            angle -= miss / _polynomial(angle * angle, self._rise)
        scale = np.sin(angle) / radius
        return np.stack([u * scale, v * scale, np.cos(angle)], axis=1)

    @staticmethod
    def _polar(points: Floats) -> tuple[Floats, Floats]:
        off_axis = np.maximum(np.sqrt(points[0] * points[0] + points[1] * points[1]), 1e-30)
        return off_axis, np.arctan2(off_axis, points[2])

    def _radius_at(self, angle: Floats) -> Floats:
        return angle * _polynomial(angle * angle, self._gain)


def _polynomial(at: Floats, terms: list[float]) -> Floats:
    """Lowest power first. NumPy's own takes several times as long on the arrays of a solve."""
    total = terms[-1] * at + terms[-2]
    for term in terms[-3::-1]:
        total *= at
        total += term
    return total


def _slope(at: Floats, terms: list[float]) -> Floats:
    return _polynomial(at, [power * term for power, term in enumerate(terms)][1:])
