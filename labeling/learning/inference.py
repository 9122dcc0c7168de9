"""GuideNet in onnxruntime, on images of any size and range."""

import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from calibration.matching.network import STRIDE, StereoNetwork
from calibration.matching.pairs import SMALLEST_SIDE_PX, Match, at_one_size, check_range, reduced
from foundation.arrays import Floats32, Pixels
from labeling.learning.shipped import GUIDENET, GUIDENET_LARGEST_PX

_WIDEST_UNTOLD_PX = 1300  # with no range given, disparities reach a seventh of the width
_MOST_PIXELS = 6_000_000  # at which a run takes about 2 GB


class GuideNetwork(StereoNetwork):
    """The shipped network, or one that `stereorig train` wrote."""

    def __init__(self, path: str | PathLike[str] = GUIDENET, threads: int | None = None) -> None:
        super().__init__(path, "0-255", threads)

    def match(
        self, left: Pixels, right: Pixels, max_disparity: float | None = None, min_disparity: float = 0
    ) -> Match:
        """The right image is shifted so that the range starts at 0, and both are reduced until it fits."""
        own, other = at_one_size(left, right)
        check_range(min_disparity, max_disparity, left.shape[1])
        width, scale = own.shape[1], own.shape[1] / left.shape[1]
        shift_px = int(max(min_disparity * scale, -width))
        if shift_px:
            warp = np.array([[1.0, 0, shift_px], [0, 1, 0]])
            other = cv2.warpAffine(other, warp, own.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        if max_disparity is None:
            span_px = GUIDENET_LARGEST_PX * max(width / _WIDEST_UNTOLD_PX, 1) - min(shift_px, 0)
        else:
            span_px = min(max_disparity * scale, width) - shift_px
        columns, rows = fitting_size(own.shape, span_px)
        if (size_px := (columns, max(rows, SMALLEST_SIDE_PX))) != own.shape[1::-1]:
            own, other = reduced(own, *size_px), reduced(other, *size_px)
        found = super().match(own, other).enlarged(left.shape)
        shifted = found.disparity + np.float32(shift_px / scale)
        return Match(shifted, found.confidence)

    def match_still_scene(self, pairs: Sequence[tuple[Pixels, Pixels]]) -> Floats32:
        """Each pair's disparity, from the mean of all pairs' correlation volumes. They must fit the range."""
        height, width = pairs[0][0].shape[:2]
        padding = [-height % STRIDE, -width % STRIDE]
        views = [
            np.vstack([self._tensor(pair[side], height, width, padding) for pair in pairs]) for side in (0, 1)
        ]
        return self._run(views)["disparity"][:, 0, :height, :width]


def open_network(model: Path, model_input: str = "0-255", threads: int | None = None) -> StereoNetwork:
    """As `--model` names it: `net` is GuideNet, and anything else an ONNX file."""
    return (
        GuideNetwork(threads=threads) if model == Path("net") else StereoNetwork(model, model_input, threads)
    )


def fitting_size(shape: tuple[int, ...], span_px: float, widest_px: float = math.inf) -> tuple[int, int]:
    """The width and height at which disparities from 0 to `span_px` are within the network's range."""
    height, width = shape[:2]
    affordable = math.sqrt(_MOST_PIXELS / (height * width))
    scale = min(GUIDENET_LARGEST_PX / max(1, span_px), widest_px / width, affordable, 1)
    return round(width * scale), round(height * scale)
