"""Compact images: a lossless rearrangement of the pixels that leaves the chunk's compression more to gain."""

import numpy as np

from foundation.arrays import Pixels


def compacted(pixels: Pixels, mosaic: bool) -> Pixels:
    """Each pixel less the nearest one of its colour above it. The shape and type stay the same."""
    rows = 2 if mosaic else 1
    differences = np.empty(pixels.shape, pixels.dtype)
    differences[:rows] = pixels[:rows]
    np.subtract(pixels[rows:], pixels[:-rows], out=differences[rows:])
    if pixels.itemsize == 1:
        return differences
    # Centred, a small difference has the same high byte whatever its sign. High and low bytes are coded apart.
    differences += 128
    planes = np.empty((2, *pixels.shape), np.uint8)
    planes[0] = differences
    planes[1] = differences >> 8
    return planes.reshape(-1).view(pixels.dtype).reshape(pixels.shape)


def restored(stored: Pixels, mosaic: bool) -> Pixels:
    if stored.itemsize == 1:
        pixels = stored.copy()
    else:
        low, high = stored.reshape(-1).view(np.uint8).reshape(2, *stored.shape)
        pixels = (high.astype(np.uint16) << 8 | low) - 128
    rows = 2 if mosaic else 1
    # Row by row is several times faster than `cumsum` down the columns.
    for start in range(rows, len(pixels), rows):
        below = pixels[start : start + rows]
        below += pixels[start - rows : start - rows + len(below)]
    return pixels
