"""Offset and drift of a device's clock against the host's."""

from collections import deque
from itertools import combinations
from statistics import median
from typing import NamedTuple

from foundation.timescales import MILLISECOND, SECOND

BUCKET_NS = SECOND
BUCKETS = 16
STEP_NS = 25 * MILLISECOND  # more than drift or a serial line's delay explains
GREATEST_DRIFT = 500e-6  # crystals stay within 100 ppm; NTP may slew the host by more


class _Line(NamedTuple):
    device_ns: int
    host_ns: int
    drift: float  # host seconds gained in each device second


class ClockFit:
    """A line through pairs of readings.

    Delivery only ever delays a reading, so of each second's readings the promptest alone counts. One thread
    may observe while others convert.
    """

    def __init__(self) -> None:
        self._line: _Line | None = None
        self._promptest: deque[tuple[int, int]] = deque(maxlen=BUCKETS)  # (host, host - device)
        self._bucket_ends_ns = self._since_ns = self._agreed_ns = 0

    @property
    def ready(self) -> bool:
        return self._line is not None

    @property
    def steady(self) -> bool:
        """Whether the two clocks have kept pace for a while, which a file played at speed does not."""
        return self._line is not None and self._agreed_ns - self._since_ns >= SECOND // 2

    @property
    def seen_ns(self) -> int:
        """Host time of the last reading that agreed with the line."""
        return self._agreed_ns

    @property
    def drift_ppm(self) -> float:
        """How much faster than the host's the device's clock runs."""
        return -1e6 * self._line.drift if self._line else 0.0

    def observe(self, device_ns: int, host_ns: int) -> None:
        """The device's clock read `device_ns` at `host_ns` or a little before."""
        late_ns = host_ns - self.host_of(device_ns) if self._line else 0
        if late_ns > STEP_NS and host_ns - self._agreed_ns < SECOND:
            return  # held up on its way, unless it lasts
        if self._line is None or abs(late_ns) > STEP_NS:
            self.restart(device_ns, host_ns)
            return
        self._agreed_ns = host_ns
        reading = host_ns, host_ns - device_ns
        drift = self._line.drift
        if host_ns >= self._bucket_ends_ns:
            drift = self._measure_drift()
            self._promptest.append(reading)
            self._bucket_ends_ns = host_ns + BUCKET_NS
        elif reading[1] < self._promptest[-1][1]:
            self._promptest[-1] = reading
        else:
            return
        # The lower quartile, so that neither a slow second nor one freak reading moves the line.
        behind = sorted(gap + round(drift * (host_ns - at_ns)) for at_ns, gap in self._promptest)
        self._line = _Line(host_ns - behind[len(behind) // 4], host_ns, drift)

    def restart(self, device_ns: int, host_ns: int) -> None:
        """Forget the past, because the device's clock has jumped."""
        self._promptest.clear()
        self._promptest.append((host_ns, host_ns - device_ns))
        self._bucket_ends_ns = host_ns + BUCKET_NS
        self._since_ns = self._agreed_ns = host_ns
        self._line = _Line(device_ns, host_ns, 0.0)

    def host_of(self, device_ns: int) -> int:
        line = self._line
        assert line is not None
        elapsed_ns = device_ns - line.device_ns
        return line.host_ns + elapsed_ns + round(elapsed_ns * line.drift)

    def device_of(self, host_ns: int) -> int:
        line = self._line
        assert line is not None
        elapsed_ns = host_ns - line.host_ns
        return line.device_ns + elapsed_ns - round(elapsed_ns * line.drift / (1 + line.drift))

    def _measure_drift(self) -> float:
        pairs = combinations(self._promptest, 2)
        slopes = [(b[1] - a[1]) / (b[0] - a[0]) for a, b in pairs if b[0] - a[0] >= 2 * BUCKET_NS]
        return max(-GREATEST_DRIFT, min(GREATEST_DRIFT, median(slopes))) if slopes else 0.0
