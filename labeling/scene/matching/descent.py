"""From one level to the next finer one: each pixel tries what its neighbours found, and what lies beside that."""

import numpy as np

from foundation.arrays import Floats32, Integers
from foundation.compiled import inlined, kernel, on_all_cores
from labeling.scene.matching.estimates import strips
from labeling.scene.matching.signatures import ENOUGH_PAIRS, UNIT, Level, Signatures

_LEAST_CORRELATION = 0.4
_LONE_CORRELATION = 0.85  # for a match that no coarser level suggested
_LONE_VALUES = 18  # the fewest with which that correlation is rarely chance
_HINTS = 13
_NONE = 2**40


def descend(own: Level, other: Level, coarse: Floats32, limits: tuple[int, int]) -> Floats32:
    """Whole disparities within `limits`, NaN where nothing matches. `coarse` is of the level above."""
    height, width = own.signatures.shape[:2]
    found = np.empty((height, width), np.float32)
    here, there = (each.signatures.reshape(height, -1) for each in (own, other))

    def search(rows: slice) -> None:
        _descend(here, there, own.pairs, own.radius, coarse, *limits, rows.start, found[rows])

    on_all_cores(search, strips(height, 64))
    return found


def match_leftovers(left: Level, right: Level, maps: list[Floats32], lowest: int, highest: int) -> None:
    """Fill in things too thin for the coarser levels: a row's unmatched pixels may still match each other."""
    if left.pairs < ENOUGH_PAIRS:
        return
    height = len(maps[0])
    offsets = np.array([0] if left.pairs >= _LONE_VALUES else [-2, 0, 2])

    def described(level: Level, y: int, columns: Integers) -> Floats32:
        values = level.signatures[(y + offsets).clip(0, height - 1), columns[:, None]]
        return values.reshape(len(columns), -1).astype(np.float32)

    def match_rows(rows: slice) -> None:
        for y in range(rows.start, rows.stop):
            own, other = (np.flatnonzero(np.isnan(each[y])) for each in maps)
            if not (len(own) and len(other)):
                continue
            scores = described(left, y, own) @ described(right, y, other).T
            at, to = np.nonzero(scores > _LONE_CORRELATION * len(offsets) * left.pairs * UNIT**2)
            disparities = own[at] - other[to]
            order = np.argsort(scores[at, to])  # the best is written last
            order = order[(disparities[order] >= lowest) & (disparities[order] <= highest)]
            maps[0][y, own[at[order]]], maps[1][y, other[to[order]]] = disparities[order], -disparities[order]

    on_all_cores(match_rows, strips(height, 64))


@inlined
def _difference(own: Signatures, other: Signatures, rows: tuple[int, int], span: tuple[int, int, int]) -> int:
    """The sum of squares. `span` is where the window starts in a row of each view, and its length."""
    total = np.int32(0)
    for y in range(*rows):
        for i in range(span[2]):
            gap = np.int16(
                own[np.uint64(y), np.uint64(span[0] + i)] - other[np.uint64(y), np.uint64(span[1] + i)]
            )
            total = np.int32(total + np.int32(gap) * np.int32(gap))
    return int(total)


@inlined
def _nearest_known(row: Floats32, before: Floats32, after: Floats32) -> None:
    earlier = later = np.float32(np.nan)
    for x in range(len(row)):
        back = len(row) - 1 - x
        earlier, later = earlier if np.isnan(row[x]) else row[x], later if np.isnan(row[back]) else row[back]
        before[x], after[back] = earlier, later


@kernel
def _descend(
    own: Signatures,
    other: Signatures,
    pairs: int,
    radius: int,
    coarse: Floats32,
    lowest: int,
    highest: int,
    top: int,
    found: Floats32,
) -> None:
    height, width = len(own), found.shape[1]
    last_row, last_column = coarse.shape[0] - 1, coarse.shape[1] - 1
    before, after = np.empty(last_column + 1, np.float32), np.empty(last_column + 1, np.float32)
    hints = np.empty(_HINTS, np.float32)
    tried_by = np.zeros(highest - lowest + 1, np.int64)
    for y in range(top, top + len(found)):
        rows = max(y - radius, 0), min(y + radius + 1, height)
        _nearest_known(coarse[y // 2], before, after)
        for x in range(width):
            for i in range(9):  # two apart, to reach past the coarse level's own uncertain rim
                row, column = y // 2 + 2 * (i // 3 - 1), x // 2 + 2 * (i % 3 - 1)
                hints[i] = 2 * coarse[min(max(row, 0), last_row), min(max(column, 0), last_column)]
            hints[9], hints[10] = 2 * before[x // 2], 2 * after[x // 2]
            hints[11] = found[y - top, x - 1] if x else np.nan
            hints[12] = found[y - top - 1, x] if y > top else np.nan
            pixel, best, least, previous = y * width + x + 1, 0, float(_NONE), np.float32(np.nan)
            for hint in hints:
                if np.isnan(hint) or hint == previous:
                    continue
                previous = hint
                for disparity in range(max(int(hint) - 1, lowest), min(int(hint) + 1, highest) + 1):
                    if tried_by[disparity - lowest] == pixel or not 0 <= x - disparity < width:
                        continue
                    tried_by[disparity - lowest] = pixel
                    start = max(x - radius, 0, disparity)
                    length = (min(x + radius + 1, width, width + disparity) - start) * pairs
                    cost = _difference(own, other, rows, (start * pairs, (start - disparity) * pairs, length))
                    if cost < least * length:
                        best, least = disparity, cost / length
            correlation = 1 - least / (2 * UNIT**2 * (rows[1] - rows[0]))
            found[y - top, x] = best if correlation > _LEAST_CORRELATION else np.nan
