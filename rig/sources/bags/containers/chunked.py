"""What MCAP and ROS 1 files share: a run of records, some of which are chunks of further records.

No index is read, so a file whose recorder was stopped hard opens like any other.
"""

import bz2
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import lz4.frame
import numpy as np
import zstandard
from zlib_ng.zlib_ng import crc32

from rig.sources.bags.containers.container import LARGEST_MESSAGE_BYTES, Damage, Data, Extent, Stored

Read = Callable[[int, int], Data]
"""(start, size) to just that many bytes. Raises EOFError past the end."""

_UNPACKERS: dict[str, Callable[[BinaryIO], Any]] = {
    "bz2": bz2.BZ2File,
    "lz4": lz4.frame.LZ4FrameFile,
    "zstd": lambda file: zstandard.ZstdDecompressor().stream_reader(file, closefd=False),
}
_LEAST_UNPACKED_BYTES = 1 << 15
_CACHED_CHUNKS = 6  # for the members of a frame set, and the images that are read ahead


class Chunk(NamedTuple):
    start: int  # of its records in the file
    size: int  # once unpacked
    compression: str  # empty for none
    crc: int  # 0 for none


class Span(NamedTuple):
    """Where records are read from: the file, or a compressed chunk."""

    read: Read
    block: int
    end: int


class ChunkedFile(ABC):
    def __init__(self, path: Path, first_record: int) -> None:
        self.problems: list[str] = []
        self._path = path
        self._first_record = first_record
        self._chunks: dict[int, Chunk] = {}
        self._unpacked = lru_cache(_CACHED_CHUNKS)(self._unpack)
        self._finished = False  # whether the record that ends a whole file has been met

    @abstractmethod
    def _record(
        self, span: Span, at: int, head_bytes: Mapping[str, int]
    ) -> tuple[Stored | Chunk | None, int]:
        """The record at `at`, if it is a message or a chunk, and where the next one starts."""

    def scan(self, head_bytes: Mapping[str, int]) -> Iterator[Stored]:
        with self._path.open("rb") as file:
            whole, at = Span(_reader(file), 0, file.seek(0, 2)), self._first_record
            try:
                while at < whole.end and not self._finished:
                    found, following = self._record(whole, at, head_bytes)
                    if isinstance(found, Stored):
                        yield found
                    elif found and not found.compression:
                        following = found.start  # its records are walked where they lie
                    elif found:
                        yield from self._scan_chunk(file, found, following > whole.end, head_bytes)
                    at = following
            except EOFError:
                pass
            except Damage as damage:
                self.problems.append(f"{damage} at byte {at:,} of {whole.end:,}")
                return
        if not self._finished:
            self.problems.append(f"is cut off at byte {whole.end:,}, as when a recorder is stopped hard")

    def fetch(self, extent: Extent) -> Data:
        if extent.block:
            return self._unpacked(extent.block)(extent.start, extent.size)
        with self._path.open("rb") as file:
            return _reader(file)(extent.start, extent.size)

    def close(self) -> None:
        self._unpacked.cache_clear()

    def _scan_chunk(
        self, file: BinaryIO, chunk: Chunk, is_cut: bool, head_bytes: Mapping[str, int]
    ) -> list[Stored]:
        """A large message is the last of its chunk, so its head is found without unpacking the rest."""
        if is_cut:
            raise EOFError
        self._chunks[chunk.start] = chunk
        span, at, messages = Span(_Unpacking(file, chunk).read, chunk.start, chunk.size), 0, []
        try:
            while at < span.end:
                found, at = self._record(span, at, head_bytes)
                if isinstance(found, Stored):
                    messages.append(found)
        except Damage, EOFError:
            self.problems.append(f"has a damaged chunk at byte {chunk.start:,}")
            return []
        return messages

    def _unpack(self, block: int) -> Read:
        with self._path.open("rb") as file:
            unpacking = _Unpacking(file, self._chunks[block])
            unpacking.read(0, self._chunks[block].size)
        return unpacking.read


def stored_at(span: Span, start: int, size: int, head_bytes: int) -> tuple[Extent, Data]:
    if size < 0:
        raise Damage("is damaged")
    if start + size > span.end:
        raise EOFError
    return Extent(span.block, start, size), span.read(start, min(size, head_bytes)) if head_bytes else b""


def _reader(file: BinaryIO) -> Read:
    end = file.seek(0, 2)

    def read(start: int, size: int) -> bytes:
        if size > LARGEST_MESSAGE_BYTES:
            raise Damage("is damaged")
        if start + size > end:  # `read` would first reserve all that is asked for
            raise EOFError
        file.seek(start)
        if len(data := file.read(size)) < size:
            raise EOFError
        return data

    return read


class _Unpacking:
    """A compressed chunk, unpacked as far as it is read. Its checksum is tested on reaching the end."""

    def __init__(self, file: BinaryIO, chunk: Chunk) -> None:
        unread = f"has a {chunk.compression[:20]!r} chunk of {chunk.size:,} bytes, which is not read,"
        if chunk.compression not in _UNPACKERS or chunk.size > LARGEST_MESSAGE_BYTES:
            raise Damage(unread)
        try:
            self._content = np.empty(chunk.size, np.uint8).data
        except MemoryError:
            raise Damage(f"{unread} for lack of memory,") from None
        file.seek(chunk.start)
        self._stream = _UNPACKERS[chunk.compression](file)
        self._crc = chunk.crc
        self._filled = 0

    def read(self, start: int, size: int) -> Data:
        if start + size > self._filled:
            self._fill(start + size)
        return self._content[start : start + size].toreadonly()

    def _fill(self, end: int) -> None:
        if end > len(self._content):
            raise EOFError
        part = self._content[self._filled : max(end, self._filled + _LEAST_UNPACKED_BYTES)]
        try:
            filled = self._stream.readinto(part) == len(part)
        except OSError, RuntimeError, zstandard.ZstdError:  # bz2's and lz4's
            filled = False
        self._filled += len(part)
        if not filled or (
            self._filled == len(self._content) and self._crc and self._crc != crc32(self._content)
        ):
            raise Damage("has a damaged chunk")
