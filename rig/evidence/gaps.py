"""Every loss in a source."""

from collections.abc import Iterator

import numpy as np

from rig.evidence.causes import Cause, Circumstances, Gap, runs
from rig.evidence.frame_gaps import frame_gaps
from rig.evidence.stream_gaps import sample_gaps, scan_gaps
from rig.recordings.recording import MISSING, Recording


def find_gaps(recording: Recording) -> list[Gap]:
    """In time order."""
    if journal := recording.journal:
        events = Circumstances(journal)
        gaps = list(frame_gaps(journal, events))
        gaps += [gap for name in recording.lidars for gap in scan_gaps(journal, name, events)]
        gaps += [gap for name in recording.imus for gap in sample_gaps(journal, name, events)]
        gaps = [gap for gap in gaps if not (events.excerpt and gap.cause is Cause.CUT_OFF)]
    else:
        gaps = list(_unexplained(recording))
    return sorted(gaps, key=lambda gap: gap.start_ns)


def _unexplained(recording: Recording) -> Iterator[Gap]:
    times_ns = recording.table.times_ns.tolist()
    steps_ns = np.diff(recording.table.times_ns)
    skipped = (
        np.floor(steps_ns / max(np.median(steps_ns), 1) + 0.3) - 1 if len(steps_ns) > 2 else steps_ns * 0
    )
    for name, members in recording.table.members.items():
        unit = "frames" if name in recording.cameras else "scans"
        for start, end in runs(members == MISSING):
            yield Gap(name, times_ns[start], times_ns[end - 1], end - start, unit, Cause.UNKNOWN)
        for at in np.flatnonzero(skipped > 0) if recording.timed else ():
            yield Gap(name, times_ns[at], times_ns[at + 1], int(skipped[at]), unit, Cause.UNKNOWN)
    for name, lidar in recording.lidars.items():
        if lidar.lost_packets:
            span_ns = int(lidar.starts_ns[0]), int(lidar.ends_ns[-1])
            yield Gap(name, *span_ns, lidar.lost_packets, "packets", Cause.UNKNOWN)
