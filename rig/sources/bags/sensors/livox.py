"""Livox's CustomMsg, in which its drivers publish points with their times."""

import struct

import numpy as np

from foundation.arrays import Table
from foundation.errors import InputError
from rig.sources.bags.containers.container import Channel, Data
from rig.sources.bags.parsing import parse_header

LIVOX_CLOUDS = tuple(
    f"{package}/msg/CustomMsg" for package in ("livox_ros_driver", "livox_ros_driver2", "livox_interfaces")
)
_FIELDS = {
    "offset_time": "u4",
    "x": "f4",
    "y": "f4",
    "z": "f4",
    "reflectivity": "u1",
    "tag": "u1",
    "line": "u1",
}
_PREAMBLE_BYTES = 16  # the time base, which the stamp repeats; a count; the unit's id; three spare bytes


def livox_points(channel: Channel, data: Data) -> Table:
    """By hand, as rosbags makes an object for each point. ROS 1 and CDR differ only in padding."""
    _, _, at, order = parse_header(channel, data)
    is_cdr = channel.encoding == "cdr"
    at += is_cdr * ((4 - at) % 8) + _PREAMBLE_BYTES
    point = np.dtype([(name, order + kind) for name, kind in _FIELDS.items()])
    try:
        (count,) = struct.unpack_from(order + "I", data, at)
        return np.ndarray((count,), point, data, at + 4, (point.itemsize + is_cdr,))
    except struct.error, ValueError, TypeError:
        raise InputError(f"It is no valid {channel.kind}.") from None
