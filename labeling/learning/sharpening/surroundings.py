"""What the network is told about a pixel of the large image: the small map and the colours around it."""

import cv2
import numpy as np

from foundation.arrays import Floats32, Integers, Mask, Pixels

REACH = 3
CELLS = (2 * REACH + 1) ** 2
INPUTS = 2 * CELLS + 2
UNKNOWN = 1e4
_BEND_PX = 1.0  # of the small map, over four of its pixels: more is a step, and no curved surface


class Surroundings:
    def __init__(self, disparity: Floats32, image: Pixels) -> None:
        """`image` is BGR, and shows the same view as `disparity` at its size or a larger one."""
        self._small, self._image = disparity, image
        self.scale = image.shape[1] / disparity.shape[1]
        colours = cv2.resize(image, disparity.shape[::-1], interpolation=cv2.INTER_AREA)
        self._disparities, self._colours = (
            np.pad(each, [(REACH, REACH)] * 2 + [(0, 0)] * (each.ndim - 2), "edge")
            for each in (disparity, colours)
        )

    def smooth(self) -> Floats32:
        """Bilinear, in pixels of the large image. Beside a hole it is the nearest value."""
        blended, nearest = (
            self._resized(self._small, how) for how in (cv2.INTER_LINEAR, cv2.INTER_NEAREST_EXACT)
        )
        return np.where(np.isnan(blended), nearest, blended) * np.float32(self.scale)

    def near_steps(self) -> Mask:
        """Of the large image: where the network is needed."""
        stencil = np.array([[1, 0, -2, 0, 1]], np.float32)
        across, down = (
            np.abs(cv2.filter2D(self._small, -1, each, borderType=cv2.BORDER_REPLICATE))
            for each in (stencil, stencil.T)
        )
        steps = cv2.dilate((np.fmax(across, down) > _BEND_PX).view(np.uint8), np.ones((3, 3), np.uint8))
        return self._resized(steps * np.isfinite(self._small), cv2.INTER_NEAREST_EXACT) > 0

    def at(self, rows: Integers, columns: Integers) -> tuple[Floats32, Floats32]:
        """For each pixel, the network's input and the disparity of its own cell, from which that counts.

        The input is the cells' disparities, their differences in colour from the pixel, and its place in its cell.
        """
        y, x = (
            (each + 0.5) * small / large
            for each, small, large in zip((rows, columns), self._small.shape, self._image.shape, strict=False)
        )
        stride, offsets = self._disparities.shape[1], np.arange(2 * REACH + 1)
        cells = (y.astype(int) * stride + x.astype(int))[:, None] + (
            offsets[:, None] * stride + offsets
        ).ravel()
        disparities = self._disparities.take(cells)
        own = disparities[:, CELLS // 2]
        colours = self._colours.reshape(-1, 3).take(cells, axis=0).astype(np.int16)
        unlike = np.abs(colours - self._image[rows, columns][:, None]) @ np.ones(3, np.float32)
        parts = [
            np.nan_to_num(disparities - own[:, None], nan=UNKNOWN),
            unlike,
            np.column_stack([y, x]) % 1 - 0.5,
        ]
        return np.hstack(parts, dtype=np.float32), own

    def _resized(self, values: Pixels, how: int) -> Floats32:
        return np.asarray(cv2.resize(values, self._image.shape[1::-1], interpolation=how), np.float32)
