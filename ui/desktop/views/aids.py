"""Aids to exposure and focus."""

from functools import cache

import cv2
import numpy as np

from foundation.arrays import Floats, Pixels

WHITE = 250
SAMPLED_PIXELS = 60_000
SHARP_EDGE = 60  # of the second derivative, which only an edge in focus reaches
FOCUS_WINDOW_PX = 400


@cache
def turbo() -> Pixels:
    """256 BGR colours from blue to red, without the dark ends."""
    shades = np.linspace(18, 238, 256).astype(np.uint8)
    return cv2.applyColorMap(shades[None], cv2.COLORMAP_TURBO)[0]


def histogram(colour: Pixels) -> tuple[Floats, float]:
    """64 bins for each of blue, green and red, and the share of pixels in which one is clipped."""
    step = int((colour[..., 0].size / SAMPLED_PIXELS) ** 0.5) + 1
    sample = np.ascontiguousarray(colour[::step, ::step])
    counts = np.array(
        [cv2.calcHist([sample], [channel], None, [64], [0, 256]).ravel() for channel in range(3)]
    )
    return counts.astype(float), float(np.mean(_clipped(sample)) / 255)


def mark_clipping(picture: Pixels, original: Pixels) -> Pixels:
    """Stripes, as a video camera shows them."""
    return cv2.copyTo(_stripes(picture.shape[:2]), _clipped(original), picture.copy())


def mark_edges(colour: Pixels) -> Pixels:
    """Sharp edges in bright green, on a dimmed grey picture."""
    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    bends = cv2.convertScaleAbs(cv2.Laplacian(grey, cv2.CV_16S, ksize=3))
    edges, dim = (
        cv2.compare(bends, np.array([2.0 * SHARP_EDGE]), cv2.CMP_GT),
        cv2.convertScaleAbs(grey, alpha=0.6),
    )
    return cv2.merge([dim, cv2.max(dim, edges), dim])


def sharpness(colour: Pixels, x: int, y: int) -> float:
    """Around a pixel: the finest detail against coarser detail, so that the lighting plays no part."""
    left, top = max(x - FOCUS_WINDOW_PX // 2, 0), max(y - FOCUS_WINDOW_PX // 2, 0)
    window = colour[top : top + FOCUS_WINDOW_PX, left : left + FOCUS_WINDOW_PX]
    grey = (window[..., 1] if window.ndim == 3 else window).astype(np.float32)
    soft, softer = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.8, 3.0))
    fine, coarse = (cv2.norm(cv2.Laplacian(each, cv2.CV_32F)) for each in (soft, softer))
    return 10 * fine / max(coarse, 1e-6)


def _clipped(colour: Pixels) -> Pixels:
    return cv2.bitwise_not(cv2.inRange(colour, np.zeros(3), np.full(3, WHITE - 1.0)))


@cache
def _stripes(shape: tuple[int, int]) -> Pixels:
    bands = np.add.outer(np.arange(shape[0]), np.arange(shape[1])) // max(shape[1] // 160, 2) % 2
    return np.array([[0, 0, 0], [255, 80, 255]], np.uint8)[bands]
