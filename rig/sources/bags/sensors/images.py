"""Image and CompressedImage messages as a camera's stream."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from foundation.arrays import Pixels
from foundation.errors import InputError
from rig.mcap.messages import IMAGE
from rig.recordings.streams import CameraStream
from rig.sources.bags.description import ExportedSensor
from rig.sources.bags.topics import Topic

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
    stream = CameraStream(topic.times_ns, lambda index: topic.read(index, convert), mosaic and mosaic[1])
    return BagCamera(topic, stream, (pixels.shape[1], pixels.shape[0]))


def as_exported(stream: CameraStream, sensor: ExportedSensor) -> CameraStream:
    """The stream as it was before its pixels were shifted to fill their type."""

    def read(index: int) -> Pixels:
        pixels = stream.read(index)
        return pixels >> max(8 * pixels.itemsize - sensor.bits, 0) if sensor.bits else pixels

    return replace(stream, read=read, bits=sensor.bits, serial=sensor.serial, offset_px=sensor.offset_px)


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
    pixels = (view[..., 0] if channels == 1 else view).astype(stored.newbyteorder("="), order="C")
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error:
        raise InputError(
            f"Its size is odd, which {message.encoding} does not allow. Record it again."
        ) from None


def compressed_pixels(message: Any) -> Pixels:
    try:
        pixels = cv2.imdecode(message.data, cv2.IMREAD_UNCHANGED)
    except cv2.error:
        pixels = None
    if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(
            f"Its format is {message.format[:60]!r}, and it holds no whole JPEG, PNG or TIFF picture. "
            "Republish the topic as raw images."
        )
    if pixels.ndim == 2:
        return pixels
    # image_transport names the order in which it handed the channels to the encoder.
    return np.ascontiguousarray(pixels[..., 2::-1] if "compressed rgb" in message.format else pixels[..., :3])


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
