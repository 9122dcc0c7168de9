"""ROS 2's sqlite3 files."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from rig.sources.bags.containers.container import Channel, Damage, Data, Extent, Stored

# `substr` would read a whole image to give its head, so only small messages come with their row.
_ROWS = """
    SELECT id, topic_id, CAST(timestamp AS INTEGER), length(data), CASE WHEN length(data) < 4096 THEN data END
    FROM messages WHERE typeof(data) = 'blob' AND timestamp NOT NULL ORDER BY id
"""


class Database:
    MAGIC = b"SQLite format 3\0"

    def __init__(self, path: Path) -> None:
        self.problems: list[str] = []
        self._lock = threading.Lock()
        # Immutable, so that nothing is written beside a bag and it opens on a read-only disk.
        self._connection = sqlite3.connect(
            f"{path.resolve().as_uri()}?immutable=1", uri=True, check_same_thread=False
        )
        self._connection.execute("PRAGMA writable_schema = ON")  # or a cut file is refused whole
        journal = path.with_name(f"{path.name}-wal")
        if journal.is_file() and journal.stat().st_size:
            self.problems.append(
                f"was not closed, and its last messages are still in {journal.name} (opening a copy of both "
                "in sqlite3 joins them)"
            )

    def scan(self, head_bytes: Mapping[str, int]) -> Iterator[Stored]:
        try:
            topics = self._connection.execute("SELECT id, name, type, serialization_format FROM topics")
            channels = {number: Channel(*map(str, names)) for number, *names in topics}
            for row, number, log_ns, size, head in self._connection.execute(_ROWS):
                if channel := channels.get(number):
                    wanted = min(size, head_bytes.get(channel.kind, 0))
                    if head is None:
                        head = self.fetch(Extent(row, 0, wanted)) if wanted else b""
                    yield Stored(channel, log_ns, Extent(row, 0, size), head)
        except (sqlite3.Error, UnicodeDecodeError, Damage) as error:
            self.problems.append(f"is cut off, damaged or a database of another kind ({error})")

    def fetch(self, extent: Extent) -> Data:
        try:
            with (
                self._lock,
                self._connection.blobopen("messages", "data", extent.block, readonly=True) as blob,
            ):
                return blob.read(extent.size)
        except sqlite3.Error:
            raise Damage("is cut off, damaged or closed") from None

    def close(self) -> None:
        with self._lock:
            self._connection.close()
