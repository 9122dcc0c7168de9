"""Hirschmueller's aggregation, in a sweep down and to the right and one back, and each pixel's winner.

A pixel searches a band of 64 disparities. Lane i stands for `top - i`, so the lanes run along the right
image. Diagonal paths are left out: they doubled the work, and pulled slanted roads into steps.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.matching.semiglobal.bands import NO_HINT, Bands
from calibration.matching.semiglobal.features import CENSUS_PLANES, EDGE_ABOVE, EDGE_LEFT, PLANES, SLOPE
from calibration.matching.semiglobal.lanes import (
    LANES,
    byte,
    counting_from,
    differing_bits,
    distance,
    last_lane_of,
    least,
    lesser,
    lesser_neighbour,
    load,
    load_shifted,
    mean,
    minus,
    plus,
    pushed_in,
    splat,
    store,
    where_less,
)
from foundation.arrays import Bytes, Floats32
from foundation.compiled import inlined, kernel

# Costs, on a scale where a census bit is 3. Each is capped so that one bad pixel cannot turn a path.
_MOST_BITS, _MOST_SLOPE = 16, 24
_UNSEEN = 40  # between a match and a mismatch, so that paths carry surfaces past the right image's edge
_STEP_ACROSS, _STEP_DOWN = 64, 24  # for a change by one. Ground changes from row to row.
_JUMP = np.maximum(200 / (1 + np.arange(256) / 12), 64).astype(np.uint8)  # for more, by the edge's contrast
# A slight pull towards the coarse level's answer, whose larger window decides where texture is faint.
_PULL = np.where(
    np.arange(NO_HINT + LANES) < NO_HINT, 5 * (abs(np.arange(NO_HINT + LANES) - LANES) > 1), 0
).astype(np.uint8)
_LEAST_MARGIN = 0.06
_BEST, _RIVAL, _LANE, _NEARER, _FARTHER, _THEIR_BEST, _THEIR_COLUMN, _NOTES = range(8)


def scratch(height: int, width: int) -> Bytes:
    """Room for `aggregate`, aligned to cache lines."""
    room = np.empty(((2 * height + 3) * width + 5) * LANES, np.uint8)
    return room[-room.ctypes.data % LANES :]


def aggregate(
    left: Bytes, right: Bytes, bands: Bands, start: int, room: Bytes, disparity: Floats32, margin: Floats32
) -> None:
    """Match the rows of two feature arrays, and fill the maps from row `start` on. The others start the paths.

    `margin` is by what share the winner beats its best rival.
    """
    height, width = left.shape[0], left.shape[2] - 2 * LANES
    assert len(room) >= ((2 * height + 3) * width + 3) * LANES  # the kernels check no bounds
    rows, volume = room[: (3 * width + 3) * LANES], room[(3 * width + 3) * LANES :]
    notes = np.empty((_NOTES, width + 2 * LANES), np.uint8)
    _sweep_down(left, right, bands.tops, bands.hints, bands.lanes, rows, volume)
    _sweep_up(left, bands.tops, start, height, rows, volume, notes, disparity, margin)


@inlined
def _passed_on(path: Any, step: int) -> Any:
    """What each disparity costs the next pixel, if that may differ by one at most."""
    return minus(_widened(path, step), splat(least(path)))


@inlined
def _widened(path: Any, step: int) -> Any:
    return lesser(path, plus(lesser_neighbour(path), splat(step)))


@inlined
def _along_row(carried: Any, floor: Any, jump: Any, cost: Any) -> tuple[Any, Any, Any]:
    """This pixel's path, and the next one's `carried` and `floor`, which is the minimum not yet taken off.

    A minimum takes 35 cycles. Found this way it need not wait for the one before it.
    """
    path = lesser(minus(carried, floor), jump)
    floor = lesser(minus(splat(least(plus(carried, cost))), floor), jump)
    return path, _widened(plus(path, cost), _STEP_ACROSS), floor


@inlined
def _cost(left: Bytes, right: Bytes, y: int, x: int, top: int) -> Any:
    length = left.shape[2]
    width, column, row = length - 2 * LANES, x - top, y * PLANES * length + LANES
    here, there = row + x, row + max(-LANES, min(column, width))
    bits = splat(0)
    for plane in range(CENSUS_PLANES):
        own = splat(byte(left, here + plane * length))
        bits = plus(bits, differing_bits(own, load(right, there + plane * length)))
    bits = lesser(bits, splat(_MOST_BITS))
    slope = distance(splat(byte(left, here + SLOPE * length)), load(right, there + SLOPE * length))
    cost = plus(plus(bits, bits), plus(bits, lesser(slope, splat(_MOST_SLOPE))))
    if column < 0 or column > width - LANES:
        first, end = max(0, min(-column, LANES)), max(0, min(width - column, LANES))
        return where_less(counting_from(-first), splat(end - first), cost, splat(_UNSEEN))
    return cost


@inlined
def _jump(left: Bytes, y: int, plane: int, x: int) -> Any:
    return splat(_JUMP[byte(left, (y * PLANES + plane) * left.shape[2] + LANES + x)])


@kernel
def _sweep_down(
    left: Bytes, right: Bytes, tops: NDArray[np.int32], hints: Bytes, lanes: int, rows: Bytes, volume: Bytes
) -> None:
    """Leave two vectors a pixel in the volume: its costs, and the mean of the paths from above and the left."""
    height, width = left.shape[0], left.shape[2] - 2 * LANES
    full, pulls = splat(255), _PULL
    barred = where_less(counting_from(0), splat(lanes), splat(0), full)
    for x in range(width):
        at = LANES + 3 * LANES * x
        store(rows, at, store(rows, at + LANES, _cost(left, right, 0, x, tops[0, x >> 1])))
        store(rows, at + 2 * LANES, splat(0))
    for y in range(height):
        below = min(y + 1, height - 1)
        above_tops, own_tops, below_tops = tops[max(y - 1, 0) >> 1], tops[y >> 1], tops[below >> 1]
        own_hints, carried, floor, last_top = hints[y >> 1], splat(0), splat(0), own_tops[0]
        for x in range(width):
            at, half = LANES + 3 * LANES * x, np.uint64(x >> 1)
            top, older, newer = own_tops[half], at + (y & 1) * LANES, at + (~y & 1) * LANES
            own = load(rows, newer)
            one = load_shifted(rows, older, above_tops[half] - top, own)
            store(rows, older, _cost(left, right, below, x, below_tops[half]))
            other = load_shifted(rows, older, below_tops[half] - top, own)
            cost = plus(plus(mean(own, mean(one, other)), load(pulls, own_hints[half])), barred)
            if top != last_top:
                store(rows, LANES * (3 * width + 1), carried)
                carried, last_top = load_shifted(rows, LANES * (3 * width + 1), last_top - top, full), top
            across, carried, floor = _along_row(carried, floor, _jump(left, y, EDGE_LEFT, x), cost)
            down = load_shifted(rows, at + 2 * LANES, above_tops[half] - top, full)
            down = lesser(down, _jump(left, y, EDGE_ABOVE, x))
            store(volume, 2 * LANES * (y * width + x), cost)
            store(volume, 2 * LANES * (y * width + x) + LANES, mean(across, down))
            store(rows, at + 2 * LANES, _passed_on(plus(down, cost), _STEP_DOWN))


@kernel
def _sweep_up(
    left: Bytes,
    tops: NDArray[np.int32],
    start: int,
    height: int,
    rows: Bytes,
    volume: Bytes,
    notes: Bytes,
    disparity: Floats32,
    margin: Floats32,
) -> None:
    """Add the paths from below and the right, and choose for both views."""
    width, length, full = disparity.shape[1], notes.shape[1], splat(255)
    spare = LANES * (width + 2)
    for x in range(width):
        store(rows, LANES + LANES * x, splat(0))
    for y in range(height - 1, start - 1, -1):
        below, wanted = min(y + 1, height - 1), y - start < len(disparity)
        own_tops, below_tops = tops[y >> 1], tops[below >> 1]
        carried, floor, last_top = splat(0), splat(0), own_tops[(width - 1) >> 1]
        their_best, their_column = full, full
        for x in range(length):
            notes[_THEIR_BEST, x] = 255
        for x in range(width - 1, -1, -1):
            half, cell = np.uint64(x >> 1), 2 * LANES * (y * width + x)
            top, cost = own_tops[half], load(volume, cell)
            up = load_shifted(rows, LANES + LANES * x, below_tops[half] - top, full)
            up = lesser(up, _jump(left, below, EDGE_ABOVE, x))
            store(rows, LANES + LANES * x, _passed_on(plus(up, cost), _STEP_DOWN))
            if not wanted:
                continue
            # The right view's best so far slides along in registers: reading what was just half written stalls.
            there = LANES + max(-LANES, min(x - top, width))
            if top == last_top and there == LANES + x - top and there < LANES + width:
                their_best = pushed_in(byte(notes, _THEIR_BEST * length + there), their_best)
                their_column = pushed_in(byte(notes, _THEIR_COLUMN * length + there), their_column)
            else:
                their_best = load(notes, _THEIR_BEST * length + there)
                their_column = load(notes, _THEIR_COLUMN * length + there)
                store(rows, spare, carried)
                carried, last_top = load_shifted(rows, spare, last_top - top, full), top
            across, carried, floor = _along_row(carried, floor, _jump(left, y, EDGE_LEFT, x + 1), cost)
            total = store(rows, spare, plus(cost, mean(mean(across, up), load(volume, cell + LANES))))
            their_column = where_less(total, their_best, splat(x), their_column)
            their_best = store(notes, _THEIR_BEST * length + there, lesser(total, their_best))
            store(notes, _THEIR_COLUMN * length + there, their_column)
            best, column = least(total), np.uint64(x)
            lane = last_lane_of(total, best)
            notes[_BEST, column], notes[_LANE, column] = best, lane
            notes[_RIVAL, column] = least(where_less(counting_from(1 - lane), splat(3), full, total))
            notes[_NEARER, column] = byte(rows, spare + max(lane - 1, 0))
            notes[_FARTHER, column] = byte(rows, spare + min(lane + 1, LANES - 1))
        if wanted:
            _decide(notes, own_tops, disparity[y - start], margin[y - start])


@inlined
def _decide(notes: Bytes, tops: NDArray[np.int32], disparity: Floats32, margin: Floats32) -> None:
    width = len(disparity)
    for x in range(width):
        best, rival = np.float32(notes[_BEST, x]), np.float32(notes[_RIVAL, x])
        nearer, farther = np.float32(notes[_NEARER, x]), np.float32(notes[_FARTHER, x])
        disparity[x] = (farther - nearer) / max(np.float32(2) * (max(nearer, farther) - best), np.float32(1))
        margin[x] = (rival - best) / (rival + np.float32(1))
    for x in range(width):
        whole = tops[np.uint64(x >> 1)] - np.int64(notes[_LANE, x])
        column = x - whole
        theirs = byte(notes, _THEIR_COLUMN * notes.shape[1] + LANES + max(0, min(column, width - 1)))
        # Columns are noted modulo 256, and may differ by one.
        agreed = (
            ((theirs - x + 1) & 255 <= 2) & (column >= 0) & (column < width) & (margin[x] >= _LEAST_MARGIN)
        )
        disparity[x] += np.float32(whole) + _UNKNOWN_OR_NOT[np.uint8(agreed)]


_UNKNOWN_OR_NOT = np.array([np.nan, 0], np.float32)
