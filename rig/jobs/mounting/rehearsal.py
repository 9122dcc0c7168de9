"""The last step of `check`: a moment's recording that is not kept, on which the calibration is verified."""

import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from calibration.calibration import Calibration
from foundation.errors import InputError, Refusal
from foundation.folders import nearest_existing
from foundation.progress import Progress, no_progress
from rig.recorder.checks.findings import Finding, failure, ok, warning
from rig.recorder.checks.go_no_go import CheckResult, check_live
from rig.recorder.controls import Controls
from rig.recorder.hardware import Hardware
from rig.recorder.live_rig import LiveRig
from rig.recorder.session import record_live
from rig.settings.rig_file import Rig

_SECONDS, _LEAST_FRAMES = 1.0, 2


def check_and_verify(
    hardware: Hardware, rig: Rig, folder: Path, progress: Progress = no_progress
) -> CheckResult:
    """Only a rig that is otherwise a go, and has a calibrated pair, is verified."""
    with ExitStack() as cleanup:
        with LiveRig(rig, hardware) as live:
            check = check_live(live, folder, progress)
            if not check.go or live.calibration is None or len(rig.cameras) < 2:
                return check
            scratch = tempfile.TemporaryDirectory(prefix=".stereorig-check-", dir=nearest_existing(folder))
            trial = Path(cleanup.enter_context(scratch)) / "trial"
            seconds = max(_SECONDS, _LEAST_FRAMES / rig.trigger.rate_hz)
            record_live(live, check, trial, seconds, None, Controls())
        calibration = live.calibration
        if hardware.caveat:  # looped ranges do not keep time with the pictures
            calibration = replace(calibration, sensors=dict(calibration.cameras))
        verdict = _verified(trial, calibration, live.storage.failure, progress)
        return replace(check, findings=(*check.findings, verdict))


def _verified(trial: Path, calibration: Calibration, problem: str | None, progress: Progress) -> Finding:
    from rig.jobs.mounting.verify import verify_calibration  # only now: numba stays out of a live recorder
    from rig.sources.opening import open_recording

    if problem:
        return _unverified(f"{problem}.")
    try:
        with open_recording(trial) as recording:
            result = verify_calibration(recording, calibration, progress=progress)
    except (InputError, Refusal) as error:
        return _unverified(str(error))
    if result.verdict == "moved":
        remedy = "Fix the mount. Record a short drive, and run `stereorig verify` on it with -o."
        return failure("calibration", result.sentence, remedy)
    if not result.holds:
        return _unverified(result.sentence.removeprefix("Cannot tell. "))
    return ok("calibration", f"The calibration holds for {', '.join(result.sensors)}.")


def _unverified(reason: str) -> Finding:
    return warning("calibration", f"Cannot tell whether the calibration holds. {reason}", "")
