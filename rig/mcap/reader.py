"""Reading the MCAP files that `McapWriter` wrote, whole or not."""

import mmap
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import zstandard
from zlib_ng.zlib_ng import crc32

from rig.mcap.records import CHUNK_HEAD, FOOTER, MAGIC, MESSAGE_HEAD, PREFIX, ZSTD, Message, Op, counted
from rig.mcap.writer import LIBRARY

LARGEST_RECORD_BYTES = 512 << 20  # a 12 Mpx, 16-bit frame takes 25 MB
_SIGNATURE_AT = CHUNK_HEAD.size - 16
_SUMMARY_OFFSET = struct.Struct("<BQBQQ")
_SMALL_RECORDS = (Op.HEADER, Op.SCHEMA, Op.CHANNEL, Op.MESSAGE_INDEX)


class Damaged(Exception):
    """A record fails its checksum, or is not what it should be."""


class Chunk(NamedTuple):
    offset: int
    messages: list[Message]  # each in one part


class Attachment(NamedTuple):
    name: str
    media_type: str
    data: bytes


class Unreadable(NamedTuple):
    offset: int
    size: int
    at_end: bool  # a cut or zero-filled tail, as opposed to damage with good data after it


def written_by_us(path: Path) -> bool:
    signature = counted("ros2") + counted(LIBRARY)
    with path.open("rb") as file:
        head = file.read(len(MAGIC) + PREFIX.size + len(signature))
    return head.startswith(MAGIC) and head.endswith(signature)


def read_chunk(path: Path, offset: int) -> list[Message]:
    with path.open("rb") as file:
        return _parse_chunk(_read_record(file, offset))


def indexed_attachments(file: BinaryIO) -> list[tuple[str, int]]:
    """Names and offsets, from the summary. Raises `Damaged` if the file was never finished."""
    try:
        bodies = _summary_records(file, Op.ATTACHMENT_INDEX)
        return [(_text(body, 40)[0], struct.unpack_from("<Q", body)[0]) for body in bodies]
    except (struct.error, UnicodeDecodeError) as error:
        raise Damaged from error


def message_counts(path: Path) -> tuple[tuple[int, int] | None, dict[int, int]]:
    """Of an intact file: its first and last time, if it has messages, and how many each channel has."""
    with path.open("rb") as file:
        (body,) = _summary_records(file, Op.STATISTICS)
    total, first_ns, last_ns = struct.unpack_from("<Q18xQQ", body)
    return (first_ns, last_ns) if total else None, dict(struct.iter_unpack("<HQ", body[46:]))


def read_attachment(file: BinaryIO, offset: int) -> Attachment:
    return _parse_attachment(_read_record(file, offset))


def is_intact(path: Path) -> bool:
    """Whether the file is finished, and the two checksums that cover all its bytes hold on the disk."""
    with path.open("rb") as file:
        _forget_cached(file)
        try:
            summary_start, _, summary_crc, footer_start = _read_footer(file)
        except Damaged:
            return False
        file.seek(0)
        data_crc = _checksum(file, summary_start - PREFIX.size - 4)
        ending = file.read(PREFIX.size + 4) == struct.pack("<BQI", Op.DATA_END, 4, data_crc)
        return ending and _checksum(file, footer_start + FOOTER.size - 12 - summary_start) == summary_crc


def salvage(path: Path) -> Iterator[Chunk | Attachment | Unreadable]:
    """Everything that passes its checksum, in file order, needing no summary and stepping over damage."""
    if not path.stat().st_size:
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        offset = min(len(MAGIC), len(data)) if MAGIC.startswith(data[: len(MAGIC)]) else 0
        while offset < len(data):
            try:
                whole = _read_record(file, offset)
                if whole[0] == Op.CHUNK:
                    yield Chunk(offset, _parse_chunk(whole))
                elif whole[0] == Op.ATTACHMENT:
                    yield _parse_attachment(whole)
                elif whole[0] == Op.DATA_END and len(whole) == PREFIX.size + 4:
                    return
                elif whole[0] not in _SMALL_RECORDS or ZSTD in bytes(whole) + file.read(_SIGNATURE_AT + 7):
                    raise Damaged  # these have no checksum, and a spoilt length must not hide a chunk
                offset += len(whole)
            except Damaged:
                resume = _next_chunk(data, offset + 1)
                yield Unreadable(offset, resume - offset, resume == len(data))
                offset = resume


def _forget_cached(file: BinaryIO) -> None:
    """A fresh copy would be read back from memory, perhaps before it has reached its disk at all."""
    if hasattr(os, "posix_fadvise"):
        with suppress(OSError):  # as on a read-only file system, which has nothing to flush
            os.fsync(file.fileno())
        with suppress(OSError):
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _next_chunk(data: mmap.mmap, start: int) -> int:
    found = data.find(ZSTD, start + _SIGNATURE_AT)
    while found >= 0 and data[found - _SIGNATURE_AT] != Op.CHUNK:
        found = data.find(ZSTD, found + 1)
    return found - _SIGNATURE_AT if found >= 0 else len(data)


def _summary_records(file: BinaryIO, wanted: Op) -> list[memoryview]:
    _, offsets_start, _, footer_start = _read_footer(file)
    file.seek(offsets_start)
    offsets = file.read(min(footer_start - offsets_start, _SUMMARY_OFFSET.size * len(Op)))
    for _, _, op, start, length in _SUMMARY_OFFSET.iter_unpack(offsets):
        if op == wanted and start + length <= offsets_start:
            file.seek(start)
            return [body for _, body in _records(memoryview(file.read(min(length, LARGEST_RECORD_BYTES))))]
    raise Damaged


def _read_footer(file: BinaryIO) -> tuple[int, int, int, int]:
    start = file.seek(0, 2) - FOOTER.size
    if start < 0:
        raise Damaged
    file.seek(start)
    op, _, summary_start, offsets_start, crc, magic = FOOTER.unpack(file.read())
    in_order = len(MAGIC) + PREFIX.size + 4 <= summary_start <= offsets_start <= start
    if (op, magic) != (Op.FOOTER, MAGIC) or not in_order:
        raise Damaged
    return summary_start, offsets_start, crc, start


def _checksum(file: BinaryIO, size: int) -> int:
    crc = 0
    while size > 0 and (block := file.read(min(size, 1 << 20))):
        crc, size = crc32(block, crc), size - len(block)
    return crc


def _read_record(file: BinaryIO, offset: int) -> memoryview:
    available = file.seek(0, 2) - offset
    if available < PREFIX.size:
        raise Damaged
    file.seek(offset)
    size = PREFIX.size + PREFIX.unpack(file.read(PREFIX.size))[1]
    if size > min(available, LARGEST_RECORD_BYTES):
        raise Damaged
    file.seek(offset)
    return memoryview(file.read(size))


def _parse_chunk(whole: memoryview) -> list[Message]:
    try:
        op, _, _, _, size, crc, _, stored_size = CHUNK_HEAD.unpack_from(whole)
        stored = whole[CHUNK_HEAD.size :]
        sizes_agree = stored_size == len(stored) and size == zstandard.frame_content_size(stored)
        if op != Op.CHUNK or not sizes_agree or size > LARGEST_RECORD_BYTES:
            raise Damaged
        content = zstandard.ZstdDecompressor().decompress(stored)
        if crc32(content) != crc:
            raise Damaged
        heads = ((struct.unpack_from("<HIQ", body), body) for _, body in _records(memoryview(content)))
        return [Message(head[0], head[2], [body[MESSAGE_HEAD.size - PREFIX.size :]]) for head, body in heads]
    except (struct.error, zstandard.ZstdError) as error:
        raise Damaged from error


def _parse_attachment(whole: memoryview) -> Attachment:
    body = whole[PREFIX.size : -4]
    if whole[0] != Op.ATTACHMENT or len(body) < 32 or struct.pack("<I", crc32(body)) != whole[-4:]:
        raise Damaged
    name, at = _text(body, 16)
    media_type, at = _text(body, at)
    return Attachment(name, media_type, bytes(body[at + 8 :]))


def _records(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        op, length = PREFIX.unpack_from(data, at)
        at += PREFIX.size + length
        yield op, data[at - length : at]


def _text(data: memoryview, at: int) -> tuple[str, int]:
    end = at + 4 + struct.unpack_from("<I", data, at)[0]
    return str(data[at + 4 : end], "utf-8"), end
