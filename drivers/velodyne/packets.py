"""The fields of Velodyne data packets, read from many at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foundation.arrays import Bytes, Integers, Mask, Table

PACKET_BYTES = 1206
POSITION_PACKET_BYTES = 512
FULL_TURN = 36_000  # azimuth is in 0.01°, clockwise from above
UPPER_BANK, LOWER_BANK, THIRD_BANK, FOURTH_BANK = 0xEEFF, 0xDDFF, 0xCCFF, 0xBBFF
_IS_BANK = np.zeros(1 << 16, bool)
_IS_BANK[[UPPER_BANK, LOWER_BANK, THIRD_BANK, FOURTH_BANK]] = True

_RETURN = np.dtype([("distance", "<u2"), ("intensity", "u1")])
_BLOCK = np.dtype([("bank", "<u2"), ("azimuth", "<u2"), ("returns", _RETURN, 32)])
PACKET = np.dtype(
    [
        ("blocks", _BLOCK, 12),
        ("counter_us", "<u4"),  # past the hour, at the first firing
        ("mode", "u1"),  # an HDL-64E's status type
        ("product", "u1"),  # an HDL-64E's status value
    ]
)


def as_rows(payloads: Sequence[bytes]) -> Bytes:
    """Payloads of `PACKET_BYTES` each, one to a row."""
    return np.frombuffer(b"".join(payloads), np.uint8).reshape(-1, PACKET_BYTES)


def fields(rows: Bytes) -> Table:
    """A view of the rows with `PACKET`'s names."""
    return rows.view(PACKET)[:, 0]


def azimuths(rows: Bytes) -> Integers:
    """The head's azimuth at each packet's first firing."""
    return fields(rows)["blocks"]["azimuth"][:, 0].astype(np.int64)


def changes(values: Integers, before: int) -> Integers:
    """`np.diff` with `prepend`, at a fraction of its cost on the few packets of a live batch."""
    steps = values.copy()
    steps[0] -= before
    steps[1:] -= values[:-1]
    return steps


def turns_made(azimuth: Integers) -> float:
    """A step back of up to 20° is a packet that was overtaken, not most of a turn."""
    return float(((np.diff(azimuth) + 2000) % FULL_TURN - 2000).sum() / FULL_TURN)


def well_formed(rows: Bytes) -> Mask:
    """The decoder indexes tables by azimuth unchecked, so nothing else may reach it."""
    blocks = fields(rows)["blocks"]
    good = _IS_BANK[blocks["bank"]]
    good[blocks["bank"][:, 6] == FOURTH_BANK, 8:] = True  # a VLS-128 in dual return leaves these empty
    return (good & (blocks["azimuth"] <= FULL_TURN)).all(axis=1)


@dataclass(frozen=True)
class Packets:
    """Data packets with their times."""

    rows: Bytes
    host_ns: Integers  # on arrival
    device_ns: Integers  # the counter, carried across hours; the host's time on an S1, which has none
    places: Integers  # whatever the caller knows each packet by, such as its offset in a file

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: slice | Integers | Mask) -> Packets:
        return Packets(self.rows[chosen], self.host_ns[chosen], self.device_ns[chosen], self.places[chosen])

    @staticmethod
    def join(parts: Sequence[Packets]) -> Packets:
        columns = zip(*((p.rows, p.host_ns, p.device_ns, p.places) for p in parts), strict=True)
        return parts[0] if len(parts) == 1 else Packets(*(np.concatenate(column) for column in columns))
