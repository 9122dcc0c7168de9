import numpy as np
import pytest

from calibration.cameras import border_pixels
from calibration.geometry import invert, rotation_angle, transform_points
from calibration.solving.models import folds_inside_image
from tests.calibration.scenes import camera, opencv_pixels, pose

TWELVE = (-0.3, 0.1, 1e-3, -2e-3, 0.01, 0.1, 0.02, 0.01, 1e-3, 2e-3, -1e-3, 1e-3)
LENSES = [camera(distortion=TWELVE[:count]) for count in (4, 5, 8, 12)]
LENSES.append(camera(focal=560, distortion=(0.02, -0.01, 0.002, 1e-4), model="fisheye"))


def test_a_transform_turns_then_shifts():
    T = pose((0, 0, 90), (1, 2, 3))
    assert transform_points(T, [[1, 0, 0]]) == pytest.approx(np.array([[1, 3, 3]]))


def test_a_stack_of_transforms_is_inverted():
    stack = np.array([pose((10, -20, 30), (1, 2, 3)), pose((100, 5, 0), (-4, 0, 1))])
    assert invert(stack) == pytest.approx(np.linalg.inv(stack))


@pytest.mark.parametrize("degrees", [1e-7, 33, 179.9999])
def test_rotation_angle_keeps_its_digits(degrees):
    R = pose(np.array([2, -1, 2]) / 3 * degrees)[:3, :3]
    assert np.degrees(rotation_angle(R)) == pytest.approx(degrees, rel=1e-7)


@pytest.mark.parametrize("cam", LENSES)
def test_rays_return_to_their_pixels_by_our_projection_and_opencvs(cam):
    inside = np.random.default_rng(0).uniform(0, cam.size_px, (10_000, 2))
    pixels = np.vstack([inside, border_pixels(cam.size_px), cam.K[:2, 2]])
    rays = cam.unproject(pixels)
    assert np.abs(np.linalg.norm(rays, axis=1) - 1).max() < 1e-12
    assert np.abs(cam.project(3 * rays) - pixels).max() < 1e-6
    assert np.abs(opencv_pixels(cam, rays) - pixels).max() < 1e-6


def test_a_fisheye_sees_behind_its_own_plane():
    cam = camera(focal=300, distortion=(0, 0, 0, 0), model="fisheye")
    ray = [np.sin(np.radians(100)), 0, np.cos(np.radians(100))]
    pixel = cam.project([ray])
    assert pixel[0] == pytest.approx(cam.K[:2, 2] + [300 * np.radians(100), 0])
    assert cam.unproject(pixel)[0] == pytest.approx(ray)


def test_unseen_points_do_not_fold_into_the_image():
    cam = camera(distortion=(-0.4, 0, 0, 0))
    far_aside = np.array([[1.5, 0, 1]])
    assert 0 < opencv_pixels(cam, far_aside)[0, 0] < 1280
    assert np.isnan(cam.project([far_aside[0], [0, 0, -1], [0, 0, 0]])).all()
    assert np.isnan(cam.unproject([[0, 0]])).all()
    assert folds_inside_image(cam)
    assert not any(map(folds_inside_image, LENSES))
