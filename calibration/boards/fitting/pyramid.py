"""An image in grey, and its halvings."""

import cv2
import numpy as np

from foundation.arrays import Bytes, Floats, Mask, Pixels
from foundation.errors import InputError

_SMALLEST_SIDE_PX = 24
_LARGEST_SIDE_PX = 32_766  # the most that OpenCV can sample from


class Pyramid:
    """Pixel (x, y) of `levels[n]` lies at 2**n (x, y) in the image."""

    def __init__(self, image: Pixels) -> None:
        self.levels = [_grey(np.asarray(image))]
        while min(self.levels[-1].shape) >= 2 * _SMALLEST_SIDE_PX:
            self.levels.append(np.asarray(cv2.pyrDown(self.levels[-1]), np.uint8))

    def inverted(self) -> Pyramid:
        return Pyramid(~self.levels[0])

    def coarse_to_fine(self, least_side_px: int) -> list[int]:
        """The image's own level, after those whose longer side has at least this length."""
        large = [n for n, level in enumerate(self.levels) if n == 0 or max(level.shape) >= least_side_px]
        return large[::-1]

    def contains(self, pixels: Floats) -> Mask:
        last = np.subtract(self.levels[0].shape[::-1], 1)
        return np.asarray(((pixels >= 0) & (pixels <= last)).all(axis=-1))

    def shades(self, pixels: Floats, level: int = 0) -> Floats:
        """The grey at each of `pixels` (N, ..., 2). Outside the image it is that of the nearest edge."""
        if not pixels.size:
            return np.zeros(pixels.shape[:-1])
        where = (np.nan_to_num(pixels).clip(-1, _LARGEST_SIDE_PX) / 2**level).astype(np.float32)
        where = where.reshape(len(pixels), -1, 2)
        shades = cv2.remap(self.levels[level], where, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return shades.reshape(pixels.shape[:-1]).astype(np.float64)


def _grey(image: Pixels) -> Bytes:
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.ndim not in (2, 3) or not 1 <= channels <= 4 or not image.size or image.dtype.kind not in "buif":
        raise InputError(
            f"An image is an array of (height, width) or (height, width, 1 to 4) numbers, but this has "
            f"shape {image.shape} and type {image.dtype}. Check that the file was read."
        )
    if max(image.shape) > _LARGEST_SIDE_PX:
        raise InputError(
            f"An image of shape {image.shape} is over {_LARGEST_SIDE_PX} pixels a side. Crop it."
        )
    if image.dtype not in (np.uint8, np.uint16):
        image = np.nan_to_num(image.astype(np.float32), posinf=0, neginf=0).clip(0)
    if channels >= 3:
        image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    elif image.ndim == 3:
        image = image[..., 0]
    if image.dtype != np.uint8:
        # Stretched, as 10 or 12 bits often lie at the bottom of 16. The root keeps a dark board's shades apart
        # beside a bright lamp, and the fits do not depend on the tone curve.
        roots = np.sqrt(image, dtype=np.float32)
        image = cv2.convertScaleAbs(roots, alpha=255 / max(float(roots.max()), 1e-30))
    # A read-only array would be one more type to compile the kernels for.
    return np.require(image, np.uint8, ["C", "W"])
