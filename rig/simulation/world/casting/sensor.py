"""From the light on a camera's pixels to its raw frame: blur, colour filters, noise and quantization."""

from collections.abc import Sequence

import cv2
import numpy as np

from foundation.arrays import Floats32, Pixels
from foundation.compiled import on_all_cores

BLUR_PX = 0.7
FULL_SCALE_ELECTRONS = 12_000
READ_NOISE_ELECTRONS = 7.0
LUMINANCE = np.array([0.3, 0.55, 0.15], np.float32)


def raw_frame(
    light: Floats32, bayer: str | None, bits: int, brightness: float, seed: Sequence[int]
) -> Pixels:
    """`light` is (3, height, width) red, green and blue, where 1 is full scale at a brightness of 1."""
    planes = light if bayer else [np.einsum("c,chw->hw", LUMINANCE, light)]
    blurred = [cv2.GaussianBlur(plane, (7, 7), BLUR_PX) for plane in planes]
    frame = np.empty(light.shape[1:], np.uint8 if bits <= 8 else np.uint16)
    brightest = 2**bits - 1

    def read_out(site: int) -> None:
        pixels = np.s_[site // 2 :: 2, site % 2 :: 2]
        electrons = blurred["rgb".index(bayer[site]) if bayer else 0][pixels] * (
            brightness * FULL_SCALE_ELECTRONS
        )
        noise = np.random.default_rng([*seed, site]).standard_normal(electrons.shape, np.float32)
        electrons += noise * np.sqrt(electrons + READ_NOISE_ELECTRONS**2)
        frame[pixels] = np.rint(electrons * (brightest / FULL_SCALE_ELECTRONS)).clip(0, brightest)

    on_all_cores(read_out, range(4))
    return frame
