"""From a sensor's pixels to pictures."""

import cv2
import numpy as np

from foundation.arrays import Pixels

# OpenCV's two-letter codes name other pixels than GenICam does; the four-letter ones agree with it.
_DEMOSAIC = {
    "rggb": (cv2.COLOR_BayerRGGB2BGR, cv2.COLOR_BayerRGGB2GRAY),
    "bggr": (cv2.COLOR_BayerBGGR2BGR, cv2.COLOR_BayerBGGR2GRAY),
    "grbg": (cv2.COLOR_BayerGRBG2BGR, cv2.COLOR_BayerGRBG2GRAY),
    "gbrg": (cv2.COLOR_BayerGBRG2BGR, cv2.COLOR_BayerGBRG2GRAY),
}


def developed(pixels: Pixels, bayer: str | None, bits: int | None) -> Pixels:
    """Grey or BGR, whichever the sensor is, using the whole range of its type."""
    if bayer:
        pixels = cv2.cvtColor(pixels, _DEMOSAIC[bayer][0])
    spare_bits = 8 * pixels.itemsize - bits if bits else 0
    return _within(pixels, 8 * pixels.itemsize - spare_bits) << spare_bits if spare_bits else pixels


def to_colour(pixels: Pixels, bayer: str | None, bits: int | None) -> Pixels:
    """8-bit BGR."""
    picture = _eight_bits(developed(pixels, bayer, None), bits)
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)


def to_grey(pixels: Pixels, bayer: str | None, bits: int | None) -> Pixels:
    """8-bit grey."""
    if bayer:
        pixels = cv2.cvtColor(pixels, _DEMOSAIC[bayer][1])
    elif pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    return _eight_bits(pixels, bits)


def _eight_bits(pixels: Pixels, bits: int | None) -> Pixels:
    if pixels.dtype == np.uint8:
        return pixels
    return (_within(pixels, bits or 16) >> ((bits or 16) - 8)).astype(np.uint8)


def _within(pixels: Pixels, bits: int) -> Pixels:
    """A depth that was judged from a few images may be too small for another, which must not wrap to black."""
    return pixels.clip(0, (1 << bits) - 1)
