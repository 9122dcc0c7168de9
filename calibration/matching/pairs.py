"""What every matcher takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from foundation.arrays import Bytes, Floats32, Pixels
from foundation.errors import InputError

SMALLEST_SIDE_PX = 16
LARGEST_SIDE_PX = 16_000  # disparities pass through int16
MOST_PIXELS = 70_000_000


@dataclass(frozen=True)
class Match:
    """Both maps have the left image's size."""

    disparity: Floats32
    """The left column minus the right one, in pixels of the left image. NaN if unknown."""
    confidence: Floats32
    """0 to 1, and 0 if unknown or only guessed. It ranks pixels, and is no probability."""

    def enlarged(self, shape: tuple[int, ...]) -> Match:
        """For a larger left image."""
        return Match(enlarged_disparity(self.disparity, shape), _enlarged(self.confidence, shape))


def right_view(matcher: Callable[[Pixels, Pixels], Match], left: Pixels, right: Pixels) -> Match:
    """The maps of the right image. In a mirror, the right camera is the left one."""
    mirrored = matcher(cv2.flip(right, 1), cv2.flip(left, 1))
    return Match(mirrored.disparity[:, ::-1].copy(), mirrored.confidence[:, ::-1].copy())


def enlarged_disparity(disparity: Floats32, shape: tuple[int, ...]) -> Floats32:
    """In pixels of an image of that shape. The nearest neighbour invents no depth between two surfaces."""
    if disparity.shape == shape[:2]:
        return disparity
    return _enlarged(disparity * (shape[1] / disparity.shape[1]), shape)


def _enlarged(values: Floats32, shape: tuple[int, ...]) -> Floats32:
    if values.shape == shape[:2]:
        return values
    return np.asarray(cv2.resize(values, shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT), np.float32)


def at_one_size(left: Pixels, right: Pixels) -> tuple[Pixels, Pixels]:
    """Check a pair. Of an unbalanced one, which shows one view at two scales, reduce the larger image."""
    for side, image in (("left", left), ("right", right)):
        _check(side, image)
    if left.shape[:2] == right.shape[:2]:
        return left, right
    (height, width), (big_height, big_width) = sorted([left.shape[:2], right.shape[:2]])
    scale = big_width / width
    # Images a few pixels apart were cropped, not scaled, and resizing one would falsify every disparity.
    if scale < 1.05 or abs(big_height / scale - height) > 1.5:
        raise InputError(
            f"The left image is {left.shape[1]} x {left.shape[0]} and the right one {right.shape[1]} x "
            f"{right.shape[0]}, which is not one view at two scales. Rectify them with `stereorig rectify`."
        )
    return reduced(left, width, height), reduced(right, width, height)


def check_range(lowest: float, highest: float | None, width: int) -> None:
    if highest is not None and not lowest < highest:
        raise InputError(f"The largest disparity, {highest:g}, must be above the smallest, {lowest:g}.")
    if not lowest < width - 1 or (highest is not None and highest <= 1 - width):
        raise InputError(
            f"No disparity of that range fits an image {width} pixels wide. Leave the range out."
        )


def reduced(image: Pixels, width: int, height: int) -> Pixels:
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def eight_bits(image: Pixels) -> Bytes:
    """16-bit images often hold 10 or 12 bits, mostly dark. A square root keeps the steps in their shadows."""
    if image.dtype == np.uint8:
        return image
    white = max(float(np.percentile(image[::4, ::4], 99.9)), 1)
    return np.rint(255 * np.sqrt(np.minimum(np.arange(65536) / white, 1))).astype(np.uint8)[image]


def _check(side: str, image: Pixels) -> None:
    if not isinstance(image, np.ndarray):
        raise InputError(f"The {side} image is {type(image).__name__}, not an array. Was its file read?")
    if (
        image.dtype not in (np.uint8, np.uint16)
        or image.ndim < 2
        or image.shape[2:] not in ((), (1,), (3,), (4,))
    ):
        raise InputError(
            f"The {side} image is {image.dtype} of shape {image.shape}. Give grey or BGR, as uint8 or uint16."
        )
    height, width = image.shape[:2]
    if (
        min(height, width) < SMALLEST_SIDE_PX
        or max(height, width) > LARGEST_SIDE_PX
        or height * width > MOST_PIXELS
    ):
        raise InputError(
            f"The {side} image is {width} x {height}. Matching takes {SMALLEST_SIDE_PX} to "
            f"{LARGEST_SIDE_PX:,} pixels a side, and {MOST_PIXELS // 10**6} megapixels at most."
        )
