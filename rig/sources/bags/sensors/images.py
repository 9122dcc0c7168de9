"""Image and CompressedImage messages as a camera's stream."""

import re
from typing import Any, NamedTuple

import cv2
import numpy as np

from foundation.arrays import Pixels
from foundation.errors import InputError
from rig.mcap.messages import IMAGE
from rig.recordings.streams import CameraStream
from rig.sources.bags.topics import Topic
from rig.sources.images.depth import bits_in_use
from rig.sources.images.files import decode_image
from rig.sources.read_ahead import ReadAhead

COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
_NAMED = re.compile(r"(mono|bgra?|rgba?|bayer_(?:rggb|bggr|gbrg|grbg))(8|16)")
_TYPED = re.compile(r"(8|16)uc([134]?)")
_MOSAIC = re.compile(r"bayer_(rggb|bggr|gbrg|grbg)")
# Channels in the message, and the conversion to BGR.
_LAYOUTS = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    **dict.fromkeys(("yuv422", "uyvy"), (2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, cv2.COLOR_YUV2BGR_YUY2)),
    "nv12": (1, cv2.COLOR_YUV2BGR_NV12),
    "nv21": (1, cv2.COLOR_YUV2BGR_NV21),
}


class BagCamera(NamedTuple):
    topic: Topic
    stream: CameraStream
    size_px: tuple[int, int]


def open_camera(topic: Topic) -> BagCamera:
    """Raises InputError if the topic holds no pictures, as far as its first and its middle message tell."""
    convert = raw_pixels if topic.kind == IMAGE else compressed_pixels

    def sample(message: Any) -> tuple[Pixels, str]:
        return convert(message), message.encoding if topic.kind == IMAGE else message.format

    try:
        pixels, encoding = topic.read(0, sample)
    except InputError:
        pixels, encoding = topic.read(len(topic) // 2, sample)
    if pixels.dtype == np.uint16 and re.search("depth|disparity", topic.name.lower()):
        raise InputError(f"{topic.name} holds depth, not pictures.")
    mosaic = _MOSAIC.match(encoding.lower()) if pixels.ndim == 2 else None

    def read(index: int) -> Pixels:
        return topic.read(index, convert)

    bits = bits_in_use(read, len(topic)) if pixels.dtype == np.uint16 else None
    stream = CameraStream(topic.times_ns, ReadAhead(read, len(topic)), mosaic[1] if mosaic else None, bits)
    return BagCamera(topic, stream, (pixels.shape[1], pixels.shape[0]))


def raw_pixels(message: Any) -> Pixels:
    layout, item_bytes = _layout(message.encoding)
    channels, conversion = _LAYOUTS.get(layout, (1, None))
    rows = message.height * 3 // 2 if layout.startswith("nv") else message.height
    row_bytes = message.width * channels * item_bytes
    step = max(message.step, row_bytes)  # some drivers leave it 0, or count pixels
    if not rows * row_bytes or len(message.data) < (rows - 1) * step + row_bytes:
        raise InputError(
            f"It has {len(message.data):,} bytes, which make no {message.encoding} image of "
            f"{message.width} x {message.height}. Record it again."
        )
    stored = np.dtype(f"{'>' if message.is_bigendian else '<'}u{item_bytes}")
    strides = step, channels * item_bytes, item_bytes
    view: Pixels = np.ndarray((rows, message.width, channels), stored, message.data, strides=strides)
    pixels = np.require(view[..., 0] if channels == 1 else view, f"u{item_bytes}", ["C", "A"])
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error:
        raise InputError(
            f"Its size is odd, which {message.encoding} does not allow. Record it again."
        ) from None


def compressed_pixels(message: Any) -> Pixels:
    try:
        pixels = decode_image(message.data.tobytes())
    except InputError as error:
        raise InputError(
            f"{error} Its format is {message.format[:60]!r}. If that is video, republish it as raw images."
        ) from None
    # image_transport names the order in which it handed the channels to the encoder.
    swapped = pixels.ndim == 3 and "compressed rgb" in message.format
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if swapped else pixels


def _layout(encoding: str) -> tuple[str, int]:
    """The arrangement of the channels, and the bytes in each."""
    name = encoding.lower()
    if named := _NAMED.fullmatch(name):
        return named[1], int(named[2]) // 8
    if typed := _TYPED.fullmatch(name):
        return {"3": "bgr", "4": "bgra"}.get(typed[2], "mono"), int(typed[1]) // 8
    if name in _LAYOUTS:
        return name, 1
    raise InputError(
        f"Its encoding is {encoding[:60]!r}. Only mono, RGB, BGR, Bayer and YUV pictures are read."
    )
