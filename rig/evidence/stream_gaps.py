"""The packets and samples that a LiDAR or a GPS/IMU lost."""

from collections.abc import Iterator

import numpy as np

from drivers.oxts.layout import INITIALISING, LOCKED
from foundation.arrays import Table
from foundation.timescales import MILLISECOND, SECOND
from rig.evidence.causes import Cause, Circumstances, Gap, runs
from rig.recordings.journal import Journal

LEAST_HOLE_NS = 60 * MILLISECOND  # longer than the seam between two items, shorter than either
RAGGED_END_NS = 400 * MILLISECOND  # by which a stream may start late or end early with nothing lost
LATE_WITHIN = 3  # items, within which what was thought lost may still turn up


def scan_gaps(journal: Journal, name: str, events: Circumstances) -> Iterator[Gap]:
    stamps, entry = journal.stamps[name], journal.manifest.lidars[name]
    for start, end in runs(stamps["stored"] == 0):
        span_ns = int(stamps["start_ns"][start]), int(stamps["end_ns"][end - 1])
        yield Gap(name, *span_ns, end - start, "scans", Cause.SLOW_DISK)
    for start, end in runs(stamps["lost"] > 0):
        # Packets lost at a turn's end are counted by the next.
        after_hole = start and stamps["start_ns"][start] - stamps["end_ns"][start - 1] > MILLISECOND
        start_ns = int(stamps["end_ns"][start - 1] if after_hole else stamps["start_ns"][start])
        end_ns, lost = int(stamps["end_ns"][end - 1]), int(stamps["lost"][start:end].sum())
        cause = Cause.LATE if 2 * stamps["late"][start : end + LATE_WITHIN].sum() > lost else Cause.LOST
        silent = events.happened("disconnected", name, start_ns, end_ns)
        yield Gap(name, start_ns, end_ns, lost, "packets", Cause.DISCONNECTED if silent else cause)
    period_ns = entry.period_ns if entry else 288_000
    for start_ns, end_ns, cause in _holes(name, stamps, "start_ns", "end_ns", events):
        yield Gap(name, start_ns, end_ns, round((end_ns - start_ns) / period_ns), "packets", cause)


def sample_gaps(journal: Journal, name: str, events: Circumstances) -> Iterator[Gap]:
    stamps = journal.stamps[name]
    # After a dropout the minute is unknown for a while, and the loss is counted by the first batch with a time.
    counted = stamps["lost"] > 0
    for start, end in runs(stamps["last_utc_ns"] < 0):
        counted[start:end] = counted[end : end + 1].any()
    for start, end in runs(counted | (stamps["lost"] < 0) | (stamps["noise_bytes"] > 0)):
        if (lost := int(stamps["lost"][start:end].sum())) > 0:
            start_ns, end_ns = int(stamps["time_ns"][max(start - 1, 0)]), int(stamps["time_ns"][end - 1])
            cause = Cause.NOISE if stamps["noise_bytes"][start:end].any() else Cause.LOST
            if ((stamps["status"][start:end] < INITIALISING) | (stamps["status"][start:end] > LOCKED)).any():
                cause = Cause.NOT_NAVIGATING
            silent = events.happened("disconnected", name, start_ns, end_ns)
            yield Gap(name, start_ns, end_ns, lost, "samples", Cause.DISCONNECTED if silent else cause)
    # Each batch is taken to have begun as long before its arrival as its samples span.
    batches = np.zeros(len(stamps), [("start_ns", "i8"), ("end_ns", "i8"), ("lost", "i8")])
    batches["end_ns"], batches["lost"] = stamps["time_ns"], counted
    spans_ns = stamps["last_utc_ns"] - stamps["first_utc_ns"]
    batches["start_ns"] = stamps["time_ns"] - np.where(spans_ns > 0, spans_ns, RAGGED_END_NS)
    timed = (spans_ns > 0) & (stamps["samples"] > 1)
    period_ns = (
        np.median(spans_ns[timed] / (stamps["samples"][timed] - 1)) if timed.any() else 10 * MILLISECOND
    )
    for start_ns, end_ns, cause in _holes(name, batches, "start_ns", "end_ns", events):
        # Bytes that were merely read late leave a hole in the arrivals, but none in the samples.
        at = int(np.searchsorted(stamps["time_ns"], end_ns))
        if 0 < at < len(stamps) and stamps["last_utc_ns"][at - 1] >= 0 and stamps["first_utc_ns"][at] >= 0:
            count = round((stamps["first_utc_ns"][at] - stamps["last_utc_ns"][at - 1]) / period_ns) - 1
        else:
            count = round((end_ns - start_ns) / period_ns)
        if count > 0:
            slow = events.happened("dropped", name, start_ns - 5 * SECOND, end_ns)
            yield Gap(name, start_ns, end_ns, count, "samples", Cause.SLOW_DISK if slow else cause)


def _holes(
    name: str, items: Table, start: str, end: str, events: Circumstances
) -> Iterator[tuple[int, int, Cause]]:
    """Stretches with no item that the recorder did not count: at the ends, and where the file lacks some."""
    starts_ns = np.append(items[start], events.end_ns - RAGGED_END_NS)
    ends_ns = np.append(events.start_ns + RAGGED_END_NS, items[end])
    for at in np.flatnonzero((starts_ns - ends_ns > LEAST_HOLE_NS) & np.append(items["lost"] <= 0, True)):
        start_ns = int(ends_ns[at]) if at else events.start_ns
        end_ns = int(starts_ns[at]) if at < len(items) else events.end_ns
        if events.damaged(start_ns, end_ns):
            yield start_ns, end_ns, Cause.DAMAGED
        elif at == len(items) and events.cut_off and end_ns - start_ns < SECOND:
            yield start_ns, end_ns, Cause.CUT_OFF
        else:
            yield start_ns, end_ns, Cause.DISCONNECTED
