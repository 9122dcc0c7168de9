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
from rig.sources.bags.containers.container import Channel, Data
from rig.sources.bags.parsing import parse_header
from rig.sources.bags.storage import Bag, Place
from rig.sources.bags.topics import Topic
from rig.sources.captures.turn_clocks import host_ahead_ns
from rig.sources.captures.turn_index import TurnIndex

_PLACES_IN_MESSAGE = 1 << 24


class PacketTopic(Topic):
    def __init__(self, bag: Bag, channel: Channel, model: Model | None) -> None:
        super().__init__(bag, channel)
        self.index = TurnIndex(f"{self.name} in {bag.path}", model)

    def take(self, place: Place, data: Data) -> None:
        time_ns, frame_id, rows, stamps_ns = self._unpack(data)
        places = len(self) * _PLACES_IN_MESSAGE + np.arange(len(rows))
        time_ns = self._note(place, time_ns or int(stamps_ns.max(initial=0)), frame_id)
        self.index.feed(rows, np.where(stamps_ns > 0, stamps_ns, time_ns), places)

    def lidar(self, table: str | None) -> LidarStream:
        """On the stamps' clock even if the unit has GPS time, since that is the cameras' clock."""

        @lru_cache(maxsize=4)  # a turn begins in the message in which the one before it ended
        def rows_of(message: int) -> Bytes:
            return self._unpack(self.bag.fetch(self.channel, self._places[message]))[2]

        def fetch(places: Integers) -> Bytes:
            messages, within = np.divmod(places, _PLACES_IN_MESSAGE)
            rows = np.empty((len(places), PACKET_BYTES), np.uint8)
            for message in np.unique(messages).tolist():
                rows[messages == message] = rows_of(message)[within[messages == message]]
            return rows

        return self.index.lidar(host_ahead_ns(self.index.clocks), table, fetch)

    def _unpack(self, data: Data) -> tuple[int, str, Bytes, Integers]:
        """By hand, as rosbags makes two objects for each packet. ROS 1 and CDR differ only in padding."""
        time_ns, frame_id, at, order = parse_header(self.channel, data)
        stride = 8 + PACKET_BYTES + (self.channel.encoding == "cdr") * (-PACKET_BYTES % 4)
        try:
            (count,) = struct.unpack_from(order + "I", data, at)
            stamps: Integers = np.ndarray((count, 2), order + "i4", data, at + 4, (stride, 4))
            rows: Bytes = np.ndarray(
                (count, PACKET_BYTES), np.uint8, data, at + 4 + 8 * bool(count), (stride, 1)
            )
        except struct.error, ValueError, TypeError:
            raise InputError(f"{self.bag.path}: a message on {self.name} is no valid {self.kind}.") from None
        return time_ns, frame_id, rows, stamps[:, 0].astype(np.int64) * SECOND + stamps[:, 1]
