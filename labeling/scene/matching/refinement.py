"""Fractions of a pixel, and how far to trust them.

Each pixel is compared with the other view at its own disparity, so a window follows any slant or curve. A small
plane through the neighbours on the same surface then gives the next disparity to compare at.
"""

import cv2
import numpy as np

from foundation.arrays import Floats32, Mask
from foundation.compiled import inlined, kernel, summing
from labeling.scene.matching.estimates import Estimate, widened
from labeling.scene.matching.signatures import UNIT, Level, Signatures

_MARGIN_ROWS = 8
_SUBSETS = 7
# For each round, how far off the plane a neighbour may lie. With 0 each pixel stays on its own.
_RICH_GATES_PX, _POOR_GATES_PX = (0.0, 0.8, 0.5), (1.5, 1.0, 1.0)
_GATE_SIGMAS = 8  # a narrower gate would shut a noisy pixel off from its own surface
# A mismatch is 1 - correlation.
_WORST_MISMATCH, _RIM_MISMATCH, _USUAL_MISMATCH = 0.4, 0.075, 0.03
_JUMP_PX = 1.5
_RIM = np.ones((5, 5), np.uint8)
_HALO = 0.5  # of the surface's contrast: blur carries less than this past its edge
_DAMPING = 0.1  # square pixels: it holds a plane's slopes where its points lie along one line
_RUN = 256
_W, _WI, _WJ, _WII, _WIJ, _WJJ, _WE, _WEI, _WEJ, _TOP, _MIDDLE, _ACROSS, _DOWN, _GATE, _COLUMNS = range(15)


def refine(own: Level, other: Level, whole: Floats32, rows: slice) -> Estimate:
    """Of some rows. A match is at x - disparity."""
    wider, inner = widened(rows, _MARGIN_ROWS, len(whole))
    views, disparity = (own.signatures[wider], other.signatures[wider]), whole[wider].copy()
    contrast = own.contrast[wider].astype(np.float32)
    radius = max(own.radius, 2)
    planes = np.zeros((3, *disparity.shape), np.float32)  # two slopes, and the surface's highest contrast
    gates_px = _RICH_GATES_PX if own.is_rich else _POOR_GATES_PX
    for done, gate_px in enumerate(gates_px, 1):
        subsets = min(own.pairs, _SUBSETS) if done == len(gates_px) else 1
        pulls, stiffness = np.zeros((2, subsets, *disparity.shape), np.float32)
        alone, weight, mismatch = np.zeros((3, *disparity.shape), np.float32)
        _compare(*views, disparity, pulls, stiffness, alone, weight, mismatch)
        compared_at, disparity = disparity, alone
        if gate_px:
            disparity = np.empty_like(alone)
            guide = alone if own.is_rich else compared_at
            gates = np.maximum(np.float32(gate_px), _GATE_SIGMAS * _noise_px(mismatch, stiffness))
            _fit_planes(guide, alone, weight, contrast, radius, gates, planes, disparity)

    window = (2 * radius + 1,) * 2
    variance = _variance(pulls, stiffness, np.nan_to_num(disparity - compared_at), window)
    variance /= _signal_share(*views, disparity) ** 2
    unsure = _unsure(disparity, mismatch, contrast < _HALO * planes[2], own.is_rich, window)
    disparity[unsure] = variance[unsure] = np.nan
    return Estimate(np.abs(disparity[inner]), variance[inner])


def _noise_px(mismatch: Floats32, stiffness: Floats32) -> Floats32:
    """Of a pixel alone. It is the least around, since a rim mismatches with no noise."""
    squares, slopes = (cv2.blur(each, _RIM.shape) for each in (mismatch, stiffness.sum(axis=0)))
    noise = np.where(
        slopes > 1, np.sqrt(2 * UNIT**2 * squares.clip(0) / np.maximum(slopes, 1)), np.float32(1)
    )
    return np.asarray(cv2.erode(noise, _RIM, iterations=2), np.float32)


def _signal_share(own: Signatures, other: Signatures, disparity: Floats32) -> Floats32:
    """How well the two views' slopes correlate. Those of noise hold a match firmly too, but at no true place."""
    sums = np.zeros((3, *disparity.shape), np.float32)
    _compare_slopes(own, other, disparity, sums)
    both, here, there = (cv2.blur(each, (7, 7)) for each in sums)
    return np.asarray((both / np.sqrt((here * there).clip(1))).clip(0.05, 1), np.float32)


def _variance(pulls: Floats32, stiffness: Floats32, moved: Floats32, window: tuple[int, int]) -> Floats32:
    """Each subset of the pairs refines the shared answer by itself. Their weighted spread gives the mean's."""
    scatter, pull_sum, total = np.zeros((3, *moved.shape), np.float32)
    for own_pulls, own_stiffness in zip(pulls, stiffness, strict=True):
        pull = cv2.blur(own_pulls - own_stiffness * moved, window)
        weight = cv2.blur(own_stiffness, window) + np.float32(1e-2)
        scatter += pull * pull / weight
        pull_sum += pull
        total += weight
    spread = np.maximum(scatter - pull_sum**2 / total, 0) / (len(pulls) - 1)
    # Where the texture is flat all subsets agree, on nothing: rounding alone leaves this much.
    return np.asarray((spread + 1 / np.prod(window, dtype=np.float32)) / total, np.float32)


def _unsure(
    disparity: Floats32, mismatch: Floats32, faint: Mask, rich: bool, window: tuple[int, int]
) -> Mask:
    """A pixel on a rim mixes two surfaces, or is only the blur of one. It gets no label rather than either."""
    known = np.isfinite(disparity)
    usual = cv2.blur(mismatch * known, window) / np.maximum(cv2.blur(known.astype(np.float32), window), 1e-3)
    own = mismatch if rich else usual
    unsure = ~known | (usual > _WORST_MISMATCH) | (own > 1.5 * _WORST_MISMATCH)
    filled = np.where(unsure, np.float32(-1e6), disparity)
    rim = cv2.morphologyEx(filled, cv2.MORPH_GRADIENT, _RIM) > _JUMP_PX
    cleanest = cv2.erode(np.where(unsure, np.float32(1), usual), _RIM, iterations=2)
    return np.asarray(unsure | rim & (faint | (own > _RIM_MISMATCH + 2 * cleanest)))


@summing
def _sums(
    own: Signatures, other: Signatures, here: int, there: int, step: int, count: int, t: np.float32
) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """Over some pairs: slope x residual, slope², residual², own². Lagrange's cubic lies through four pixels."""
    half, third, sixth = np.float32(1 / 2), np.float32(1 / 3), np.float32(1 / 6)
    pull = stiffness = squares = energy = np.float32(0)
    for i in range(count):
        a, b = np.float32(other[np.uint64(there + i)]), np.float32(other[np.uint64(there + step + i)])
        c, d = (
            np.float32(other[np.uint64(there + 2 * step + i)]),
            np.float32(other[np.uint64(there + 3 * step + i)]),
        )
        first, second, cubic = (
            c - third * a - half * b - sixth * d,
            half * (a + c) - b,
            sixth * (d - a) + half * (b - c),
        )
        value = np.float32(own[np.uint64(here + i)])
        residual = b + t * (first + t * (second + t * cubic)) - value
        slope = first + t * (second + second + t * (cubic + cubic + cubic))
        pull += slope * residual
        stiffness += slope * slope
        squares += residual * residual
        energy += value * value
    return pull, stiffness, squares, energy


@kernel
def _compare(
    own: Signatures,
    other: Signatures,
    disparity: Floats32,
    pulls: Floats32,
    stiffness: Floats32,
    alone: Floats32,
    weight: Floats32,
    mismatch: Floats32,
) -> None:
    """One Gauss-Newton step for each pixel alone, and the terms of that step for each subset of the pairs."""
    height, width, pairs = own.shape
    own_values, other_values = own.reshape(-1), other.reshape(-1)
    ends = np.array([pairs * subset // len(pulls) for subset in range(len(pulls) + 1)])
    for y in range(height):
        for x in range(width):
            place = x - np.float64(disparity[y, x])
            if not 0 <= place <= width - 1:
                alone[y, x] = np.nan
                continue
            column = min(max(int(place), 1), width - 3)
            here, there = (y * width + x) * pairs, (y * width + column - 1) * pairs
            pull = stiff = squares = energy = np.float32(1e-6)
            for subset in range(len(pulls)):
                start, count = ends[subset], ends[subset + 1] - ends[subset]
                sums = _sums(
                    own_values,
                    other_values,
                    here + start,
                    there + start,
                    pairs,
                    count,
                    np.float32(place - column),
                )
                pulls[subset, y, x], stiffness[subset, y, x] = sums[0], sums[1]
                pull, stiff, squares, energy = (
                    pull + sums[0],
                    stiff + sums[1],
                    squares + sums[2],
                    energy + sums[3],
                )
            alone[y, x] = disparity[y, x] + min(max(pull / stiff, -1.0), 1.0)
            misfit = squares / (2 * pairs * UNIT**2)
            weight[y, x] = stiff / (pairs * UNIT**2) / (misfit + _USUAL_MISMATCH)
            mismatch[y, x] = min(misfit, 1.0) if energy > pairs else 1.0


@summing
def _slope_sums(
    own: Signatures, other: Signatures, here: int, there: int, pairs: int
) -> tuple[np.float32, np.float32, np.float32]:
    both = ones = twos = np.float32(0)
    for i in range(pairs):
        one = np.float32(own[np.uint64(here + pairs + i)]) - np.float32(own[np.uint64(here + i)])
        two = np.float32(other[np.uint64(there + pairs + i)]) - np.float32(other[np.uint64(there + i)])
        both, ones, twos = both + one * two, ones + one * one, twos + two * two
    return both, ones, twos


@kernel
def _compare_slopes(own: Signatures, other: Signatures, disparity: Floats32, sums: Floats32) -> None:
    """From each pixel to the next, and between the two pixels around the match of that midpoint."""
    height, width, pairs = own.shape
    own_values, other_values = own.reshape(-1), other.reshape(-1)
    for y in range(height):
        for x in range(width - 1):
            place = x + 0.5 - disparity[y, x]
            if 0 <= place < width - 1:
                here, there = (y * width + x) * pairs, (y * width + int(place)) * pairs
                sums[0, y, x], sums[1, y, x], sums[2, y, x] = _slope_sums(
                    own_values, other_values, here, there, pairs
                )


@inlined
def _add_neighbours(
    sums: Floats32, maps: tuple[Floats32, ...], i: np.float32, j: np.float32, start: int
) -> None:
    """For a run of pixels from `start`, the neighbour i across and j down. `maps` begin at the first neighbour."""
    guide, alone, weight, contrast = maps
    zero = np.float32(0)
    for step in range(len(guide)):
        x = start + step
        expected = sums[_at(_MIDDLE, x)] + i * sums[_at(_ACROSS, x)] + j * sums[_at(_DOWN, x)]
        same = (abs(guide[step] - expected) < sums[_at(_GATE, x)]) & (weight[step] > 0)
        w, off = weight[step] if same else zero, alone[step] - sums[_at(_MIDDLE, x)] if same else zero
        sums[_at(_W, x)] += w
        sums[_at(_WI, x)] += w * i
        sums[_at(_WJ, x)] += w * j
        sums[_at(_WII, x)] += w * i * i
        sums[_at(_WIJ, x)] += w * i * j
        sums[_at(_WJJ, x)] += w * j * j
        sums[_at(_WE, x)] += w * off
        sums[_at(_WEI, x)] += w * off * i
        sums[_at(_WEJ, x)] += w * off * j
        sums[_at(_TOP, x)] = max(sums[_at(_TOP, x)], contrast[step] if same else zero)


@inlined
def _at(column: int, x: int) -> np.uint64:
    return np.uint64(column * _RUN + x)


@inlined
def _solved(sums: Floats32, x: int) -> tuple[float, float, float]:
    """The plane's height over the guide at the pixel, and its two slopes."""
    w = sums[_at(_W, x)]
    i, j, off = sums[_at(_WI, x)] / w, sums[_at(_WJ, x)] / w, sums[_at(_WE, x)] / w
    ii, jj = sums[_at(_WII, x)] / w - i * i + _DAMPING, sums[_at(_WJJ, x)] / w - j * j + _DAMPING
    ij = sums[_at(_WIJ, x)] / w - i * j
    with_i = sums[_at(_WEI, x)] / w - off * i + _DAMPING * sums[_at(_ACROSS, x)]
    with_j = sums[_at(_WEJ, x)] / w - off * j + _DAMPING * sums[_at(_DOWN, x)]
    scale = 1 / (ii * jj - ij * ij)
    across, down = (with_i * jj - with_j * ij) * scale, (with_j * ii - with_i * ij) * scale
    return off - across * i - down * j, across, down


@kernel
def _fit_planes(
    guide: Floats32,
    alone: Floats32,
    weight: Floats32,
    contrast: Floats32,
    radius: int,
    gates_px: Floats32,
    planes: Floats32,
    fitted: Floats32,
) -> None:
    height, width = guide.shape
    # All the sums of a run are one flat array, so that the compiler can see that they do not overlap.
    sums = np.empty(_COLUMNS * _RUN, np.float32)
    for y in range(height):
        for first in range(0, width, _RUN):
            count = min(_RUN, width - first)
            sums[:] = 0
            for x in range(count):
                sums[_at(_MIDDLE, x)], sums[_at(_GATE, x)] = guide[y, first + x], gates_px[y, first + x]
                sums[_at(_ACROSS, x)], sums[_at(_DOWN, x)] = planes[0, y, first + x], planes[1, y, first + x]
            for row in range(max(y - radius, 0), min(y + radius + 1, height)):
                for i in range(-radius, radius + 1):
                    a, b = max(first + i, 0), max(min(first + count + i, width), 0)
                    maps = guide[row, a:b], alone[row, a:b], weight[row, a:b], contrast[row, a:b]
                    _add_neighbours(sums, maps, np.float32(i), np.float32(row - y), a - i - first)
            for x in range(count):
                off, planes[0, y, first + x], planes[1, y, first + x] = _solved(sums, x)
                fitted[y, first + x] = sums[_at(_MIDDLE, x)] + off
                planes[2, y, first + x] = sums[_at(_TOP, x)]
