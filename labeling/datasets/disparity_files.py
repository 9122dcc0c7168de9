"""One map in one file: PFM, 16-bit PNG or NumPy's .npy. In memory it is float32, and NaN where unknown."""

import io
import math
import re
import tokenize
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from foundation.arrays import Floats32, Mask, Pixels
from foundation.compiled import kernel
from foundation.errors import InputError
from foundation.outputs import new_file
from labeling.datasets.png_maps import decode_grey16_png
from rig.sources.contents import parsing
from rig.sources.images.files import LARGEST_IMAGE_BYTES, decode_image
from rig.sources.images.png import encode_png

SUFFIXES = (".pfm", ".png", ".npy")
KITTI_SCALE = 256.0
_LARGEST_STORED = 65_535
_PFM_HEADER = re.compile(rb"(P[fF])\s+(\d{1,9})\s+(\d{1,9})\s+([-+0-9.eE]{1,40})[ \t]*\r?\n")


def read_disparity(path: str | PathLike[str], scale: float = KITTI_SCALE) -> Floats32:
    """`scale` divides a PNG's values, of which 0 is unknown. PFM and .npy hold pixels as they are."""
    return in_pixels(read_stored(Path(path)), scale)


def write_disparity(
    path: str | PathLike[str], disparity: ArrayLike, scale: float = KITTI_SCALE, overwrite: bool = False
) -> None:
    """In the format that the suffix names, whole or not at all. What a PNG cannot hold is refused."""
    path = Path(path)
    check_suffix(path)
    try:
        content = encode_disparity(disparity, path.suffix.lower(), scale)
    except InputError as error:
        raise InputError(f"{path} was not written. {error}") from None
    with new_file(path, overwrite) as draft:
        draft.write_bytes(content)


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is not named as a disparity map. Use .pfm, .png (16 bits) or .npy.")


def read_stored(path: Path) -> Pixels:
    """The file's own numbers: uint16 from a PNG, and otherwise float32 with NaN for all that is not finite."""
    check_suffix(path)
    decode = {".pfm": _decode_pfm, ".png": _decode_png, ".npy": _decode_npy}[path.suffix.lower()]
    with parsing(path, "a disparity or depth map", LARGEST_IMAGE_BYTES) as content:
        return decode(content)


def in_pixels(stored: Pixels, scale: float) -> Floats32:
    if stored.dtype != np.uint16:
        return stored
    values = np.empty(stored.shape, np.float32)
    _divide(stored.ravel(), float(scale), values.ravel())
    return values


@kernel
def _divide(stored: Pixels, scale: float, values: Floats32) -> None:
    for at in range(len(stored)):
        values[at] = stored[at] / scale if stored[at] else np.nan


def beyond_png(disparity: Floats32, scale: float) -> Mask:
    """Where a known value is negative, or too large for 16 bits."""
    return np.isfinite(disparity) & ((disparity < 0) | (disparity >= (_LARGEST_STORED + 0.5) / scale))


def encode_disparity(disparity: ArrayLike, suffix: str, scale: float = KITTI_SCALE) -> bytes:
    values = np.asarray(disparity, np.float32)
    if values.ndim != 2 or not values.size:
        raise InputError(f"A map has rows and columns, and this array's shape is {values.shape}.")
    if suffix == ".png":
        return encode_png(_sixteen_bits(values, scale))
    if suffix == ".pfm":
        height, width = values.shape
        rows = np.where(np.isfinite(values), values, np.inf)[::-1].astype("<f4", copy=False)
        return f"Pf\n{width} {height}\n-1.0\n".encode() + rows.tobytes()
    np.save(content := io.BytesIO(), np.ascontiguousarray(values))
    return content.getvalue()


def _sixteen_bits(values: Floats32, scale: float) -> Pixels:
    if not 0 < scale < math.inf:
        raise InputError(f"A PNG's scale is a number above 0, such as 256, and not {scale:g}.")
    if (beyond := beyond_png(values, scale)).any():
        raise InputError(
            f"A 16-bit PNG at scale {scale:g} holds 0 to {_LARGEST_STORED / scale:.2f}, and {beyond.sum():,} "
            f"values lie outside, from {values[beyond].min():.2f} to {values[beyond].max():.2f}. "
            "Write .pfm or .npy, or use a smaller scale."
        )
    # A known value stays known: as in KITTI's kit, one that rounds to 0 is stored as 1.
    stored = np.clip(np.rint(values * np.float32(scale)), 1, _LARGEST_STORED)
    return np.where(np.isfinite(values), stored, 0).astype(np.uint16)


def _decode_png(content: bytes) -> Pixels:
    if (pixels := decode_grey16_png(content)) is not None:
        return pixels
    pixels = decode_image(content)
    if pixels.dtype != np.uint16:
        raise InputError("It has 8 bits, so it is a picture of a map: a map needs a 16-bit PNG, PFM or .npy.")
    return _one_channel(pixels)


def _decode_pfm(content: bytes) -> Floats32:
    if (header := _PFM_HEADER.match(content)) is None:
        raise InputError("It does not begin as a PFM does, with Pf, a size and a scale.")
    width, height, channels = int(header[2]), int(header[3]), 3 if header[1] == b"PF" else 1
    found, wanted = len(content) - header.end(), 4 * width * height * channels
    if not wanted or found < wanted or content[header.end() + wanted :].strip():
        raise InputError(
            f"Its header says {width} x {height}, which is {wanted:,} bytes, and it has {found:,}."
        )
    # Only the scale's sign counts. Middlebury's files say -0.003922 of values that are already pixels.
    order = "<" if header[4].startswith(b"-") else ">"
    values = np.frombuffer(content, f"{order}f4", wanted // 4, header.end())
    return _finite(_one_channel(values.reshape(height, width, channels)[::-1]))


def _decode_npy(content: bytes) -> Floats32:
    stream, npy = io.BytesIO(content), np.lib.format
    try:
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(stream)[0] == 1 else npy.read_array_header_2_0
        )
        shape, by_columns, dtype = read_header(stream)
        if dtype.kind not in "fiu" or dtype.itemsize == 1:
            found = "8 bits" if dtype.itemsize == 1 else f"type {dtype}"
            raise InputError(f"Its values have {found}, where a map needs floating-point numbers.")
        if min(shape, default=0) < 0:  # NumPy would work such a side out
            raise ValueError
        # Unlike `np.load`, this allocates nothing on the header's word.
        values = np.frombuffer(content, dtype, math.prod(shape), stream.tell())
        values = values.reshape(shape, order="F" if by_columns else "C")
    except ValueError, TypeError, OverflowError, SyntaxError, tokenize.TokenError:
        raise InputError("It is cut off, damaged or no NumPy array.") from None
    values = values if values.ndim == 2 else values.squeeze()  # networks leave axes for batch and channel
    if values.ndim != 2 or not values.size:
        raise InputError(f"Its shape is {shape}, where a map has only rows and columns.")
    return _finite(values)


def _one_channel(pixels: Pixels) -> Pixels:
    if pixels.ndim == 2:
        return pixels
    if pixels.shape[2] > 1 and not np.array_equal(pixels[..., 1:], pixels[..., :-1], equal_nan=True):
        raise InputError("It is in colour, where a map has one channel.")
    return np.ascontiguousarray(pixels[..., 0])


def _finite(values: Pixels) -> Floats32:
    with np.errstate(over="ignore", invalid="ignore"):
        copy = np.array(values, np.float32, order="C")
    copy[np.isinf(copy)] = np.nan
    return copy
