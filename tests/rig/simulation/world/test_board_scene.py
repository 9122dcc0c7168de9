import cv2
import numpy as np
import pytest

from calibration.boards.boards import parse_board
from calibration.geometry import invert, transform_points
from rig.recordings.pixels import to_grey
from rig.simulation.world.mounts import BOARD_HOLD_S, BOARD_SPEC, true_calibration
from rig.simulation.world.scenes import make_scene

BOARD = parse_board(BOARD_SPEC)


def board_scene(size):
    return make_scene("board", true_calibration({"left": size, "right": size}, "lidar", "imu", 5), 5)


@pytest.fixture(scope="module")
def scene():
    return board_scene((960, 600))


def T_sensor_board(scene, name, time_s):
    return invert(scene.T_world_sensor(name, time_s)[0]) @ scene.T_world_movers(time_s)[0]


def true_corners(scene, name, time_s):
    """None unless the image holds them all."""
    camera = scene.calibration.cameras[name]
    pixels = camera.project(transform_points(T_sensor_board(scene, name, time_s), BOARD.corners))
    return pixels if ((pixels > 0) & (pixels < camera.size_px)).all() else None


def test_opencv_finds_the_corners_where_the_lens_model_puts_them(scene):
    errors = []
    for name, view in [("left", 0), ("left", 1), ("left", 3), ("right", 2), ("right", 7), ("right", 12)]:
        grey = to_grey(scene.photograph(name, view * BOARD_HOLD_S, "rggb", 8), "rggb", 8)
        found, corners = cv2.findChessboardCorners(grey, (BOARD.columns, BOARD.rows))
        assert found
        corners = cv2.cornerSubPix(grey, corners, (7, 7), (-1, -1), (3, 50, 1e-4)).reshape(-1, 2)
        truth = true_corners(scene, name, view * BOARD_HOLD_S)
        errors.append(min(corners - truth, corners[::-1] - truth, key=np.linalg.norm))
    errors = np.concatenate(errors)

    assert np.sqrt((errors**2).sum(axis=1).mean()) < 0.07
    assert np.abs(errors.mean(axis=0)).max() < 0.01


@pytest.mark.parametrize("first_view", [-1, 7, 100_003])
def test_any_sixteen_views_reach_the_image_corners_and_determine_both_cameras(scene, first_view):
    times = (first_view + np.arange(16)) * BOARD_HOLD_S
    for name, camera in scene.calibration.cameras.items():
        views = [pixels for t in times if (pixels := true_corners(scene, name, t)) is not None]
        noisy = np.float32(views + np.random.default_rng(0).normal(0, 0.05, np.shape(views)))
        known = [np.float32(BOARD.corners)] * len(views)
        K = cv2.calibrateCamera(known, list(noisy), camera.size_px, None, None)[1]
        shares = np.concatenate(views) / camera.size_px

        assert len(views) >= 14
        assert np.abs(K - camera.K).max() < 1.5
        for corner in [(0, 0), (0, 1), (1, 0), (1, 1)]:
            assert np.abs(shares - corner).max(axis=1).min() < 0.17


@pytest.mark.parametrize("size", [(32, 20), (1242, 375), (400, 400)])
def test_both_cameras_see_most_views_whatever_their_shape(size):
    scene = board_scene(size)
    times = np.arange(16) * BOARD_HOLD_S
    shared = [all(true_corners(scene, name, t) is not None for name in ("left", "right")) for t in times]

    assert sum(shared) >= 12
    assert min(transform_points(scene.T_world_movers(t)[0], BOARD.corners)[:, 2].min() for t in times) > 0.3


def test_the_board_stands_still_around_each_frame(scene):
    before, first, last, after = (scene.T_world_movers(t) for t in (0.1499, 0.15, 0.2499, 0.25))

    assert np.array_equal(first, last)
    assert not np.allclose(before, first) and not np.allclose(last, after)


@pytest.mark.parametrize("view", [0, 2, 9])
def test_the_lidar_sees_the_squares_for_as_long_as_they_are_held(scene, view):
    T_lidar_board = T_sensor_board(scene, "lidar", view * BOARD_HOLD_S)
    middles = transform_points(T_lidar_board, BOARD.corners + np.array([0.5, 0.5, 0]) * BOARD.square_m)
    times = (view + np.linspace(-0.5, 0.499, len(middles))) * BOARD_HOLD_S
    distances = np.linalg.norm(middles, axis=1)
    range_m, reflectance = scene.ranges("lidar", 0 * middles, middles / distances[:, None], times)
    is_dark = np.indices((BOARD.rows, BOARD.columns)).sum(axis=0).ravel() % 2 == 0
    elevation_deg = np.degrees(np.arcsin(middles[:, 2] / distances))

    assert range_m == pytest.approx(distances, abs=1e-6)
    assert np.array_equal(reflectance < 0.4, is_dark)
    assert ((elevation_deg > -24.8) & (elevation_deg < 2)).all()
