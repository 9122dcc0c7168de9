"""A GPS/IMU's task."""

from collections import deque
from collections.abc import Callable

import numpy as np

from drivers.links import Arrivals, Link
from drivers.oxts import layout
from drivers.oxts.framing import PACKET_BYTES, NcomFramer
from drivers.oxts.ncom import (
    LEAD_IN_PACKETS,
    as_table,
    decode_events,
    decode_times,
    is_sample,
    latest_position_mode,
)
from foundation.arrays import Integers, Table
from foundation.errors import DeviceError
from foundation.timescales import MILLISECOND, SECOND
from rig.recorder.intake import Intake
from rig.settings.sections import ImuSection
from rig.storage.stamps import NcomStamp, TriggerStamp
from rig.sync.clocks import RigClock
from rig.sync.states import TriggerSource

POLL_NS = 23 * MILLISECOND  # no multiple of a packet's period, so that some polls come just after one
GATHER_NS = 100 * MILLISECOND
RETRY_NS = 500 * MILLISECOND
SILENT_NS = 2 * SECOND  # the unit pauses for a second as it initialises


class ImuTask:
    def __init__(
        self,
        name: str,
        section: ImuSection,
        pulse_channel: int | None,
        open_link: Callable[[], Link],
        clock: RigClock,
        intake: Intake,
    ) -> None:
        """`pulse_channel` is the NCOM channel that times the cameras' trigger line, if one is wired."""
        self.name, self.section = name, section
        self.clock = clock.add(name, "imu")
        self.link: Link | None = None
        self.problem: str | None = f"GPS/IMU {name} has not been opened yet."
        self.silent = True
        self.recent: Table = as_table([])  # the last few seconds' packets
        self.framer = NcomFramer()
        self.received_bytes = self.lost = 0
        self._pulse_channel, self._open_link, self._rig_clock, self._intake = (
            pulse_channel,
            open_link,
            clock,
            intake,
        )
        self._lead_in: deque[bytes] = deque(maxlen=LEAD_IN_PACKETS)
        self._arrivals = Arrivals([], [])
        self._packets: list[bytes] = []
        self._packet_host_ns: list[int] = []
        # On a serial line a packet is whole only after its last bit.
        self._transit_ns = 0 if section.serial_port is None else PACKET_BYTES * 10 * SECOND // section.baud
        self._gathered_ns = self._heard_ns = self._noise_bytes = self._pulse_ns = 0
        self._status = self._newest_ns = -1

    def step(self) -> int:
        now_ns = self._rig_clock.monotonic_ns()
        try:
            if self.link is None:
                self.link, self.problem, self._heard_ns = self._open_link(), None, now_ns
            self._receive(self.link, now_ns)
        except DeviceError as error:
            self.problem = str(error)
            self._fall_silent(self.problem)
            self._close_link()
        if now_ns - self._gathered_ns >= GATHER_NS or self.link is None:
            self._gather()
            self._gathered_ns = now_ns
        return POLL_NS if self.link else RETRY_NS

    def close(self) -> None:
        if self.link:
            self.step()
        self._gather()
        self._close_link()

    def _close_link(self) -> None:
        if self.link:
            self.link.close()
        self.link = None

    def _receive(self, link: Link, now_ns: int) -> None:
        for payload, host_ns in zip(*link.receive(), strict=True):
            self._arrivals.payloads.append(payload)
            self._arrivals.host_ns.append(host_ns)
            self.received_bytes += len(payload)
            for packet in self.framer.feed(payload):
                self._heard_ns = now_ns
                if packet not in self._lead_in and packet not in self._packets[-LEAD_IN_PACKETS:]:
                    self._packets.append(packet)
                    self._packet_host_ns.append(host_ns)
        if self._packets and self.silent:
            self.silent = False
            self._intake.note("connected", self.name, f"GPS/IMU {self.name} is sending.")
        elif now_ns - self._heard_ns > SILENT_NS:
            self._fall_silent(f"GPS/IMU {self.name} has fallen silent.")

    def _fall_silent(self, text: str) -> None:
        if not self.silent:
            self._intake.note("disconnected", self.name, text, fault=True)
        self.silent = True

    def _gather(self) -> None:
        arrivals, packets, host_ns = self._arrivals, self._packets, np.array(self._packet_host_ns, np.int64)
        self._arrivals, self._packets, self._packet_host_ns = Arrivals([], []), [], []
        if not arrivals.payloads:
            return
        self.recent = table = as_table([*self._lead_in, *packets])
        new = slice(len(self._lead_in), None)
        self._lead_in.extend(packets)
        all_ns = decode_times(table).utc_ns
        times_ns, statuses = all_ns[new], table["status"][new]
        timed_ns = times_ns[times_ns >= 0]
        self._follow_clock(times_ns, statuses, host_ns)
        self._follow_status([status for status in statuses.tolist() if status in layout.STATUS_NAMES])
        self._pass_on_pulses(table)
        noise_bytes, self._noise_bytes = (
            self.framer.skipped_bytes - self._noise_bytes,
            self.framer.skipped_bytes,
        )
        if noise_bytes:
            self._intake.report(
                "noise", self.name, f"GPS/IMU {self.name}: the line is noisy; packets are spoilt."
            )
        stamp = NcomStamp(
            time_ns=self._rig_clock.at(arrivals.host_ns[-1]),
            stored=1,
            first_utc_ns=int(timed_ns.min()) if len(timed_ns) else -1,
            last_utc_ns=int(timed_ns.max(initial=-1)),
            samples=int(is_sample(table[new]).sum()),
            posed=int(((times_ns >= 0) & (statuses >= layout.LOCKING)).sum()),
            lost=self._count_lost(all_ns[all_ns >= 0], timed_ns),
            noise_bytes=noise_bytes,
            status=self._status,
            position_mode=latest_position_mode(table),
            clock=self.clock.verdict.state,
        )
        self.lost += stamp.lost
        self._intake.add_ncom(self.name, stamp, arrivals)

    def _follow_clock(self, times_ns: Integers, statuses: Table, host_ns: Integers) -> None:
        # In every other state the unit's output runs up to a second late.
        prompt = (statuses == layout.LOCKED) & (times_ns >= 0)
        if prompt.any():
            best = int((host_ns[prompt] - times_ns[prompt]).argmin())
            self.clock.fit.observe(int(times_ns[prompt][best]), int(host_ns[prompt][best]) - self._transit_ns)
            self.clock.claim_ns = 0

    def _follow_status(self, statuses: list[int]) -> None:
        if statuses and (status := statuses[-1]) != self._status:
            text = f"The state of GPS/IMU {self.name} is: {layout.STATUS_NAMES[status]}."
            worse = status > layout.LOCKED or status < self._status <= layout.LOCKED
            self._intake.note("navigation", self.name, text, fault=worse)
            self._status = status

    def _count_lost(self, known_ns: Integers, new_ns: Integers) -> int:
        """Negative when samples that were thought lost turn up late."""
        if not len(new_ns) or len(known_ns) < 10:
            return 0
        before_ns, self._newest_ns = self._newest_ns, max(self._newest_ns, int(new_ns.max()))
        period_ns = max(float(np.median(np.diff(known_ns))), MILLISECOND)
        timed_since = (
            len(new_ns) if before_ns < 0 else int((known_ns > before_ns).sum() + (new_ns <= before_ns).sum())
        )
        return 0 if before_ns < 0 else round((self._newest_ns - before_ns) / period_ns) - timed_since

    def _pass_on_pulses(self, table: Table) -> None:
        if self._pulse_channel is None or self.clock.verdict.ahead_ns is None:
            return
        events = decode_events(table)
        for time_ns in events["time_ns"][events["channel"] == self._pulse_channel].tolist():
            if time_ns > self._pulse_ns:
                self._pulse_ns = time_ns
                self._intake.add_trigger(TriggerStamp(self.clock.to_timeline(time_ns), TriggerSource.LINE, 1))
