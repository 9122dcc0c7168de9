"""VelodyneScan messages, cut into turns afresh, as a LiDAR's stream."""

import struct
from functools import lru_cache

import numpy as np

from drivers.velodyne.models import Model
from drivers.velodyne.packets import PACKET_BYTES
from foundation.arrays import Bytes, Integers
from foundation.errors import InputError
from foundation.timescales import SECOND
from rig.recordings.streams import LidarStream
from rig.sources.bags.storage import Bag, Place
from rig.sources.bags.topics import Topic
from rig.sources.captures.turn_clocks import host_ahead_ns
from rig.sources.captures.turn_index import TurnIndex

_PLACES_IN_MESSAGE = 1 << 24


class PacketTopic(Topic):
    def __init__(self, bag: Bag, name: str, model: Model | None) -> None:
        super().__init__(bag, name)
        self.index = TurnIndex(f"{name} in {bag.path}", model)

    def take(self, place: Place, data: bytes) -> None:
        time_ns, frame_id, rows, stamps_ns = self._unpack(data)
        places = len(self) * _PLACES_IN_MESSAGE + np.arange(len(rows))
        time_ns = self._note(place, time_ns or int(stamps_ns.max(initial=0)), frame_id)
        self.index.feed(rows, np.where(stamps_ns > 0, stamps_ns, time_ns), places)

    def lidar(self, table: str | None) -> LidarStream:
        """On the clock of the stamps even if the unit has GPS time, since that is the clock of the cameras."""

        @lru_cache(maxsize=4)  # a turn begins in the message in which the one before it ended
        def rows_of(message: int) -> Bytes:
            return self._unpack(self.bag.fetch(self.name, self._places[message]))[2]

        def fetch(places: Integers) -> Bytes:
            messages, within = np.divmod(places, _PLACES_IN_MESSAGE)
            rows = np.empty((len(places), PACKET_BYTES), np.uint8)
            for message in np.unique(messages).tolist():
                rows[messages == message] = rows_of(message)[within[messages == message]]
            return rows

        return self.index.lidar(host_ahead_ns(self.index.clocks), table, fetch)

    def _unpack(self, data: bytes) -> tuple[int, str, Bytes, Integers]:
        """By hand, as rosbags makes two objects for each packet. ROS 1 and CDR differ only in padding."""
        order = ">" if not self.bag.is_ros1 and data.startswith(b"\0\0") else "<"
        alignment = 1 if self.bag.is_ros1 else 4
        stride = 8 + PACKET_BYTES + -PACKET_BYTES % alignment
        try:
            seconds, nanoseconds, length = struct.unpack_from(order + "4xIII", data)
            at = 16 + length + -length % alignment
            (count,) = struct.unpack_from(order + "I", data, at)
            stamps: Integers = np.ndarray((count, 2), order + "u4", data, at + 4, (stride, 4))
            rows: Bytes = np.ndarray(
                (count, PACKET_BYTES), np.uint8, data, at + 4 + 8 * bool(count), (stride, 1)
            )
        except (struct.error, ValueError, TypeError):
            raise InputError(f"{self.bag.path}: a message on {self.name} is no valid {self.kind}.") from None
        frame_id = data[16 : 16 + length].rstrip(b"\0").decode(errors="replace")
        return seconds * SECOND + nanoseconds, frame_id, rows, stamps.astype(np.int64) @ [SECOND, 1]
