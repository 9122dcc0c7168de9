"""A chunk's messages as one zstd frame, with no time spent on what cannot shrink."""

from collections.abc import Sequence
from compression.zstd import CompressionParameter, Strategy, ZstdCompressor
from functools import reduce
from typing import NamedTuple

from zlib_ng.zlib_ng import crc32, crc32_combine

from rig.mcap.records import Buffer

# Sensor noise leaves few repeats to find, so the search is cut to the least and Huffman coding does the work.
_OPTIONS: dict[int, int] = {
    CompressionParameter.strategy: Strategy.fast,
    CompressionParameter.window_log: 17,
    CompressionParameter.hash_log: 6,
    CompressionParameter.min_match: 7,
}
# For images the search only samples. zstd then drops Huffman coding, unless ZSTD_c_literalCompressionMode is
# set. The standard library has no name for that, and the `zstandard` package no way to pass it.
_LITERAL_MODE, _ALWAYS_HUFFMAN = 1002, 1
_IMAGE_OPTIONS = _OPTIONS | {CompressionParameter.target_length: 1024, _LITERAL_MODE: _ALWAYS_HUFFMAN}
_BLOCK_BYTES = 1 << 17
_HEADER_BYTES = 6  # of a frame that states no size: magic, flags, window
_STATES_SIZE = b"\xc0"  # the flags of one that does, in eight bytes


class Compressed(NamedTuple):
    parts: list[Buffer]
    crc: int  # of the parts
    content_crc: int  # of what they unpack to


class Compressor:
    def __init__(self) -> None:
        self._whole, self._images = (ZstdCompressor(options=each) for each in (_OPTIONS, _IMAGE_OPTIONS))

    def __call__(self, pieces: Sequence[Buffer], noisy_end: bool) -> Compressed:
        if noisy_end and len(pieces[-1]) >= _BLOCK_BYTES:
            return self._with_raw_end(pieces[:-1], memoryview(pieces[-1]))
        content = b"".join(pieces)
        frame = self._whole.compress(content, ZstdCompressor.FLUSH_FRAME)
        return Compressed([frame], crc32(frame), crc32(content))

    def _with_raw_end(self, pieces: Sequence[Buffer], noise: memoryview) -> Compressed:
        """zstd would spend a millisecond on each megabyte of noise to gain a few per cent.

        So its frame is finished by hand with raw blocks (RFC 8878, 3.1.1), which are not even copied.
        """
        parts = self._open_frame(pieces, sum(map(len, pieces)) + len(noise))
        crc, content_crc = checksum(parts), checksum(pieces)
        for start in range(0, len(noise), _BLOCK_BYTES):
            block = noise[start : start + _BLOCK_BYTES]
            head = (len(block) << 3 | (start + len(block) == len(noise))).to_bytes(3, "little")
            block_crc = crc32(block)
            crc = crc32_combine(crc32(head, crc), block_crc, len(block))
            content_crc = crc32_combine(content_crc, block_crc, len(block))
            parts += [head, block]
        return Compressed(parts, crc, content_crc)

    def _open_frame(self, pieces: Sequence[Buffer], size: int) -> list[Buffer]:
        """The start of a frame that will unpack to `size` bytes."""
        stream = self._images
        coded = [  # a large piece ends its block, so that the next gets a code table of its own
            stream.compress(piece, stream.FLUSH_BLOCK if len(piece) >= _BLOCK_BYTES // 8 else stream.CONTINUE)
            for piece in pieces
        ]
        coded.append(stream.flush(stream.FLUSH_BLOCK))
        stream.flush()  # gives only an empty last block, and readies it for the next frame
        first, *rest = filter(None, coded)
        header = first[:4] + _STATES_SIZE + first[5:_HEADER_BYTES] + size.to_bytes(8, "little")
        return [header, first[_HEADER_BYTES:], *rest]


def checksum(buffers: Sequence[Buffer]) -> int:
    return reduce(lambda crc, buffer: crc32(buffer, crc), buffers, 0)
