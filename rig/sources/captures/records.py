"""The link-layer frames in a pcap or pcapng file, a few megabytes at a time.

dpkt is not used for this: it builds an object for each packet, and a capture holds ten million.
"""

import struct
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from foundation.arrays import Bytes, Integers
from foundation.errors import InputError
from foundation.timescales import MICROSECOND, SECOND

BLOCK_BYTES = 2 << 20
LARGEST_RECORD_BYTES = 16 << 20  # Wireshark's own limit
PADDING_BYTES = 128  # after a block, so that a short frame's headers can be read before they are judged

# By magic number: nanoseconds in a tick, and the length of a record's header.
_PCAP_KINDS = {0xA1B2C3D4: (MICROSECOND, 16), 0xA1B23C4D: (1, 16), 0xA1B2CD34: (MICROSECOND, 24)}
_SECTION, _INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 0x0A0D0D0A, 1, 2, 3, 6
_LEAST_BLOCK_BYTES = {_SECTION: 28, _INTERFACE: 20, _OLD_PACKET: 32, _SIMPLE_PACKET: 16, _PACKET: 32}
_BYTE_ORDERS = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
_RESOLUTION_OPTION, _OFFSET_OPTION = 9, 14


class Frames(NamedTuple):
    data: Bytes  # a stretch of the file and some padding; overwritten when the next frames are read
    offset: int  # of `data` in the file
    starts: Integers  # in `data`
    lengths: Integers  # as captured
    wire_lengths: Integers
    host_ns: Integers
    link_types: Integers


class BrokenOff(Exception):
    """The file cannot be read past some point. The text says where, and follows the file's name."""


def read_frames(path: Path, file: BufferedReader) -> Iterator[Frames]:
    """Raises `BrokenOff` after the last whole record, if the file does not end there."""
    parser, offset = _parser_for(path, file.read(24))
    file.seek(offset)
    # One buffer serves throughout: getting fresh memory costs more than reading into it.
    buffer = np.zeros(LARGEST_RECORD_BYTES + BLOCK_BYTES + 2 * PADDING_BYTES, np.uint8).data
    held = 0
    while count := file.readinto(buffer[held : held + BLOCK_BYTES]):
        size = held + count
        frames, used, damaged = parser.parse(buffer[: size + PADDING_BYTES], size, offset)
        if len(frames.starts):
            yield frames
        held, offset = size - used, offset + used
        buffer[:held] = buffer[used:size]
        if damaged:
            raise BrokenOff(f"is damaged at byte {offset:,} of {file.seek(0, 2):,}")
    if held:
        raise BrokenOff(f"is cut off inside a packet, {held:,} bytes after the last whole one")


def numbers_at(data: Bytes, starts: Integers, kind: str, count: int = 1) -> Integers:
    """(N, count): the numbers that follow each start."""
    return sliding_window_view(data, count * np.dtype(kind).itemsize)[starts].view(kind).astype(np.int64)


def _parser_for(path: Path, head: bytes) -> tuple[_Pcap | _Pcapng, int]:
    if head.startswith(_SECTION.to_bytes(4)) and head[8:12] in _BYTE_ORDERS:
        return _Pcapng(), 0
    for order in "<>" if len(head) == 24 else "":
        magic, link_type = struct.unpack(order + "I16xI", head)
        if magic in _PCAP_KINDS:
            return _Pcap(order, *_PCAP_KINDS[magic], link_type & 0xFFFF), len(head)
    if head.startswith(b"\x1f\x8b"):
        raise InputError(f"{path} is compressed with gzip. Unpack it, and open what it holds.")
    raise InputError(
        f"{path} does not begin with a whole pcap or pcapng header (its first bytes are "
        f"{head[:4].hex(' ')}). Save the capture again from Wireshark or tcpdump."
    )


class _Pcap(NamedTuple):
    order: str
    tick_ns: int
    head_bytes: int
    link_type: int

    def parse(self, data: memoryview, size: int, offset: int) -> tuple[Frames, int, bool]:
        """The whole records, the bytes that they take, and whether damage follows them."""
        read_length, head_bytes = struct.Struct(self.order + "8xI").unpack_from, self.head_bytes
        heads, at, damaged = [], 0, False
        while at + head_bytes <= size:
            (length,) = read_length(data, at)
            damaged = not 0 < length <= LARGEST_RECORD_BYTES  # a crash can leave a tail of zeros
            if damaged or at + head_bytes + length > size:
                break
            heads.append(at)
            at += head_bytes + length
        array, starts = np.frombuffer(data, np.uint8), np.array(heads, np.int64)
        seconds, ticks, lengths, wire_lengths = numbers_at(array, starts, self.order + "u4", 4).T
        host_ns, link_types = seconds * SECOND + ticks * self.tick_ns, np.full(len(starts), self.link_type)
        return (
            Frames(array, offset, starts + head_bytes, lengths, wire_lengths, host_ns, link_types),
            at,
            damaged,
        )


class _Interface(NamedTuple):
    link_type: int
    ticks_per_second: int
    offset_s: int


class _Pcapng:
    def __init__(self) -> None:
        self._order = "<"
        self._interfaces: list[_Interface] = []
        self._host_ns = 0

    def parse(self, data: memoryview, size: int, offset: int) -> tuple[Frames, int, bool]:
        """The whole blocks' packets, the bytes that those blocks take, and whether damage follows them."""
        rows, at, damaged = [], 0, False
        read_head = struct.Struct(self._order + "7I").unpack_from
        while at + 12 <= size and not damaged:
            if read_head(data, at)[0] == _SECTION:  # the same in either byte order
                self._order = _BYTE_ORDERS.get(bytes(data[at + 8 : at + 12]), self._order)
                self._interfaces = []
                read_head = struct.Struct(self._order + "7I").unpack_from
            kind, length, interface, high, low, captured, wire = read_head(data, at)
            damaged = (
                length % 4 != 0 or not _LEAST_BLOCK_BYTES.get(kind, 12) <= length <= LARGEST_RECORD_BYTES
            )
            if damaged or at + length > size:
                break
            if kind == _INTERFACE:
                self._interfaces.append(self._interface(bytes(data[at + 8 : at + length - 4])))
            elif kind == _SIMPLE_PACKET and self._interfaces:  # it has no time of its own
                link_type, wire = self._interfaces[0].link_type, interface
                rows.append((at + 12, min(wire, length - 16), wire, self._host_ns, link_type))
            elif kind in (_PACKET, _OLD_PACKET):
                if kind == _OLD_PACKET:
                    (interface,) = struct.unpack_from(self._order + "H", data, at + 8)
                if interface >= len(self._interfaces) or captured > length - 32:
                    damaged = True
                    break
                link_type, rate, offset_s = self._interfaces[interface]
                self._host_ns = ((high << 32 | low) * SECOND // rate + offset_s * SECOND) % (1 << 62)
                rows.append((at + 28, captured, wire, self._host_ns, link_type))
            at += length
        columns = np.array(rows, np.int64).reshape(-1, 5).T
        return Frames(np.frombuffer(data, np.uint8), offset, *columns), at, damaged

    def _interface(self, body: bytes) -> _Interface:
        options, at = {}, 8
        while at + 4 <= len(body):
            code, length = struct.unpack_from(self._order + "HH", body, at)
            options[code] = body[at + 4 : at + 4 + length]
            at += 4 + length + -length % 4
        resolution = (options.get(_RESOLUTION_OPTION) or b"\x06")[0]
        rate = 2 ** (resolution & 127) if resolution & 128 else 10**resolution
        (offset_s,) = struct.unpack_from(self._order + "q", options.get(_OFFSET_OPTION, b"") + bytes(8))
        return _Interface(struct.unpack_from(self._order + "H", body)[0], rate, offset_s)
