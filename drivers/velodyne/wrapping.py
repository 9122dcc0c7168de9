"""Packets in velodyne-decoder's own class.

Its constructor converts a payload byte by byte, which takes twice as long as decoding it. So the bytes are
copied straight into an empty packet, where this build is seen to keep them within the object itself.
"""

import ctypes
import sys
from functools import cache
from typing import Any

import velodyne_decoder as vd
from velodyne_decoder.velodyne_decoder_pylib import TimePair

from drivers.velodyne.packets import PACKET_BYTES, fields
from foundation.arrays import Bytes

_HOUR_S = 3600.0
_HOST_S = _HOUR_S + 1


def wrapped(rows: Bytes) -> list[Any]:
    """Of packets whose counters lie within the first minutes of the hour."""
    data, offset = rows.tobytes(), _payload_offset()
    payloads = (data[at : at + PACKET_BYTES] for at in range(0, len(data), PACKET_BYTES))
    if offset is None:
        return [vd.VelodynePacket(_HOST_S, list(payload)) for payload in payloads]
    packets = []
    for payload, counter_us in zip(payloads, fields(rows)["counter_us"].tolist(), strict=True):
        packets.append(packet := vd.VelodynePacket())
        packet.stamp = TimePair(_HOST_S, _HOUR_S + counter_us * 1e-6)
        ctypes.memmove(id(packet) + offset, payload, PACKET_BYTES)
    return packets


@cache
def _payload_offset() -> int | None:
    """Where the object holds its payload, found by looking for one. None if this build keeps it elsewhere."""
    marker = bytes(at % 251 + 1 for at in range(PACKET_BYTES))
    packets = [vd.VelodynePacket(_HOST_S, list(marker)) for _ in range(8)]
    offset, *others = {ctypes.string_at(id(each), type(each).__basicsize__).find(marker) for each in packets}
    return offset if offset > 0 and not others and sys.implementation.name == "cpython" else None
