"""The jobs that run a rig: the real one, or the simulated one if its file has a [simulation] table."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from foundation.progress import Progress, no_progress
from rig.capture.album import Earlier, earlier_capture
from rig.capture.identifying import Identified, identified
from rig.capture.opening import capture_with, check_capture, rig_for_stills
from rig.capture.steps import Capture, Stagehand
from rig.jobs.mounting.rehearsal import check_and_verify
from rig.recorder.checks.go_no_go import CheckResult
from rig.recorder.controls import Controls
from rig.recorder.hardware import Hardware
from rig.recorder.session import RecordResult, check_request, record_with
from rig.recordings.scenes import Mode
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


@contextmanager
def open_capture(
    rig: Rig | Path | str,
    out: Path | str,
    mode: Mode = "scene",
    scene: str | None = None,
    force: bool = False,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Iterator[Capture]:
    """Begin a capture in `out`, or resume the one that is there. `scene` is the folder's name by default."""
    rig, out = rig_for_stills(rig if isinstance(rig, Rig) else load_rig(rig)), Path(out)
    earlier = Earlier() if overwrite else earlier_capture(out, progress)
    scene = scene or earlier.shots.name or out.resolve().name
    check_capture(rig, out, mode, scene, earlier, overwrite)
    hardware, stagehand = _lab_hardware(rig, earlier, calibrated=mode != "codes")
    with capture_with(hardware, stagehand, rig, out, mode, scene, earlier, force, progress) as capture:
        yield capture


def identify_projectors(
    rig: Rig | Path | str, progress: Progress = no_progress
) -> AbstractContextManager[Identified]:
    """Within it, every screen shows its number and name."""
    rig = rig if isinstance(rig, Rig) else load_rig(rig)
    return identified(_lab_hardware(rig, Earlier(), calibrated=False)[0], rig, progress)


def switch_projectors_off(rig: Rig | Path | str) -> list[str]:
    """Gives those that PJLink reaches."""
    rig = rig if isinstance(rig, Rig) else load_rig(rig)
    hardware, _ = _lab_hardware(rig, Earlier(), calibrated=False)
    links = {name: link for name, each in rig.projectors.items() if (link := hardware.pjlink(name, each))}
    for link in links.values():
        link.switch(on=False)
    return list(links)


def _lab_hardware(rig: Rig, earlier: Earlier, calibrated: bool) -> tuple[Hardware, Stagehand]:
    if rig.simulation is None:
        return Hardware(), Stagehand()
    from rig.simulation.studio import Studio

    studio = Studio(rig, max((event.time_ns for event in earlier.events), default=0))
    studio.hardware.calibration = studio.lab.calibration if calibrated else None
    return studio.hardware, studio


def hardware_for(rig: Rig, progress: Progress) -> AbstractContextManager[Hardware]:
    if rig.simulation is None:
        return nullcontext(Hardware())
    from rig.simulation.live.real_time import real_time_hardware

    return real_time_hardware(rig, progress)
