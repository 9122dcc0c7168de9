"""One Velodyne's packets in, turns out. The packets may come from a socket, a file or a simulator."""

from dataclasses import replace

import numpy as np

from drivers.velodyne.models import Model, StreamFormat, identify
from drivers.velodyne.packets import FULL_TURN, Packets, azimuths, changes, fields, turns_made, well_formed
from drivers.velodyne.status import Status
from drivers.velodyne.turns import Turn, TurnCutter
from foundation.arrays import Bytes, Integers
from foundation.timescales import HOUR, MICROSECOND, SECOND

TURNS_TO_IDENTIFY = 3
MOST_PACKETS_TO_IDENTIFY = 5000


class VelodyneStream:
    def __init__(self, sensor: str, model: Model | None = None, forward_deg: float = 0.0) -> None:
        """`forward_deg` is the azimuth that points along the vehicle. Turns are cut opposite to it."""
        self.format: StreamFormat | None = None
        self.status = Status()
        self.forward_azimuth = round(forward_deg * 100) % FULL_TURN
        self.malformed = 0
        self.clock_run = 0
        self.newest: Packets | None = None  # the last packets fed, as they arrived, all of this clock run
        self._sensor = sensor
        self._declared = model
        self._unidentified: list[Packets] = []
        self._azimuths_seen: Integers = np.empty(0, np.int64)
        self._early_position: bytes | None = None
        self._cutter: TurnCutter | None = None

    def feed(self, rows: Bytes, host_ns: Integers, places: Integers | None = None) -> list[Turn]:
        """Take data packets in the order of arrival. Gives the turns that are now complete."""
        packets = Packets(rows, host_ns, host_ns, host_ns if places is None else places)
        good = well_formed(rows)
        if not good.all():
            self.malformed += int((~good).sum())
            packets = packets[good]
        if not len(packets):
            return []
        if self.format is not None:
            return self._follow(packets, self.format)
        self._unidentified.append(packets)
        self._azimuths_seen = seen = np.append(self._azimuths_seen, azimuths(packets.rows))
        enough = len(seen) > MOST_PACKETS_TO_IDENTIFY or turns_made(seen) >= TURNS_TO_IDENTIFY
        return self._identify() if enough else []

    def feed_position(self, payload: bytes) -> None:
        """Take a position packet, which every model but the HDL-64E sends, after the data before it."""
        if self.newest is None:
            self._early_position = payload
        elif self.format and not self.format.has_status_bytes:
            self.status.read_position_packet(payload, int(self.newest.device_ns[-1]))

    def flush(self) -> list[Turn]:
        """Close the open turn, as the stream has ended or fallen silent."""
        turns = self._identify() if self._unidentified else []
        return turns + self._marked(self._cutter.flush()) if self._cutter else turns

    def _identify(self) -> list[Turn]:
        packets, self._unidentified = Packets.join(self._unidentified), []
        self._azimuths_seen = np.empty(0, np.int64)
        first = packets[:MOST_PACKETS_TO_IDENTIFY]
        self.format = identify(self._sensor, first.rows, first.host_ns, self._declared)
        return self._follow(packets, self.format)

    def _follow(self, packets: Packets, stream: StreamFormat) -> list[Turn]:
        steps: list[int] = []
        if stream.has_clock:
            packets = replace(packets, device_ns=self._carry_hours(packets))
            steps = self._clock_steps(packets, stream)
        turns = []
        for start, end in zip([0, *steps], [*steps, len(packets)], strict=True):
            if start == end:
                continue
            if start in steps and self._cutter:
                turns += self._marked(self._cutter.flush())
                self._cutter = None
                self.status.clock_stepped()
                self.clock_run += 1
            self._cutter = self._cutter or TurnCutter(stream, self.forward_azimuth + FULL_TURN // 2)
            self.newest = packets[start:end]
            if stream.has_status_bytes:
                self.status.read_status_bytes(self.newest, stream.period_ns)
            elif self._early_position:
                self.feed_position(self._early_position)
                self._early_position = None
            turns += self._marked(self._cutter.feed(self.newest))
        return turns

    def _marked(self, turns: list[Turn]) -> list[Turn]:
        return [
            replace(turn, utc_ahead_ns=self.status.utc_ahead_ns, clock_run=self.clock_run) for turn in turns
        ]

    def _carry_hours(self, packets: Packets) -> Integers:
        """The counter wraps each hour. The host's clock only has to tell how many hours a silence lasted."""
        counter_ns = fields(packets.rows)["counter_us"].astype(np.int64) * MICROSECOND
        ahead_ns = counter_ns - packets.host_ns
        before_ns = self.newest.device_ns[-1] - self.newest.host_ns[-1] if self.newest else ahead_ns[0]
        hours = np.cumsum((changes(ahead_ns, before_ns) + HOUR // 2) // HOUR)
        return counter_ns - hours * HOUR

    def _clock_steps(self, packets: Packets, stream: StreamFormat) -> list[int]:
        """Packets before which the unit's clock jumped, as it does when GPS arrives or power returns."""
        before = self.newest or packets[:1]
        elapsed_ns = changes(packets.device_ns, before.device_ns[-1])
        odd = np.abs(elapsed_ns - stream.period_ns) > 3 * stream.period_ns
        if not odd.any():
            return []
        waited_ns = changes(packets.host_ns, before.host_ns[-1])
        # A late or lost packet is out of place in azimuth too; after a step the head just carries on.
        turned = changes(azimuths(packets.rows), azimuths(before.rows)[-1]) % FULL_TURN
        carried_on = np.abs(turned - stream.step) < stream.step / 2
        unexplained = (elapsed_ns < 0) | (waited_ns < elapsed_ns / 2)
        far = (elapsed_ns < -SECOND) | (elapsed_ns > SECOND) & (np.abs(elapsed_ns - waited_ns) > SECOND / 2)
        return np.flatnonzero(odd & carried_on & unexplained | far).tolist()
