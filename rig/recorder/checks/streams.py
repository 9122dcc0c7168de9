"""Checks of the LiDAR, the GPS/IMU and the clocks."""

from collections.abc import Iterator

import numpy as np

from drivers.links import WANTED_BUFFER_BYTES, Link, UdpLink
from drivers.oxts import layout
from drivers.oxts.ncom import decode_samples, decode_times
from drivers.velodyne.status import GpsState
from foundation.timescales import MILLISECOND, MINUTE, SECOND
from rig.recorder.checks.findings import USUAL_PATIENCE_S, Finding, absent, failure, ok, warning
from rig.recorder.clock_watch import describe_clock
from rig.recorder.live_rig import LiveRig
from rig.recorder.sensors.imu import ImuTask
from rig.recorder.sensors.lidar import SMALL_BUFFER_BYTES, LidarTask
from rig.settings.sections import ImuSection, LidarSection
from rig.sync.clocks import KNOWN_ERRORS_S, SensorClock
from rig.sync.states import ClockState, Reference

MOST_LOSS = 0.01
SPEED_TOLERANCE = 0.05
_WARNINGS = {1: "has a dirty lens", 2: "is above 58 °C", 4: "is below 5 °C"}


def check_lidars(live: LiveRig) -> Iterator[Finding]:
    for task in live.lidars:
        if task.silent and task.received and not task.problem:
            yield _fallen_silent(live, task.name, "LiDAR")
        elif task.problem or task.silent:
            link = next(iter(task.links), None)
            yield absent(task.name, task.problem or _unheard(f"LiDAR {task.name}", task.section, link))
        elif task.stream.format is None:
            yield failure(
                task.name, f"The head of LiDAR {task.name} hardly turns.", "Set its speed.", USUAL_PATIENCE_S
            )
        else:
            yield from _lidar(live, task)
        if task.links and isinstance(link := task.links[0], UdpLink):
            yield from _socket(task, link)


def _unheard(name: str, section: LidarSection | ImuSection, link: Link | None) -> str:
    if section.port is None:
        return f"{name} sends nothing. Check its power and its cable."
    quiet = f"{name} sends nothing to UDP port {section.port}"
    if isinstance(link, UdpLink) and link.strangers:
        others = ", ".join(sorted(link.strangers))
        return f"{quiet} from {link.sender}, but packets come from {others}. Correct `sender`, or remove it."
    if section.address != "0.0.0.0":
        return f"{quiet} of {section.address}. If it broadcasts, as is usual, remove `address`."
    return f"{quiet}. Check its power, its cable, the firewall, and that this computer is on its subnet."


def _fallen_silent(live: LiveRig, sensor: str, kind: str) -> Finding:
    """With no camera, what it sent has been kept, and a no-go would throw that away."""
    text, remedy = f"{kind} {sensor} sent for a moment, and has fallen silent.", "Check its power and cable."
    return absent(sensor, f"{text} {remedy}") if live.cameras else warning(sensor, text, remedy)


def _lidar(live: LiveRig, task: LidarTask) -> Iterator[Finding]:
    name, stream, status, trigger = (
        f"LiDAR {task.name}",
        task.stream.format,
        task.stream.status,
        live.rig.trigger,
    )
    assert stream
    rpm = MINUTE / stream.turn_ns
    text = (
        f"{name} is a {stream.model.name} at {rpm:.0f} rpm, in {'dual' if stream.dual else 'single'} return."
    )
    if (
        live.cameras
        and trigger.mode == "lidar-forward"
        and abs(rpm / 60 / trigger.rate_hz - 1) > SPEED_TOLERANCE
    ):
        yield failure(
            task.name,
            text,
            f"For {trigger.rate_hz:g} Hz set it to {60 * trigger.rate_hz:.0f} rpm, or change rate_hz.",
        )
    else:
        yield ok(task.name, text)
    if stream.note:
        yield warning(task.name, stream.note, "Set `model` in the rig file if that is wrong.")
    if task.lost:
        judge = failure if task.lost > MOST_LOSS * task.received else warning
        text = f"{name} lost {task.lost} of {task.lost + task.received} packets."
        yield judge(task.name, text, "Give it a network port of its own, and check the cable.")
    if status.gps is GpsState.LOCKED:
        yield ok(task.name, f"{name} has {status.gps}.")
    elif stream.has_clock:
        judge = failure if live.cameras and trigger.needs_ptp else warning
        remedy = "Wire the GPS unit's pulse and its GPRMC output to it (see docs/timing.md)."
        yield judge(
            task.name, f"{name} has {status.gps}, so it is not on GPS time.", remedy, USUAL_PATIENCE_S / 2
        )
    if stream.model.lasers == 64 and task.laser_table is None:
        remedy = "Name its db.xml as `laser_table`, or its points cannot be decoded without --laser-table."
        yield warning(
            task.name, f"{name} has sent no laser table.", remedy, USUAL_PATIENCE_S * stream.has_status_bytes
        )
    for bit, trouble in _WARNINGS.items():
        if status.warning_bits & bit:
            yield warning(task.name, f"{name} {trouble}.", "See to it before a long drive.")


def _socket(task: LidarTask, link: UdpLink) -> Iterator[Finding]:
    if link.buffer_bytes < SMALL_BUFFER_BYTES:
        text = f"The socket of LiDAR {task.name} holds only {link.buffer_bytes // 1000} kB, so a stall loses packets."
        yield warning(task.name, text, f"Run: sudo sysctl -w net.core.rmem_max={WANTED_BUFFER_BYTES}")
    if link.strangers and task.section.sender is None:
        text = f"{', '.join(sorted({link.sender or '', *link.strangers}))} all send to the port of LiDAR {task.name}."
        yield failure(task.name, text, "Give its address as `sender`.")


def check_imus(live: LiveRig) -> Iterator[Finding]:
    for task in live.imus:
        name = f"GPS/IMU {task.name}"
        if task.problem:
            yield absent(task.name, task.problem)
        elif task.silent and len(task.recent):
            yield _fallen_silent(live, task.name, "GPS/IMU")
        elif task.silent and task.received_bytes:
            yield absent(
                task.name,
                f"{name} sends bytes that are not NCOM. Check `baud`, and that its port is set to NCOM.",
            )
        elif task.silent or not len(task.recent):
            yield absent(task.name, _unheard(name, task.section, task.link))
        else:
            yield from _navigation(live, task)


def _navigation(live: LiveRig, task: ImuTask) -> Iterator[Finding]:
    name, packets = f"GPS/IMU {task.name}", task.recent
    statuses = [status for status in packets["status"].tolist() if status in layout.STATUS_NAMES] or [0]
    if statuses[-1] != layout.LOCKED:
        remedy = "Give it a view of the sky, and drive straight ahead until it locks."
        judge = failure if live.cameras or live.lidars else warning
        text = f"{name} is not locked; its state is: {layout.STATUS_NAMES[statuses[-1]]}."
        yield judge(task.name, text, "Ask OXTS for new firmware." if statuses[-1] > layout.LOCKED else remedy)
        return
    samples = decode_samples(packets)
    last, steps_ns = samples[-1], np.diff(samples["time_ns"][samples["time_ns"] >= 0])
    fix = layout.POSITION_MODE_NAMES.get(int(last["position_mode"]))
    if fix is None or not len(steps_ns):
        yield warning(task.name, f"{name} has no satellite fix.", "Check its antenna.", USUAL_PATIENCE_S / 2)
    else:
        yield ok(
            task.name,
            f"{name} is locked at {SECOND / np.median(steps_ns):.0f} Hz: {fix}, {last['satellites']} satellites.",
        )
    if task.framer.skipped_bytes or task.lost > 0:
        judge = failure if task.lost > MOST_LOSS * len(packets) * 5 else warning
        text = f"{name} lost {max(task.lost, 0)} samples, with {task.framer.skipped_bytes} bytes of noise."
        yield judge(task.name, text, "Use a shorter, shielded cable, or Ethernet.")
    if not decode_times(packets).leaps_from_unit:
        text = f"{name} has not stated the leap seconds, so the built-in table serves."
        yield warning(task.name, text, "It learns them within 13 minutes of open sky.", USUAL_PATIENCE_S / 2)


def check_clocks(live: LiveRig) -> Iterator[Finding]:
    clock = live.clock
    for sensor in clock.sensors.values():
        if sensor.verdict.state is ClockState.CORRECTED:
            remedy = (
                "Check `ptp_timescale` and the grandmaster."
                if sensor.kind == "camera"
                else "Check its NMEA feed."
            )
            yield failure(sensor.name, describe_clock(sensor), remedy)
        elif sensor.verdict.state is ClockState.FITTED and sensor.disagreement_ns is not None:
            yield _astray(live, sensor, sensor.disagreement_ns)
    host_behind_s = (clock.now() + clock.utc_ahead_ns - live.hardware.wall_ns()) / SECOND
    if clock.reference is Reference.PTP and round(abs(host_behind_s)) in KNOWN_ERRORS_S.keys() - {1}:
        text = f"PTP time and the host's clock differ by {abs(host_behind_s):.0f} s."
        yield failure("clocks", text, "Check `ptp_timescale`: one of them mistakes TAI, GPS time and UTC.")
    elif clock.reference is Reference.HOST:
        witnesses = any(sensor.claim_ns is not None for sensor in clock.sensors.values())
        text = "No sensor gives GPS time, so the host's clock dates the recording."
        yield Finding(
            "clocks", "warning" if witnesses else "ok", text, patience_s=USUAL_PATIENCE_S * witnesses
        )
    else:
        aside = (
            f"; the host's clock is {abs(host_behind_s):.0f} s off, to no harm"
            if abs(host_behind_s) > 2
            else ""
        )
        yield ok("clocks", f"The rig is on {clock.reference.name} time{aside}.")


def _astray(live: LiveRig, sensor: SensorClock, off_ns: int) -> Finding:
    text = (
        f"{sensor.name} claims to be synchronized, but is {off_ns / MILLISECOND:+.1f} ms from the rig's time."
    )
    remedy = (
        "Lock the PTP master to GPS." if sensor.kind == "camera" else "Check that all share one GPS pulse."
    )
    judge = failure if live.cameras and live.rig.trigger.needs_ptp else warning
    return judge(sensor.name, text, remedy, USUAL_PATIENCE_S)
