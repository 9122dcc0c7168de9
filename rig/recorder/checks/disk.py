"""Checks of the disk: its measured speed, and the minutes that it has room for."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from foundation.folders import nearest_existing
from foundation.timescales import SECOND
from rig.recorder.checks.findings import Finding, failure, ok, warning
from rig.recorder.live_rig import LiveRig

USABLE_SPEED_SHARE = 0.8
LEAST_MINUTES, COMFORTABLE_MINUTES = 1, 30
BLOCK_BYTES = 4 << 20


def check_disk(live: LiveRig, folder: Path) -> Iterator[Finding]:
    """`folder` need not exist yet. Sizes are before compression, which gains little on a noisy night."""
    folder, needed, minutes = nearest_existing(folder), live.bytes_per_s, minutes_of_room(live, folder)
    text = f"{folder} has room for {minutes:,.0f} minutes ({minutes * 60 * needed / 1e9:.1f} GB)."
    if minutes < LEAST_MINUTES:
        yield failure("disk", text, "Free some space, or record to another disk.")
        return
    yield (
        ok("disk", text)
        if minutes >= COMFORTABLE_MINUTES
        else warning("disk", text, "Free some space for a long drive.")
    )
    try:
        # The better of two, as one hiccup is what the recorder's queue is for.
        speed = _write_speed(live, folder, needed)
        speed = (
            speed if needed <= USABLE_SPEED_SHARE * speed else max(speed, _write_speed(live, folder, needed))
        )
    except OSError as error:
        yield failure(
            "disk", f"{folder} cannot be written: {error.strerror}.", "Record to a folder of your own."
        )
        return
    text = f"The disk writes {min(speed, 1e11) / 1e6:.0f} MB/s, and the rig needs {needed / 1e6:.0f} MB/s."
    if needed > USABLE_SPEED_SHARE * speed:
        yield failure("disk", text, "Use a faster disk, a lower rate or smaller regions.")
    else:
        yield ok("disk", text)


def minutes_of_room(live: LiveRig, folder: Path) -> float:
    free = live.hardware.disk.free_bytes(nearest_existing(folder)) - live.rig.recording.keep_free_mb * 1e6
    return max(free, 0) / live.bytes_per_s / 60


def _write_speed(live: LiveRig, folder: Path, needed: float) -> float:
    """A second of the rig's data, synced as often as the recorder syncs."""
    hardware, block = live.hardware, os.urandom(BLOCK_BYTES)  # which no file system can compress
    blocks = max(2, min(round(needed / BLOCK_BYTES), 128))
    with tempfile.TemporaryFile(dir=folder) as file:
        started_ns, written = hardware.monotonic_ns(), 0
        for number in range(1, blocks + 1):
            written += hardware.disk.write(file.fileno(), [block], written)
            if number % max(blocks // 4, 2) == 0 or number == blocks:
                hardware.disk.sync(file.fileno())
        return written * SECOND / max(hardware.monotonic_ns() - started_ns, 1)
