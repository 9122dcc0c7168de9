"""Quick reading and writing of PNG files whose rows all use the Sub filter, as KITTI's and OpenCV's do."""

import struct
from collections.abc import Callable

import cv2
import numpy as np
from isal import igzip_lib, isal_zlib

from foundation.arrays import Bytes, Pixels

_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_END = b"\0\0\0\0IEND\xae\x42\x60\x82"
_HEADER = struct.Struct(">IIBB3s4x")  # width, height, bits, colour type, three methods; CRC
_CHANNELS = {0: 1, 2: 3}  # by colour type
_SUB = 1
_LONGEST_SIDE = 16_384
_STRIP_BYTES = 2**17
_WINDOW_BITS = 9  # in sensor noise, matches further back cost more bits than they save
# How ISA-L's fast loop begins a stream depends on a memory address, and equal pixels would now and then give
# unequal files. So few bytes, flushed alone, never reach that loop.
_OPENING_BYTES = 4


def decode_sub_png(content: bytes) -> Pixels | None:
    """8-bit grey or BGR. None for any other file, or a damaged one, which is a general decoder's to judge."""
    if (shape := plain_png_shape(content, bits=8)) is None:
        return None
    pixels = np.empty(shape, np.uint8)

    def undo(rows: Bytes, top: int) -> bool:
        if (rows[:, 0] != _SUB).any():
            return False
        strip = pixels[top : top + len(rows)]
        _undo_sub(rows[:, 1:].reshape(strip.shape), strip)
        return True

    filled = unpack_rows(content, len(pixels), pixels[0].size, undo)
    return (pixels if pixels.shape[2] == 3 else pixels[..., 0]) if filled else None


def plain_png_shape(content: bytes, bits: int) -> tuple[int, int, int] | None:
    """Height, width and channels, if this is a grey or RGB file of that depth, not interlaced and not huge."""
    if not content.startswith(_START) or len(content) < len(_START) + _HEADER.size:
        return None
    width, height, found_bits, colour_type, methods = _HEADER.unpack_from(content, len(_START))
    if found_bits != bits or colour_type not in _CHANNELS or any(methods):
        return None
    fits = 0 < width <= _LONGEST_SIDE and 0 < height <= _LONGEST_SIDE
    return (height, width, _CHANNELS[colour_type]) if fits else None


def encode_png(pixels: Pixels) -> bytes:
    """Grey or BGR, 8 or 16 bits. ISA-L packs about as tightly as OpenCV's default, and several times as fast."""
    height, width = pixels.shape[:2]
    is_colour = pixels.ndim == 3
    pixel_bytes = pixels[0, 0].nbytes
    strip_rows = max(4 * _STRIP_BYTES // (width * pixel_bytes), 1)
    filtered = np.full((strip_rows, 1 + width * pixel_bytes), _SUB, np.uint8)
    deflater, packed = isal_zlib.compressobj(1, wbits=_WINDOW_BITS), []
    for top in range(0, height, strip_rows):  # so that the rows stay in the processor's cache
        strip = pixels[top : top + strip_rows]
        strip = cv2.cvtColor(strip, cv2.COLOR_BGR2RGB) if is_colour else strip
        rows = np.ascontiguousarray(strip, f">u{pixels.itemsize}").reshape(len(strip), -1).view(np.uint8)
        out = filtered[: len(rows)]
        out[:, 1 : 1 + pixel_bytes] = rows[:, :pixel_bytes]
        np.subtract(rows[:, pixel_bytes:], rows[:, :-pixel_bytes], out=out[:, 1 + pixel_bytes :])
        stream = out.ravel()
        if not top:
            packed.append(
                deflater.compress(stream[:_OPENING_BYTES].data) + deflater.flush(isal_zlib.Z_SYNC_FLUSH)
            )
        packed.append(deflater.compress(stream[0 if top else _OPENING_BYTES :].data))
    packed.append(deflater.flush())
    header = _HEADER.pack(width, height, 8 * pixels.itemsize, 2 * is_colour, bytes(3))[:-4]
    chunks = [_chunk(b"IHDR", header), *(_chunk(b"IDAT", part) for part in packed if part)]
    return b"".join([_START[:8], *chunks, _END])


def _chunk(kind: bytes, content: bytes) -> bytes:
    checksum = isal_zlib.crc32(content, isal_zlib.crc32(kind))
    return b"".join([struct.pack(">I", len(content)), kind, content, struct.pack(">I", checksum)])


def is_cut_png(content: bytes) -> bool:
    return content.startswith(_START[:8]) and content.rfind(_END) < 0


def unpack_rows(content: bytes, height: int, line_bytes: int, take: Callable[[Bytes, int], bool]) -> bool:
    """Give `take` each strip of rows, which begin with their filter, and its top. False if it or the file fails.

    A strip stays in the processor's cache, where a whole image would cost fresh pages.
    """
    inflater, packed = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_ZLIB), _packed_rows(content)
    row_bytes = 1 + line_bytes
    strip_rows = max(_STRIP_BYTES // row_bytes, 1)
    try:
        for top in range(0, height, strip_rows):
            size = min(strip_rows, height - top) * row_bytes
            rows, packed = inflater.decompress(packed, size), b""
            if len(rows) != size or not take(np.frombuffer(rows, np.uint8).reshape(-1, row_bytes), top):
                return False
        return inflater.eof or (not inflater.decompress(b"", 1) and inflater.eof)
    except igzip_lib.IsalError, EOFError:  # type: ignore[misc]  # its stub does not call it an exception
        return False


def _packed_rows(file: bytes) -> bytes:
    """Empty if the file is cut off. The chunks' CRCs go unread, as the data has a checksum of its own."""
    content, start = memoryview(file), len(_START) + _HEADER.size
    parts: list[memoryview] = []
    while start + 12 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, start)
        if kind == b"IEND":
            return b"".join(parts)
        if kind == b"IDAT":
            parts.append(content[start + 8 : start + 8 + length])
        start += 12 + length
    return b""


def _undo_sub(differences: Pixels, out: Pixels) -> None:
    """Running sums along each row, modulo 256, from the integral image: twice as quick as `cumsum`."""
    sums = cv2.integral(differences, sdepth=cv2.CV_32S).astype(np.uint8)
    np.subtract(sums[1:, 1:], sums[:-1, 1:], out=out.reshape(sums[1:, 1:].shape))
    if out.shape[2] == 3:
        cv2.cvtColor(out, cv2.COLOR_RGB2BGR, dst=out)
