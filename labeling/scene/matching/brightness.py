"""A camera's image as rectified brightness, with no error that depends on the fraction of a pixel."""

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.rectification import Warp
from foundation.arrays import Floats32, Pixels
from foundation.compiled import inlined, kernel

Words = NDArray[np.uint16]
# Across a Bayer mosaic this gives R + 2 G + B at every pixel. On any image it removes what would alias.
_BINOMIAL = np.array([0.25, 0.5, 0.25], np.float32)
_CHANNELS = np.array([[0.25, 0.5, 0.25]], np.float32)
_HEADROOM = 0.9  # for the overshoot of a cubic


def rectified_brightness(pixels: Pixels, warp: Warp, white: int, out: Words) -> None:
    """`pixels` is grey, BGR or a raw mosaic, and `white` its largest possible value."""
    if pixels.ndim == 3:
        pixels = cv2.transform(pixels.astype(np.float32), _CHANNELS)
    scale = np.float32(_HEADROOM * 65535 / white)
    smooth = np.asarray(cv2.sepFilter2D(pixels, cv2.CV_32F, _BINOMIAL * scale, _BINOMIAL), np.float32)
    if warp.source_map is None:
        out[:] = smooth.clip(0, 65535)
    else:
        _resample(cv2.copyMakeBorder(smooth, 2, 2, 2, 2, cv2.BORDER_REPLICATE), *warp.source_map, out)


@inlined
def _weights(t: np.float32) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """Lagrange's cubic. OpenCV's linear and cubic kernels shift fine texture by up to 0.01 and 0.05 px."""
    one, half, sixth = np.float32(1), np.float32(1 / 2), np.float32(1 / 6)
    inner, outer = t * (t - one), (t + one) * (t - one - one)
    return (
        -sixth * inner * (t - one - one),
        half * outer * (t - one),
        -half * outer * t,
        sixth * inner * (t + one),
    )


@kernel
def _resample(padded: Pixels, xs: Floats32, ys: Floats32, out: Words) -> None:
    height, width = padded.shape[0] - 4, padded.shape[1] - 4
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            u, v = xs[y, x] + np.float32(1), ys[y, x] + np.float32(1)
            total = np.float32(0)
            if 0.5 <= u <= width + 0.5 and 0.5 <= v <= height + 0.5:
                a, b, c, d = _weights(u - np.floor(u))
                down = _weights(v - np.floor(v))
                at, one = np.uint64(u), np.uint64(1)
                for tap in range(4):
                    row = np.uint64(v) + np.uint64(tap)
                    near = a * padded[row, at] + b * padded[row, at + one]
                    far = c * padded[row, at + one + one] + d * padded[row, at + one + one + one]
                    total += down[tap] * (near + far)
            out[y, x] = min(max(total + np.float32(0.5), np.float32(0)), np.float32(65535))
