import cv2
import numpy as np
import pytest

from calibration.geometry import invert, transform_points
from rig.recordings.pixels import to_grey
from rig.simulation.world.mounts import true_calibration
from rig.simulation.world.scenes import make_scene

SIZE = (960, 600)


@pytest.fixture(scope="module")
def scene():
    return make_scene("street", true_calibration({"left": SIZE, "right": SIZE}, "lidar", "imu", 3), 3)


def sampled(image, pixels):
    """NaN outside the image."""
    places = np.nan_to_num(pixels, nan=-9).astype(np.float32).reshape(-1, 100, 2)
    return cv2.remap(image.astype(np.float32), places, None, cv2.INTER_LINEAR, borderValue=np.nan).ravel()


def lidar_rays(count, widest_rad):
    random = np.random.default_rng(0)
    azimuth, elevation = np.linspace(-widest_rad, widest_rad, count), random.uniform(-0.3, 0.035, count)
    directions = np.column_stack([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)])
    return random.uniform(-0.1, 0.1, (count, 3)), directions / np.linalg.norm(directions, axis=1)[:, None]


@pytest.mark.parametrize("time_s", [-0.027, 3 * 3600 + 0.004])
def test_lidar_points_land_on_the_cameras_depth_and_brightness(scene, time_s):
    origins, directions = lidar_rays(20_000, 0.35)
    range_m, reflectance = scene.ranges("lidar", origins, directions, np.full(len(origins), time_s))
    points = origins + np.minimum(range_m, 1e6)[:, None] * directions
    points = transform_points(scene.calibration.T("left", "lidar"), points)
    pixels = scene.calibration.cameras["left"].project(points)
    # Inverse depth is linear across a plane's image, so it interpolates exactly.
    error_m = np.abs(1 / sampled(1 / scene.depth("left", time_s), pixels) - points[:, 2])
    brightness = sampled(scene.photograph("left", time_s, None, 8), pixels)
    seen = error_m < 0.01

    assert seen.sum() > 0.85 * np.isfinite(error_m).sum() > 10_000
    assert np.nanmedian(error_m) < 1e-3
    assert np.corrcoef(brightness[seen], reflectance[seen])[0, 1] > 0.7


def test_a_turn_cast_at_once_is_the_same_as_its_rays_cast_one_by_one(scene):
    origins, directions = lidar_rays(30_000, np.pi)
    times = np.linspace(1.95, 2.05, len(origins))
    together = np.array(scene.ranges("lidar", origins, directions, times))
    alone = [scene.ranges("lidar", origins[[i]], directions[[i]], times[[i]]) for i in range(0, 30_000, 150)]

    assert np.hstack(alone) == pytest.approx(together[:, ::150], abs=1e-6)


def test_the_road_is_level_only_when_each_point_is_placed_at_its_own_time(scene):
    origins, directions = lidar_rays(20_000, np.pi)
    times = np.linspace(4.0, 4.1, len(origins))
    range_m, _ = scene.ranges("lidar", origins, directions, times)
    points = np.column_stack([origins + np.minimum(range_m, 1e6)[:, None] * directions, np.ones(len(times))])
    poses = scene.T_world_sensor("lidar", times)

    assert np.mean(np.abs(np.einsum("ni,ni->n", poses[:, 2], points)) < 1e-4) > 0.25
    assert np.mean(np.abs(points @ poses[0, 2]) < 1e-4) < 0.1


def test_left_and_right_agree_best_at_the_true_depth(scene):
    left, right = (to_grey(scene.photograph(name, 1.0, "rggb", 8), "rggb", 8) for name in ("left", "right"))
    cameras = scene.calibration.cameras
    rays = cameras["left"].unproject(np.indices(SIZE[::-1])[::-1].reshape(2, -1).T)
    points = rays / rays[:, 2:] * scene.depth("left", 1.0).reshape(-1, 1)
    pixels = cameras["right"].project(transform_points(scene.calibration.T("right", "left"), points))

    def difference(shift_px):
        return np.nanmedian(np.abs(sampled(right, pixels + shift_px) - left.ravel()))

    assert difference((0, 0)) < 1.5
    for shift_px in np.array([(0.25, 0), (0, 0.25)]):
        assert difference((0, 0)) < min(difference(shift_px), difference(-shift_px))
    assert difference((2, 0)) > 2 * difference((0, 0))


def test_depth_is_unknown_only_in_the_sky(scene):
    depth = scene.depth("left", 0.0)

    assert depth.shape == SIZE[::-1] and depth.dtype == np.float32
    assert np.isnan(depth[:100]).any() and np.isfinite(depth[300:]).all()


def test_traffic_goes_both_ways_and_keeps_clear_for_hours(scene):
    for time_s in np.linspace(0, 4 * 3600, 300):
        T_camera_world = invert(scene.T_world_sensor("left", time_s)[0])
        now, later = scene.T_world_movers(time_s), scene.T_world_movers(time_s + 0.01)
        places = np.vstack([transform_points(T_camera_world, now[:, :3, 3]), [0, 1.65, 0]])
        gaps = np.linalg.norm(places[:, None] - places, axis=2) + 99 * np.eye(len(places))
        assert gaps.min() > 2.4
        assert (np.einsum("ni,ni->n", (later - now)[:, :3, 3], now[:, :3, 0]) > 0.04).all()

    start = invert(scene.T_world_sensor("imu", 0.0)[0]) @ scene.T_world_movers(0.0)
    near = np.linalg.norm(start[:, :3, 3], axis=1) < 60
    assert start[near, 0, 0].min() < -0.5 and start[near, 0, 0].max() > 0.5


def test_equal_arguments_give_equal_frames_even_tiny_ones():
    calibration = true_calibration({"tiny": (33, 19)}, None, None, 0)
    first, again, other = (make_scene("street", calibration, seed) for seed in (0, 0, 1))
    frame = first.photograph("tiny", -0.01, "gbrg", 12)

    assert frame.shape == (19, 33) and 1000 < frame.max() < 4096
    assert np.array_equal(frame, again.photograph("tiny", -0.01, "gbrg", 12))
    assert not np.array_equal(frame, other.photograph("tiny", -0.01, "gbrg", 12))
