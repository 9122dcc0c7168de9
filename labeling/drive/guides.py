"""The dense estimate against which points are checked: our matcher's, or that of a user's network."""

import numpy as np

from calibration.matching.pairs import SMALLEST_SIDE_PX, Match
from calibration.matching.stereo import match
from foundation.arrays import Floats32, Pixels
from labeling.drive.settings import MATCHER, LabelSettings

_MARGIN_PX = 16


class Guide:
    """Threads may share it. Its disparities are focal length x baseline / depth, like those of points."""

    def __init__(self, settings: LabelSettings, offset_px: float) -> None:
        self._offset_px, self._network = offset_px, None
        if settings.guide != MATCHER:
            from calibration.matching.network import StereoNetwork

            self._network = StereoNetwork(settings.guide, settings.guide_input)

    def __call__(self, left: Pixels, right: Pixels, candidates: Floats32, side: int) -> Match:
        """For the left image, or with `side` 1 the right one. It may be unknown where there are no candidates."""
        if side:  # in a mirror, the right camera is the left one
            mirrored = self(right[:, ::-1].copy(), left[:, ::-1].copy(), candidates, 0)
            return Match(mirrored.disparity[:, ::-1].copy(), mirrored.confidence[:, ::-1].copy())
        nearest, lowest = candidates.max(axis=1), -self._offset_px
        if self._network:
            found = self._network.match(left, right, None, lowest)
            return Match(found.disparity + np.float32(self._offset_px), found.confidence)
        top = max(min(int((nearest > 0).argmax()) - _MARGIN_PX, len(left) - SMALLEST_SIDE_PX), 0)
        highest = lowest + 1.1 * float(nearest.max()) + _MARGIN_PX
        found = match(left[top:], right[top:], highest, lowest, threads=1)
        whole = Match(np.full(left.shape[:2], np.nan, np.float32), np.zeros(left.shape[:2], np.float32))
        whole.disparity[top:], whole.confidence[top:] = found.disparity + self._offset_px, found.confidence
        return whole
