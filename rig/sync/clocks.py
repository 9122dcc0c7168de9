"""The rig's time, and each sensor's clock against it.

The recorder works on a *timeline* that never jumps. When the truth about UTC changes, as when GPS first
arrives, only `RigClock.utc_ahead_ns` changes, so frames that are on their way are not torn apart.
"""

import threading
from collections.abc import Callable
from typing import Literal, NamedTuple

from foundation.timescales import MILLISECOND, SECOND
from rig.sync.clock_fit import ClockFit
from rig.sync.states import ClockState, Reference

Kind = Literal["imu", "lidar", "camera"]
_AUTHORITY: tuple[Kind, ...] = ("imu", "lidar", "camera")  # who is believed about the second
_PRECISION: tuple[Kind, ...] = ("lidar", "camera", "imu")  # and about its fraction
STALE_NS = 1500 * MILLISECOND
AGREEMENT_NS = 2 * MILLISECOND
NCOM_AGREEMENT_NS = 25 * MILLISECOND  # its packets leave the unit late, by an amount that is not stated
GREATEST_SLEW_NS = MILLISECOND  # in one update; less than frames may differ and still be matched
STEP_NS = 500 * MILLISECOND
KNOWN_ERRORS_S = {
    1: "its NMEA sentence comes too early or too late for its pulse",
    18: "it mistakes GPS time and UTC",
    19: "it mistakes GPS time and TAI",
    37: "it mistakes TAI and UTC",
}


class Verdict(NamedTuple):
    state: ClockState
    ahead_ns: int | None = None  # timeline minus device, where the device keeps the time itself
    error_s: int = 0  # whole seconds by which it is ahead of UTC


class _Line(NamedTuple):
    host_ns: int
    time_ns: int
    gain: float  # on the host, in each of its seconds


class SensorClock:
    """Its sensor's thread observes and converts; `RigClock.update` judges."""

    def __init__(self, name: str, kind: Kind, rig: RigClock) -> None:
        self.name, self.kind = name, kind
        self.fit = ClockFit()
        self.claim_ns: int | None = None  # UTC minus its clock, if it says that it is synchronized
        self.ptp_status: str | None = None
        self.verdict = Verdict(ClockState.FITTED)
        self.disagreement_ns: int | None = None  # of what it claims, with the rig's time
        self._rig = rig

    def jumped(self, device_ns: int, host_ns: int) -> None:
        with self._rig.lock:
            self.fit.restart(device_ns, host_ns)
            self.verdict = Verdict(ClockState.FITTED)

    def to_timeline(self, device_ns: int) -> int:
        ahead_ns = self.verdict.ahead_ns
        return self._rig.at(self.fit.host_of(device_ns)) if ahead_ns is None else device_ns + ahead_ns

    def to_device(self, time_ns: int) -> int:
        ahead_ns = self.verdict.ahead_ns
        return self.fit.device_of(self._rig.host_of(time_ns)) if ahead_ns is None else time_ns - ahead_ns


class RigClock:
    def __init__(self, monotonic_ns: Callable[[], int], wall_ns: int) -> None:
        """The wall clock is read this once, so that its later steps do no harm."""
        self.monotonic_ns = monotonic_ns
        self.lock = threading.Lock()
        self.reference = Reference.HOST
        self.utc_ahead_ns = 0
        self.sensors: dict[str, SensorClock] = {}
        self._line = _Line(monotonic_ns(), wall_ns, 0.0)
        self._best_authority = len(_AUTHORITY)
        self._ncom_delay_ns = 0

    def add(self, name: str, kind: Kind) -> SensorClock:
        return self.sensors.setdefault(name, SensorClock(name, kind, self))

    def now(self) -> int:
        return self.at(self.monotonic_ns())

    def at(self, host_ns: int) -> int:
        line = self._line
        return line.time_ns + (host_ns - line.host_ns) + round((host_ns - line.host_ns) * line.gain)

    def host_of(self, time_ns: int) -> int:
        line = self._line
        return line.host_ns + (time_ns - line.time_ns) - round((time_ns - line.time_ns) * line.gain)

    def next_tick(self, after_ns: int, period_ns: int) -> int:
        """The first multiple of the period, in UTC, after an instant of the timeline."""
        return after_ns + period_ns - (after_ns + self.utc_ahead_ns) % period_ns

    def update(self) -> None:
        """Follow the best clock there is, and judge the others by it. Call it about ten times a second."""
        with self.lock:
            host_ns = self.monotonic_ns()
            own_master = any(clock.ptp_status == "Master" for clock in self.sensors.values())
            claims = {
                clock: clock.fit.device_of(host_ns) + claim_ns
                for clock in self.sensors.values()
                if (claim_ns := clock.claim_ns) is not None
                and clock.fit.steady
                and host_ns - clock.fit.seen_ns < STALE_NS
                and not (own_master and clock.kind == "camera")
            }
            self._follow(claims, host_ns)
            utc_ns = self.at(host_ns) + self.utc_ahead_ns
            for clock in self.sensors.values():
                clock.disagreement_ns = claims[clock] - utc_ns if clock in claims else None
                clock.verdict = self._judge(clock, own_master)

    def _follow(self, claims: dict[SensorClock, int], host_ns: int) -> None:
        believed_ns = self.at(host_ns) + self.utc_ahead_ns
        stated = {clock: utc_ns - clock.verdict.error_s * SECOND for clock, utc_ns in claims.items()}
        # Once a better witness has been heard, a lesser one may carry its time on but not overturn it.
        eligible = [
            clock
            for clock in stated
            if _AUTHORITY.index(clock.kind) <= self._best_authority
            or abs(stated[clock] - believed_ns) < (STEP_NS if clock.kind == "lidar" else AGREEMENT_NS)
        ]
        if not eligible:
            self.reference = Reference.HOST if self.reference is Reference.HOST else Reference.HOLDOVER
            return
        authority = min(eligible, key=lambda clock: _AUTHORITY.index(clock.kind))
        self._best_authority = min(self._best_authority, _AUTHORITY.index(authority.kind))
        agreeing = [clock for clock in stated if abs(stated[clock] - stated[authority]) < NCOM_AGREEMENT_NS]
        leader = min(agreeing, key=lambda clock: _PRECISION.index(clock.kind))
        if authority.kind == "imu" and leader is not authority:
            self._ncom_delay_ns = stated[leader] - stated[authority]
        error_ns = stated[leader] + self._ncom_delay_ns * (leader.kind == "imu") - believed_ns
        if self.reference is Reference.HOST or abs(error_ns) > STEP_NS:
            self.utc_ahead_ns += error_ns
            error_ns = 0
        slew_ns = max(-GREATEST_SLEW_NS, min(GREATEST_SLEW_NS, error_ns))
        self._line = _Line(host_ns, self.at(host_ns) + slew_ns, leader.fit.drift_ppm * 1e-6)
        self.reference = Reference.PTP if authority.kind == "camera" else Reference.GPS

    def _judge(self, clock: SensorClock, own_master: bool) -> Verdict:
        claim_ns, off_ns = clock.claim_ns, clock.disagreement_ns
        if claim_ns is None or off_ns is None:
            astray = own_master and clock.ptp_status in ("Master", "Slave")
            return Verdict(ClockState.OWN_MASTER if astray else ClockState.FITTED)
        error_s = round(off_ns / SECOND)
        tolerance_ns = NCOM_AGREEMENT_NS if clock.kind == "imu" else AGREEMENT_NS
        if abs(off_ns - error_s * SECOND) > tolerance_ns or (error_s and not explain_error(error_s)):
            return Verdict(ClockState.FITTED)
        state = ClockState.CORRECTED if error_s else ClockState.LOCKED
        return Verdict(state, claim_ns - error_s * SECOND - self.utc_ahead_ns, error_s)


def explain_error(error_s: int) -> str | None:
    """The usual cause of an error of this many seconds, if there is one."""
    return "it has the wrong hour or date" if error_s % 3600 == 0 else KNOWN_ERRORS_S.get(abs(error_s))
