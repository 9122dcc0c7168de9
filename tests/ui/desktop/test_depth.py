import cv2
import numpy as np
import pytest

from calibration.calibration import Rectification, RectifiedView
from ui.desktop.views.depth import depth_map


@pytest.mark.parametrize(
    ("axis", "baseline_m", "offset_px"), [(0, 0.1, 0), (0, -0.1, 0), (1, 0.1, 0), (0, -0.1, 30)]
)
def test_a_wall_has_its_depth_however_the_pair_stands(axis, baseline_m, offset_px):
    left = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (160, 240, 3), np.uint8), (0, 0), 1)
    right = np.roll(left, offset_px - round(400 * baseline_m / 2.5), 1 - axis)
    P = np.array([[400.0, 0, 120, 0], [0, 400, 80, 0], [0, 0, 1, 0]])
    shifted = P.copy()
    shifted[axis, 2:] += offset_px, -400 * baseline_m
    views = (RectifiedView(name, np.eye(3), each, (240, 160)) for name, each in (("a", P), ("b", shifted)))
    assert np.nanmedian(depth_map(left, right, Rectification(*views))[1]) == pytest.approx(2.5, rel=0.01)
