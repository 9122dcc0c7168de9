"""A segment's index: all its stamps and events, stored at its end so that opening reads no chunk."""

import json
import struct
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from foundation.arrays import Table
from rig.mcap.messages import CDR, decode_string
from rig.mcap.records import Message
from rig.storage.manifest import EVENTS_TOPIC
from rig.storage.stamps import STAMP_TYPES, Event

INDEX_FILE = "index.bin"
INDEX_MEDIA_TYPE = "application/octet-stream"
ROW_TYPES = {
    leaf: np.dtype([(name, "<i8") for name in (*kind._fields, "chunk")]) for leaf, kind in STAMP_TYPES.items()
}
"""A row is a stamp and the offset of its chunk."""


class SegmentIndex:
    """Filled in the same way while recording and while salvaging an unfinished segment."""

    def __init__(self, topics: Sequence[str]) -> None:
        self.events: list[Event] = []
        self._topics = topics
        self._rows = {topic: bytearray() for topic in topics if leaf(topic) in STAMP_TYPES}

    def add(self, chunk_offset: int, messages: Sequence[Message]) -> None:
        """A chunk's first message is its stamp or event."""
        topic, data = self._topics[messages[0].channel - 1], messages[0].parts[0]
        if topic == EVENTS_TOPIC:
            self.events.append(Event(**json.loads(decode_string(data))))
        else:
            self._rows[topic] += bytes(data[len(CDR) :]) + struct.pack("<q", chunk_offset)

    def table(self, topic: str) -> Table:
        return np.frombuffer(self._rows[topic], ROW_TYPES[leaf(topic)])

    def to_bytes(self) -> bytes:
        """A line of JSON, then each table's rows."""
        sizes = {topic: len(rows) for topic, rows in self._rows.items()}
        head = json.dumps({"bytes": sizes, "events": [asdict(event) for event in self.events]})
        return b"".join([head.encode(), b"\n", *self._rows.values()])

    @staticmethod
    def from_bytes(topics: Sequence[str], data: bytes) -> SegmentIndex:
        at = data.index(b"\n") + 1
        head, index = json.loads(data[:at]), SegmentIndex(topics)
        index.events = [Event(**event) for event in head["events"]]
        for topic, size in head["bytes"].items():
            index._rows[topic] += memoryview(data)[at : at + size]
            at += size
        return index


def leaf(topic: str) -> str:
    return topic.rpartition("/")[2]
