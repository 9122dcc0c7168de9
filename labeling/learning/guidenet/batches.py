"""What GuideNet is shown: generated scenes or a dataset's frames, with the paper's augmentation."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from calibration.matching.pairs import at_one_size, eight_bits, reduced
from foundation.errors import InputError
from labeling.learning.generated.scenes import Sample, generated_sample
from labeling.learning.settings import TrainingSettings
from labeling.learning.shipped import GUIDENET_LARGEST_PX
from rig.recordings.pixels import to_colour

if TYPE_CHECKING:
    from labeling.datasets.dataset import Frame

Batch = tuple[Tensor, Tensor]
"""Both views as N x 2 x H x W x 3 bytes of BGR, and the left one's disparity."""
_RESIZE = 0.5, 2.0
_COLOUR_SHIFT, _BRIGHTNESS_SHIFT, _CONTRAST = 20, 5, 0.2
_GENERATED_EVERY = 4  # among a dataset's frames, so that what they do not label is not forgotten
_KEPT_FRAMES, _KEPT_PIXELS = 48, 30_000_000  # in each worker, at ten bytes a pixel
_CHECKED_FRAMES = 50


class Batches(Dataset[Batch]):
    """Each depends on the seed and its number alone, so that training resumes exactly."""

    def __init__(self, frames: Sequence[Frame], settings: TrainingSettings) -> None:
        self._frames, self._settings = frames, settings

    @cached_property
    def _read(self) -> Callable[[int], Sample]:
        """Made on first use, since a worker process gets its copy by pickling."""
        kept = _KEPT_PIXELS // _whole(self._frames[0]).disparity.size
        return lru_cache(min(kept, _KEPT_FRAMES))(lambda index: _whole(self._frames[index]))

    def __getitem__(self, number: int) -> Batch:
        size = self._settings.batch
        samples = [self._sample(index) for index in range(number * size, (number + 1) * size)]
        images = np.array([(each.left, each.right) for each in samples])
        return torch.from_numpy(images), torch.from_numpy(np.array([each.disparity for each in samples]))

    def _sample(self, index: int) -> Sample:
        seed, crop_px = self._settings.seed, self._settings.crop_px
        if not self._frames or index % _GENERATED_EVERY == _GENERATED_EVERY - 1:
            return generated_sample(seed, index, crop_px, GUIDENET_LARGEST_PX)
        random = np.random.default_rng([seed, index])
        return cropped(self._read(int(random.integers(len(self._frames)))), crop_px, random)


def check_frames(frames: Sequence[Frame]) -> None:
    """With no labels it would learn from generated scenes alone, and show a small loss."""
    some = frames[:: len(frames) // _CHECKED_FRAMES + 1]
    if some and not any(np.any(_whole(frame).disparity >= 0) for frame in some):
        raise InputError(
            f"There is no label in {some[0].files['disparity']}, nor in any other map that was tried. "
            "Name a dataset with ground truth."
        )


def _whole(frame: Frame) -> Sample:
    """At a size at which the network's range holds it. An unbalanced pair takes its smaller image's."""
    pair, disparity = frame.images(), frame.disparity()
    try:
        left, right = (to_colour(eight_bits(each), None, None) for each in at_one_size(*pair))
    except InputError as error:
        raise InputError(f"{frame.files['left']} cannot be trained on. {error}") from None
    known, (rows, columns) = disparity[np.isfinite(disparity)], disparity.shape
    nearest = float(np.percentile(known[::7], 99)) if len(known) else 0
    if nearest > columns or abs(left.shape[0] * columns / left.shape[1] - rows) > 0.005 * rows + 1:
        raise InputError(
            f"{frame.files['disparity']} is {columns} x {rows} with disparities up to {nearest:g}, which does not "
            f"fit an image of {pair[0].shape[1]} x {pair[0].shape[0]}. Copy it again, or take it out."
        )
    width = min(left.shape[1], columns * GUIDENET_LARGEST_PX / max(nearest, 1))
    size_px = round(width), max(round(width * left.shape[0] / left.shape[1]), 1)
    left, right = reduced(left, *size_px), reduced(right, *size_px)
    labels = cv2.resize(disparity, size_px, interpolation=cv2.INTER_NEAREST_EXACT)
    return Sample(left, right, labels * np.float32(size_px[0] / columns))


def cropped(whole: Sample, crop_px: tuple[int, int], random: np.random.Generator) -> Sample:
    """Resized by 0.5 to 2, round a labelled pixel. What lies outside the frame is black and unknown."""
    scale, size_px = (
        np.exp(random.triangular(np.log(_RESIZE[0]), 0, np.log(_RESIZE[1]))),
        whole.left.shape[1::-1],
    )
    places = random.integers(0, size_px, (64, 2))
    centre = places[np.isfinite(whole.disparity[places[:, 1], places[:, 0]]).argmax()]
    corner = np.clip(
        centre * scale - np.divide(crop_px, 2), 0, np.maximum(scale * np.array(size_px) - crop_px, 0)
    )
    warp = np.column_stack([scale * np.eye(2), -corner])
    left, right = (cv2.warpAffine(each, warp, crop_px) for each in (whole.left, whole.right))
    disparity = cv2.warpAffine(whole.disparity, warp, crop_px, flags=cv2.INTER_NEAREST, borderValue=(np.nan,))
    return Sample(left, right, disparity * np.float32(scale))


def recoloured(images: Tensor, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Left and right as the network takes them. The views share most of each change, as two cameras do."""
    count = len(images)

    def change(reach: float, channels: int) -> Tensor:
        shared, own = (random.uniform(-reach, reach, (count, views, 1, 1, channels)) for views in (1, 2))
        return torch.from_numpy(0.75 * shared + 0.25 * own).float().to(images.device, non_blocking=True)

    colours = images.flip(4).float()
    # One pair in seven is grey, as from monochrome cameras.
    saturation = torch.from_numpy(random.uniform(-0.2, 1.2, (count, 1, 1, 1, 1)).clip(0))
    saturation = saturation.to(colours, non_blocking=True)
    colours = torch.lerp(colours.mean(4, keepdim=True), colours, saturation)
    shift = change(_COLOUR_SHIFT, 3) * saturation.clamp(max=1) + change(_BRIGHTNESS_SHIFT, 1)
    values = ((colours - 100) * (1 + change(_CONTRAST, 1)) + 100 + shift).clamp(0, 255)
    return values[:, 0].permute(0, 3, 1, 2), values[:, 1].permute(0, 3, 1, 2)
