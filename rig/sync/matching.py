"""Forming frame sets. The recorder and the readers of other tools' files use this same code."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from foundation.arrays import Integers
from foundation.timescales import MILLISECOND
from rig.recordings.recording import MISSING, FrameTable
from rig.recordings.streams import CameraStream, LidarStream

DEFAULT_PERIOD_NS = 100 * MILLISECOND


@dataclass(slots=True)
class Slot:
    """One frame set while it fills."""

    number: int  # in the order of opening, which need not be that of time
    time_ns: int  # of its first member
    members: set[str] = field(default_factory=set)


class FrameMatcher:
    """Puts frames that were exposed together in one slot, in whatever order they come."""

    def __init__(self, period_ns: int, greatest_skew_ns: int | None = None) -> None:
        # A third of a period keeps any two frames of a slot closer to each other than to their successors.
        self._tolerance_ns = min(period_ns // 3, greatest_skew_ns or period_ns)
        self._slots: list[Slot] = []
        self._times_ns: list[int] = []
        self._opened = 0

    def place(self, sensor: str, time_ns: int) -> Slot:
        """The nearest slot that is close enough and still lacks this sensor, or else a new one."""
        after = bisect_left(self._times_ns, time_ns)
        slot, distance_ns = None, self._tolerance_ns
        for candidate in self._slots[max(after - 1, 0) : after + 1]:
            if abs(candidate.time_ns - time_ns) <= distance_ns and sensor not in candidate.members:
                slot, distance_ns = candidate, abs(candidate.time_ns - time_ns)
        if slot is None:
            slot = Slot(self._opened, time_ns)
            self._opened += 1
            self._slots.insert(after, slot)
            self._times_ns.insert(after, time_ns)
        slot.members.add(sensor)
        return slot

    def last_before(self, time_ns: float) -> Slot | None:
        count = bisect_left(self._times_ns, time_ns)
        return self._slots[count - 1] if count else None

    def retire(self, before_ns: int) -> list[Slot]:
        """Remove and give the slots older than `before_ns`."""
        count = bisect_left(self._times_ns, before_ns)
        retired = self._slots[:count]
        del self._slots[:count], self._times_ns[:count]
        return retired


def match_streams(cameras: Mapping[str, CameraStream], lidars: Mapping[str, LidarStream]) -> FrameTable:
    """Frame sets from the streams' times. With no camera, each scan of the first LiDAR is a set."""
    leaders: Mapping[str, CameraStream | LidarStream] = cameras or dict(list(lidars.items())[:1])
    periods = [_usual_step_ns(s.times_ns) for s in leaders.values() if len(s) > 1]
    matcher = FrameMatcher(min(periods, default=DEFAULT_PERIOD_NS))
    frames = sorted((t, name, i) for name, s in leaders.items() for i, t in enumerate(s.times_ns.tolist()))
    slots = {name: np.empty(len(stream), np.int64) for name, stream in leaders.items()}
    for time_ns, name, index in frames:
        slots[name][index] = matcher.place(name, time_ns).number
    return frame_table({name: stream.times_ns for name, stream in leaders.items()}, slots, lidars)


def frame_table(
    times_ns: Mapping[str, Integers], slots: Mapping[str, Integers], lidars: Mapping[str, LidarStream]
) -> FrameTable:
    """Sets in time order, from each frame's time and slot number. A set takes the time of its first camera."""
    used = np.unique(np.concatenate([np.empty(0, np.int64), *slots.values()]))
    set_times_ns = np.zeros(len(used), np.int64)
    members = {name: np.full(len(used), MISSING) for name in slots}
    for name in reversed(list(slots)):
        rows = np.searchsorted(used, slots[name])
        members[name][rows] = np.arange(len(rows))
        set_times_ns[rows] = times_ns[name]
    order = np.argsort(set_times_ns, kind="stable")
    set_times_ns, members = set_times_ns[order], {name: column[order] for name, column in members.items()}
    scans = {name: _scans_at(lidar, set_times_ns) for name, lidar in lidars.items() if name not in members}
    return FrameTable(np.arange(len(used)), set_times_ns, members | scans)


def paced_table(sample_ns: Integers, period_ns: int = DEFAULT_PERIOD_NS) -> FrameTable:
    """Sets for a source that has only a GPS/IMU: the first sample of each period."""
    timed_ns = sample_ns[sample_ns >= 0]
    firsts = np.unique(timed_ns // period_ns, return_index=True)[1]
    return FrameTable(np.arange(len(firsts)), timed_ns[firsts], {})


def _usual_step_ns(times_ns: Integers) -> int:
    return int(np.median(np.diff(np.sort(times_ns)).astype(float)))


def _scans_at(lidar: LidarStream, times_ns: Integers) -> Integers:
    """The scan during which each instant fell."""
    if not len(lidar):
        return np.full(len(times_ns), MISSING)
    seam_ns = 2 * MILLISECOND  # between one scan's last packet and the next one's first
    order = np.argsort(lidar.starts_ns, kind="stable")
    latest = order[np.maximum(np.searchsorted(lidar.starts_ns[order], times_ns, "right") - 1, 0)]
    within = (times_ns >= lidar.starts_ns[latest] - seam_ns) & (times_ns <= lidar.ends_ns[latest] + seam_ns)
    return np.where(within, latest, MISSING)
