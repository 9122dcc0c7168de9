import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers.links import to_monotonic
from rig.sync.clock_fit import ClockFit
from rig.sync.matching import FrameMatcher

SECOND = 10**9


@pytest.mark.parametrize("drift", [-80e-6, 0, 58e-6])
def test_offset_and_drift_are_found_through_delays(drift):
    fit, random = ClockFit(), np.random.default_rng(0)
    for step in range(1000):
        host_ns = 5 * SECOND + step * 20_000_000
        device_ns = 1_700_000_000 * SECOND + round(host_ns * (1 + drift))
        fit.observe(device_ns, host_ns + int(random.exponential(3e5)) + 80_000_000 * (step % 97 == 5))
    assert fit.drift_ppm == pytest.approx(drift * 1e6, abs=2)
    assert abs(fit.host_of(device_ns) - host_ns) < 40_000 and abs(fit.device_of(host_ns) - device_ns) < 40_000


@given(st.randoms(use_true_random=False), st.integers(2, 5))
def test_sets_do_not_depend_on_the_order_of_arrival(random, cameras):
    frames = [
        (trigger, camera) for trigger in range(12) for camera in range(cameras) if random.random() < 0.8
    ]
    random.shuffle(frames)
    matcher = FrameMatcher(SECOND // 10)
    placed = {
        (trigger, matcher.place(str(camera), trigger * SECOND // 10 + random.randint(0, 30_000_000)).number)
        for trigger, camera in frames
    }
    assert len(placed) == len({trigger for trigger, _ in placed}) == len({slot for _, slot in placed})


@pytest.mark.parametrize("step_ns", [3600 * SECOND, -2 * SECOND])
def test_kernel_stamps_on_either_side_of_a_wall_clock_step(step_ns):
    ahead_ns, host_ns = 1_700_000_000 * SECOND, [50 * SECOND, 50 * SECOND + 9_000_000]
    wall_ns = [host_ns[0] + ahead_ns, host_ns[1] + ahead_ns + step_ns]
    assert to_monotonic(wall_ns, ahead_ns, ahead_ns + step_ns, host_ns[1] + 1000) == host_ns
