"""Following one camera's clock, through PTP locking, losing its master and jumping."""

from drivers.basler.camera import BaslerCamera
from drivers.basler.clock import PtpState
from foundation.timescales import (
    GPS_EPOCH_NS,
    MICROSECOND,
    MILLISECOND,
    SECOND,
    TAI_MINUS_GPS_S,
    gps_minus_utc_s,
)
from rig.sync.clocks import RigClock

READ_EVERY_NS = 250 * MILLISECOND
JUMP_NS = 2 * MILLISECOND
GREATEST_PTP_OFFSET_NS = 100 * MICROSECOND  # ptp4l with software timestamps holds a few tens
EARLIEST_REAL_DATE_NS = 1_577_836_800 * SECOND  # 2020; a master with no source of time counts from 1970
IN_FLIGHT_NS = 5 * SECOND


class CameraTime:
    def __init__(self, name: str, rig: RigClock, timescale: str, period_ns: int) -> None:
        self.clock = rig.add(name, "camera")
        self.ptp: PtpState | None = None
        self.locked_since_ns: int | None = None  # host time since which it has followed a master closely
        self.jumps = 0
        self._rig, self._timescale = rig, timescale
        self._surprise_ns = min(period_ns // 4, 25 * MILLISECOND)
        self._read_ns = self._latency_ns = self._jumped_ns = 0
        self._quickest_ns = SECOND
        self._old_behind_ns: int | None = None  # host minus camera before the last jump

    def follow(self, camera: BaslerCamera, at_once: bool = False) -> None:
        now_ns = self._rig.monotonic_ns()
        if not camera.clock.present or (now_ns - self._read_ns < READ_EVERY_NS and not at_once):
            return
        self._read_ns = now_ns
        device_ns, host_ns, uncertainty_ns = camera.read_clock()
        self._quickest_ns = min(self._quickest_ns, uncertainty_ns)
        fit = self.clock.fit
        # The fit wants readings that are only ever late.
        late_host_ns = host_ns + uncertainty_ns - self._quickest_ns
        if fit.ready and abs(fit.host_of(device_ns) - host_ns) > uncertainty_ns + JUMP_NS:
            self._old_behind_ns, self._jumped_ns = fit.seen_ns - fit.device_of(fit.seen_ns), host_ns
            self.jumps += 1
            self.clock.jumped(device_ns, late_host_ns)
        else:
            fit.observe(device_ns, late_host_ns)
        self._read_ptp(camera, device_ns, now_ns)

    def lose(self) -> None:
        self.ptp = self.locked_since_ns = self.clock.ptp_status = self.clock.claim_ns = None
        self._read_ns = 0

    def to_timeline(self, camera: BaslerCamera, device_ns: int, arrival_ns: int) -> int:
        # A frame that seems to have taken an unusual time on its way may be the first after a jump.
        if abs(arrival_ns - self.clock.fit.host_of(device_ns) - self._latency_ns) > self._surprise_ns:
            self.follow(camera, at_once=True)
        latency_ns = arrival_ns - self.clock.fit.host_of(device_ns)
        if self._old_behind_ns is not None and arrival_ns - self._jumped_ns < IN_FLIGHT_NS:
            old_latency_ns = arrival_ns - device_ns - self._old_behind_ns
            exposed_before = old_latency_ns >= 0 and arrival_ns - old_latency_ns <= self._jumped_ns
            nearer = abs(old_latency_ns - self._latency_ns) < abs(latency_ns - self._latency_ns)
            if exposed_before and (nearer or latency_ns < 0):
                return self._rig.at(device_ns + self._old_behind_ns)
        self._latency_ns = latency_ns
        return self.clock.to_timeline(device_ns)

    def _read_ptp(self, camera: BaslerCamera, device_ns: int, now_ns: int) -> None:
        self.ptp = ptp = camera.read_ptp()
        locked = ptp is not None and ptp.status == "Slave" and abs(ptp.offset_ns) < GREATEST_PTP_OFFSET_NS
        self.locked_since_ns = (self.locked_since_ns or now_ns) if locked else None
        self.clock.ptp_status = ptp.status if ptp else None
        tai_ahead_s = TAI_MINUS_GPS_S + gps_minus_utc_s(device_ns - GPS_EPOCH_NS - TAI_MINUS_GPS_S * SECOND)
        claim_ns = -tai_ahead_s * SECOND if self._timescale == "tai" else 0
        self.clock.claim_ns = claim_ns if locked and device_ns > EARLIEST_REAL_DATE_NS else None
