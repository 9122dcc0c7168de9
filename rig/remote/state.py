"""What a recorder tells a window about itself."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from rig.recorder.checks.findings import Finding
from rig.storage.stamps import Event

Level = Literal["ok", "warning", "failure"]


class Phase(StrEnum):
    STARTING = "starting"
    CHECKING = "checking"
    READY = "ready"
    RECORDING = "recording"
    FINISHING = "finishing"


@dataclass(frozen=True)
class Health:
    """How one device, the clocks or the disk is doing just now."""

    name: str
    level: Level
    text: str
    detail: str = ""


@dataclass(frozen=True)
class State:
    rig_path: str
    headless: bool  # started by `stereorig record`, and so ends with its recording
    simulated: bool
    phase: Phase
    activity: str = ""  # what is being waited for
    health: list[Health] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    exposure: dict[str, Any] = field(default_factory=dict)
    out: str = ""  # the recording being made, or else the last one
    started_ns: int = 0  # on the clock of its events
    elapsed_s: float = 0.0
    frame_sets: int = 0
    lost: dict[str, int] = field(default_factory=dict)  # by what was lost, in words
    minutes_left: float | None = None
    outcome: str = ""  # why the last recording stopped, or did not start
    failed: bool = False  # whether that was a fault
    events: list[Event] = field(default_factory=list)  # the latest of this recording
    event_count: int = 0  # since the recorder started

    @property
    def recording(self) -> bool:
        return self.phase in (Phase.RECORDING, Phase.FINISHING)

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "failure"]

    @staticmethod
    def from_values(values: dict[str, Any]) -> State:
        lists = {"health": Health, "findings": Finding, "events": Event}
        values |= {key: [kind(**each) for each in values[key]] for key, kind in lists.items()}
        values["phase"] = Phase(values["phase"])
        return State(**values)
