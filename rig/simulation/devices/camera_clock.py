"""A simulated camera's clock, and the PTP that may discipline it."""

from typing import NamedTuple

from foundation.timescales import GPS_EPOCH_NS, MILLISECOND, SECOND, TAI_MINUS_GPS_S, gps_minus_utc_s
from rig.simulation.scenario import Scenario

FIRST_LOCK_NS = 300 * MILLISECOND
RELOCK_NS = 2 * SECOND  # after a power cut
HOLDOVER_DRIFT = 4e-6
GRANDMASTER_ID = 0x0050C2FFFE000001


class Reading(NamedTuple):
    clock_ns: int
    status: str


class SimulatedClock:
    def __init__(self, scenario: Scenario, name: str) -> None:
        self._scenario, self._name = scenario, name
        random = scenario.random(f"clock {name}")
        self._uptime_ns = int(random.integers(100 * SECOND, 9000 * SECOND))
        self._drift = float(random.uniform(-30e-6, 30e-6))
        self.offset_ns = int(random.integers(-300, 300))  # from its master
        self._first = name == next(iter(scenario.rig.cameras))
        self._tai_ahead_ns = (
            TAI_MINUS_GPS_S + gps_minus_utc_s(scenario.start_utc_ns - GPS_EPOCH_NS)
        ) * SECOND
        self._locks_ns: int | None = None
        self._lock_takes_ns = FIRST_LOCK_NS

    @property
    def ptp_on(self) -> bool:
        return self._locks_ns is not None

    def switch_ptp(self, on: bool, true_ns: int) -> None:
        self._locks_ns = true_ns + self._lock_takes_ns if on else None

    def power_on(self, true_ns: int) -> None:
        self._uptime_ns, self._locks_ns, self._lock_takes_ns = SECOND - true_ns, None, RELOCK_NS

    def read(self, true_ns: int) -> Reading:
        scenario = self._scenario
        own_ns = self._uptime_ns + true_ns + round(true_ns * self._drift)
        if self._locks_ns is None or true_ns < self._locks_ns:
            return Reading(own_ns, "Listening" if self.ptp_on else "Disabled")
        if scenario.fault_at(true_ns, self._name, "own-master"):
            return Reading(own_ns, "Master")
        shared_ns = scenario.start_utc_ns + self._tai_ahead_ns + true_ns + self.offset_ns
        if fault := scenario.fault_at(true_ns, self._name, "clock-error"):
            shared_ns += round(fault.amount_s * SECOND)
        if not (fault := scenario.fault_at(true_ns, self._name, "no-gps", "tunnel")):
            return Reading(shared_ns, "Slave")
        # With no grandmaster the first camera leads, from where the time stood or else from its power-on.
        if fault.start_s == 0:
            shared_ns = 4321 * SECOND + 98_765_432 + true_ns + self.offset_ns
        drifted_ns = round((true_ns - fault.start_s * SECOND) * HOLDOVER_DRIFT)
        return Reading(shared_ns + drifted_ns, "Master" if self._first else "Slave")
