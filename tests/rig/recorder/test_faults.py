"""The fault suite: no frame is ever put in the wrong set, and every loss is reported with its cause."""

import errno
import os
from itertools import pairwise

import numpy as np
import pytest

import stereorig
from rig.recorder import live_rig
from rig.storage.disk import Disk
from tests.rig.drives import drive, fault

USB = {"left": {"transport": "usb"}, "right": {"transport": "usb"}}
MODES = {
    "lidar-forward": {},
    "gps-clock": {"mode": "gps-clock", "lidar": False},
    "line": {"mode": "line", "cameras": USB, "lidar": False},
    "software": {"mode": "software", "cameras": USB, "lidar": False, "imu": None},
}


def run(tmp_path, *faults, mode="lidar-forward", **options):
    done = drive(tmp_path, faults=faults, **MODES[mode] | options)
    done.assert_sets_are_right()
    return done


@pytest.mark.parametrize("mode", MODES)
def test_without_faults_nothing_is_lost(tmp_path, mode):
    done = run(tmp_path, mode=mode)
    assert len(done.recording) == pytest.approx(50, abs=mode == "lidar-forward")
    assert not done.info.gaps and not done.problems and done.recording.complete.all()
    assert np.abs(done.time_errors_s()).max() < {"software": 1e-3, "line": 0.25e-3}.get(mode, 20e-6)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("kind", "cause"), [("lost", "lost"), ("incomplete", "incomplete"), ("missed-trigger", "missed-trigger")]
)
def test_a_frame_that_does_not_come_is_explained(tmp_path, mode, kind, cause):
    done = run(tmp_path, fault(kind, "right", 4, 1.5, share=0.4), mode=mode, seconds=6)
    assert done.causes == {("right", cause)}
    assert done.lacking("right") == (~done.recording.complete).sum() > 0
    assert done.problems == {"right is missing"}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "mishap",
    [
        fault("late", "right", 4, 1.5, share=0.5, amount_s=0.1),
        fault("late", "left", 4, 1, amount_s=0.83),
        fault("repeated", "left", 4, 1.5, share=0.5),
        fault("swapped", "right", 4, 1.5),
        fault("counter-restart", "left", 4),
    ],
    ids=lambda mishap: mishap["kind"],
)
def test_frames_that_come_out_of_turn_find_their_sets(tmp_path, mode, mishap):
    done = run(tmp_path, mishap, mode=mode, seconds=6)
    assert done.recording.complete.all() and not done.info.gaps and not done.problems


def test_both_cameras_missing_a_trigger_is_a_gap(tmp_path):
    done = run(tmp_path, fault("missed-trigger", None, 5, 0.3), mode="gps-clock")
    assert done.causes == {("left", "missed-trigger"), ("right", "missed-trigger")}
    assert (done.lacking("left"), len(done.recording), len(done.info.intervals)) == (3, 47, 2)


def test_the_frame_counter_wraps(tmp_path):
    def near_the_wrap(hardware):
        hardware.bodies["left"].first_block_id = 65_535 - 50

    done = run(tmp_path, fault("missed-trigger", "left", 5.05, 0.1), mode="gps-clock", prepare=near_the_wrap)
    ids = done.recording.journal.stamps["left"]["block_id"]
    assert (ids.max(), ids.min()) == (65_535, 1)
    assert done.causes == {("left", "missed-trigger")}


@pytest.mark.parametrize(
    "start",
    ["2025-06-02T09:30:37Z", "2025-06-02T09:59:55Z", "2024-12-31T23:59:55Z", "2025-06-07T23:59:37Z"],
    ids=["GPS minute", "hour", "midnight", "GPS week"],
)
def test_boundaries_of_time_pass_unnoticed(tmp_path, start):
    done = run(tmp_path, simulation={"start": start})
    assert not done.info.gaps and not done.problems and not done.remarks
    assert np.abs(done.time_errors_s()).max() < 20e-6
    assert np.ptp(np.diff(done.recording.lidars["lidar"].times_ns[1:-1])) < 5e6
    assert set(np.diff(done.recording.imus["imu"].samples["time_ns"])) == {10_000_000}


@pytest.mark.parametrize(("kind", "more"), [("repeated", {}), ("swapped", {}), ("late", {"amount_s": 0.01})])
def test_packets_out_of_turn_cost_nothing(tmp_path, kind, more):
    faults = [fault(kind, sensor, share=0.1, **more) for sensor in ("lidar", "imu")]
    done = run(tmp_path, *faults, imu="udp")
    assert not done.info.gaps and not done.problems
    lidar, imu = done.recording.lidars["lidar"], done.recording.imus["imu"]
    assert lidar.packets == round((lidar.ends_ns[-1] - lidar.starts_ns[0]) / 288_000)
    assert set(np.diff(imu.samples["time_ns"])) == {10_000_000} and len(imu.samples) == len(imu)


@pytest.mark.parametrize(("kind", "more"), [("lost", {}), ("late", {"amount_s": 0.25})])
def test_lost_packets_are_counted_exactly(tmp_path, kind, more):
    done = run(tmp_path, fault(kind, "lidar", share=0.1, **more), fault("lost", "imu", share=0.1), imu="udp")
    assert done.causes == {("lidar", kind), ("imu", "lost")}
    lidar, samples = done.recording.lidars["lidar"], done.recording.imus["imu"].samples
    assert lidar.packets + done.lacking("lidar") == round((lidar.ends_ns[-1] - lidar.starts_ns[0]) / 288_000)
    assert len(samples) + done.lacking("imu") == np.ptp(samples["time_ns"]) // 10_000_000 + 1
    assert done.problems == {"the scan of lidar has holes"}


def test_noise_on_the_serial_line_costs_only_the_packets_hit(tmp_path):
    done = run(tmp_path, fault("noise", "imu", share=0.2))
    samples = done.recording.imus["imu"].samples
    assert done.causes == {("imu", "noise")} and not done.problems
    assert len(samples) + done.lacking("imu") == np.ptp(samples["time_ns"]) // 10_000_000 + 1
    assert 5 < done.lacking("imu") < 40
    assert np.abs(np.diff(samples["altitude_m"])).max() < 0.05


@pytest.mark.parametrize("mode", MODES)
def test_an_unplugged_camera_comes_back_as_it_was(tmp_path, mode):
    done = run(tmp_path, fault("unplugged", "right", 4, 1.5), mode=mode, seconds=10)
    assert {cause for sensor, cause in done.causes if sensor == "right"} <= {"disconnected", "restarted"}
    assert 14 <= done.lacking("right") <= 25 and done.lacking("left") <= 2
    last = done.recording[-1]
    assert last.complete and last.images["right"].shape == (40, 64) and done.info.intervals[-1].usable
    assert last.images["right"][5, 5] == last.images["left"][5, 5]


def test_with_the_lidar_unplugged_the_cameras_go_on(tmp_path):
    done = run(tmp_path, fault("unplugged", "lidar", 4, 2), seconds=6)
    assert done.causes == {("lidar", "disconnected")}
    assert done.lacking("lidar") == pytest.approx(2 / 288e-6, abs=2)
    assert len(done.recording) == pytest.approx(60, abs=1)
    assert {frame_set.sync.trigger for frame_set in done.recording} == {"lidar-forward", "no-lidar"}
    assert done.info.intervals[-1].usable


@pytest.mark.parametrize("link", ["serial", "udp"])
def test_with_the_imu_unplugged_only_poses_are_missing(tmp_path, link):
    done = run(tmp_path, fault("unplugged", "imu", 4, 2.5), seconds=6, imu=link)
    assert done.causes == {("imu", "disconnected")} and done.problems == {"there is no pose"}
    assert done.lacking("imu") == pytest.approx(270, abs=35)
    for interval in done.info.intervals:
        for frame_set in done.recording[interval.first : interval.last + 1]:
            assert (frame_set.pose is not None) == interval.usable
    assert done.info.intervals[-1].usable


@pytest.mark.parametrize("sensor", ["left", "lidar", "imu"])
def test_a_device_that_never_comes_back_is_reported(tmp_path, sensor):
    done = run(tmp_path, fault("unplugged", sensor, 5, 100))
    assert done.causes == {(sensor, "disconnected")} and not done.info.intervals[-1].usable


def test_a_tunnel_costs_no_frame(tmp_path):
    done = run(tmp_path, fault("tunnel", None, 5, 12), seconds=19)
    assert not done.info.gaps and not done.problems
    assert "no satellite fix" in done.remarks and "lidar ran free" in done.remarks
    assert np.abs(done.time_errors_s()).max() < 1e-3
    assert not done.info.intervals[0].remarks and not done.info.intervals[-1].remarks


def test_gps_first_arrives_during_the_recording(tmp_path):
    done = run(
        tmp_path, fault("no-gps", None, 0, 20), seconds=10, force=True, simulation={"host_error_s": -7e3}
    )
    assert done.recording.journal.manifest.overridden and "timed by the host's clock" in done.remarks
    assert np.abs(done.time_errors_s()).max() < 2e-3, "frames from before GPS are on its time too"
    assert np.diff(done.recording.table.times_ns).max() < 0.35e9
    assert len(done.recording) + done.lacking("left") == pytest.approx(100, abs=2)
    assert done.lacking("left") <= 3 and done.info.intervals[-1].usable
    assert done.recording[-1].sync.reference == "gps" and done.recording[0].sync.reference == "host"


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("step_s", [-3600.5, 7.3])
def test_a_step_of_the_host_clock_does_nothing(tmp_path, mode, step_s):
    done = run(tmp_path, fault("host-step", None, 4, amount_s=step_s), mode=mode)
    assert not done.info.gaps and not done.problems and "clock stepped" in done.events
    assert np.abs(done.time_errors_s()).max() < 1e-3


@pytest.mark.parametrize(
    ("sensor", "error_s"), [("lidar", 18), ("lidar", -3600), ("left", -19), ("right", -37), ("lidar", 1)]
)
def test_a_clock_that_slips_by_whole_seconds_is_corrected(tmp_path, sensor, error_s):
    done = run(tmp_path, fault("clock-error", sensor, 4, 100, amount_s=error_s))
    assert done.recording[-1].sync.clocks[sensor] == "corrected"
    assert np.abs(done.time_errors_s()).max() < 0.5e-3 and done.recording[-1].complete
    assert f"{abs(error_s)} s" in done.events


def test_late_commands_are_marked_and_then_given_up(tmp_path):
    done = run(tmp_path, fault("late-commands", None, 4, 100, amount_s=0.06), seconds=6)
    triggers = [frame_set.sync.trigger for frame_set in done.recording]
    assert list(dict.fromkeys(triggers)) == ["lidar-forward", "late", "gps-clock"]
    assert triggers.count("late") <= 8
    for frame_set, trigger in zip(done.recording, triggers, strict=True):
        assert trigger != "lidar-forward" or abs(frame_set.sync.phase_error_s) < 1e-4
    assert done.info.usable_frame_sets == triggers.count("lidar-forward")


def test_a_stalled_computer_skips_triggers_and_says_so(tmp_path):
    done = run(tmp_path, fault("busy", None, 5, 0.45))
    assert done.causes == {("left", "skipped-trigger"), ("right", "skipped-trigger")}
    assert len(done.recording) + done.lacking("left") == pytest.approx(50, abs=1)
    assert done.info.intervals[-1].usable
    assert f"{done.lacking('left')} TRIGGERS SKIPPED" in str(done.result.status)


def test_a_slow_disk_drops_whole_sets_with_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(live_rig, "LEAST_QUEUE_BYTES", 0)
    done = run(tmp_path, fault("slow-disk", None, 4, 4), mode="gps-clock", seconds=8, imu=None)
    assert done.causes == {("left", "slow-disk"), ("right", "slow-disk")}
    assert done.recording.complete.all()
    assert done.result.status.dropped_frame_sets == done.lacking("left") == 80 - len(done.recording) > 15


class SmallDisk(Disk):
    """`honest` is False for one that something else fills, with no warning."""

    def __init__(self, room, honest):
        self.room, self.honest, self.armed = room, honest, False

    def write(self, descriptor, buffers, offset):
        if self.armed and not self.honest and self.room < sum(map(len, buffers)):
            self.room += 16 << 20  # the ballast, which is then given up
            raise OSError(errno.ENOSPC, "No space left on device")
        self.room -= sum(map(len, buffers)) * self.armed
        return super().write(descriptor, buffers, offset)

    def free_bytes(self, folder):
        self.armed |= folder.name == "drive"
        return 200_000_000 + self.room if self.armed and self.honest else 10**12


@pytest.mark.parametrize("honest", [True, False])
def test_a_full_disk_ends_in_a_clean_stop(tmp_path, honest):
    done = run(
        tmp_path,
        seconds=30,
        mode="gps-clock",
        prepare=lambda hardware: setattr(hardware, "disk", SmallDisk(40_000, honest)),
    )
    assert (done.result.finished, done.result.stopped) == (False, "the disk is full")
    assert 5 < len(done.recording) < 200 and not done.recording.notes
    assert "the disk is full" in done.events and {cause for _, cause in done.causes} <= {"cut-off"}
    assert (tmp_path / "drive" / "metadata.yaml").exists()


def test_a_power_cut_costs_under_half_a_second(tmp_path):
    synced = []

    class WatchedDisk(Disk):
        def sync(self, descriptor):
            synced.append((self.now_ns(), os.fstat(descriptor).st_size))

    def watch(hardware):
        hardware.disk = WatchedDisk()
        hardware.disk.now_ns = hardware.true_ns

    done = run(tmp_path, seconds=3, prepare=watch)
    (segment,), start_ns = done.recording.journal.segments, done.hardware.scenario.start_utc_ns
    whole, during = segment.read_bytes(), [sync for sync in synced if 3.5e9 < sync[0] < 5.5e9]
    assert len(during) >= 4
    for (_, size), (cut_ns, _) in pairwise(during):
        segment.write_bytes(whole[:size])
        cut = stereorig.open_recording(segment)
        assert cut_ns - (cut.table.times_ns[cut.complete][-1] - start_ns) < 0.5e9


def test_a_pause_in_the_pulses_disconnects_no_camera(tmp_path):
    """As at a red light, when pulses come by distance. Afterwards one camera is always heard first."""

    def pause(hardware):
        for body in hardware.bodies.values():
            body._due_triggers = lambda now_ns, due=body._due_triggers: [
                true_ns for true_ns in due(now_ns) if not 3e9 < true_ns < 8e9
            ]

    slower = fault("late", "right", 0, 100, amount_s=0.05)
    done = run(tmp_path, slower, mode="line", imu=None, seconds=8, prepare=pause)
    assert "sends no frames" not in done.events and done.recording.complete.all()
    assert done.causes == {("left", "no-trigger"), ("right", "no-trigger")}


@pytest.mark.parametrize("start_s", [4.0, 4.03, 4.06, 4.09])
@pytest.mark.parametrize(
    ("kind", "duration_s", "cause"), [("lost", 1.2, "lost"), ("unplugged", 2.5, "disconnected")]
)
def test_an_imu_dropout_is_one_gap(tmp_path, kind, duration_s, cause, start_s):
    """After it, the minute is unknown until the next time channel, which may be a batch later."""
    done = run(tmp_path, fault(kind, "imu", start_s, duration_s), mode="gps-clock", imu="udp")
    (gap,) = done.info.gaps
    assert (gap.cause, gap.count) == (cause, pytest.approx(100 * duration_s, abs=1))
    assert (gap.start_ns - done.hardware.scenario.start_utc_ns) / 1e9 == pytest.approx(start_s, abs=0.15)


def test_an_imu_that_stops_navigating_has_lost_nothing_on_the_way(tmp_path):
    done = run(tmp_path, fault("no-gps", "imu", 4, 1.5), mode="gps-clock")
    assert done.causes == {("imu", "not-navigating")} and done.lacking("imu") == pytest.approx(150, abs=1)
    events = done.recording.journal.events_of("navigation")
    assert [("raw IMU data only" in event.text, event.fault) for event in events] == [(1, 1), (0, 0)]


def test_nothing_after_the_announced_start_is_left_out(tmp_path):
    controls, told_ns = stereorig.Controls(), []

    def listen(hardware):
        controls.on_status = lambda status: told_ns.append(hardware.true_ns())

    done = run(tmp_path, mode="gps-clock", seconds=1, prepare=listen, controls=controls)
    first_ns = min(time_ns for time_ns in done.exposures_ns["left"] if time_ns >= told_ns[0])
    assert done.recording.table.times_ns[0] - done.hardware.scenario.start_utc_ns <= first_ns + 1e6


def test_a_slow_disk_is_noticed_although_the_kernel_takes_every_write(tmp_path, monkeypatch):
    """That is how a real one behaves: only syncing waits, while gigabytes gather in the page cache."""
    monkeypatch.setattr(live_rig, "LEAST_QUEUE_BYTES", 0)
    monkeypatch.setattr("rig.simulation.hardware._STALLS", {"sync": "slow-disk"})
    noise = np.random.default_rng(0).integers(0, 256, (300, 500), np.uint8)

    def noisy(hardware):
        hardware.footage.photograph = lambda *shot: noise

    cameras = {name: {"width": 500, "height": 300} for name in ("left", "right")}
    options = MODES["gps-clock"] | {"faults": [fault("slow-disk", None, 3, 9)], "cameras": cameras}
    done = drive(tmp_path, 11, noisy, **options)
    assert done.causes == {("left", "slow-disk"), ("right", "slow-disk")} and done.recording.complete.all()
    assert done.lacking("left") == pytest.approx(32, abs=5)


def test_a_host_clock_past_2038_costs_nothing(tmp_path):
    """A flat battery can leave any date, and ROS counts seconds in 31 bits."""
    no_gps = fault("no-gps", None, 0, 4)
    done = run(tmp_path, no_gps, mode="software", lidar=True, force=True, simulation={"host_error_s": 1e9})
    assert not done.info.gaps and len(done.recording.journal.segments) == 2
    assert np.abs(done.time_errors_s()).max() < 2e-3
    first = done.recording[0]
    assert abs(first.scan.time_ns - first.time_ns) < 1e8 and np.abs(first.scan.offsets_s).max() < 0.11


@pytest.mark.parametrize("after_ms", [0, 25, 50, 75])
def test_stopping_between_a_command_and_its_exposure_loses_nothing(tmp_path, after_ms):
    controls = stereorig.Controls()

    def stop_soon(hardware):
        def on_status(status):
            if status.elapsed_s > 0.3:
                hardware.wait(after_ms * 10**6)
                controls.stop()

        controls.on_status = on_status

    assert not run(tmp_path, prepare=stop_soon, controls=controls).info.gaps
