"""How an operator watches and steers a recording. It imports little, so that Ctrl-C is caught early."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rig.recorder.checks.go_no_go import CheckResult
    from rig.recorder.live_rig import LiveRig
    from rig.storage.stamps import Event
    from rig.sync.states import Reference


@dataclass(frozen=True)
class Status:
    elapsed_s: float
    frame_sets: int
    incomplete_frame_sets: int  # known five seconds after the event, when no late frame can fill them
    dropped_frame_sets: int
    skipped_triggers: int
    counts: dict[str, int]  # images, scans or samples, by sensor
    lost: dict[str, int]  # packets or samples
    absent: list[str]
    reference: Reference
    stored_bytes: int
    minutes_left: float
    events: list[Event]  # since the last status

    def __str__(self) -> str:
        minutes, seconds = divmod(int(self.elapsed_s), 60)
        parts = [
            f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}",
            f"{self.frame_sets} sets" * bool(self.frame_sets),
        ]
        parts += [f"{name} {count}" for name, count in self.counts.items()]
        troubles = {"INCOMPLETE": self.incomplete_frame_sets, "DROPPED": self.dropped_frame_sets}
        troubles["TRIGGERS SKIPPED"] = self.skipped_triggers
        parts += [f"{count} {trouble}" for trouble, count in troubles.items() if count]
        parts += [f"{name} LOST {count}" for name, count in self.lost.items() if count > 0]
        parts += [f"{name} ABSENT" for name in self.absent]
        parts += [
            f"{self.reference.name} time",
            f"{self.stored_bytes / 1e9:.2f} GB",
            f"{self.minutes_left:,.0f} min left",
        ]
        return "  ".join(filter(None, parts))


@dataclass
class Controls:
    """`stop` and `mark` may be called from any thread or a signal handler."""

    on_live: Callable[[LiveRig], None] = lambda live: None
    on_check: Callable[[CheckResult], None] = lambda check: None
    on_status: Callable[[Status], None] = lambda status: None
    stopping: threading.Event = field(default_factory=threading.Event)
    markers: deque[str] = field(default_factory=deque)

    def stop(self) -> None:
        self.stopping.set()

    def mark(self, text: str = "") -> None:
        self.markers.append(text)
