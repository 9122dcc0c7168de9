"""A simulated HDL-64E S3."""

from typing import Protocol

import numpy as np

from drivers.velodyne.packets import FULL_TURN, LOWER_BANK, PACKET, PACKET_BYTES, UPPER_BANK
from drivers.velodyne.status import TABLE_PACKETS
from foundation.arrays import Bytes, Floats, Integers
from foundation.timescales import HOUR, MICROSECOND, SECOND
from rig.simulation.devices.lasers import Lasers
from rig.simulation.scenario import Scenario, covers

POWER_ON_NS = 946_684_800 * SECOND  # without GPS its clock starts on 2000-01-01
FREE_DRIFT = 58e-6  # five seconds a day


class Echoes(Protocol):
    def echoes(self, lidar: SimulatedVelodyne, true_s: Floats, turns: Floats) -> tuple[Integers, Bytes]:
        """Raw distances and intensities, (N, 64), of the columns that begin at these times and head positions."""


class SimulatedVelodyne:
    def __init__(self, scenario: Scenario, name: str, world: Echoes) -> None:
        self.name, self.scenario, self._world = name, scenario, world
        self.lasers = Lasers.made_up(scenario.random("lasers"))
        self._dual = scenario.settings.dual_return
        self.column_ns = 57_600 if self._dual else 48_000
        self._columns = 3 if self._dual else 6
        self._kinds, self._values = self.lasers.status_cycle(self._dual, 600)

    @property
    def firing_delays_s(self) -> Floats:
        """Of each laser, after the start of its column."""
        laser = np.arange(64) % 32
        within_us = [0, 1.3, 2.5, 3.7] if self._dual else [0, 1.26, 2.46, 3.66]
        return laser // 4 * self.column_ns / 8 / SECOND + np.array(within_us)[laser % 4] * 1e-6

    def packets(self, start_ns: int, end_ns: int) -> tuple[Bytes, Integers]:
        period_ns = self._columns * self.column_ns
        numbers = np.arange(-(-start_ns // period_ns), -(-end_ns // period_ns))
        true_ns = numbers * period_ns
        column_s = (true_ns[:, None] + np.arange(self._columns) * self.column_ns).ravel() / SECOND
        turns = self.scenario.head_turns(column_s)
        packets = np.zeros(len(numbers), PACKET)
        blocks, repeats = packets["blocks"], 1 + self._dual
        blocks["bank"] = [UPPER_BANK, LOWER_BANK] * 6
        blocks["azimuth"] = np.repeat(np.rint(turns * FULL_TURN) % FULL_TURN, 2 * repeats).reshape(-1, 12)
        distances, intensities = self._world.echoes(self, column_s, turns)
        blocks["returns"]["distance"] = np.repeat(distances, repeats, axis=0).reshape(-1, 12, 32)
        blocks["returns"]["intensity"] = np.repeat(intensities, repeats, axis=0).reshape(-1, 12, 32)
        clock_ns, locked = self._clock(true_ns)
        packets["counter_us"] = clock_ns % HOUR // MICROSECOND
        packets["mode"] = self._kinds[numbers % TABLE_PACKETS]
        packets["product"] = self._status_values(numbers, clock_ns, locked)
        return packets.view(np.uint8).reshape(-1, PACKET_BYTES), true_ns + period_ns

    def _clock(self, true_ns: Integers) -> tuple[Integers, Integers]:
        clock_ns, locked = self.scenario.start_utc_ns + true_ns, np.ones(len(true_ns), np.int64)
        for fault in self.scenario.faults(self.name, "clock-error"):
            clock_ns += covers(fault, true_ns) * round(fault.amount_s * SECOND)
        for fault in self.scenario.faults(self.name, "no-gps", "tunnel"):
            within = covers(fault, true_ns)
            if fault.start_s == 0:
                clock_ns[within] = POWER_ON_NS + 1234 * SECOND + 567_000_000 + true_ns[within]
            clock_ns[within] += ((true_ns[within] - fault.start_s * SECOND) * FREE_DRIFT).astype(np.int64)
            locked[within] = 0
        return clock_ns, locked

    def _status_values(self, numbers: Integers, clock_ns: Integers, locked: Integers) -> Integers:
        seconds = clock_ns // SECOND
        days = (seconds // 86400).astype("datetime64[D]")
        months = days.astype("datetime64[M]")
        day, month = (days - months).astype(np.int64) + 1, months.astype(np.int64)
        changing = [
            seconds // 3600 % 24,
            seconds // 60 % 60,
            seconds % 60,
            day,
            month % 12 + 1,
            month // 12 - 30,
        ]
        return np.choose(
            np.minimum(numbers % 16, 7), [*changing, locked * ord("A"), self._values[numbers % TABLE_PACKETS]]
        )
