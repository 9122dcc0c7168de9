"""The dense estimate against which points are checked: our matcher's, GuideNet's, or a user's network's."""

from functools import partial
from pathlib import Path

import numpy as np

from calibration.matching.network import StereoNetwork
from calibration.matching.pairs import SMALLEST_SIDE_PX, Match, right_view
from calibration.matching.stereo import match
from foundation.arrays import Floats32, Pixels
from labeling.drive.settings import GUIDES, MATCHER, NETWORK, LabelSettings
from labeling.learning.inference import GuideNetwork
from labeling.learning.shipped import GUIDENET

_MARGIN_PX = 16
_AGREEING_PX = 2.0
# The network's least sure pixels have no say. A share, unlike a threshold, means the same after fine-tuning.
_DOUBTED_SHARE, _DOUBTED_SHARE_TUNED = 0.2, 0.18
_CERTAINTY = 8  # the network is surer of itself than the matcher, for the same share of errors


class Guide:
    """Threads may share it. Its disparities are focal length x baseline / depth, like those of points."""

    def __init__(
        self, settings: LabelSettings, offset_px: float, guidenet: Path = GUIDENET, dense: bool = False
    ) -> None:
        self._kind, self._offset_px = settings.guide, offset_px
        self._doubted_share = 0 if dense else _DOUBTED_SHARE if guidenet == GUIDENET else _DOUBTED_SHARE_TUNED
        if settings.guide not in GUIDES:
            self._network = StereoNetwork(settings.guide, settings.guide_input)
        elif settings.guide != MATCHER:
            self._network = GuideNetwork(guidenet, threads=1)

    def __call__(self, left: Pixels, right: Pixels, candidates: Floats32, side: int) -> Match:
        """For the left image, or with `side` 1 the right one. It may be unknown where there are no candidates."""
        if side:
            return right_view(partial(self, candidates=candidates[:, ::-1], side=0), left, right)
        nearest, lowest = candidates.max(axis=1), -self._offset_px
        if self._kind not in GUIDES:
            found = self._network.match(left, right, None, lowest)
            return Match(found.disparity + np.float32(self._offset_px), found.confidence)
        top = max(min(int((nearest > 0).argmax()) - _MARGIN_PX, len(left) - SMALLEST_SIDE_PX), 0)
        found = self._ours(left[top:], right[top:], candidates[top:], lowest + float(nearest.max()), lowest)
        whole = Match(np.full(left.shape[:2], np.nan, np.float32), np.zeros(left.shape[:2], np.float32))
        whole.disparity[top:], whole.confidence[top:] = found.disparity + self._offset_px, found.confidence
        return whole

    def _ours(
        self, left: Pixels, right: Pixels, candidates: Floats32, nearest: float, lowest: float
    ) -> Match:
        def by_matcher() -> Match:
            return match(left, right, nearest + 0.1 * (nearest - lowest) + _MARGIN_PX, lowest, threads=1)

        if self._kind == MATCHER:
            return by_matcher()
        learned = self._network.match(left, right, nearest + _MARGIN_PX / 2, lowest)
        sure = learned.confidence >= np.quantile(learned.confidence[candidates > 0], self._doubted_share)
        learned = Match(
            np.where(sure, learned.disparity, np.float32(np.nan)), sure * learned.confidence**_CERTAINTY
        )
        return learned if self._kind == NETWORK else _together(by_matcher(), learned)


def _together(matched: Match, learned: Match) -> Match:
    """Their mean where they agree, the network's where the matcher has none, and no opinion where they differ."""
    alone = np.isnan(matched.disparity)
    agree = np.abs(matched.disparity - learned.disparity) <= _AGREEING_PX
    disparity = np.where(agree, (matched.disparity + learned.disparity) / 2, np.float32(np.nan))
    return Match(
        np.where(alone, learned.disparity, disparity),
        np.maximum(matched.confidence, learned.confidence) * (alone | agree),
    )
