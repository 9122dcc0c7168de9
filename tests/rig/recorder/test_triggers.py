import numpy as np
import pytest

from tests.rig.drives import drive, fault, true_ns


@pytest.mark.parametrize(("rate_hz", "dual"), [(10, False), (10, True), (20, False), (5, False)])
def test_mid_exposure_meets_the_beam_while_the_head_wanders(tmp_path, rate_hz, dual):
    simulation = {"head_wander": 0.02, "dual_return": dual, "seed": 3}
    done = drive(tmp_path, 12, trigger={"rate_hz": rate_hz}, simulation=simulation)
    true_s = np.array([true_ns(frame_set.images["left"]) for frame_set in done.recording]) / 1e9
    errors_s = done.hardware.scenario.phase_error_s(true_s, 0.0)
    assert np.ptp(np.diff(true_s)) * rate_hz > 0.02, "the head does wander"
    assert np.percentile(np.abs(errors_s), 99) < (0.25e-3 if rate_hz == 5 else 0.05e-3)
    assert np.abs(done.recording.agreement.phase_error_s - errors_s).max() < 10e-6, "and the evidence is true"
    assert not done.info.gaps


def test_the_beam_is_met_at_the_cameras_own_azimuth(tmp_path):
    from tests.rig import drives

    rig_text = drives.rig_text
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drives, "rig_text", lambda **o: rig_text(**o).replace("port = 0", "forward_deg = -75"))
        done = drive(tmp_path, 1)
    true_s = np.array([true_ns(frame_set.images["left"]) for frame_set in done.recording]) / 1e9
    assert np.abs(done.hardware.scenario.phase_error_s(true_s, -75.0)).max() < 0.05e-3


@pytest.mark.parametrize("serial", ["2000", "4000"], ids=["ace", "ace 2"])
def test_gps_clock_exposes_on_the_gps_second(tmp_path, serial):
    cameras = {"left": {"serial": f"{serial}1"}, "right": {"serial": f"{serial}2"}}
    done = drive(
        tmp_path, 2, mode="gps-clock", cameras=cameras, lidar=False, simulation={"host_error_s": 9e3}
    )
    starts_ns = np.array([true_ns(frame_set.images["right"]) - 500_000 for frame_set in done.recording])
    assert len(starts_ns) == 20 and np.abs((starts_ns + 1000) % 100_000_000 - 1000).max() < 1000
    assert done.recording[0].sync.skew_s < 1e-6


def test_the_oxts_stamps_each_pulse_on_the_line(tmp_path):
    usb = {"left": {"transport": "usb"}, "right": {"transport": "usb"}}
    done = drive(tmp_path, 3, mode="line", cameras=usb, lidar=False, imu="udp")
    assert len(done.recording.journal.triggers) == 30
    assert np.abs(done.time_errors_s()).max() < 5e-6


def test_auto_exposure_is_shared_and_keeps_its_shutter_limit(tmp_path):
    exposure = {"auto": True, "time_us": 1000, "longest_us": 2000, "white_balance": [1.5, 1.0, 2.0]}
    done = drive(tmp_path, 7, faults=[fault("tunnel", None, 4, 3)], exposure=exposure)
    left, right = (done.recording.journal.stamps[name] for name in ("left", "right"))
    assert np.array_equal(left[["exposure_ns", "gain_mdb"]], right[["exposure_ns", "gain_mdb"]])
    assert left["exposure_ns"].max() == 2_000_000 and 12_000 < left["gain_mdb"].max() < 15_000
    levels = [frame_set.images["left"][5, 5] / 255 for frame_set in done.recording]
    assert min(levels) < 0.05 and levels[40] == pytest.approx(0.3, abs=0.03) == levels[-1]
    assert np.abs(done.recording.agreement.phase_error_s).max() < 0.6e-3
    for body in done.hardware.bodies.values():
        body.features["BalanceRatioSelector"].Value = "Blue"
        assert body.features["BalanceRatioAbs"].Value == 2.0


@pytest.mark.parametrize(
    "options",
    [
        {"cameras": {}, "mode": "software"},
        {"cameras": {}, "mode": "software", "lidar": False},
        {"cameras": {"only": {}}, "mode": "software", "lidar": False, "imu": None},
        {"cameras": {name: {} for name in "abcde"}, "imu": None},
    ],
    ids=["no camera", "IMU alone", "one camera", "five cameras"],
)
def test_every_sensor_is_optional(tmp_path, options):
    done = drive(tmp_path, 2, **options)
    assert done.info.usable_frame_sets >= 19 and not done.info.gaps
    assert list(done.recording.cameras) == list(options["cameras"])
