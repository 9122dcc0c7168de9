"""Velodyne packets built from the manuals' layout, sharing no code with the driver or the simulator."""

import struct
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from drivers.velodyne.stream import VelodyneStream

SECOND = 10**9
HOUR = 3600 * SECOND
START_NS = int(datetime(2021, 3, 4, 10, 20, 30, tzinfo=UTC).timestamp()) * SECOND
U, L = 0xEEFF, 0xDDFF
VLS_BANKS = [U, L, 0xCCFF, 0xBBFF]


@dataclass(frozen=True)
class Unit:
    name: str
    banks: list
    columns: list  # the firing that each block belongs to
    column_us: float
    product: int | None = None
    dual: bool = False

    @property
    def period_us(self):
        return (max(self.columns) + 1) * self.column_us


def _single_and_dual(name, column_us, product):
    single = Unit(name, [U] * 12, list(range(12)), column_us, product)
    return {name: single, f"{name} dual": replace(single, columns=[b // 2 for b in range(12)], dual=True)}


UNITS = {
    "S1": Unit("HDL-64E S1", [L, U, U, U] * 3, list(range(12)), 32),
    "S2": Unit("HDL-64E S2", [U, L] * 6, [b // 2 for b in range(12)], 48),
    "S2 dual": Unit("HDL-64E S2", [U, L] * 6, [b // 4 for b in range(12)], 48, dual=True),
    "S3": Unit("HDL-64E S3", [U, L] * 6, [b // 2 for b in range(12)], 48),
    "S3 slow": Unit("HDL-64E S3", [U, L] * 6, [b // 2 for b in range(12)], 57.6),
    "S3 dual": Unit("HDL-64E S3", [U, L] * 6, [b // 4 for b in range(12)], 57.6, dual=True),
    **_single_and_dual("HDL-32E", 46.08, 0x21),
    **_single_and_dual("VLP-16", 110.592, 0x22),
    **_single_and_dual("Puck Hi-Res", 110.592, 0x24),
    **_single_and_dual("VLP-32C", 55.296, 0x28),
    "VLS-128": Unit("VLS-128", VLS_BANKS * 3, [b // 4 for b in range(12)], 53.3, 0xA1),
    "VLS-128 dual": Unit("VLS-128", [*np.repeat(VLS_BANKS, 2), 0, 0, 0, 0], [0] * 12, 53.3, 0xA1, True),
}


def crc16(data):
    register = 0
    for bit in np.unpackbits(np.frombuffer(data, np.uint8)).tolist():
        register = (register << 1 & 0xFFFF) ^ (0x8005 if register >> 15 != bit else 0)
    return register


def laser_record(n):
    """Lopsided, so that no two fields or lasers can be mistaken for each other. Near corrections are off."""
    return n, 200 - 42 * n, 15 * n - 450, 1100 + 5 * n, 0, 0, 200 - n, 26 - 52 * (n % 2), 0, 0, 0, 255


def status_table(s3=True, calibrated=bytes([16, 11, 15, 12, 47, 47]), warnings=0):
    """The 260 cycles of seven types and seven values."""
    plain = b"1234567"
    types, values, summed = b"12345\xf7\xf6", b"UNIT#\x18\x18", b""
    for n in range(64):
        record = struct.pack("<B9hBB", *laser_record(n))
        types, values, summed = types + plain * 3, values + record, summed + record[1:]
        if n < 63:
            types, values = types + (b"W234567" if s3 else plain), values + bytes([warnings, *[0] * 6])
    types += plain + b"\xfe\xff\xfc\xfd\xfa\xfb7" + plain + b"12\xf94\xf867"
    values += calibrated + struct.pack("<BhHHH", 25, 600, 0, 36000, 2685)
    values += bytes([192, 168, 3, 43, 192, 168, 3, 255, 0, 0, 0xA8])
    values += struct.pack("<H", crc16(summed) if s3 else 1820)
    return np.frombuffer(types, np.uint8).reshape(260, 7), np.frombuffer(values, np.uint8).reshape(260, 7)


def status_bytes(clock_ns, gps, table, first):
    numbers = first + np.arange(len(clock_ns))
    cycle, position = numbers // 16 % 260, numbers % 16
    seconds, which = np.unique(clock_ns // SECOND, return_inverse=True)
    dates = [datetime.fromtimestamp(second, UTC) for second in seconds.tolist()]
    fixed = np.array([[d.hour, d.minute, d.second, d.day, d.month, d.year % 100, 0, 30, 0x47] for d in dates])
    fixed = fixed[which]
    fixed[:, 6] = gps
    letters = np.frombuffer(b"HMSDNYGTV", np.uint8)[np.minimum(position, 8)]
    stated = fixed[np.arange(len(numbers)), np.minimum(position, 8)]
    tabled = (column[cycle, np.maximum(position - 9, 0)] for column in table)
    return [np.where(position < 9, own, other) for own, other in zip((letters, stated), tabled, strict=True)]


def packets(unit, seconds, start_ns=START_NS, clock_ahead_ns=0, gps=0, table=None, first=0, rpm=600):
    """Rows, and the true instant of each. Every return is 10 m away. `first` counts packets already sent."""
    unit = UNITS[unit]
    count = round(seconds * 1e6 / unit.period_us)
    elapsed_us = (first + np.arange(count)) * unit.period_us
    true_ns = start_ns + np.rint(elapsed_us * 1000).astype(np.int64)
    blocks = np.zeros((count, 12, 50), "<u2")
    blocks[..., 0] = unit.banks
    firing_us = elapsed_us[:, None] + np.array(unit.columns) * unit.column_us
    blocks[..., 1] = np.rint(4321 + firing_us * rpm * 6e-4) % 36000
    rows = np.zeros((count, 1206), np.uint8)
    rows[:, :1200] = blocks.view(np.uint8).reshape(count, -1)
    set_returns(rows, 2500 if unit.product in (0x28, 0xA1) else 5000, 100)
    clock_ns = true_ns + clock_ahead_ns
    rows[:, 1200:1204] = (clock_ns % HOUR // 1000).astype("<u4").view(np.uint8).reshape(-1, 4)
    if unit.product is not None:
        rows[:, 1204:] = 0x39 if unit.dual else 0x37, unit.product
    elif unit.name.endswith("S1"):
        rows[:, 1200:] = list(b"O DegC")
    else:
        table = table or status_table(unit.name.endswith("S3"))
        rows[:, 1204], rows[:, 1205] = status_bytes(clock_ns, gps, table, first)
    return rows, true_ns


def set_returns(rows, distances, intensities):
    """Each broadcasts to (packets, 12, 32)."""
    distances = np.broadcast_to(distances, (len(rows), 12, 32))
    starts = 100 * np.arange(12)[:, None] + 4 + 3 * np.arange(32)
    rows[:, starts], rows[:, starts + 1], rows[:, starts + 2] = distances & 255, distances >> 8, intensities


def azimuth_of(rows):
    return rows[:, 2] + 256 * rows[:, 3].astype(int)


def position_packet(time_ns, pps=2, valid="A"):
    date = datetime.fromtimestamp(time_ns // SECOND, UTC)
    sentence = f"$GPRMC,{date:%H%M%S},{valid},3707.8178,N,12139.2690,W,010.3,188.2,{date:%d%m%y},013.8,E,D*05"
    head = bytes(198) + struct.pack("<IB3x", time_ns % HOUR // 1000, pps)
    return (head + sentence.encode() + b"\r\n").ljust(512, b"\0")


def follow(rows, host_ns, batch=10**6, **options):
    """The stream after it has taken the packets, and its turns."""
    stream, turns = VelodyneStream("lidar", **options), []
    for at in range(0, len(rows), batch):
        turns += stream.feed(rows[at : at + batch], host_ns[at : at + batch])
    return stream, turns + stream.flush()
