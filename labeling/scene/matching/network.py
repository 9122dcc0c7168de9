"""A stereo network's estimates, one for each pair, combined into a mean and a variance."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from calibration.matching.network import StereoNetwork
from calibration.matching.pairs import reduced, right_view
from foundation.arrays import Floats32, Pixels
from labeling.scene.matching.estimates import Estimate, Estimates

_WIDEST_PX = 2100  # Booster ran its network at half of 4112


def combine_network(
    network: StereoNetwork, pairs: Iterable[tuple[Pixels, Pixels]], limits: tuple[float | None, float]
) -> Estimates:
    """Of rectified `pairs`, at the size that was run. `limits` are the largest and the smallest disparity."""
    views = _Moments(), _Moments()
    for pair in pairs:
        height, width = pair[0].shape[:2]
        shrink = -(-width // _WIDEST_PX)
        left, right = (reduced(each, width // shrink, height // shrink) for each in pair)
        highest, lowest = None if limits[0] is None else limits[0] / shrink, limits[1] / shrink
        match = partial(network.match, max_disparity=highest, min_disparity=lowest)
        views[0].add(match(left, right).disparity)
        views[1].add(right_view(match, left, right).disparity)
    return views[0].estimate(), views[1].estimate()


class _Moments:
    """Welford's running sums, for pixels that some pairs leave unknown."""

    def __init__(self) -> None:
        self._sums: list[Floats32] = []
        self._pairs = 0

    def add(self, disparity: Floats32) -> None:
        if not self._pairs:
            self._sums = list(np.zeros((3, *disparity.shape), np.float32))
        self._pairs += 1
        count, mean, scatter = self._sums
        known = np.isfinite(disparity)
        count += known
        off = np.where(known, disparity - mean, 0)
        mean += off / np.maximum(count, 1)
        scatter += off * np.where(known, disparity - mean, 0)

    def estimate(self) -> Estimate:
        count, mean, scatter = self._sums
        count = np.where(count >= max(self._pairs / 2, 2), count, np.float32(np.nan))
        return Estimate(mean + 0 * count, np.maximum(scatter, 0) / (count * (count - 1)))
