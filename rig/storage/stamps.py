"""Stamps: the small records that say when each item was taken, and how. Each is a ROS message of int64s.

A stamp shares a chunk with the item that it describes. -1 means unknown.
"""

import json
import struct
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rig.mcap.messages import CDR
from rig.mcap.records import Buffer, Schema

INSTANT_FIELDS = ("time_ns", "start_ns", "end_ns")


class FrameStamp(NamedTuple):
    time_ns: int  # mid-exposure
    slot: int  # equal for the frames of one set
    stored: int  # 0 if its set was dropped because the disk was too slow
    device_ns: int
    host_ns: int
    exposure_ns: int
    gain_mdb: int
    block_id: int
    trigger_count: int
    connection: int  # grows each time that the camera is opened
    start: int  # grows each time that it starts to grab
    failed: int  # incomplete buffers so far
    trigger: int  # TriggerSource
    clock: int  # ClockState
    reference: int  # Reference


class ScanStamp(NamedTuple):
    time_ns: int  # when the head faced forward
    start_ns: int
    end_ns: int
    stored: int
    packets: int
    points: int
    lost: int  # packets missing since the previous scan's last
    late: int
    repeated: int
    missing: int  # packets that this turn lacks, of `lost` or at its ends
    clock: int
    reference: int


class NcomStamp(NamedTuple):
    time_ns: int  # when the bytes were gathered
    stored: int
    first_utc_ns: int  # of the samples in them, by the unit's own clock
    last_utc_ns: int
    samples: int
    posed: int  # samples that have a pose
    lost: int
    noise_bytes: int
    status: int  # the latest navigation status
    position_mode: int  # the latest that the unit gave
    clock: int


class TriggerStamp(NamedTuple):
    time_ns: int  # the start of exposure that was asked for, or a pulse as the OXTS saw it
    source: int
    sent: int  # 0 if it was too late to be worth sending, or a camera was not ready


class ClockStamp(NamedTuple):
    """A sensor's clock, the host's and the rig's at one instant, from which the fits can be made again."""

    time_ns: int
    host_ns: int
    device_ns: int
    drift_ppb: int
    error_s: int
    clock: int
    reference: int


Stamp = FrameStamp | ScanStamp | NcomStamp | TriggerStamp | ClockStamp
STAMP_TYPES: dict[str, type[Stamp]] = {
    "frame_stamp": FrameStamp,
    "scan_stamp": ScanStamp,
    "ncom_stamp": NcomStamp,
    "trigger_stamp": TriggerStamp,
    "clock_stamp": ClockStamp,
}
"""By the last part of the topic."""

ARRIVALS = Schema("stereorig_msgs/msg/Arrivals", "int64[] host_ns\nuint32[] sizes\nuint8[] data\n")


@dataclass(frozen=True)
class Event:
    time_ns: int
    kind: str  # such as marker, disconnected, reconnected, clock or stopped
    sensor: str
    text: str
    fault: bool = False
    duration_ns: int = 0
    facts: dict[str, Any] | None = field(default=None, hash=False)  # for programs, as `text` is for people

    def to_json(self) -> str:
        return json.dumps({key: value for key, value in asdict(self).items() if value is not None})


def stamp_schema(kind: type[Stamp]) -> Schema:
    return Schema(f"stereorig_msgs/msg/{kind.__name__}", "".join(f"int64 {name}\n" for name in kind._fields))


def encode_stamp(stamp: Stamp, utc_ahead_ns: int) -> bytes:
    """Instants leave the recorder's timeline here."""
    values = (
        value + utc_ahead_ns * (name in INSTANT_FIELDS)
        for name, value in zip(stamp._fields, stamp, strict=True)
    )
    return CDR + struct.pack(f"<{len(stamp)}q", *values)


def encode_arrivals(host_ns: object, payloads: list[bytes]) -> list[Buffer]:
    times = np.asarray(host_ns, "<i8")
    head = struct.pack("<I4x", len(times)) + times.tobytes() if len(times) else bytes(4)
    data = b"".join(payloads)
    sizes = struct.pack(f"<I{len(payloads)}II", len(payloads), *map(len, payloads), len(data))
    return [CDR + head + sizes + data]


def arrived_bytes(message: Buffer) -> bytes:
    (times,) = struct.unpack_from("<I", message, 4)
    at = 12 + 8 * times if times else 8
    (sizes,) = struct.unpack_from("<I", message, at)
    return bytes(message[at + 4 * sizes + 8 :])
