"""One recording, from the check to the last byte."""

import traceback
from dataclasses import dataclass
from pathlib import Path

from foundation.errors import Cancelled, DeviceError, InputError, Refusal
from foundation.outputs import check_output
from foundation.progress import Progress, no_progress
from foundation.timescales import MILLISECOND, SECOND
from rig.mcap.bag_metadata import METADATA_FILE
from rig.recorder.checks.go_no_go import CheckResult, check_live
from rig.recorder.controls import Controls, Status
from rig.recorder.hardware import Hardware
from rig.recorder.live_rig import LiveRig
from rig.settings.rig_file import Rig
from rig.sources.native.segments import segment_paths
from rig.storage.manifest import segment_name
from rig.storage.occupancy import refuse_if_recording
from rig.storage.writer import LOG_FILE

STATUS_EVERY_NS = 100 * MILLISECOND
LOG_EVERY_S = 60
DRAIN_NS = 400 * MILLISECOND  # for the last frames, the rest of their scan and the poses after them
LONGEST_DRAIN_NS = 2 * SECOND
LONGEST_MARKER = 200


class NoGo(Refusal):
    def __init__(self, check: CheckResult) -> None:
        super().__init__(_no_go_text(check))
        self.check = check


@dataclass(frozen=True)
class RecordResult:
    path: Path
    status: Status
    stopped: str  # why
    finished: bool  # False if a fault ended it early
    check: CheckResult


def record_with(
    hardware: Hardware,
    rig: Rig,
    out: Path,
    seconds: float | None = None,
    frames: int | None = None,
    force: bool = False,
    overwrite: bool = False,
    controls: Controls | None = None,
    progress: Progress = no_progress,
) -> RecordResult:
    controls = controls or Controls()
    check_request(rig, out, seconds, frames, overwrite)

    with LiveRig(rig, hardware) as live:
        controls.on_live(live)
        check = check_live(live, out, progress, controls.stopping.is_set)
        # With no camera, what comes during the check is kept; a sensor's first data comes with an event.
        if controls.stopping.is_set() and not live.intake.recent_events:
            raise Cancelled("Stopped during the check; nothing was recorded.")
        controls.on_check(check)
        if not (check.go or force or controls.stopping.is_set()):
            raise DeviceError(_no_go_text(check)) if any(f.absent for f in check.failures) else NoGo(check)
        check_request(rig, out, seconds, frames, overwrite)
        if out.exists():
            delete_recording(out)
        start_ns, reason = record_live(live, check, out, seconds, frames, controls)
    failure = live.storage.failure
    return RecordResult(out, _status(live, start_ns), failure or reason, not failure, check)


def record_live(
    live: LiveRig,
    check: CheckResult,
    out: Path,
    seconds: float | None,
    frames: int | None,
    controls: Controls,
) -> tuple[int, str]:
    """Gives when it started and why it stopped. The recording is finished when `live` is closed."""
    start_ns = live.begin(out.resolve(), seconds, frames, [finding.text for finding in check.failures])
    reason, fault = _run(live, start_ns, controls)
    live.end(reason, fault)
    _drain(live)
    return start_ns, reason


def check_request(rig: Rig, out: Path, seconds: float | None, frames: int | None, overwrite: bool) -> None:
    if (seconds is not None and not 0 < seconds < 1e8) or (frames is not None and frames < 1):
        raise InputError("The length of a recording must be above zero, and below three years.")
    if frames is not None and not rig.cameras:
        raise InputError("This rig has no camera whose frames could be counted. Give --seconds.")
    check_output(out, overwrite, [rig.path, *filter(None, [rig.calibration])], recordings_too=True)
    if out.exists() and not (out.is_dir() and ((out / segment_name(0)).exists() or not any(out.iterdir()))):
        raise InputError(f"{out} is not a recording, so it will not be replaced by one. Choose another name.")
    refuse_if_recording(out)


def delete_recording(folder: Path) -> None:
    """People keep calibrations, notes and other recordings beside the segments."""
    remains = folder.glob("segment_*.unreadable*")
    for path in (*segment_paths(folder), *remains, folder / METADATA_FILE, folder / LOG_FILE):
        path.unlink(missing_ok=True)


def _run(live: LiveRig, start_ns: int, controls: Controls) -> tuple[str, bool]:
    markers, next_log_s = 0, LOG_EVERY_S
    live.hardware.wait(max(start_ns - live.clock.now(), 0))  # people and scripts act on the first status
    while True:
        while controls.markers:
            markers += 1
            text = " ".join(controls.markers.popleft().split())[:LONGEST_MARKER]
            live.intake.note("marker", "", text or f"marker {markers}")
        while live.hardware.crashes:
            task, error = live.hardware.crashes.popleft()
            place = traceback.extract_tb(error.__traceback__)[-1]
            text = f"stereorig failed in its task '{task}' ({error!r} in {place.name}), and goes on. Please report it."
            live.intake.report("internal", task, text)
        if live.storage.failure:
            return live.storage.failure, True
        if controls.stopping.is_set():
            return "the operator asked for it", False
        if live.clock.now() >= live.intake.end_ns:
            return "it reached its set length", False
        status = _status(live, start_ns)
        controls.on_status(status)
        if status.elapsed_s >= next_log_s:
            next_log_s += LOG_EVERY_S
            live.log(str(status))
        live.hardware.wait(STATUS_EVERY_NS)


def _drain(live: LiveRig) -> None:
    live.hardware.wait(DRAIN_NS)
    waited_ns = DRAIN_NS + min(live.rig.trigger.period_ns, SECOND)
    # A long exposure, or a camera that is slow to answer, gets more time.
    while live.intake.frames_owed() and waited_ns < LONGEST_DRAIN_NS + live.rig.trigger.period_ns:
        live.hardware.wait(STATUS_EVERY_NS)
        waited_ns += STATUS_EVERY_NS


def _status(live: LiveRig, start_ns: int) -> Status:
    intake, storage = live.intake, live.storage
    elapsed_s = max(min(live.clock.now(), intake.end_ns) - start_ns, 0) / SECOND
    stored_bytes = storage.writer.total_bytes if storage.writer else 0
    rate = stored_bytes / elapsed_s if elapsed_s > 5 and stored_bytes else live.bytes_per_s
    return Status(
        elapsed_s,
        intake.sets,
        intake.incomplete_sets,
        intake.dropped_sets,
        intake.skipped_triggers,
        {sensor.name: intake.counts[sensor.name] for sensor in live.sensors},
        {
            sensor.name: intake.lost[sensor.name]
            for sensor in live.sensors
            if sensor.name not in live.rig.cameras
        },
        [sensor.name for sensor in live.sensors if sensor.problem or getattr(sensor, "silent", False)],
        live.clock.reference,
        stored_bytes,
        max(storage.free_bytes - live.rig.recording.keep_free_mb * 1e6, 0) / rate / 60,
        [intake.recent_events.popleft() for _ in range(len(intake.recent_events))],
    )


def _no_go_text(check: CheckResult) -> str:
    sentences = "\n".join(finding.sentence for finding in check.failures)
    return f"{sentences}\nNothing was recorded. With --force it records all the same, and notes that."
