"""What a Velodyne says of itself: its GPS state, the date, and an HDL-64E's laser table."""

import re
import warnings
from datetime import UTC, datetime
from enum import StrEnum

import numpy as np
from velodyne_decoder import hdl64e

from drivers.velodyne.laser_table import table_text
from drivers.velodyne.packets import Packets, fields
from foundation.arrays import Bytes, Integers
from foundation.timescales import HOUR, SECOND

TABLE_PACKETS = 4160
TABLE_BYTES = 1820
FIXED_TYPES = b"HMSDNYGTV"
_IS_FIXED = np.isin(np.arange(256), list(FIXED_TYPES))
_RMC = re.compile(rb"\$G.RMC,(\d\d)(\d\d)(\d\d)[\d.]*,([AV]),(?:[^,]*,){6}(\d\d)(\d\d)(\d\d)")


class GpsState(StrEnum):
    LOCKED = "PPS and NMEA"
    NO_PPS = "NMEA but no PPS"
    NO_NMEA = "PPS but no NMEA"
    NONE = "neither PPS nor NMEA"


_STATES = {ord("A"): GpsState.LOCKED, ord("V"): GpsState.NO_PPS, ord("P"): GpsState.NO_NMEA}


class Status:
    """Follows an HDL-64E's status bytes, or another model's position packets."""

    def __init__(self) -> None:
        self.gps = GpsState.NONE
        self.laser_table: str | None = None
        self.warning_bits = 0  # bit 0: dirty lens, 1: too hot, 2: too cold
        self._hour_ns: int | None = None
        self._table = _TableCollector()

    @property
    def utc_ahead_ns(self) -> int | None:
        """UTC minus `Packets.device_ns`, a whole number of hours; None unless the unit is on GPS time."""
        return self._hour_ns if self.gps is GpsState.LOCKED else None

    def clock_stepped(self) -> None:
        self._hour_ns = None
        self._table = _TableCollector()

    def read_status_bytes(self, packets: Packets, period_ns: float) -> None:
        kinds, values = fields(packets.rows)["mode"], fields(packets.rows)["product"]
        if self.laser_table is None:
            self.laser_table = self._table.add(kinds, values, packets.device_ns, period_ns)
        latest = dict(zip(kinds[-80:].tobytes(), values[-80:].tolist(), strict=True))
        self.warning_bits = latest.get(ord("W"), self.warning_bits)
        if ord("G") in latest:
            self.gps = _STATES.get(latest[ord("G")], GpsState.NONE)
        start = kinds.tobytes().rfind(b"HMSDNY")
        if start >= 0:
            hour, minute, second, day, month, year = values[start : start + 6].tolist()
            self._read_date((year, month, day, hour, minute, second), int(packets.device_ns[start]))

    def read_position_packet(self, payload: bytes, device_ns: int) -> None:
        """`device_ns` is that of a data packet sent at about the same time."""
        sentence = _RMC.search(payload, 206)
        has_time, has_pulse = bool(sentence and sentence[4] == b"A"), payload[202] == 2
        states = [[GpsState.NONE, GpsState.NO_NMEA], [GpsState.NO_PPS, GpsState.LOCKED]]
        self.gps = states[has_time][has_pulse]
        if sentence:
            hour, minute, second, day, month, year = (int(sentence[group]) for group in (1, 2, 3, 5, 6, 7))
            self._read_date((year, month, day, hour, minute, second), device_ns)

    def _read_date(self, date: tuple[int, int, int, int, int, int], device_ns: int) -> None:
        # The fields come in different packets. A mixture of old and new is an hour or a day out only near
        # the top of the hour, and elsewhere disagrees with the counter.
        year, month, day, hour, minute, second = date
        try:
            stated_ns = (
                int(datetime(2000 + year, month, day, hour, minute, second, tzinfo=UTC).timestamp()) * SECOND
            )
        except ValueError:
            return
        ahead_ns = round((stated_ns - device_ns) / HOUR) * HOUR
        turning = min(device_ns % HOUR, -device_ns % HOUR) < 1.1 * SECOND
        if self.gps is not GpsState.LOCKED:
            self._hour_ns = None
        elif abs(stated_ns - device_ns - ahead_ns) < 3 * SECOND and not turning:
            self._hour_ns = ahead_ns


class _TableCollector:
    """Places each status byte by its packet's time, so that the next pass fills in what this one lost."""

    def __init__(self) -> None:
        self._kinds = np.zeros(TABLE_PACKETS, np.uint8)
        self._values = np.zeros(TABLE_PACKETS, np.uint8)
        self._last: tuple[int, int] | None = None  # a packet's time and place

    def add(self, kinds: Bytes, values: Bytes, device_ns: Integers, period_ns: float) -> str | None:
        last_ns, last_place = self._last or (int(device_ns[0]), 0)
        # The counter is in whole microseconds, but the true period is six columns of 48 µs or three of 57.6 µs.
        exact_ns = min((288_000, 172_800, 345_600, 144_000), key=lambda known: abs(known - period_ns))
        strides = np.rint(np.diff(device_ns, prepend=last_ns) / exact_ns).astype(np.int64)
        places = (last_place + np.cumsum(strides)) % TABLE_PACKETS
        self._last = int(device_ns[-1]), int(places[-1])
        self._kinds[places], self._values[places] = kinds, values
        in_table = (self._kinds != 0) & ~_IS_FIXED[self._kinds]
        if in_table.sum() != TABLE_BYTES:
            return None
        table = _parse_table(self._kinds[in_table], self._values[in_table])
        if table is None:
            self._kinds[:] = 0
        return table


def _parse_table(kinds: Bytes, values: Bytes) -> str | None:
    start = (2 * values.tobytes()).find(b"UNIT#")
    pairs = [(kind, 1) for kind in FIXED_TYPES]  # the library wants a date; ours is read elsewhere
    pairs += zip(np.roll(kinds, -start).tolist(), np.roll(values, -start).tolist(), strict=True)
    try:
        with warnings.catch_warnings(action="ignore"):
            status = hdl64e.read_status_info(bytes([0, 0, 0, 0, *pair]) for pair in pairs)
        if status["Calibration Time"] is None:  # the unit stores none
            return None
        return table_text(hdl64e.status_info_to_calib_dict(status)["lasers"], 0.002)
    except ValueError:
        return None
