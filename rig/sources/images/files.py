"""Reading an image file's pixels as they are stored."""

import struct
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from foundation.arrays import Pixels
from foundation.errors import InputError
from rig.sources.contents import parsing
from rig.sources.images.jpeg import decode_plain_jpeg
from rig.sources.images.png import decode_sub_png, is_cut_png

LARGEST_IMAGE_BYTES = 2**30
MOST_PIXELS = 200_000_000
_TIFF_BYTE_ORDERS = {b"II*\0": "<", b"MM\0*": ">"}
_ORIENTATION_TAG = 274
_JPEG_FRAME_MARKERS = (0xFFC0, 0xFFC1, 0xFFC2)
_MOST_JPEG_PIXELS_PER_BYTE = 8 * 64  # a block of 8 x 8 takes a bit at least
_MOST_PNG_PIXELS_PER_BYTE = 8 * 1032  # one bit a pixel, at deflate's best

# OpenCV logs every file that it cannot decode, which the errors here say better.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_FATAL)


def read_image(path: Path) -> Pixels:
    with parsing(path, "an image", LARGEST_IMAGE_BYTES) as content:
        return decode_image(content)


def decode_image(content: bytes) -> Pixels:
    """Grey or BGR, 8 or 16 bits. Alpha is dropped. EXIF turns nothing, as a calibration is the sensor's."""
    if not content:
        raise InputError("It is empty.")
    _check_room(content)
    for decode in (decode_sub_png, decode_plain_jpeg):
        if (pixels := decode(content)) is not None:
            return pixels
    if is_cut_png(content):  # libpng would say so on standard error, past OpenCV's log
        raise InputError("It is cut off.")
    try:
        pixels = cv2.imdecode(
            np.frombuffer(_without_tiff_orientation(content), np.uint8), cv2.IMREAD_UNCHANGED
        )
    except cv2.error:
        raise InputError("Its header gives a size that is too large to decode.") from None
    if pixels is None:
        raise InputError("It is cut off, damaged or no image at all.")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"Its pixels are {pixels.dtype}, not unsigned integers of 8 or 16 bits.")
    if pixels.ndim == 3 and pixels.shape[2] != 3:
        return np.ascontiguousarray(pixels[..., :3] if pixels.shape[2] > 3 else pixels[..., 0])
    return pixels


def _check_room(content: bytes) -> None:
    """Decoders reserve whatever a header claims."""
    width = height = most_per_byte = 0
    with suppress(struct.error):  # the decoder reports a file that is cut off
        if content.startswith(b"\x89PNG"):
            (width, height), most_per_byte = struct.unpack_from(">II", content, 16), _MOST_PNG_PIXELS_PER_BYTE
        elif content.startswith(b"\xff\xd8"):
            (width, height), most_per_byte = _jpeg_size(content), _MOST_JPEG_PIXELS_PER_BYTE
    if width * height > MOST_PIXELS:
        raise InputError(f"It has {width:,} x {height:,} pixels, too large: the limit is {MOST_PIXELS:,}.")
    if width * height > most_per_byte * len(content):
        raise InputError(
            f"Its header gives {width:,} x {height:,}, too large for its {len(content):,} bytes."
        )


def _jpeg_size(content: bytes) -> tuple[int, int]:
    at = 2
    while (head := struct.unpack_from(">HHxHH", content, at))[0] not in _JPEG_FRAME_MARKERS:
        if head[0] < 0xFF00:
            return 0, 0
        at += 1 if head[0] == 0xFFFF else 2 + head[1]
    return head[3], head[2]


def _without_tiff_orientation(content: bytes) -> bytes:
    """OpenCV turns a TIFF by this tag whatever it is told, so the tag is set to upright."""
    if (order := _TIFF_BYTE_ORDERS.get(content[:4])) is None:
        return content
    with suppress(struct.error):  # the decoder reports a file that is cut off
        (directory,) = struct.unpack_from(f"{order}I", content, 4)
        (count,) = struct.unpack_from(f"{order}H", content, directory)
        for entry in range(directory + 2, directory + 2 + 12 * count, 12):
            if struct.unpack_from(f"{order}H", content, entry) == (_ORIENTATION_TAG,):
                return content[: entry + 8] + struct.pack(f"{order}H", 1) + content[entry + 10 :]
    return content
