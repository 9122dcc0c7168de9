"""Writing one MCAP file, chunk by chunk, with every index and checksum."""

import struct
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from zlib_ng.zlib_ng import crc32, crc32_combine

from rig.mcap.compressing import Compressor, checksum
from rig.mcap.records import (
    CHUNK_HEAD,
    FOOTER,
    MAGIC,
    MESSAGE_HEAD,
    PREFIX,
    ZSTD,
    Buffer,
    Message,
    Op,
    Schema,
    counted,
    record,
)

LIBRARY = "stereorig"


class McapWriter:
    """`write` must store all the buffers that it is given, or none and raise. The file can then still be finished."""

    def __init__(self, write: Callable[[Sequence[Buffer]], object]) -> None:
        self.size = 0
        self.counts: Counter[int] = Counter()  # messages, by channel
        self.span_ns: tuple[int, int] | None = None
        self.channels: list[tuple[str, Schema, str]] = []  # topic, schema, QoS; the id is the place + 1
        self._write = write
        self._crc = 0
        self._schema_ids: dict[Schema, int] = {}
        self._summary: dict[Op, list[bytes]] = defaultdict(list)
        self._compress = Compressor()
        self._append(MAGIC, record(Op.HEADER, counted("ros2"), counted(LIBRARY)))

    def add_channel(self, topic: str, schema: Schema, qos: str = "") -> int:
        if schema not in self._schema_ids:
            self._schema_ids[schema] = len(self._schema_ids) + 1
            text = counted(schema.name), counted("ros2msg"), counted(schema.definition)
            self._declare(Op.SCHEMA, struct.pack("<H", self._schema_ids[schema]), *text)
        self.channels.append((topic, schema, qos))
        ids = struct.pack("<HH", len(self.channels), self._schema_ids[schema])
        metadata = counted(counted("offered_qos_profiles") + counted(qos))
        self._declare(Op.CHANNEL, ids, counted(topic), counted("cdr"), metadata)
        return len(self.channels)

    def attach(self, name: str, media_type: str, data: bytes) -> None:
        times, names, size = bytes(16), counted(name) + counted(media_type), struct.pack("<Q", len(data))
        body = times + names + size + data
        start = self._append(record(Op.ATTACHMENT, body, struct.pack("<I", crc32(body))))
        place = struct.pack("<QQ", start, self.size - start)
        self._summary[Op.ATTACHMENT_INDEX].append(record(Op.ATTACHMENT_INDEX, place, times, size, names))

    def write_chunk(self, messages: Sequence[Message], noisy_end: bool = False) -> int:
        """Gives the chunk's offset in the file. With `noisy_end`, the very last part is not worth compressing."""
        pieces: list[Buffer] = []
        entries: dict[int, bytes] = defaultdict(bytes)
        size = 0
        for channel, time_ns, parts in messages:
            length = MESSAGE_HEAD.size + sum(map(len, parts))
            pieces += [
                MESSAGE_HEAD.pack(Op.MESSAGE, length - PREFIX.size, channel, 0, time_ns, time_ns),
                *parts,
            ]
            entries[channel] += struct.pack("<QQ", time_ns, size)
            size += length
        stored, stored_crc, crc = self._compress(pieces, noisy_end)
        stored_size = sum(map(len, stored))
        first_ns, last_ns = min(m.time_ns for m in messages), max(m.time_ns for m in messages)
        length = CHUNK_HEAD.size + stored_size
        head = CHUNK_HEAD.pack(
            Op.CHUNK, length - PREFIX.size, first_ns, last_ns, size, crc, ZSTD, stored_size
        )
        indexes = places = b""
        for channel, entry in entries.items():
            places += struct.pack("<HQ", channel, self.size + length + len(indexes))
            indexes += record(Op.MESSAGE_INDEX, struct.pack("<H", channel), counted(entry))
        whole_crc = crc32(indexes, crc32_combine(crc32(head), stored_crc, stored_size))
        start = self._append(head, *stored, indexes, crc=whole_crc)
        self._summary[Op.CHUNK_INDEX].append(
            record(
                Op.CHUNK_INDEX,
                struct.pack("<QQQQ", first_ns, last_ns, start, length),
                counted(places),
                struct.pack("<Q8sQQ", len(indexes), ZSTD, stored_size, size),
            )
        )
        for message in messages:
            self.counts[message.channel] += 1
        earlier = self.span_ns or (first_ns, last_ns)
        self.span_ns = min(earlier[0], first_ns), max(earlier[1], last_ns)
        return start

    def finish(self) -> None:
        self._summary[Op.STATISTICS] = [self._statistics()]
        data_end = record(Op.DATA_END, struct.pack("<I", self._crc))
        start = self.size + len(data_end)
        summary = offsets = b""
        for op, records in sorted(self._summary.items()):
            if group := b"".join(records):
                offsets += record(
                    Op.SUMMARY_OFFSET, struct.pack("<BQQ", op, start + len(summary), len(group))
                )
                summary += group
        footer = FOOTER.pack(Op.FOOTER, 20, start, start + len(summary), 0, MAGIC)[:-12]
        covered = summary + offsets + footer
        self._append(data_end, covered, struct.pack("<I", crc32(covered)), MAGIC)

    def _statistics(self) -> bytes:
        attachments, chunks = len(self._summary[Op.ATTACHMENT_INDEX]), len(self._summary[Op.CHUNK_INDEX])
        totals = self.counts.total(), len(self._schema_ids), len(self.channels), attachments, 0, chunks
        by_channel = b"".join(
            struct.pack("<HQ", place + 1, self.counts[place + 1]) for place in range(totals[2])
        )
        return record(
            Op.STATISTICS, struct.pack("<QHIIIIQQ", *totals, *(self.span_ns or (0, 0))), counted(by_channel)
        )

    def _declare(self, op: Op, *fields: bytes) -> None:
        """Once where it is needed, so that a cut file still has it, and once in the summary."""
        self._append(declaration := record(op, *fields))
        self._summary[op].append(declaration)

    def _append(self, *buffers: Buffer, crc: int | None = None) -> int:
        """`crc` is that of the buffers, if it is known."""
        self._write(buffers)
        start, size = self.size, sum(map(len, buffers))
        self._crc = crc32_combine(self._crc, checksum(buffers) if crc is None else crc, size)
        self.size += size
        return start
