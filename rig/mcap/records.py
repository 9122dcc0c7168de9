"""MCAP's records, as far as writer and reader share them.

The `mcap` package is not used for this: its compression cannot be tuned, and it reads nothing from a cut file.
"""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

MAGIC = b"\x89MCAP0\r\n"
Buffer = bytes | memoryview


class Op(IntEnum):
    HEADER = 0x01
    FOOTER = 0x02
    SCHEMA = 0x03
    CHANNEL = 0x04
    MESSAGE = 0x05
    CHUNK = 0x06
    MESSAGE_INDEX = 0x07
    CHUNK_INDEX = 0x08
    ATTACHMENT = 0x09
    ATTACHMENT_INDEX = 0x0A
    STATISTICS = 0x0B
    SUMMARY_OFFSET = 0x0E
    DATA_END = 0x0F


PREFIX = struct.Struct("<BQ")  # opcode, length of what follows
MESSAGE_HEAD = struct.Struct("<BQHIQQ")  # prefix, channel, sequence, log time, publish time
CHUNK_HEAD = struct.Struct("<BQQQQI8sQ")  # prefix, first and last time, size, CRC, compression, stored size
FOOTER = struct.Struct("<BQQQI8s")  # prefix, start of the summary and of its offsets, CRC, magic
ZSTD = b"\x04\x00\x00\x00zstd"


class Message(NamedTuple):
    channel: int
    time_ns: int
    parts: Sequence[Buffer]  # its bytes, in pieces, so that pixels are not copied to be joined


class Schema(NamedTuple):
    name: str
    definition: str


def record(op: Op, *fields: bytes) -> bytes:
    body = b"".join(fields)
    return PREFIX.pack(op, len(body)) + body


def counted(data: bytes | str) -> bytes:
    """A string, map or array: its length in bytes, then the bytes."""
    data = data.encode() if isinstance(data, str) else data
    return struct.pack("<I", len(data)) + data
