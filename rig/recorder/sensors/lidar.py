"""A LiDAR's task. It never decodes points: the decoder holds the interpreter lock, which the trigger needs."""

from collections.abc import Callable

import numpy as np

from drivers.links import Arrivals, Link
from drivers.velodyne.laser_table import read_laser_table
from drivers.velodyne.models import MODELS, StreamFormat
from drivers.velodyne.packets import (
    FULL_TURN,
    PACKET_BYTES,
    POSITION_PACKET_BYTES,
    Packets,
    as_rows,
    azimuths,
)
from drivers.velodyne.points import count_points
from drivers.velodyne.stream import VelodyneStream
from drivers.velodyne.turns import Turn, crossing_ns
from foundation.arrays import Bytes, Integers
from foundation.errors import DeviceError, InputError
from foundation.timescales import MICROSECOND, MILLISECOND
from rig.recorder.intake import Intake
from rig.recorder.triggers.head import HeadTracker
from rig.settings.sections import LidarSection
from rig.storage.manifest import LidarEntry
from rig.storage.stamps import ScanStamp
from rig.sync.clocks import RigClock

POLL_NS = 20 * MILLISECOND
SMALL_BUFFER_BYTES = 2 << 20  # Linux's default is a tenth of this, and holds 30 to 50 ms
RETRY_NS = 500 * MILLISECOND
SILENT_NS = 400 * MILLISECOND
MOST_POSITION_PACKETS = 1000


class LidarTask:
    def __init__(
        self,
        name: str,
        section: LidarSection,
        forward_deg: float,
        open_links: Callable[[], list[Link]],
        clock: RigClock,
        intake: Intake,
    ) -> None:
        self.name, self.section = name, section
        self.clock = clock.add(name, "lidar")
        self.stream = VelodyneStream(f"LiDAR {name}", MODELS.get(section.model or ""), forward_deg)
        self.head = HeadTracker(self.stream.forward_azimuth)
        self.links: list[Link] = []
        self.problem: str | None = f"LiDAR {name} has not been opened yet."
        self.silent = True
        self.received = self.lost = 0
        self.latest: tuple[Bytes, Integers] | None = None  # the last turn's packets, and their instants
        self._given_table = read_laser_table(section.laser_table) if section.laser_table else None
        self._forward_deg, self._open_links, self._rig_clock, self._intake = (
            forward_deg,
            open_links,
            clock,
            intake,
        )
        self._positions = Arrivals([], [])
        self._offset_ns = round(section.time_offset_us * MICROSECOND)
        self._clock_run = -1
        self._heard_ns = 0

    @property
    def laser_table(self) -> str | None:
        return self._given_table or self.stream.status.laser_table

    @property
    def entry(self) -> LidarEntry | None:
        if (found := self.stream.format) is None:
            return None
        return LidarEntry(found.model.name, found.dual, found.period_ns, found.step, self._forward_deg)

    def step(self) -> int:
        try:
            if not self.links:
                self.links, self.problem = self._open_links(), None
        except DeviceError as error:
            self.problem = str(error)
            return RETRY_NS
        try:
            self._receive()
        except InputError as error:
            self.problem = str(error)
            self._intake.report("unreadable", self.name, self.problem)
        small = getattr(self.links[0], "buffer_bytes", SMALL_BUFFER_BYTES) < SMALL_BUFFER_BYTES
        return POLL_NS // 4 if small else POLL_NS

    def next_crossing(self, after_ns: int) -> int | None:
        """When the head will next face forward, on the timeline, if it can be foretold."""
        if self.silent or not self.clock.fit.ready:
            return None
        device_ns = self.head.next_crossing(self.clock.to_device(after_ns - self._offset_ns))
        return None if device_ns is None else self.clock.to_timeline(device_ns) + self._offset_ns

    def close(self) -> None:
        if self.links:
            self.step()
            self._flush()
        for link in self.links:
            link.close()

    def _receive(self) -> None:
        data, *others = (link.receive() for link in self.links)
        whole = [at for at, payload in enumerate(data.payloads) if len(payload) == PACKET_BYTES]
        now_ns = self._rig_clock.monotonic_ns()
        if whole:
            if self.silent:
                self._intake.note("connected", self.name, f"LiDAR {self.name} is sending.")
            self.silent, self._heard_ns = False, now_ns
            rows = as_rows([data.payloads[at] for at in whole])
            self._store(self.stream.feed(rows, np.array(data.host_ns, np.int64)[whole]))
            if self.stream.newest and self.stream.format:
                self.problem = None
                self._follow_clock(self.stream.newest, self.stream.clock_run, self.stream.format)
                self.clock.claim_ns = self.stream.status.utc_ahead_ns
                self.head.add(self.stream.newest, self.stream.format)
        elif not self.silent and now_ns - self._heard_ns > SILENT_NS:
            self.silent = True
            self._intake.note("disconnected", self.name, f"LiDAR {self.name} has fallen silent.", fault=True)
            self._flush()
        for arrivals in others if len(whole) == len(data.payloads) else (data, *others):
            for payload, host_ns in zip(*arrivals, strict=True):
                if (
                    len(payload) == POSITION_PACKET_BYTES
                    and len(self._positions.payloads) < MOST_POSITION_PACKETS
                ):
                    self.stream.feed_position(payload)
                    self._positions.payloads.append(payload)
                    self._positions.host_ns.append(host_ns)

    def _flush(self) -> None:
        try:
            self._store(self.stream.flush())
        except InputError as error:
            self.problem = str(error)

    def _follow_clock(self, packets: Packets, clock_run: int, stream: StreamFormat) -> None:
        promptest = int((packets.host_ns - packets.device_ns).argmin())
        # A packet is stamped at its first firing and sent after its last.
        reading = int(packets.device_ns[promptest]), int(packets.host_ns[promptest] - stream.period_ns)
        if clock_run == self._clock_run:
            self.clock.fit.observe(*reading)
            return
        if self._clock_run >= 0:
            self._intake.note("clock", self.name, f"The clock of LiDAR {self.name} jumped.")
            self.head.carry_over(reading[0], self.clock.fit.device_of(reading[1]), stream.period_ns)
        self._clock_run = clock_run
        self.clock.jumped(*reading)

    def _store(self, turns: list[Turn]) -> None:
        stream = self.stream.format
        for turn in turns:
            assert stream is not None
            packets = turn.packets
            if turn.clock_run != self._clock_run:
                self._follow_clock(packets, turn.clock_run, stream)
            first_ns = int(packets.device_ns[0])
            times_ns = packets.device_ns - first_ns + self.clock.to_timeline(first_ns) + self._offset_ns
            self.latest = packets.rows, times_ns
            self.received += len(packets)
            self.lost += turn.lost
            stamp = ScanStamp(
                time_ns=crossing_ns(packets, times_ns, self.stream.forward_azimuth),
                start_ns=int(times_ns[0]),
                end_ns=int(times_ns[-1] + stream.period_ns),
                stored=1,
                packets=len(packets),
                points=count_points(packets.rows, stream),
                lost=turn.lost,
                late=turn.late,
                repeated=turn.repeated,
                missing=_missing_packets(packets, stream),
                clock=self.clock.verdict.state,
                reference=self._rig_clock.reference,
            )
            positions, self._positions = self._positions, Arrivals([], [])
            self._intake.add_scan(self.name, stamp, packets, times_ns, positions)
            if turn.lost:
                self._intake.report(
                    "lost", self.name, f"LiDAR {self.name} lost {turn.lost} packets of a turn."
                )


def _missing_packets(packets: Packets, stream: StreamFormat) -> int:
    """How many more a whole turn would have, judged by the holes in azimuth."""
    seen = np.sort(azimuths(packets.rows))
    steps = np.diff(seen, append=seen[0] + FULL_TURN)
    usual = float(np.median(steps[:-1])) if len(seen) > 20 else stream.step
    holes = np.maximum(np.rint(steps / max(usual, 1.0)) - 1, 0)
    # A turn is no whole number of packets, so the seam behind the vehicle may be up to two steps wide.
    holes[np.abs(azimuths(packets.rows[-1:]) - seen).argmin()] -= 1
    return max(0, int(holes.clip(0).sum() - (1.05 * stream.blind / stream.step + 2) * bool(stream.blind)))
