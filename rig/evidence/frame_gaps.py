"""The frames that each camera owes, and what became of them."""

from collections.abc import Iterator

import numpy as np

from drivers.basler.settings import GIGE_BLOCK_IDS
from foundation.arrays import Integers, Mask, Table
from foundation.timescales import SECOND
from rig.evidence.causes import Cause, Circumstances, Gap, runs
from rig.recordings.journal import Journal

CUT_OFF_NS = SECOND  # how far one camera's last frame may trail another's when a recording is cut
NOTICE_NS = 4 * SECOND  # how long the recorder may take to give a silent camera up


def frame_gaps(journal: Journal, events: Circumstances) -> Iterator[Gap]:
    cameras = {name: journal.stamps[name] for name in journal.manifest.cameras}
    if not cameras:
        return
    period_ns = round(SECOND / journal.manifest.rate_hz)
    frames = np.concatenate(list(cameras.values()))
    slots, firsts = np.unique(frames["slot"], return_index=True)
    set_ns = frames["time_ns"][firsts]
    owed_ns = np.sort(np.concatenate([set_ns, _unanswered(np.sort(set_ns), journal.triggers, period_ns)]))
    owed_ns = owed_ns if journal.manifest.single_shots else _filled(owed_ns, period_ns, events)
    skipped = _near(owed_ns, journal.triggers["time_ns"][journal.triggers["sent"] == 0], 1)
    for name, stamps in cameras.items():
        places = np.searchsorted(owed_ns, set_ns[np.searchsorted(slots, stamps["slot"])])
        came, dropped = np.zeros((2, len(owed_ns)), bool)
        came[places], dropped[places] = True, stamps["stored"] == 0
        found = [(run, Cause.SLOW_DISK) for run in runs(dropped)]
        found += [(run, Cause.SKIPPED_TRIGGER) for run in runs(skipped & ~came)]
        for run in runs(~came & ~skipped):
            after = int(np.searchsorted(places, run[0]))
            span_ns = int(owed_ns[run[0]]), int(owed_ns[run[1] - 1])
            found.append((run, _cause(name, stamps[max(after - 1, 0) : after + 1], span_ns, events)))
        for (start, end), cause in found:
            yield Gap(name, int(owed_ns[start]), int(owed_ns[end - 1]), end - start, "frames", cause)


def _near(times_ns: Integers, sorted_ns: Integers, within_ns: int) -> Mask:
    return np.searchsorted(sorted_ns, times_ns - within_ns) < np.searchsorted(sorted_ns, times_ns + within_ns)


def _unanswered(set_ns: Integers, triggers: Table, period_ns: int) -> Integers:
    """A late command, or a long exposure, puts a set up to most of a period after its trigger."""
    trigger_ns = triggers["time_ns"]
    answered = np.zeros(len(trigger_ns) + 1, bool)
    answered[np.searchsorted(trigger_ns, set_ns + period_ns // 10) - 1] = True
    return trigger_ns[~answered[:-1] & ~_near(trigger_ns, set_ns, period_ns // 4)]


def _filled(owed_ns: Integers, period_ns: int, events: Circumstances) -> Integers:
    """Cameras that time themselves leave no trigger behind, so a hole in the rhythm has to tell."""
    start_ns = min(events.start_ns, int(owed_ns.min(initial=events.start_ns))) - period_ns // 2
    end_ns = max(events.end_ns + period_ns // 2, int(owed_ns.max(initial=0)))
    posts_ns = np.concatenate([[start_ns], owed_ns, [max(end_ns, start_ns)]])
    steps = np.floor(np.diff(posts_ns) / period_ns + 0.3).astype(np.int64)
    holes = np.flatnonzero((steps > 1) & (steps < 10**7))
    filling = [
        posts_ns[at] + (posts_ns[at + 1] - posts_ns[at]) // steps[at] * np.arange(1, steps[at])
        for at in holes
    ]
    return np.sort(np.concatenate([owed_ns, *filling]))


def _cause(camera: str, neighbours: Table, span_ns: tuple[int, int], events: Circumstances) -> Cause:
    """`neighbours` holds the stamps before and after the gap, as far as there are any."""
    start_ns, end_ns = span_ns
    if not neighbours["stored"][:1].all():  # after a long stall even stamps find no room
        return Cause.SLOW_DISK
    if len(neighbours) == 2:
        change = {
            name: int(neighbours[1][name] - neighbours[0][name]) for name in neighbours.dtype.names or ()
        }
        if change["connection"]:
            return Cause.DISCONNECTED
        if change["failed"] > 0:
            return Cause.INCOMPLETE
        if events.damaged(start_ns, end_ns):
            return Cause.DAMAGED
        if change["start"]:
            return Cause.RESTARTED
        if change["block_id"] % GIGE_BLOCK_IDS > 1:
            return Cause.LOST
        return Cause.NO_TRIGGER if change["trigger_count"] == 1 else Cause.MISSED_TRIGGER
    if events.damaged(start_ns, end_ns):
        return Cause.DAMAGED
    if events.happened("disconnected", camera, start_ns - SECOND, end_ns + NOTICE_NS):
        return Cause.DISCONNECTED
    if events.cut_off and events.end_ns - start_ns < CUT_OFF_NS:
        return Cause.CUT_OFF
    if events.happened("failed", camera, start_ns, end_ns + SECOND):
        return Cause.INCOMPLETE
    connected_late = events.happened("connected", camera, start_ns, end_ns + SECOND)
    return Cause.DISCONNECTED if connected_late or end_ns - start_ns > SECOND else Cause.LOST
