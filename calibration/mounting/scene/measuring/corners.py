"""Corners followed from one working image to the other, in both directions and with no use of rows."""

from collections.abc import Sequence

import cv2
import numpy as np

from calibration.mounting.scene.measuring.views import DETAIL_UNIT, Detail, RayPairs, WorkingPair
from foundation.arrays import Pixels

_MOST_CORNERS = 500
_WINDOW_PX = 15
_RETURN_PX = 0.3  # followed there and back, a corner must end this near its start
_LEAST_CORNERNESS = 2e-4  # of an 8-bit image: above what a sensor's noise gives on a blank wall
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
    return working.rays(starts[good], ends[good])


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
