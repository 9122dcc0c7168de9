"""ROS 1 bag files, version 2.0."""

import struct
from collections.abc import Mapping
from pathlib import Path

from foundation.timescales import SECOND
from rig.sources.bags.containers.chunked import Chunk, ChunkedFile, Span, stored_at
from rig.sources.bags.containers.container import Channel, Damage, Data, Stored, ros2_name

_MESSAGE, _BAG_HEADER, _CHUNK, _CHUNK_INFO, _CONNECTION = b"\x02", b"\x03", b"\x05", b"\x06", b"\x07"
_LENGTH, _TIME = struct.Struct("<I"), struct.Struct("<II")


class Ros1File(ChunkedFile):
    MAGIC = b"#ROSBAG V2.0\n"

    def __init__(self, path: Path) -> None:
        super().__init__(path, len(self.MAGIC))
        self._channels: dict[bytes, Channel] = {}

    def _record(
        self, span: Span, at: int, head_bytes: Mapping[str, int]
    ) -> tuple[Stored | Chunk | None, int]:
        (length,) = _LENGTH.unpack(span.read(at, 4))
        head, start = span.read(at + 4, length + 4), at + 8 + length
        (size,) = _LENGTH.unpack(head[-4:])
        found: Stored | Chunk | None = None
        try:
            fields = _fields(head[:-4])
            op = fields[b"op"]
            if op == _MESSAGE and (channel := self._channels.get(fields[b"conn"])):
                seconds, nanoseconds = _TIME.unpack(fields[b"time"])
                stored = stored_at(span, start, size, head_bytes.get(channel.kind, 0))
                found = Stored(channel, seconds * SECOND + nanoseconds, *stored)
            elif op == _CHUNK:
                compression = fields[b"compression"].decode().replace("none", "")
                if compression and not size:  # the sizes are filled in when a chunk is closed
                    raise EOFError
                found = Chunk(start, _LENGTH.unpack(fields[b"size"])[0], compression, 0)
            elif op == _CONNECTION:
                kind = ros2_name(_fields(span.read(start, size))[b"type"].decode())
                self._channels[fields[b"conn"]] = Channel(fields[b"topic"].decode(), kind, "ros1")
            elif op == _BAG_HEADER:
                if fields.get(b"encryptor"):
                    raise Damage("is encrypted (`rosbag decrypt` undoes that)")
                self._finished = any(fields[b"index_pos"]) and not any(fields[b"chunk_count"])
            elif op == _CHUNK_INFO and not span.block:
                self._finished = True
        except KeyError, struct.error, UnicodeDecodeError:
            raise Damage("is damaged") from None
        return found, start + size


def _fields(header: Data) -> dict[bytes, bytes]:
    text, fields, at = bytes(header), {}, 0
    while at < len(text):
        end = at + 4 + _LENGTH.unpack_from(text, at)[0]
        name, equals, value = text[at + 4 : end].partition(b"=")
        if not equals:
            raise Damage("is damaged")
        fields[name], at = value, end
    return fields
