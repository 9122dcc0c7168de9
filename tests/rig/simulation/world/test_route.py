import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from foundation.errors import InputError
from rig.simulation.world.route import vehicle_motion


@pytest.mark.parametrize("start_s", [-1.0, 5 * 3600.0])
def test_derivatives_match_finite_differences(start_s):
    times, step = start_s + np.linspace(0, 100, 400), 1e-3
    before, now, after = (vehicle_motion("street", times + shift) for shift in (-step / 2, 0, step / 2))
    moved = after.T_world_vehicle[:, :3, 3] - before.T_world_vehicle[:, :3, 3]
    first, last = (Rotation.from_matrix(motion.T_world_vehicle[:, :3, :3]) for motion in (before, after))

    assert now.velocity_mps == pytest.approx(moved / step, abs=1e-5)
    assert now.acceleration_mps2 == pytest.approx((after.velocity_mps - before.velocity_mps) / step, abs=1e-5)
    assert now.angular_rate_radps == pytest.approx((first.inv() * last).as_rotvec() / step, abs=1e-6)


def test_a_short_drive_goes_forward_at_a_changing_speed_and_turns_both_ways():
    motion = vehicle_motion("street", np.arange(0, 10, 0.1))
    forward, sideways, _ = np.einsum("nji,nj->in", motion.T_world_vehicle[:, :3, :3], motion.velocity_mps)
    roll_rate, pitch_rate, yaw_rate = np.degrees(motion.angular_rate_radps).T

    assert 6 < forward.min() < forward.max() - 1 < 9
    assert np.abs(sideways).max() < 0.01
    assert yaw_rate.min() < -5 and yaw_rate.max() > 5
    assert 0.2 < roll_rate.std() < 2 and 0.2 < pitch_rate.std() < 2


def test_the_vehicle_is_parked_before_the_board():
    motion = vehicle_motion("board", [-0.3, 7.0])

    assert np.array_equal(*motion.T_world_vehicle)
    assert not np.any([motion.velocity_mps, motion.acceleration_mps2, motion.angular_rate_radps])


def test_an_unknown_scene_is_refused_by_name():
    with pytest.raises(InputError, match="'stret'"):
        vehicle_motion("stret", [0.0])


def test_route_and_mounts_load_without_the_slow_imports():
    code = "import sys, rig.simulation.world.mounts, rig.simulation.world.route; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()

    assert "rig.simulation.world.route" in loaded
    assert not {"numba", "scipy"} & set(loaded)
