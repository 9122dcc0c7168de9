"""Corners followed from one working image to the other, in both directions and with no use of rows."""

from collections.abc import Sequence

import cv2
import numpy as np

from calibration.mounting.scene.measuring.views import DETAIL_UNIT, Detail, RayPairs, WorkingPair
from foundation.arrays import Floats, Mask, Pixels

_MOST_CORNERS = 500
_WINDOW_PX = 15
_RETURN_PX = 0.3  # followed there and back, a corner must end this near its start
_LEAST_CORNERNESS = 2e-4  # of an 8-bit image: above what a sensor's noise gives on a blank wall
_TRIES, _SAME_ROW_PX = 200, 1.5
_NEARLY_ALL = 0.85
_TWIN = 0.85  # a correlation
_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.01


def matched_corners(working: WorkingPair, plain: Sequence[Pixels], details: Sequence[Detail]) -> RayPairs:
    starts = _corners(plain[0])
    if not len(starts):
        return RayPairs(*np.zeros((2, 0, 3)))
    # Half the plain image is kept, since the coarse levels that find a large disparity need its broad shapes.
    images = [_blend(*each) for each in zip(plain, details, strict=True)]
    options = {"winSize": (_WINDOW_PX, _WINDOW_PX), "maxLevel": 5, "criteria": _STOP}
    ends, there, _ = cv2.calcOpticalFlowPyrLK(images[0], images[1], starts, None, **options)  # type: ignore[call-overload]
    returns, back, _ = cv2.calcOpticalFlowPyrLK(images[1], images[0], ends, None, **options)  # type: ignore[call-overload]
    good = (there & back).ravel().astype(bool) & (np.linalg.norm(returns - starts, axis=1) < _RETURN_PX)
    good &= working.inside(ends, _WINDOW_PX / 2) & working.inside(starts, _WINDOW_PX / 2)
    for index in np.flatnonzero(good & (np.abs(ends - starts)[:, 1] > _SAME_ROW_PX)):
        good[index] = not _has_twin_on_its_row(images, starts[index], ends[index])
    starts, ends = starts[good], ends[good]
    good = _consensus(starts / working.size_px, (ends - starts)[:, 1])
    return working.rays(starts[good], ends[good])


def _has_twin_on_its_row(images: Sequence[Pixels], start: Floats, end: Floats) -> bool:
    """A match that leaves its row counts against the calibration only if nothing else on the row fits as well."""
    (column, row), reach = start.astype(int), _WINDOW_PX // 2
    patch, strip = (image[row - reach : row + reach + 1] for image in images)
    likeness = cv2.matchTemplate(strip, patch[:, column - reach : column + reach + 1], cv2.TM_CCOEFF_NORMED)[
        0
    ]
    elsewhere = np.abs(np.arange(len(likeness)) + reach - end[0]) > _WINDOW_PX
    return bool(likeness[elsewhere].max(initial=0) > _TWIN)


def _consensus(places: Floats, rises_px: Floats) -> Mask:
    """Those whose rows differ as a turn or a zoom would make them, if nearly all do.

    Bricks and chessboards give whole blocks of wrong matches that look like a turn. An image with such a quarrel
    is believed only where it finds the rows in line.
    """
    if len(places) < 4:
        return np.zeros(len(places), bool)
    terms = np.column_stack([np.ones(len(places)), places, places.prod(axis=1)])
    chosen = np.random.default_rng(0).integers(len(places), size=(_TRIES, 4))
    amounts = (np.linalg.pinv(terms[chosen]) @ rises_px[chosen, None])[..., 0]
    misses = np.abs(terms @ amounts.T - rises_px[:, None])
    agrees = misses[:, misses.clip(0, _SAME_ROW_PX).sum(axis=0).argmin()] < _SAME_ROW_PX
    if agrees.mean() >= _NEARLY_ALL:
        return np.asarray(agrees)
    level = np.abs(rises_px) < _SAME_ROW_PX
    return np.asarray(level & (level.sum() > agrees.sum() / 2))


def _blend(image: Pixels, detail: Detail) -> Pixels:
    return cv2.addWeighted(detail, 30 / DETAIL_UNIT, image, 0.25, 96, dtype=cv2.CV_8U)


def _corners(image: Pixels) -> np.ndarray:
    """The best of each cell, so that foliage does not take them all."""
    cornerness = cv2.cornerMinEigenVal(cv2.pyrDown(image), 5)
    cell = max(int(np.sqrt(cornerness.size / _MOST_CORNERS)), 4)
    rows, columns = (side // cell for side in cornerness.shape)
    blocks = cornerness[: rows * cell, : columns * cell].reshape(rows, cell, columns, cell)
    cells = blocks.transpose(0, 2, 1, 3).reshape(rows * columns, cell * cell)
    strong = np.flatnonzero(cells.max(axis=1) > _LEAST_CORNERNESS)
    (row, column), (down, across) = np.divmod(strong, columns), np.divmod(cells[strong].argmax(axis=1), cell)
    return 2 * np.column_stack([column * cell + across, row * cell + down]).astype(np.float32)
