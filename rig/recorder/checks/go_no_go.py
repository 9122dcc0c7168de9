"""Watching a live rig until it is ready, or has had its chance."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from foundation.progress import Progress, no_progress
from foundation.timescales import MILLISECOND, SECOND
from rig.recorder.checks.cameras import check_aim, check_calibration, check_cameras, check_roles
from rig.recorder.checks.disk import check_disk
from rig.recorder.checks.findings import Finding
from rig.recorder.checks.streams import check_clocks, check_imus, check_lidars
from rig.recorder.live_rig import LiveRig

LOOK_EVERY_NS = 200 * MILLISECOND
LEAST_WATCH_S = 1.0  # for lost packets and frames to show


@dataclass(frozen=True)
class CheckResult:
    findings: tuple[Finding, ...]

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "failure"]

    @property
    def surroundings(self) -> list[Finding]:
        """Those that `check_sensors` does not give."""
        return [finding for finding in self.findings if finding.subject in ("roles", "calibration", "disk")]

    @property
    def go(self) -> bool:
        return not self.failures

    @property
    def summary(self) -> dict[str, object]:
        keys = "subject", "level", "text", "remedy"
        return {"go": self.go, "findings": [{key: getattr(f, key) for key in keys} for f in self.findings]}


def check_sensors(live: LiveRig) -> list[Finding]:
    """The part that is quick, and may change from moment to moment."""
    return [*check_cameras(live), *check_lidars(live), *check_imus(live), *check_clocks(live)]


def check_live(
    live: LiveRig,
    folder: Path | None,
    progress: Progress = no_progress,
    hurried: Callable[[], bool] = lambda: False,
) -> CheckResult:
    """Once `hurried()`, it waits for no sensor. With no `folder`, no disk is checked."""
    hardware = live.hardware
    started_ns = hardware.monotonic_ns()
    while True:
        hardware.wait(LOOK_EVERY_NS)
        if hardware.crashes:
            raise hardware.crashes[0][1]
        findings = check_sensors(live)
        waited_s = (hardware.monotonic_ns() - started_ns) / SECOND
        patience_s = max(LEAST_WATCH_S, *(finding.patience_s for finding in findings))
        if waited_s >= patience_s or hurried():
            break
        progress("Waiting for the sensors", int(waited_s), int(patience_s) + 1)
    progress("Waiting for the sensors", 1, 1)
    disk = check_disk(live, folder) if folder else ()
    return CheckResult((*findings, *check_roles(live), *check_calibration(live), *check_aim(live), *disk))
