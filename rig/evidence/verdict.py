"""Which stretches of a source can be used, and what is wrong with the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from drivers.oxts.layout import POSITION_MODE_NAMES
from foundation.arrays import Mask
from rig.recordings.journal import Journal
from rig.recordings.recording import MISSING, Recording
from rig.sync.states import ClockState, Reference, TriggerSource

# At 10 Hz the head turns 3.6° in a millisecond, and at 100 km/h a vehicle moves 28 mm.
GREATEST_SKEW_S = 1e-3
GREATEST_PHASE_ERROR_S = 1e-3
MOST_MISSING_PACKETS = 0.02  # of a turn
LONGEST_STEP = 1.7  # periods, after which a frame set is missing

_WRONG_TRIGGERS = {
    TriggerSource.LATE: "the trigger came late",
    TriggerSource.NO_LIDAR: "triggered on the clock, as the LiDAR could not be followed",
    TriggerSource.NO_PTP: "triggered without a shared PTP clock",
    TriggerSource.GPS_CLOCK: "the cameras timed themselves, as commands kept coming late",
}
_CLOCKS = {
    ClockState.CORRECTED: "was off by whole seconds, which are taken out",
    ClockState.FITTED: "ran free, and is fitted",
    ClockState.OWN_MASTER: "followed a camera that was its own PTP master, and is fitted",
}


@dataclass(frozen=True)
class Interval:
    """Frame sets that follow one another with no hole, and are alike in what is wrong with them."""

    first: int  # frame numbers, both included
    last: int
    frame_sets: int
    start_ns: int
    end_ns: int
    problems: tuple[str, ...]  # why it should not be used
    remarks: tuple[str, ...]  # what was less than ideal, to no harm

    @property
    def usable(self) -> bool:
        return not self.problems


def judge(recording: Recording) -> list[Interval]:
    if not len(recording):
        return []
    problems, remarks = list(_problems(recording)), list(_remarks(recording))
    times_ns, numbers = recording.table.times_ns.tolist(), recording.table.numbers.tolist()
    breaks = _holes(recording)
    for _, flags in problems + remarks:
        breaks |= np.diff(flags)
    bounds = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(recording)]
    return [
        Interval(
            *(numbers[start], numbers[end - 1], end - start, times_ns[start], times_ns[end - 1]),
            tuple(text for text, flags in problems if flags[start]),
            tuple(text for text, flags in remarks if flags[start]),
        )
        for start, end in pairwise(bounds)
    ]


def _holes(recording: Recording) -> Mask:
    steps_ns = np.diff(recording.table.times_ns)
    single_shots = recording.journal and recording.journal.manifest.single_shots
    if not recording.timed or single_shots or not len(steps_ns):
        return np.zeros(len(steps_ns), bool)
    return steps_ns > LONGEST_STEP * np.median(steps_ns)


def _problems(recording: Recording) -> Iterator[tuple[str, Mask]]:
    journal, agreement = recording.journal, recording.agreement
    for name, members in recording.table.members.items():
        yield f"{name} is missing", members == MISSING
    if recording.navigation is not None:
        yield "there is no pose", ~recording.navigation.has_pose(recording.table.times_ns)
    if journal is None:
        return
    for name in recording.lidars:
        stamps = journal.stored(name)
        holed = stamps["missing"] > MOST_MISSING_PACKETS * (stamps["packets"] + stamps["missing"])
        yield f"the scan of {name} has holes", np.append(holed, False)[recording.table.members[name]]
    if journal.manifest.trigger_mode != "software":
        yield f"the cameras are over {GREATEST_SKEW_S * 1000:g} ms apart", agreement.skew_s > GREATEST_SKEW_S
    yield from trigger_problems(recording)


def trigger_problems(recording: Recording) -> Iterator[tuple[str, Mask]]:
    """The frame sets that were meant to be taken as the LiDAR faced forward, and were not."""
    journal, agreement = recording.journal, recording.agreement
    if journal is not None and journal.manifest.trigger_mode == "lidar-forward":
        for source, text in _WRONG_TRIGGERS.items():
            yield text, agreement.trigger == source
        astray = np.abs(agreement.phase_error_s) > GREATEST_PHASE_ERROR_S
        text = f"the exposure is over {GREATEST_PHASE_ERROR_S * 1000:g} ms from the beam"
        yield text, astray & (agreement.trigger == TriggerSource.LIDAR_FORWARD)


def _remarks(recording: Recording) -> Iterator[tuple[str, Mask]]:
    journal, agreement = recording.journal, recording.agreement
    if journal is None or journal.manifest.trigger_mode == "software":
        text = (
            f"the cameras are over {GREATEST_SKEW_S * 1000:g} ms apart at times, too much for a moving scene"
        )
        yield text, np.full(len(recording), (agreement.skew_s > GREATEST_SKEW_S).any())
    if journal is None:
        return
    yield "GPS time was lost, and the host's clock carried it on", agreement.reference == Reference.HOLDOVER
    yield "timed by the host's clock", agreement.reference == Reference.HOST
    if journal.manifest.trigger_mode == "gps-clock":
        yield _WRONG_TRIGGERS[TriggerSource.NO_PTP], agreement.trigger == TriggerSource.NO_PTP
    for name in recording.table.members:
        for state, text in _CLOCKS.items():
            yield f"the clock of {name} {text}", agreement.clocks[name] == state
    for name in list(recording.imus)[:1]:
        yield f"{name} had no satellite fix", _without_fix(journal, name, recording)


def _without_fix(journal: Journal, imu: str, recording: Recording) -> Mask:
    stamps = journal.stamps[imu]
    lacking = ~np.isin(stamps["position_mode"], [-1, *POSITION_MODE_NAMES])
    return np.append(lacking, lacking[-1:].any())[
        np.searchsorted(stamps["time_ns"], recording.table.times_ns)
    ]
