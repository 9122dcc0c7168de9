"""Where each turn's packets lie in a capture or a bag, found in one pass that keeps none of them."""

import zlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from drivers.velodyne.laser_table import check_table
from drivers.velodyne.models import Model
from drivers.velodyne.packets import well_formed
from drivers.velodyne.points import PointDecoder, count_points
from drivers.velodyne.stream import VelodyneStream
from drivers.velodyne.turns import Turn, crossing_ns
from foundation.arrays import Bytes, Integers, Table
from foundation.errors import InputError
from rig.recordings.streams import LidarStream, Scan
from rig.recordings.velodyne import scan_from_packets
from rig.sources.captures.turn_clocks import TURN_CLOCK, clock_reading

_MOST_CLOCK_STEPS = 100  # and one more for every 50 packets


class _Entry(NamedTuple):
    packed: bytes  # the packets' places and times; their steps repeat, so a turn takes some hundred bytes
    span_ns: tuple[int, int, int]  # first packet, forward and end, on the unit's clock
    clock: tuple[int, ...]  # a row of `TURN_CLOCK`


class TurnIndex:
    def __init__(self, sensor: str, model: Model | None) -> None:
        self.sensor = sensor  # as sentences call it
        self.stream = VelodyneStream(sensor, model)
        self.error: InputError | None = None  # the last reason why packets could not be followed
        self._entries: list[_Entry] = []
        self._fed = self._packets = self._points = self._lost = self._late = self._repeated = 0
        self._given_up = False

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def clocks(self) -> Table:
        return np.array([entry.clock for entry in self._entries], TURN_CLOCK)

    @property
    def lacks_table(self) -> bool:
        found = self.stream.format
        return found is not None and found.model.lasers == 64 and self.stream.status.laser_table is None

    def feed(self, rows: Bytes, host_ns: Integers, places: Integers) -> None:
        self._fed += len(rows)
        self._follow(lambda: self.stream.feed(rows, host_ns, places))
        if self.stream.clock_run > _MOST_CLOCK_STEPS + self._fed // 50:
            self._given_up, self._entries = True, []
            self.error = InputError(
                f"{self.sensor}: its clock jumps every few packets, as when two units share one address and "
                "port. Give each its own, and record again."
            )

    def finish(self) -> None:
        self._follow(self.stream.flush)

    def lidar(self, ahead_ns: Integers, table: str | None, fetch: Callable[[Integers], Bytes]) -> LidarStream:
        """`ahead_ns` takes each turn from the unit's clock to instants. `fetch` gives packets by place."""
        found, entries, sensor = self.stream.format, self._entries, self.sensor
        assert found is not None
        table = table or self.stream.status.laser_table
        decoder = cache(lambda: PointDecoder(sensor, found, table))
        starts_ns, times_ns, ends_ns = np.array([entry.span_ns for entry in entries]).T + ahead_ns

        def read(index: int) -> Scan:
            steps = np.frombuffer(zlib.decompress(entries[index].packed), np.int64)
            places, device_ns = steps.reshape(2, -1).cumsum(axis=1)
            rows = fetch(places)
            if not well_formed(rows).all():
                raise InputError(
                    f"{sensor}: the packets have changed since they were opened. Open them again."
                )
            return scan_from_packets(decoder(), rows, device_ns + ahead_ns[index], int(times_ns[index]))

        counts = self._packets, self._points, self._lost
        return LidarStream(times_ns, starts_ns, ends_ns, read, found.model.name, *counts)

    def notes(self, table: str | None) -> list[str]:
        stream, sensor = self.stream, self.sensor
        notes = [stream.format.note] if stream.format and stream.format.note else []
        unfollowed = self._fed - self._packets - self._late - self._repeated - stream.malformed
        for count, what in (
            (self._lost - self._late, "are missing"),
            (self._late, "came too late for their scan and are left out"),
            (self._repeated, "are repeats and are left out"),
            (stream.malformed, "are malformed and are left out"),
            (unfollowed, "came before the head turned steadily and are left out"),
        ):
            if count > 0:
                notes.append(f"{sensor}: {count:,} packets {what}.")
        if stream.clock_run:
            notes.append(
                f"{sensor}: its clock jumps {stream.clock_run} time(s), as it does when GPS arrives."
            )
        if self.lacks_table and table is None:
            notes.append(
                f"{sensor} carries no whole laser table. To read points, give it with --laser-table."
            )
        return notes

    def _follow(self, step: Callable[[], list[Turn]]) -> None:
        try:
            turns = [] if self._given_up else step()
        except InputError as error:  # a head that is spinning up can be identified from later packets
            self.error = error
            return
        for turn in turns:
            self._add(turn)

    def _add(self, turn: Turn) -> None:
        packets, found = turn.packets, self.stream.format
        assert found is not None
        steps = np.diff([packets.places, packets.device_ns], prepend=0)
        forward_ns = crossing_ns(packets, packets.device_ns, self.stream.forward_azimuth)
        end_ns = int(packets.device_ns[-1]) + round(found.period_ns)
        span_ns = int(packets.device_ns[0]), forward_ns, end_ns
        self._entries.append(_Entry(zlib.compress(steps.tobytes(), 1), span_ns, clock_reading(turn)))
        self._packets += len(packets)
        self._points += count_points(packets.rows, found)
        self._lost += turn.lost
        self._late += turn.late
        self._repeated += turn.repeated


def share_table(table: str | None, indexes: Sequence[TurnIndex]) -> list[str | None]:
    """For each LiDAR, the one table that the user gave if it is meant for that LiDAR."""
    if table is None or not indexes:
        return [None] * len(indexes)
    fitting, refusals = [], []
    for index in indexes:
        assert index.stream.format is not None
        try:
            check_table(index.sensor, index.stream.format.model, table)
            fitting.append(index)
        except InputError as error:
            refusals.append(error)
    if not fitting:
        raise refusals[0]
    # An HDL-64E's table suits one unit alone, so it goes to the first that has none of its own.
    if table.count("laser_id") == 64:
        fitting = [next((index for index in fitting if index.lacks_table), fitting[0])]
    return [table if index in fitting else None for index in indexes]
