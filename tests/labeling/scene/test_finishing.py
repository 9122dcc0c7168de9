import numpy as np
import pytest

from labeling.scene.finishing.cleaning import cleaned, seen_by_both
from labeling.scene.finishing.planes import plane_residuals
from labeling.scene.finishing.smoothing import smoothed
from labeling.scene.finishing.warping import in_sight
from labeling.scene.matching import signatures

Y, X = np.indices((120, 300), np.float32)
NOISE = np.random.default_rng(0).normal(0, 0.03, X.shape).astype(np.float32)
VARIANCE = np.full_like(X, 0.03**2)
SLOPE = 50 + 0.2 * X - 0.1 * Y


@pytest.mark.parametrize("step_px", [0.5, 1, 3, 5])
def test_the_filter_keeps_steps_on_a_slope(step_px):
    truth = SLOPE + np.float32(step_px) * ((X > 100) & (Y > 50))
    errors = np.abs(smoothed(truth + NOISE, VARIANCE) - truth)
    assert errors.mean() < 0.008 and errors.max() < 0.16


def test_the_filter_keeps_curves_and_does_not_reach_across_holes():
    bowl = 50 + 4e-4 * ((X - 150) ** 2 + (Y - 60) ** 2)
    assert np.abs(smoothed(bowl, VARIANCE) - bowl).max() < 1e-3
    sides = np.where(X == 100, np.nan, 50 + 0.05 * (X > 100)).astype(np.float32)
    np.testing.assert_array_equal(smoothed(sides, VARIANCE), sides)


def test_flying_points_specks_and_uncertain_pixels_are_removed():
    disparity, variance = np.where(X > 100, 60, 50).astype(np.float32), VARIANCE.copy()
    disparity[:, 100], disparity[20:24, 20:24], variance[80:90, 200:210] = 55, 80, 0.31**2
    wrong = ~np.isin(disparity, (50, 60)) | (variance > 0.09)
    np.testing.assert_array_equal(np.isnan(cleaned(disparity, variance, 0.3)), wrong)


def test_occlusion_is_a_difference_of_over_two_pixels():
    left = np.full((3, 40), 10, np.float32)
    seen, seen_right = seen_by_both(left, left + np.float32([[0], [1.9], [2.1]]))
    assert (
        seen.sum(axis=1).tolist() == [30, 30, 0] and not seen[0, :10].any() and not seen_right[0, 30:].any()
    )
    left[:, 25:] = 16
    assert np.flatnonzero(in_sight(left)[0]).tolist() == [*range(10, 21), *range(25, 40)]


def test_planes_are_found_beside_a_ball_and_drawn_ones_are_measured():
    ball = np.sqrt(np.maximum(50**2 - (X - 200) ** 2 - (Y - 60) ** 2, 0))
    noisy = SLOPE + NOISE + np.where(ball > 0, 5 + ball, 0)
    drawn, *found = plane_residuals(noisy, noisy, [np.array([[180.0, 40], [220, 40], [220, 80], [180, 80]])])
    assert drawn.drawn and drawn.pixels == 41**2 and drawn.residual_px > 1
    assert found and all(each.residual_px == pytest.approx(0.03 * 0.8, rel=0.1) for each in found)


def test_a_stack_in_a_temporary_file_gives_the_same_signatures(monkeypatch):
    stack = np.random.default_rng(0).integers(0, 60000, (8, 40, 400), np.uint16)
    wanted = signatures.pyramid(stack)
    monkeypatch.setattr(signatures, "_MOST_IN_MEMORY", 0)
    for one, other in zip(wanted, signatures.pyramid(stack), strict=True):
        np.testing.assert_array_equal(one.signatures, other.signatures)
