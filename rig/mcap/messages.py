"""ROS 2 messages in CDR. These few are packed by hand because they carry nearly all the bytes."""

import struct
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from drivers.velodyne.packets import PACKET_BYTES
from foundation.arrays import Bytes, Integers, Pixels
from foundation.timescales import SECOND
from rig.mcap.records import Buffer, Schema, counted

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

CDR = b"\x00\x01\x00\x00"  # little-endian; alignment counts from after these four bytes
IMAGE = "sensor_msgs/msg/Image"
STRING = "std_msgs/msg/String"
VELODYNE_SCAN = "velodyne_msgs/msg/VelodyneScan"
_VELODYNE_DEFINITIONS = {
    "velodyne_msgs/msg/VelodynePacket": "builtin_interfaces/Time stamp\nuint8[1206] data",
    VELODYNE_SCAN: "std_msgs/Header header\nvelodyne_msgs/VelodynePacket[] packets",
}
_STAMPED_PACKET = np.dtype(
    [("seconds", "<i4"), ("nanoseconds", "<u4"), ("data", "u1", PACKET_BYTES), ("padding", "<u2")]
)


@cache
def typestore() -> Typestore:
    """ROS 2's standard types and Velodyne's."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, definition in _VELODYNE_DEFINITIONS.items():
        store.register(get_types_from_msg(definition, name))
    return store


@cache
def schema(name: str) -> Schema:
    return Schema(name, typestore().generate_msgdef(name, ros_version=2)[0])


def image_encoding(pixels: Pixels, bayer: str | None) -> str:
    layout = f"bayer_{bayer}" if bayer else "mono" if pixels.ndim == 2 else "bgr"
    return f"{layout}{8 * pixels.itemsize}"


def encode_image(
    time_ns: int, frame_id: str, pixels: Pixels, bayer: str | None, data: Sequence[Buffer] | None = None
) -> list[Buffer]:
    """`data` takes the place of the pixels' own bytes."""
    height, width = pixels.shape[:2]
    data = data or [np.ascontiguousarray(pixels).data.cast("B")]
    head = _header(time_ns, frame_id) + struct.pack("<II", height, width)
    head = _padded(head + _string(image_encoding(pixels, bayer)) + b"\x00")  # not big-endian
    head += struct.pack("<II", pixels.nbytes // height, sum(map(len, data)))
    return [CDR + head, *data]


def decode_image(message: Buffer) -> tuple[Bytes, tuple[int, int], int]:
    """Of a mono or Bayer image that `encode_image` wrote: its data, its shape and the bytes of a pixel."""
    at = _after_header(message)
    height, width, length = struct.unpack_from("<III", message, at)
    deep = message[at + 9 + length : at + 11 + length] == b"16"
    return (
        np.frombuffer(message, np.uint8, offset=_aligned(at + 12 + length + 1) + 8),
        (height, width),
        1 + deep,
    )


def encode_velodyne_scan(frame_id: str, rows: Bytes, times_ns: Integers) -> list[Buffer]:
    packets = np.zeros(len(rows), _STAMPED_PACKET)
    packets["seconds"], packets["nanoseconds"] = np.divmod(times_ns, SECOND)
    packets["data"] = rows
    head = _header(int(times_ns[-1]), frame_id) + struct.pack("<I", len(rows))  # as the ROS driver stamps it
    return [CDR + head, packets.view(np.uint8).data[:-2]]


def decode_velodyne_scan(message: Buffer) -> tuple[Bytes, Integers]:
    """The packets, and the stamp of each."""
    at = _after_header(message)
    (count,) = struct.unpack_from("<I", message, at)
    stride = _STAMPED_PACKET.itemsize
    stamps: Integers = np.ndarray((count, 2), "<u4", message, at + 4, (stride, 4)).astype(np.int64)
    rows: Bytes = np.ndarray((count, PACKET_BYTES), "u1", message, at + 12, (stride, 1))
    return rows, stamps[:, 0] * SECOND + stamps[:, 1]


def encode_string(text: str) -> list[Buffer]:
    return [CDR + _string(text)]


def decode_string(message: Buffer) -> str:
    return str(message[8:-1], "utf-8")


def _header(time_ns: int, frame_id: str) -> bytes:
    # Unsigned, unlike ROS's field, so that a host whose clock is wrongly past 2038 can still record.
    return _padded(struct.pack("<II", *divmod(time_ns, SECOND)) + _string(frame_id))


def _after_header(message: Buffer) -> int:
    return _aligned(16 + struct.unpack_from("<I", message, 12)[0])


def _string(text: str) -> bytes:
    return counted(text + "\0")


def _aligned(offset: int) -> int:
    return offset + -offset % 4


def _padded(data: bytes) -> bytes:
    return data.ljust(_aligned(len(data)), b"\0")
