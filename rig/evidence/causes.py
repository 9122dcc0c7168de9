"""What was lost, and why."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from foundation.arrays import Integers, Mask
from rig.recordings.journal import Journal


class Cause(StrEnum):
    DISCONNECTED = "disconnected"
    INCOMPLETE = "incomplete"
    LOST = "lost"
    LATE = "late"
    NOISE = "noise"
    NOT_NAVIGATING = "not-navigating"
    MISSED_TRIGGER = "missed-trigger"
    NO_TRIGGER = "no-trigger"
    SKIPPED_TRIGGER = "skipped-trigger"
    RESTARTED = "restarted"
    SLOW_DISK = "slow-disk"
    DAMAGED = "damaged"
    CUT_OFF = "cut-off"
    UNKNOWN = "unknown"


EXPLANATIONS = {
    Cause.DISCONNECTED: "it was unplugged or silent",
    Cause.INCOMPLETE: "incomplete on arrival",
    Cause.LOST: "lost on the way to the computer",
    Cause.LATE: "too late on arrival",
    Cause.NOISE: "spoilt by noise on the line",
    Cause.NOT_NAVIGATING: "the unit was not navigating, as after a restart",
    Cause.MISSED_TRIGGER: "the camera missed its trigger",
    Cause.NO_TRIGGER: "no trigger reached the camera",
    Cause.SKIPPED_TRIGGER: "the computer was too busy to send the trigger",
    Cause.RESTARTED: "the camera was restarted for another trigger, or after missing one",
    Cause.SLOW_DISK: "the disk was too slow",
    Cause.DAMAGED: "that part of the file is damaged or missing",
    Cause.CUT_OFF: "not yet written when the recording was cut off",
    Cause.UNKNOWN: "the source does not say why",
}


@dataclass(frozen=True)
class Gap:
    sensor: str
    start_ns: int
    end_ns: int
    count: int
    unit: str  # frames, packets, scans or samples
    cause: Cause

    def __str__(self) -> str:
        unit = self.unit.removesuffix("s") if self.count == 1 else self.unit
        return f"{self.sensor} lacks {self.count:,} {unit}: {EXPLANATIONS[self.cause]}"


def runs(flags: Mask) -> list[tuple[int, int]]:
    """The start and end of each stretch of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


class Circumstances:
    """The journal's events, for asking what happened during a gap."""

    def __init__(self, journal: Journal) -> None:
        started, stopped = journal.events_of("started"), journal.events_of("stopped")
        self.excerpt = not stopped and not journal.unfinished  # the rest is in other segments
        self.cut_off = not stopped or stopped[0].fault
        known_ns = [t["time_ns"][[0, -1]] for t in journal.stamps.values() if len(t)] or [
            np.zeros(1, np.int64)
        ]
        self.start_ns = started[0].time_ns if started else int(np.min(known_ns))
        self.end_ns = int(np.max(known_ns)) if self.cut_off else stopped[0].time_ns
        self._damage = [(e.time_ns, e.time_ns + e.duration_ns) for e in journal.events_of("damage")]
        times_ns: dict[tuple[str, str], list[int]] = {}
        for event in journal.events:
            times_ns.setdefault((event.kind, event.sensor), []).append(event.time_ns)
        self._times_ns: dict[tuple[str, str], Integers] = {key: np.array(t) for key, t in times_ns.items()}

    def happened(self, kind: str, sensor: str, start_ns: int, end_ns: int) -> bool:
        first, last = np.searchsorted(self._times_ns.get((kind, sensor), []), [start_ns, end_ns])
        return bool(last > first)

    def damaged(self, start_ns: int, end_ns: int) -> bool:
        return any(first_ns <= end_ns and start_ns <= last_ns for first_ns, last_ns in self._damage)
