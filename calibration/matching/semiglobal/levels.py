"""The matcher's steps in order: each level of a pyramid tells the next where to search."""

import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import cv2
import numpy as np

from calibration.matching.pairs import Match, reduced
from calibration.matching.semiglobal import bands, paths, subpixel
from calibration.matching.semiglobal.features import features
from calibration.matching.semiglobal.lanes import LANES
from calibration.matching.semiglobal.speckles import drop_speckles
from foundation.arrays import Bytes, Floats32
from foundation.progress import Progress

Spread = Callable[[Callable[[slice], None], Iterable[slice]], Iterator[None]]
"""`map`, or a thread pool's."""
_STRIP_ROWS = 96  # bounds the memory. It never depends on the threads, so neither does the result.
_RUN_UP_ROWS = 4  # where vertical paths start, outside their strip
_SPECKLE, _COARSE_SPECKLE = 100, 25
_SPECKLE_ROWS = 12  # beyond a strip, in which an island's size is counted
_LARGE_PX = 2_000_000
_WINDOW, _FAINT = np.ones((7, 9), np.uint8), 10  # grey levels


class Pyramid:
    """One pair's matching."""

    def __init__(self, left: Bytes, right: Bytes, spread: Spread, progress: Progress) -> None:
        self._left, self._right, self._spread, self._progress = left, right, spread, progress
        self._own = threading.local()

    def match(self, lowest: int, highest: int) -> Match:
        return self._level(self._left, self._right, lowest, highest)

    def _level(self, left: Bytes, right: Bytes, lowest: int, highest: int) -> Match:
        finest = left is self._left
        if not finest and highest - lowest <= LANES:
            found = self._search(left, right, bands.whole_range(left.shape, lowest, highest))
            drop_speckles(found.disparity, _COARSE_SPECKLE)
            return found
        coarse = self._level(_halved(left), _halved(right), lowest // 2, -(-highest // 2)).disparity
        if finest:  # a fraction needs the costs on both sides of its winner
            found = self._search(left, right, bands.around(coarse, lowest - 1, highest + 1))
            found = self._refined(found, lowest, highest)
        else:
            found = self._search(left, right, bands.around(coarse, lowest, highest))
            drop_speckles(found.disparity, _COARSE_SPECKLE)
        if left.size > _LARGE_PX:
            _inherit(found, (2 * coarse).clip(lowest, highest), left)
        return found

    def _refined(self, rough: Match, lowest: int, highest: int) -> Match:
        refined = Match(np.empty_like(rough.disparity), rough.confidence)

        def refine(rows: slice) -> None:
            seen, wider = (_widened(rows, n, len(self._left)) for n in (_SPECKLE_ROWS, subpixel.MARGIN_ROWS))
            drop_speckles(cleaned := rough.disparity[seen].copy(), _SPECKLE)
            given = (
                self._left[wider],
                self._right[wider],
                cleaned[wider.start - seen.start : wider.stop - seen.start],
            )
            maps = refined.disparity[rows], refined.confidence[rows]
            subpixel.refine(*given, rows.start - wider.start, (lowest, highest), *maps)

        self._in_strips(refine, len(self._left), "Refining")
        return refined

    def _search(self, left: Bytes, right: Bytes, searched: bands.Bands) -> Match:
        height, width = left.shape
        found = Match(np.empty(left.shape, np.float32), np.empty(left.shape, np.float32))

        def search(rows: slice) -> None:
            wider = _widened(rows, _RUN_UP_ROWS, height)
            own, other = (features(image, wider.start, wider.stop) for image in (left, right))
            band, maps = (
                searched.rows(wider.start, wider.stop),
                (found.disparity[rows], found.confidence[rows]),
            )
            paths.aggregate(own, other, band, rows.start - wider.start, self._room(), *maps)

        self._in_strips(search, height, f"Matching {width} x {height}")
        return found

    def _room(self) -> Bytes:
        """Each thread keeps its scratch memory from strip to strip, because fresh pages are slow."""
        if not hasattr(self._own, "room"):
            self._own.room = paths.scratch(_STRIP_ROWS + 2 * _RUN_UP_ROWS, self._left.shape[1])
        return self._own.room

    def _in_strips(self, work: Callable[[slice], None], height: int, stage: str) -> None:
        count = 1 if height <= _STRIP_ROWS // 2 else 2 * -(-height // (2 * _STRIP_ROWS))
        edges = [height * index // count // 2 * 2 for index in range(count)] + [height]
        for done, _ in enumerate(self._spread(work, [slice(*ends) for ends in pairwise(edges)]), 1):
            self._progress(stage, done, count)


def _inherit(found: Match, coarse: Floats32, image: Bytes) -> None:
    """In a large image a plain wall is smooth across any window. There the coarse answer stands, untrusted."""
    height, width = image.shape
    darkest, brightest = cv2.erode(image, _WINDOW), cv2.dilate(image, _WINDOW)
    faint = (brightest - darkest <= _FAINT) & (brightest < 255) & (brightest > 0)
    doubled = cv2.resize(coarse, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)[:height, :width]
    np.copyto(found.disparity, doubled, where=faint & np.isnan(found.disparity))


def _widened(rows: slice, margin: int, height: int) -> slice:
    return slice(max(rows.start - margin, 0), min(rows.stop + margin, height))


def _halved(image: Bytes) -> Bytes:
    height, width = image.shape
    even = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    return reduced(even, (width + 1) // 2, (height + 1) // 2)
