"""A pair's working images: rectified for measuring, whatever the source and its calibration say of themselves."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.calibration import Calibration
from calibration.rectification import Framing, Warp, rectification_of
from foundation.arrays import Floats, Pixels

Detail = NDArray[np.int16]
DETAIL_UNIT = 2000
WORKING_PIXELS = 900_000
_DETAIL_PX = 21  # what is coarser is taken for lighting


@dataclass(frozen=True, eq=False)
class RayPairs:
    """Unit rays (N, 3) to the same points, each in its real camera's frame. No mount affects them."""

    first: Floats
    second: Floats

    def __len__(self) -> int:
        return len(self.first)


class WorkingPair:
    def __init__(self, calibration: Calibration, pair: tuple[str, str], pixels: int = WORKING_PIXELS) -> None:
        cameras = Calibration({name: calibration.cameras[name] for name in pair})
        upright = rectification_of(cameras, *pair, Framing(crop="valid", turn="always"))
        size = np.array(upright.left.size_px)
        width, height = (size * min(np.sqrt(pixels / size.prod()), 1)).astype(int).tolist()
        self.pair, self._views = pair, [view.resized((width, height)) for view in upright.views]
        self._warps = [Warp(cameras, view) for view in self._views]
        self.K, self.size_px = self._views[0].K, (width, height)
        self.focal_px, self.baseline_m = float(self.K[0, 0]), upright.baseline_m
        self.R_view_first = self._views[0].R_rect_cam

    def images(self, first: Pixels, second: Pixels) -> tuple[Pixels, Pixels]:
        return self._warps[0](first), self._warps[1](second)

    def pixels(self, points_first: Floats) -> tuple[Floats, Floats]:
        """In the first working image, of points in the first camera's frame; and their disparities."""
        seen = points_first @ (self.K @ self.R_view_first).T
        depth = np.where(seen[:, 2] > 1e-3, seen[:, 2], np.nan)
        return seen[:, :2] / depth[:, None], self.focal_px * self.baseline_m / depth

    def second_columns(self, points_second: Floats) -> Floats:
        seen = points_second @ (self.K @ self._views[1].R_rect_cam).T
        return np.asarray(seen[:, 0] / seen[:, 2])

    def inside(self, pixels: Floats, margin_px: float = 0) -> np.ndarray:
        return np.all((pixels >= margin_px) & (pixels <= np.subtract(self.size_px, 1 + margin_px)), axis=1)

    def rays(self, first_px: Floats, second_px: Floats) -> RayPairs:
        rays = []
        for view, pixels in zip(self._views, (first_px, second_px), strict=True):
            each = np.column_stack([pixels, np.ones(len(pixels))]) @ np.linalg.inv(view.K).T @ view.R_rect_cam
            rays.append(each / np.linalg.norm(each, axis=1, keepdims=True))
        return RayPairs(*rays)


def detail(image: Pixels) -> Detail:
    """Without the local brightness and contrast, in which two cameras never agree. Its RMS is up to `DETAIL_UNIT`."""
    window = _DETAIL_PX, _DETAIL_PX
    # A little blur evens out what interpolation does to the finest detail, which would favour whole pixels.
    smooth = cv2.GaussianBlur(image.astype(np.float32), (5, 5), 0.8)
    change = smooth - cv2.blur(smooth, window)
    return np.asarray(
        cv2.divide(change, cv2.sqrt(cv2.blur(change * change, window) + 4), None, DETAIL_UNIT, cv2.CV_16S),
        np.int16,
    )
