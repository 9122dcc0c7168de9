"""What a Velodyne says of itself: its GPS state, the date, and an HDL-64E's laser table."""

import re
import warnings
from datetime import UTC, datetime
from enum import StrEnum

import numpy as np
from velodyne_decoder import hdl64e

from drivers.velodyne.laser_table import table_text
from drivers.velodyne.packets import Packets, changes, fields
from foundation.arrays import Bytes, Integers
from foundation.timescales import HOUR, SECOND

TABLE_PACKETS = 4160
TABLE_BYTES = 1820
FIXED_TYPES = b"HMSDNYGTV"
_RECENT_PACKETS = 80  # enough to hold the warning bits, which come in every 64th
_IN_TABLE = ~np.isin(np.arange(256), [0, *FIXED_TYPES])
_CALIBRATION_TIME = slice(-28, -22)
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
        self._heard: dict[int, tuple[int, int]] = {}  # by status type: the latest value, and its time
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
        columns = (column[-_RECENT_PACKETS:].tolist() for column in (kinds, values, packets.device_ns))
        recent = list(zip(*columns, strict=True))
        latest = {kind: value for kind, value, _ in recent}
        self.warning_bits = latest.get(ord("W"), self.warning_bits)
        if ord("G") in latest:
            self.gps = _STATES.get(latest[ord("G")], GpsState.NONE)
        for kind, value, device_ns in recent:
            self._heard[kind] = value, device_ns
            if kind == ord("Y"):
                self._read_date_bytes(period_ns)

    def read_position_packet(self, payload: bytes, device_ns: int) -> None:
        """`device_ns` is that of a data packet sent at about the same time."""
        sentence = _RMC.search(payload, 206)
        has_time, has_pulse = bool(sentence and sentence[4] == b"A"), payload[202] == 2
        states = [[GpsState.NONE, GpsState.NO_NMEA], [GpsState.NO_PPS, GpsState.LOCKED]]
        self.gps = states[has_time][has_pulse]
        if sentence:
            hour, minute, second, day, month, year = (int(sentence[group]) for group in (1, 2, 3, 5, 6, 7))
            self._read_date((year, month, day, hour, minute, second), device_ns)

    def _read_date_bytes(self, period_ns: float) -> None:
        heard = [self._heard[kind] for kind in b"HMSDNY" if kind in self._heard]
        if len(heard) < 6 or any(abs(at_ns - heard[-1][1]) > 8 * period_ns for _, at_ns in heard):
            return
        hour, minute, second, day, month, year = (value for value, _ in heard)
        # The fields come in different packets. These mixtures of old and new are an hour or a day out,
        # and all others disagree with the counter.
        if (minute, second) != (0, 0) and (hour, minute, second) != (23, 59, 59):
            self._read_date((year, month, day, hour, minute, second), heard[0][1])

    def _read_date(self, date: tuple[int, int, int, int, int, int], device_ns: int) -> None:
        year, month, day, hour, minute, second = date
        try:
            stated_ns = (
                int(datetime(2000 + year, month, day, hour, minute, second, tzinfo=UTC).timestamp()) * SECOND
            )
        except ValueError:
            return
        ahead_ns = round((stated_ns - device_ns) / HOUR) * HOUR
        if self.gps is not GpsState.LOCKED:
            self._hour_ns = None
        elif abs(stated_ns - device_ns - ahead_ns) < 3 * SECOND:
            self._hour_ns = ahead_ns


class _TableCollector:
    """Places each status byte by its packet's time, so that the next pass fills in what this one lost."""

    def __init__(self) -> None:
        self._kinds = np.zeros(TABLE_PACKETS, np.uint8)
        self._values = np.zeros(TABLE_PACKETS, np.uint8)
        self._last: tuple[int, int] | None = None  # a packet's time and place

    def add(self, kinds: Bytes, values: Bytes, device_ns: Integers, period_ns: float) -> str | None:
        last_ns, last_place = self._last or (int(device_ns[0]), 0)
        # The counter is in whole microseconds, but the true period is six or three columns of 48 or 57.6 µs.
        exact_ns = min((288_000, 172_800, 345_600, 144_000), key=lambda known: abs(known - period_ns))
        strides = (changes(device_ns, last_ns) + exact_ns // 2) // exact_ns
        places = (last_place + np.cumsum(strides)) % TABLE_PACKETS
        self._last = int(device_ns[-1]), int(places[-1])
        self._kinds[places], self._values[places] = kinds, values
        if np.count_nonzero(self._kinds) < TABLE_BYTES:
            return None
        in_table = _IN_TABLE.take(self._kinds)
        if np.count_nonzero(in_table) != TABLE_BYTES:
            return None
        table = _parse_table(self._kinds[in_table], self._values[in_table])
        if table is None:
            self._kinds[:] = 0
        return table


def _parse_table(kinds: Bytes, values: Bytes) -> str | None:
    start = (2 * values.tobytes()).find(b"UNIT#")
    kinds, values = np.roll(kinds, -start), np.roll(values, -start)
    if (values[_CALIBRATION_TIME] == 0xFF).all():  # the unit stores none
        return None
    # The library refuses a table over an impossible date, of today or of the calibration. Neither is needed.
    values[_CALIBRATION_TIME] = 1
    pairs = [(kind, 1) for kind in FIXED_TYPES]
    pairs += zip(kinds.tolist(), values.tolist(), strict=True)
    try:
        with warnings.catch_warnings(action="ignore"):
            status = hdl64e.read_status_info(bytes([0, 0, 0, 0, *pair]) for pair in pairs)
        return table_text(hdl64e.status_info_to_calib_dict(status)["lasers"], 0.002)
    except ValueError:
        return None
