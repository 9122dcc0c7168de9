"""Sorting a capture's datagrams among the sensors that sent them."""

from array import array
from collections import defaultdict
from pathlib import Path

import numpy as np

from drivers.oxts import framing, layout
from drivers.oxts.ncom import decode_times
from drivers.velodyne.models import Model
from drivers.velodyne.packets import PACKET_BYTES, POSITION_PACKET_BYTES, well_formed
from foundation.arrays import Integers, Table
from foundation.errors import InputError
from foundation.timescales import SECOND
from rig.sources.captures.datagrams import LINK_TYPES, Datagrams, Sender, find_datagrams
from rig.sources.captures.records import Frames
from rig.sources.captures.turn_clocks import HostError
from rig.sources.captures.turn_index import TurnIndex

MOST_SENSORS = 64
_DATA_PORT, _POSITION_PORT = 2368, 8308


class NcomLog:
    """One unit's checked packets, and when each came."""

    def __init__(self) -> None:
        self._content = bytearray()
        self._host_ns = array("q")

    def add(self, packets: list[bytes], host_ns: int) -> None:
        self._content += b"".join(packets)
        self._host_ns.extend([host_ns] * len(packets))

    @property
    def packets(self) -> Table:
        return np.frombuffer(self._content, layout.PACKET)

    def host_error(self) -> HostError | None:
        """From each second's promptest packet. Only a locked unit sends in real time."""
        utc_ns = decode_times(self.packets).utc_ns
        usable = (utc_ns >= 0) & (self.packets["status"] == layout.LOCKED)
        if not usable.any():
            return None
        utc_ns, host_ns = utc_ns[usable], np.array(self._host_ns)[usable]
        firsts = np.flatnonzero(np.diff(utc_ns // SECOND, prepend=-1))
        return HostError(host_ns[firsts], np.maximum.reduceat(utc_ns - host_ns, firsts))


class Traffic:
    def __init__(self, path: Path, model: Model | None) -> None:
        self.lidars: dict[Sender, TurnIndex] = {}
        self.imus: dict[Sender, NcomLog] = defaultdict(NcomLog)
        self.frames = 0
        self.foreign_links: set[int] = set()
        self.snap_length: int | None = None  # if frames were cut short
        self.snapped_packets = 0  # of a sensor's size
        self._path = path
        self._model = model

    def take(self, frames: Frames) -> None:
        self.frames += len(frames.starts)
        self.foreign_links |= set(np.unique(frames.link_types).tolist()) - LINK_TYPES.keys()
        found = find_datagrams(frames)
        if (short := frames.lengths < frames.wire_lengths).any():
            self.snap_length = int(frames.lengths[short].max())
            sized = np.isin(found.sizes, (PACKET_BYTES, framing.PACKET_BYTES))
            self.snapped_packets += int(np.count_nonzero(sized & ~found.whole))
        self._take_velodyne(found, frames.offset)
        self._take_ncom(found)

    def _take_velodyne(self, found: Datagrams, offset: int) -> None:
        banked = found.data[found.starts] == 0xFF
        batches = dict(found.by_sender(found.whole & (found.sizes == PACKET_BYTES) & banked))
        for sender, chosen in batches.items():
            if sender not in self.lidars and well_formed(found.payloads(chosen, PACKET_BYTES)).any():
                self.lidars[sender] = TurnIndex(f"The LiDAR at {sender} in {self._path}", self._model)
                self._check_count()
        positions = dict(found.by_sender(found.whole & (found.sizes == POSITION_PACKET_BYTES)))
        for sender, index in self.lidars.items():
            chosen = batches.get(sender, np.empty(0, np.int64))
            own = self._position_packets(sender, positions)
            # One a second tells all, and leaves the data packets in long batches.
            own = own[np.flatnonzero(np.diff(found.host_ns[own] // SECOND, append=-1))]
            for part, position in zip(np.split(chosen, chosen.searchsorted(own)), [*own, None], strict=True):
                if len(part):
                    index.feed(
                        found.payloads(part, PACKET_BYTES), found.host_ns[part], offset + found.starts[part]
                    )
                if position is not None:
                    index.stream.feed_position(found.payload(position))

    def _position_packets(self, lidar: Sender, positions: dict[Sender, Integers]) -> Integers:
        """Ports are configurable, so the usual pairing is only the first choice."""
        candidates = [Sender(lidar.address, lidar.port - _DATA_PORT + _POSITION_PORT)]
        if sum(other.address == lidar.address for other in self.lidars) == 1:
            candidates += [sender for sender in positions if sender.address == lidar.address]
        if len(self.lidars) == 1:
            candidates += [sender for sender in positions if sender.port == _POSITION_PORT]
        return next((positions[each] for each in candidates if each in positions), np.empty(0, np.int64))

    def _take_ncom(self, found: Datagrams) -> None:
        sized = found.whole & (found.sizes > 0) & (found.sizes % framing.PACKET_BYTES == 0)
        for sender, chosen in found.by_sender(sized & (found.data[found.starts] == framing.SYNC)):
            for index in chosen.tolist():
                if packets := framing.NcomFramer().feed(found.payload(index)):
                    self.imus[sender].add(packets, int(found.host_ns[index]))
            self._check_count()

    def _check_count(self) -> None:
        if len(self.lidars) + len(self.imus) > MOST_SENSORS:
            raise InputError(
                f"{self._path} holds more than {MOST_SENSORS} sensors. Filter it by address in Wireshark."
            )
