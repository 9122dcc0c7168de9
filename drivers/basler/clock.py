"""A camera's clock: reading it, and its PTP state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from drivers.basler.features import Features
from foundation.timescales import SECOND

_LATCH = ("GevTimestampControlLatch", "TimestampLatch")
_LATCHED = ("GevTimestampValue", "TimestampLatchValue")
_PTP_SWITCH = ("GevIEEE1588", "PtpEnable")


class ClockReading(NamedTuple):
    device_ns: int
    host_ns: int  # the middle of the interval in which the camera read its clock
    uncertainty_ns: int  # half of that interval


@dataclass(frozen=True)
class PtpState:
    status: str  # Slave, Master, Listening, Uncalibrated and so on
    offset_ns: int
    parent: int | None  # the master's clock id


class CameraClock:
    def __init__(self, features: Features, use_ptp: bool) -> None:
        self._features = features
        switch = features.first(*_PTP_SWITCH)
        self.has_ptp = switch is not None
        if switch and use_ptp and not features.get(switch):  # setting it again would restart the search
            features.set(switch, True)
        self.ptp_on = bool(switch and features.get(switch))
        self.present = features.first(*_LATCH) is not None
        self.tick_hz: int = features.get("GevTimestampTickFrequency") or SECOND

    def to_ns(self, ticks: int) -> int:
        return ticks * SECOND // self.tick_hz

    def read(self, monotonic_ns: Callable[[], int]) -> ClockReading:
        """A latch takes effect after a varying delay, so the quicker of two is kept."""
        readings = []
        for _ in range(2):
            latch = self._features[self._features.need(*_LATCH)]
            before_ns = monotonic_ns()
            latch.Execute()
            half_ns = (monotonic_ns() - before_ns) // 2
            readings.append(
                ClockReading(self.to_ns(self._features.get(*_LATCHED)), before_ns + half_ns, half_ns)
            )
        return min(readings, key=lambda reading: reading.uncertainty_ns)

    def ptp(self) -> PtpState | None:
        if not self.ptp_on:
            return None
        features = self._features
        features.execute("GevIEEE1588DataSetLatch", "PtpDataSetLatch")
        return PtpState(
            features.get("GevIEEE1588StatusLatched", "PtpStatus"),
            features.get("GevIEEE1588OffsetFromMaster", "PtpOffsetFromMaster") or 0,
            features.get("GevIEEE1588ParentClockId", "PtpParentClockID"),
        )
