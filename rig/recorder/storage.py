"""The queue between the sensors and the disk, and the two tasks that empty and sync it."""

import errno
import threading
from collections import deque
from collections.abc import Callable, Mapping
from enum import Enum
from functools import partial

from foundation.timescales import MILLISECOND, SECOND
from rig.settings.sections import RecordingSection
from rig.storage.disk import Disk
from rig.storage.manifest import Manifest
from rig.storage.writer import RecordingWriter

Write = Callable[[RecordingWriter], None]
Description = tuple[Manifest, Mapping[str, bytes]]
SMALL_ITEM_BYTES = 1000  # what a queued stamp or event takes in memory
WRITE_EVERY_NS = 20 * MILLISECOND
SYNC_EVERY_NS = 125 * MILLISECOND
CACHED_QUEUES = 2  # how much may be written but not yet synced before it counts as queued


class Priority(Enum):
    """The share of the queue that each kind of item may fill. A slow disk costs images first."""

    IMAGES = 1.0
    PACKETS = 1.3
    NOTES = 1.4


class Storage:
    def __init__(
        self,
        settings: RecordingSection,
        capacity_bytes: int,
        disk: Disk,
        describe: Callable[[], Description],
        monotonic_ns: Callable[[], int],
    ) -> None:
        """`describe` gives the same object for as long as nothing in it changes."""
        self.writer: RecordingWriter | None = None
        self.failure: str | None = None  # why nothing more can be stored
        self.free_bytes = 0
        self.capacity_bytes = capacity_bytes
        self.queued_bytes = 0
        self._settings, self._disk, self._describe, self._monotonic_ns = (
            settings,
            disk,
            describe,
            monotonic_ns,
        )
        self._described: Description | None = None
        self._queue: deque[tuple[Write, int, bool]] = deque()
        self._counting = threading.Lock()
        self._broken = False

    def has_room(self, size: int, priority: Priority) -> bool:
        # The kernel would take gigabytes for a slow disk, all of which a power cut would cost.
        cached = self.writer.unsynced_bytes if self.writer else 0
        waiting = self.queued_bytes + max(cached - CACHED_QUEUES * self.capacity_bytes, 0)
        return waiting + size <= self.capacity_bytes * priority.value

    def put(self, write: Write, size: int = SMALL_ITEM_BYTES, may_open_segment: bool = False) -> None:
        if size > SMALL_ITEM_BYTES or self.has_room(size, Priority.NOTES):
            with self._counting:
                self.queued_bytes += size
            self._queue.append((write, size, may_open_segment))

    def write_step(self) -> int:
        writer = self.writer
        while writer and self._queue:
            write, size, may_open_segment = self._queue.popleft()
            with self._counting:
                self.queued_bytes -= size
            if not self._broken:
                self._guarded(partial(self._write, writer, write, may_open_segment))
        return WRITE_EVERY_NS

    def sync_step(self) -> int:
        started_ns = self._monotonic_ns()
        if (writer := self.writer) and not self._broken:
            self._guarded(lambda: self._sync(writer))
        return SYNC_EVERY_NS - (self._monotonic_ns() - started_ns)

    def close(self, last: Write) -> None:
        """Call it once the tasks have stopped."""
        if writer := self.writer:
            self.write_step()
            writer.make_room()
            self._guarded(lambda: last(writer))
            self._guarded(writer.close)

    def _write(self, writer: RecordingWriter, write: Write, may_open_segment: bool) -> None:
        if (description := self._describe()) is not self._described:
            self._described = description
            writer.describe(*description)
        # A new segment waits for the start of a frame set, unless none comes.
        allowance = 1 if may_open_segment else 1.5
        too_large = writer.segment_bytes >= allowance * self._settings.segment_mb * 1e6
        if too_large or writer.segment_ns >= allowance * self._settings.segment_s * SECOND:
            writer.next_segment()
        write(writer)

    def _sync(self, writer: RecordingWriter) -> None:
        writer.sync()
        self.free_bytes = self._disk.free_bytes(writer.folder)
        if self.free_bytes - self.queued_bytes < self._settings.keep_free_mb * 1e6:
            self.failure = self.failure or "the disk is full"

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            self.failure = self.failure or (
                "the disk is full" if full else f"the disk failed ({error.strerror})"
            )
            self._broken = True
