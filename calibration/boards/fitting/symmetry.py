"""The corner fit: the point about which the pattern looks the same when turned by half a circle.

Blur, bloom and any tone curve keep that symmetry, so they do not move the result. Perspective and the lens do
not keep it, so opposite samples are placed through the local map. A slope of the light is solved for. Samples
lie in a cross along the two edges, where the information is.
"""

import numpy as np
from numpy.typing import NDArray

from foundation.arrays import Bytes, Floats
from foundation.compiled import inlined, kernel, summing

Runs = NDArray[np.int32]
"""Three neighbouring pixels in each number, the first in the lowest byte."""

ASYMMETRY, CONTRAST, LIKENESS = range(3)
_ARM_STEPS = 12
_MOST_SAMPLES_ALONG, _MOST_SAMPLES_ACROSS = 96, 20
_MOST_PAIRS = 4 * _MOST_SAMPLES_ALONG * _MOST_SAMPLES_ACROSS + 24  # and rows that do not share cache sets
_MOST_SAG_PX, _SHORTEST_ARM_PX = 0.25, 10.0
_HOPELESS = 0.6  # an asymmetry twice the most that passes: a fit that stalls above it has no corner
_UNKNOWNS = 4  # the shift, and the slope of the light


@kernel
def fit_symmetry(
    image: Bytes,
    maps: Floats,
    reach: float,
    widest: float,
    probe: float,
    spacing_px: float,
    settled_px: float,
    scores: Floats,
) -> None:
    """Move each `maps[n, 0]` to its corner and fill `scores[n]`, whose ASYMMETRY is left alone on failure."""
    system, arms = np.empty((_UNKNOWNS, _UNKNOWNS + 1)), np.empty((2, 2))
    places, runs = np.empty((5, _MOST_PAIRS)), np.empty((6, _MOST_PAIRS), np.int32)
    for n in range(len(maps)):
        local = maps[n]
        for arm in range(2):
            _measure_arm(image, local, arm, reach, widest, probe, arms)
        tolerance, slope_x, slope_y, before = 1e3, 0.0, 0.0, np.inf
        for _ in range(10):
            count = _gather_pairs(image, local, arms, spacing_px, places, runs)
            misfit, spread, contrast = _sum_pairs(places, runs, count, tolerance, slope_x, slope_y, system)
            if not (count >= 8 and spread > 0.5):
                break
            asymmetry = misfit / (2 * spread)
            if asymmetry > max(_HOPELESS, 0.95 * before):
                break
            before = asymmetry
            _solve(system)
            step = np.hypot(system[0, -1], system[1, -1])
            if not step < 1e3:
                break
            share = min(1.0, 1.5 / step)
            local[0, 0] += share * system[0, -1]
            local[0, 1] += share * system[1, -1]
            slope_x, slope_y = system[2, -1], system[3, -1]
            # Dirt and glints are weighed down, once it is known what misfit is usual here.
            was_robust, tolerance = tolerance < 1e3, 2.5 * misfit + 0.05 * spread
            if step < settled_px and (was_robust or misfit < 0.1 * spread):
                scores[n, ASYMMETRY] = asymmetry
                scores[n, CONTRAST] = 2 * contrast
                scores[n, LIKENESS] = abs(contrast) / spread
                break


@inlined
def _measure_arm(
    image: Bytes, local: Floats, arm: int, reach: float, widest: float, probe: float, arms: Floats
) -> None:
    """Set `arms[arm]` to how far the edge runs both ways unbroken, and to a half-width that holds its blur."""
    width_px = _width_px(local, arm)
    # The map knows an edge's curve only to a tenth or so, and so a strongly curved one is not followed far.
    u, v = local[1 + arm], local[3 + 2 * arm]
    curve_px = abs(u[0] * v[1] - u[1] * v[0]) / np.hypot(u[0], u[1])
    reach = min(reach, max(np.sqrt(_MOST_SAG_PX / curve_px), min(_SHORTEST_ARM_PX / width_px, widest)))
    band = widest = min(widest, reach)
    if probe >= widest:  # nothing else lies beside the edge, so a narrower band loses nothing
        enough = 0.9 * _step_across(image, local, arm, 0.45 * reach, widest)
        band = min(widest, 2.5 / width_px)
        while band < widest and _step_across(image, local, arm, 0.45 * reach, band) < enough:
            band *= 1.3
        band = min(widest, 1.6 * band)
    length, strongest = reach, 0.0
    for k in range(2, _ARM_STEPS + 3):
        along = reach * k / _ARM_STEPS
        step = _step_across(image, local, arm, along, min(probe, band))
        strongest = max(strongest, step)
        if reach > 2 * widest and along > widest and step < 0.4 * strongest:
            length = min(reach, max(along - reach / _ARM_STEPS - band, widest))
            break
    arms[arm, 0], arms[arm, 1] = length, band


@inlined
def _step_across(image: Bytes, local: Floats, arm: int, along: float, aside: float) -> float:
    """The lesser of the contrasts across an edge, at this distance to either side of the corner."""
    ahead = _shade(image, local, arm, along, aside) - _shade(image, local, arm, along, -aside)
    behind = _shade(image, local, arm, -along, -aside) - _shade(image, local, arm, -along, aside)
    return min(abs(ahead), abs(behind)) if ahead * behind > 0 else 0.0


@inlined
def _shade(image: Bytes, local: Floats, arm: int, along: float, aside: float) -> float:
    x, y, dx, dy = _pair(local, arm, along, aside)
    x, y = x + dx, y + dy
    return _sample(*_runs_at(image, x, y), x, y)[0] if _inside(image, x, y) else np.nan


@inlined
def _gather_pairs(
    image: Bytes, local: Floats, arms: Floats, spacing_px: float, places: Floats, runs: Runs
) -> int:
    """Note where each pair of opposite samples lies, and the pixels under them. Gives their count."""
    count = np.uint64(0)
    for arm in range(2):
        length, band = arms[arm, 0], arms[arm, 1]
        start = 0.0 if arm == 0 else arms[0, 1]  # the first arm covers the middle
        along_px = (length - start) * np.hypot(local[1 + arm, 0], local[1 + arm, 1])
        band_px = band * _width_px(local, arm)
        if not (along_px > 0 and band_px > 0):
            continue
        steps = int(min(along_px / spacing_px + 1, _MOST_SAMPLES_ALONG))
        half = int(min(band_px / spacing_px + 1, _MOST_SAMPLES_ACROSS))
        for i in range(steps):
            along = start + (i + 0.5) * (length - start) / steps
            stagger = 0.25 + 0.5 * (i & 1)  # so that the samples do not beat with the pixels
            for j in range(-half, half):
                aside = (j + stagger) * band / half
                x, y, dx, dy = _pair(local, arm, along, aside)
                if along**2 + aside**2 > length**2:
                    continue
                if not (_inside(image, x + dx, y + dy) and _inside(image, x - dx, y - dy)):
                    continue
                places[0, count], places[1, count] = x + dx, y + dy
                places[2, count], places[3, count] = x - dx, y - dy
                places[4, count] = 1.0 if j < 0 else -1.0
                runs[0, count], runs[1, count], runs[2, count] = _runs_at(image, x + dx, y + dy)
                runs[3, count], runs[4, count], runs[5, count] = _runs_at(image, x - dx, y - dy)
                count += np.uint64(1)
    return int(count)


@summing
def _sum_pairs(
    places: Floats, runs: Runs, count: int, tolerance: float, slope_x: float, slope_y: float, system: Floats
) -> tuple[float, float, float]:
    """Fill the normal equations. Gives the RMS misfit, the shades' spread and their signed contrast."""
    xx = xy = xa = xb = xr = yy = ya = yb = yr = aa = ab = ar = bb = br = 0.0
    misfits = shades = squares = signs = signed = 0.0
    for n in range(count):
        dx, dy, sign = (places[0, n] - places[2, n]) / 2, (places[1, n] - places[3, n]) / 2, places[4, n]
        one, one_x, one_y = _sample(runs[0, n], runs[1, n], runs[2, n], places[0, n], places[1, n])
        other, other_x, other_y = _sample(runs[3, n], runs[4, n], runs[5, n], places[2, n], places[3, n])
        shade, r = (one + other) / 2, one - other
        gx, gy, a, b = other_x - one_x, other_y - one_y, shade * dx, shade * dy
        misfit = (r - a * slope_x - b * slope_y) ** 2
        weight = tolerance**2 / (tolerance**2 + misfit)
        wx, wy, wa, wb = weight * gx, weight * gy, weight * a, weight * b
        xx, xy, xa, xb, xr = xx + wx * gx, xy + wx * gy, xa + wx * a, xb + wx * b, xr + wx * r
        yy, ya, yb, yr = yy + wy * gy, ya + wy * a, yb + wy * b, yr + wy * r
        aa, ab, ar, bb, br = aa + wa * a, ab + wa * b, ar + wa * r, bb + wb * b, br + wb * r
        misfits, shades, squares = misfits + misfit, shades + shade, squares + shade**2
        signs, signed = signs + sign, signed + sign * shade
    rows = (xx, xy, xa, xb, xr), (xy, yy, ya, yb, yr), (xa, ya, aa, ab, ar), (xb, yb, ab, bb, br)
    for i in range(_UNKNOWNS):
        for j in range(_UNKNOWNS + 1):
            system[i, j] = rows[i][j]
    mean = shades / count
    return np.sqrt(misfits / count), np.sqrt(squares / count - mean**2), (signed - signs * mean) / count


@inlined
def _solve(system: Floats) -> None:
    """Gauss-Jordan, leaving the solution in the last column."""
    for pivot in range(_UNKNOWNS):
        scale = 1 / system[pivot, pivot]
        for j in range(_UNKNOWNS + 1):
            system[pivot, j] *= scale
        for i in range(_UNKNOWNS):
            factor = system[i, pivot] if i != pivot else 0.0
            for j in range(_UNKNOWNS + 1):
                system[i, j] -= factor * system[pivot, j]


@inlined
def _pair(local: Floats, arm: int, along: float, aside: float) -> tuple[float, float, float, float]:
    """The pixels of an offset and its opposite, as their middle and the way from there to the first."""
    u, v = (along, aside) if arm == 0 else (aside, along)
    return (
        local[0, 0] + u * u * local[3, 0] + u * v * local[4, 0] + v * v * local[5, 0],
        local[0, 1] + u * u * local[3, 1] + u * v * local[4, 1] + v * v * local[5, 1],
        u * local[1, 0] + v * local[2, 0],
        u * local[1, 1] + v * local[2, 1],
    )


@inlined
def _width_px(local: Floats, arm: int) -> float:
    """The width of a unit square at right angles to this arm."""
    area = abs(local[1, 0] * local[2, 1] - local[1, 1] * local[2, 0])
    return area / np.hypot(local[1 + arm, 0], local[1 + arm, 1])


@inlined
def _inside(image: Bytes, x: float, y: float) -> bool:
    return (x >= 0.5) & (y >= 0.5) & (x < image.shape[1] - 1.51) & (y < image.shape[0] - 1.51)


@inlined
def _runs_at(image: Bytes, x: float, y: float) -> tuple[int, int, int]:
    """The three rows of three pixels that a sample is made from. Unsigned indices spare a test for negative ones."""
    column, row = np.uint32(x - 0.5), np.uint32(y - 0.5)
    return (
        _run(image, row, column),
        _run(image, row + np.uint32(1), column),
        _run(image, row + np.uint32(2), column),
    )


@inlined
def _run(image: Bytes, row: np.uint32, column: np.uint32) -> int:
    first, second, third = (
        image[row, column],
        image[row, column + np.uint32(1)],
        image[row, column + np.uint32(2)],
    )
    return int(np.int64(first) | np.int64(second) << 8 | np.int64(third) << 16)


@inlined
def _sample(above: int, level: int, below: int, x: float, y: float) -> tuple[float, float, float]:
    """Shade and gradient of the quadratic B-spline. Bilinear samples would pull towards the pixels' edges."""
    s, t = x - 0.5 - np.floor(x - 0.5), y - 0.5 - np.floor(y - 0.5)
    top, top_x = _spline(*_shades(above), s)
    middle, middle_x = _spline(*_shades(level), s)
    bottom, bottom_x = _spline(*_shades(below), s)
    shade, by_y = _spline(top, middle, bottom, t)
    return shade, _spline(top_x, middle_x, bottom_x, t)[0], by_y


@inlined
def _shades(run: int) -> tuple[float, float, float]:
    return float(np.int32(run & 255)), float(np.int32(run >> 8 & 255)), float(np.int32(run >> 16))


@inlined
def _spline(a: float, b: float, c: float, t: float) -> tuple[float, float]:
    rise, bend = b - a, (a - 2 * b + c) * t
    return (a + b) / 2 + t * (rise + bend / 2), rise + bend
