import numpy as np
import pytest

from calibration.cameras import border_pixels
from calibration.geometry import rotation_angle
from rig.simulation.world.mounts import T_vehicle_rig, true_calibration

PAIR = {"left": (1920, 1200), "right": (1920, 1200)}


@pytest.mark.parametrize("size", [(32, 20), (1242, 375), (1920, 1200), (300, 600)])
@pytest.mark.parametrize("seed", range(3))
def test_any_size_sees_fifty_degrees_through_a_lens_that_does_not_fold(size, seed):
    camera = true_calibration({"only": size}, None, None, seed).cameras["only"]
    left, right = camera.unproject([(-0.5, size[1] / 2), (size[0] - 0.5, size[1] / 2)])
    border = border_pixels(size)

    assert np.degrees(np.arccos(left @ right)) == pytest.approx(50, abs=1.5)
    assert camera.project(camera.unproject(border)) == pytest.approx(border, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_sensors_sit_where_the_paper_has_them_but_never_quite_straight(seed):
    calibration = true_calibration(PAIR, "lidar", "imu", seed)
    left, right, lidar = (calibration.T("imu", name) for name in ("left", "right", "lidar"))

    assert np.array_equal(calibration.sensors["left"].T_rig_sensor, np.eye(4))
    assert (left - right)[:3, 3] == pytest.approx([0, 0.54, 0], abs=0.015)
    assert 0 < lidar[0, 3] < left[0, 3] and lidar[2, 3] > left[2, 3]
    assert 0.2 < np.degrees(rotation_angle(lidar)) < 1.3
    assert 0.2 < np.degrees(rotation_angle(calibration.T("left", "right"))) < 1
    assert T_vehicle_rig(calibration) == pytest.approx(left)


def test_more_cameras_get_places_of_their_own_and_move_no_other_sensor():
    many = true_calibration(PAIR | dict.fromkeys("abcd", (64, 40)), "lidar", "imu", 4)
    alone = true_calibration({}, "lidar", None, 4)

    assert np.diff(sorted(camera.T_rig_sensor[0, 3] for camera in many.cameras.values())).min() > 0.1
    assert np.array_equal(many.sensors["lidar"].T_rig_sensor, alone.sensors["lidar"].T_rig_sensor)
    assert T_vehicle_rig(alone) == pytest.approx(T_vehicle_rig(many), abs=0.03)
