"""Hirschmueller's aggregation along eight paths, and each pixel's winner."""

import numpy as np
from numpy.typing import NDArray

from calibration.matching.semiglobal.costs import BORDER, T, seen_from
from calibration.matching.semiglobal.lanes import (
    LANES,
    counting_from,
    last_lane_of,
    least,
    lesser,
    lesser_neighbour,
    load,
    mean,
    minus,
    plus,
    splat,
    store,
    where_less,
)
from foundation.arrays import Bytes, Floats32
from foundation.compiled import inlined, kernel

_STEP = T("P1", 24)
_JUMP = np.maximum(T("P2", 160) / (1 + np.arange(256) / T("EDGE", 12.0)), T("P2MIN", 40)).astype(np.uint8)
_OVER = T("OVER", 0)


@inlined
def _passed_on(path: object) -> object:
    """What each disparity would cost the next pixel, if it may differ by one at most."""
    return minus(lesser(path, plus(lesser_neighbour(path), splat(_STEP))), splat(least(path)))


@kernel
def sweep(
    costs: Bytes, tops: NDArray[np.int32], padded: Bytes, first_row: int, start: int, stop: int,
    step: int, rows: Bytes, totals: Bytes,
) -> None:  # fmt: skip
    """Follow four paths: down and to the right if `step` is 1, and then back with -1.

    The first sweep leaves its mean in `totals`, and the second the mean of all eight. `rows` is a volume of 7 rows.
    """
    width = tops.shape[1]
    pitch, full = width * LANES, splat(255)
    rows[:] = 0
    for y in range(start, stop, step):
        last = y if y == start else y - step
        old, new = LANES + y % 2 * 3 * pitch, LANES + (y + 1) % 2 * 3 * pitch
        grey, last_grey = padded[first_row + BORDER + y, BORDER:], padded[first_row + BORDER + last, BORDER:]
        top_row, last_tops = tops[y], tops[last]
        along = splat(0)
        for count in range(width):
            x = np.uint64(count if step > 0 else width - 1 - count)
            before = np.uint64(max(0, min(np.int64(x) - step, width - 1)))
            after = np.uint64(max(0, min(np.int64(x) + step, width - 1)))
            here = np.int64(x) * LANES
            at, top, shade = LANES + y * pitch + here, top_row[x], np.int64(grey[x])
            cost = load(costs, at)
            if top_row[before] != top:
                store(rows, LANES + 6 * pitch, along)
                along = seen_from(rows, LANES + 6 * pitch, top_row[before] - top, full)
            a = lesser(along, splat(_JUMP[np.uint64(abs(shade - grey[before]))]))
            b = seen_from(rows, old + np.int64(before) * LANES, last_tops[before] - top, full)
            b = lesser(b, splat(_JUMP[np.uint64(abs(shade - last_grey[before]))]))
            c = seen_from(rows, old + pitch + here, last_tops[x] - top, full)
            c = lesser(c, splat(_JUMP[np.uint64(abs(shade - last_grey[x]))]))
            d = seen_from(rows, old + 2 * pitch + np.int64(after) * LANES, last_tops[after] - top, full)
            d = lesser(d, splat(_JUMP[np.uint64(abs(shade - last_grey[after]))]))
            along = _passed_on(plus(a, cost))
            store(rows, new + here, _passed_on(plus(b, cost)))
            store(rows, new + pitch + here, _passed_on(plus(c, cost)))
            store(rows, new + 2 * pitch + here, _passed_on(plus(d, cost)))
            total = mean(mean(a, b), mean(c, d))
            if step < 0:
                if _OVER:
                    cost = mean(cost, splat(0))
                total = plus(cost, mean(total, load(totals, at)))
            store(totals, at, total)


@kernel
def choose(
    totals: Bytes, tops: NDArray[np.int32], start: int, rows: Bytes, disparity: Floats32, confidence: Floats32
) -> None:
    """Each pixel's cheapest disparity, from row `start` on; NaN where the right view chooses another."""
    height, width = disparity.shape
    pitch, theirs = width * LANES, width + 2 * LANES
    for y in range(height):
        row, top_row = LANES + (start + y) * pitch, tops[start + y]
        rows[:theirs] = 255
        # Neighbours' bands overlap in the right view, and reading what was just half written stalls.
        for phase in range(LANES):
            for x in range(phase, width, LANES):
                column = x - top_row[x]
                at = LANES + max(-LANES, min(column, width))
                total, best = load(totals, row + x * LANES), load(rows, at)
                store(rows, at, lesser(total, best))
                store(rows, theirs + at, where_less(total, best, splat(x), load(rows, theirs + at)))
        for x in range(width):
            at = row + x * LANES
            total = load(totals, at)
            best = least(total)
            lane = last_lane_of(total, best)
            rival = least(where_less(counting_from(1 - lane), splat(3), splat(255), total))
            column = x - top_row[x] + lane
            seen = 0 <= column < width and (rows[theirs + LANES + column] - x + 1) & 255 <= 2
            nearer, farther = np.int64(totals[at + lane - 1]), np.int64(totals[at + lane + 1])
            offset = np.float32(farther - nearer) / np.float32(2 * max(max(nearer, farther) - best, 1))
            if lane == 0 or lane == LANES - 1:
                offset = np.float32(0)
            disparity[y, x] = top_row[x] - lane + offset if seen else np.nan
            confidence[y, x] = np.float32(rival - best) / np.float32(rival + 1)
