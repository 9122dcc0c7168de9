"""The jobs that run a rig: the real one, or the simulated one if its file has a [simulation] table."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from foundation.progress import Progress, no_progress
from rig.jobs.mounting.rehearsal import check_and_verify
from rig.recorder.checks.go_no_go import CheckResult
from rig.recorder.controls import Controls
from rig.recorder.hardware import Hardware
from rig.recorder.session import RecordResult, check_request, record_with
from rig.remote.station import Station
from rig.settings.rig_file import Rig, load_rig


def check_rig(
    rig: Rig | Path | str, folder: Path | str = ".", progress: Progress = no_progress
) -> CheckResult:
    """Go or no-go, for a recording into `folder`. A calibration that no longer holds is a no-go."""
    rig = rig if isinstance(rig, Rig) else load_rig(rig)
    with hardware_for(rig, progress) as hardware:
        return check_and_verify(hardware, rig, Path(folder), progress)


def record(
    rig: Rig | Path | str,
    out: Path | str,
    seconds: float | None = None,
    frames: int | None = None,
    force: bool = False,
    overwrite: bool = False,
    controls: Controls | None = None,
    progress: Progress = no_progress,
) -> RecordResult:
    """Check the rig, then record until the length is reached or `controls.stop()` is called."""
    rig = rig if isinstance(rig, Rig) else load_rig(rig)
    check_request(rig, Path(out), seconds, frames, overwrite)
    station = Station(rig, controls or Controls(), headless=True, out=Path(out))
    with station.listening(), hardware_for(rig, progress) as hardware:
        return record_with(
            hardware, rig, Path(out), seconds, frames, force, overwrite, station.controls, progress
        )


def hardware_for(rig: Rig, progress: Progress) -> AbstractContextManager[Hardware]:
    if rig.simulation is None:
        return nullcontext(Hardware())
    from rig.simulation.live.real_time import real_time_hardware

    return real_time_hardware(rig, progress)
