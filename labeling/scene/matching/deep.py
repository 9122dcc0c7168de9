"""Deep space-time stereo: GuideNet estimates each pair from the mean of all pairs' correlation volumes."""

from collections.abc import Iterable

import cv2
import numpy as np

from calibration.matching.pairs import reduced
from foundation.arrays import Pixels
from foundation.progress import Progress
from labeling.learning.inference import GuideNetwork, fitting_size
from labeling.scene.matching.estimates import Estimate, Estimates

_WIDEST_PX = 1100
_MOST_PIXELS = 16_000_000  # of all pairs together, which take 150 bytes each
_HEADROOM = 1.15


def match_deeply(
    network: GuideNetwork, pairs: Iterable[tuple[Pixels, Pixels]], highest: float | None, progress: Progress
) -> Estimates:
    """Both views at the network's size, and in its pixels. The variance is that of the pairs' estimates."""
    small: list[tuple[Pixels, Pixels]] = []
    for left, right in pairs:
        if not small:
            size_px = _size(network, left, right, highest)
        if len(small) < max(_MOST_PIXELS // (size_px[0] * size_px[1]), 2):
            small.append((reduced(left, *size_px), reduced(right, *size_px)))
    progress("Sharing the volume", 0, 2)
    own = network.match_still_scene(small)
    progress("Sharing the volume", 1, 2)
    # As `right_view` does it for one pair.
    mirrored = [(cv2.flip(right, 1), cv2.flip(left, 1)) for left, right in small]
    other = network.match_still_scene(mirrored)[..., ::-1]
    first, second = (
        Estimate(each.mean(axis=0), np.asarray(each.var(axis=0) / len(each), np.float32))
        for each in (own, other)
    )
    return first, second


def _size(network: GuideNetwork, left: Pixels, right: Pixels, highest: float | None) -> tuple[int, int]:
    width = left.shape[1]
    if highest is None:
        highest = _HEADROOM * float(np.nanpercentile(network.match(left, right, width / 2).disparity, 99.5))
    return fitting_size(left.shape, min(highest, width), _WIDEST_PX)
