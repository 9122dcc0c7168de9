"""MCAP files, whoever wrote them."""

import struct
from collections.abc import Mapping
from pathlib import Path

from rig.mcap.records import MAGIC, MESSAGE_HEAD, PREFIX, Op
from rig.sources.bags.containers.chunked import Chunk, ChunkedFile, Span, stored_at
from rig.sources.bags.containers.container import Channel, Damage, Stored, ros2_name

_MESSAGE = struct.Struct("<H4xQ")  # channel, log time
_CHUNK = struct.Struct("<16xQII")  # size, CRC, length of the compression's name
_MESSAGE_FIELDS_BYTES = MESSAGE_HEAD.size - PREFIX.size


class McapFile(ChunkedFile):
    MAGIC = MAGIC

    def __init__(self, path: Path) -> None:
        super().__init__(path, len(MAGIC))
        self._kinds: dict[int, str] = {}  # by schema
        self._channels: dict[int, Channel] = {}

    def _record(
        self, span: Span, at: int, head_bytes: Mapping[str, int]
    ) -> tuple[Stored | Chunk | None, int]:
        op, length = PREFIX.unpack(span.read(at, PREFIX.size))
        body = at + PREFIX.size
        found: Stored | Chunk | None = None
        if op == Op.MESSAGE:
            number, log_ns = _MESSAGE.unpack(span.read(body, _MESSAGE.size))
            if channel := self._channels.get(number):
                start, size = body + _MESSAGE_FIELDS_BYTES, length - _MESSAGE_FIELDS_BYTES
                found = Stored(
                    channel, log_ns, *stored_at(span, start, size, head_bytes.get(channel.kind, 0))
                )
        elif op == Op.CHUNK:
            size, crc, _ = _CHUNK.unpack(span.read(body, _CHUNK.size))
            compression, after = _text(span, body + _CHUNK.size - 4)
            found = Chunk(after + 8, size, compression, crc)
        elif op == Op.SCHEMA:
            self._kinds[int.from_bytes(span.read(body, 2), "little")] = ros2_name(_text(span, body + 2)[0])
        elif op == Op.CHANNEL:
            number, schema = struct.unpack("<HH", span.read(body, 4))
            topic, after = _text(span, body + 4)
            self._channels[number] = Channel(topic, self._kinds.get(schema, "no type"), _text(span, after)[0])
        elif op in (Op.DATA_END, Op.FOOTER) and not span.block:
            self._finished = True
        elif not op:  # a crash can leave a tail of zeros
            raise Damage("is damaged")
        return found, body + length


def _text(span: Span, at: int) -> tuple[str, int]:
    length = int.from_bytes(span.read(at, 4), "little")
    return str(span.read(at + 4, length), "utf-8", "replace"), at + 4 + length
