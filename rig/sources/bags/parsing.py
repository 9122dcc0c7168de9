"""From a message's bytes to its fields, in ROS 1's encoding or ROS 2's."""

import struct
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from foundation.errors import InputError
from foundation.timescales import SECOND
from rig.mcap.messages import typestore
from rig.sources.bags.containers.container import Channel, Data

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

TRANSFORMS = "tf2_msgs/msg/TFMessage"
ENCODINGS = ("cdr", "ros1")
HEADER_BYTES = 1024  # with room for any frame's name


class Header(NamedTuple):
    time_ns: int
    frame_id: str
    end: int  # where a number that follows it starts
    order: str  # of the message's bytes, as `struct` writes it


def parse(channel: Channel, data: Data) -> Any:
    from rosbags.serde import SerdeError

    try:
        if channel.encoding == "ros1":
            return _ros1_types().deserialize_ros1(memoryview(data), channel.kind)
        return typestore().deserialize_cdr(memoryview(data), channel.kind)
    except (SerdeError, AssertionError, OverflowError, ValueError, IndexError, struct.error) as error:
        raise InputError(f"It is no valid {channel.kind}.") from error


def parse_header(channel: Channel, head: Data) -> Header:
    """Four bytes come first either way: ROS 1's sequence number, or the flavour of CDR."""
    is_cdr = channel.encoding == "cdr"
    order = ">" if is_cdr and head[:2] == b"\0\0" else "<"
    seconds, nanoseconds, length = struct.unpack_from(f"{order}4xiII", bytes(head[:16]).ljust(16))
    if len(head) < 16 + length:
        raise InputError(f"It is no valid {channel.kind}.")
    frame_id = str(head[16 : 16 + length], "utf-8", "replace").rstrip("\0")
    return Header(seconds * SECOND + nanoseconds, frame_id, 16 + length + is_cdr * (-length % 4), order)


@cache
def _ros1_types() -> Typestore:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TRANSFORMS))
    return store
