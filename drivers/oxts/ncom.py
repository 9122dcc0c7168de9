"""From checked NCOM packets to navigation samples and events.

Nothing is remembered between calls: the minute, the leap seconds and the accuracies come from the status
channels of the packets given. To decode part of a stream, include `LEAD_IN_PACKETS` before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from drivers.oxts import layout
from drivers.oxts.samples import unknown_samples
from foundation.arrays import Bytes, Floats, Integers, Mask, Table
from foundation.timescales import GPS_EPOCH_NS, MICROSECOND, MILLISECOND, MINUTE, SECOND, gps_minus_utc_s

LEAD_IN_PACKETS = 300  # the list of status channels repeats about every 200
DROPOUT_MS = 1000
EVENT = np.dtype([("time_ns", "i8"), ("channel", "u1"), ("count", "u1")])
_INVALID = -(1 << 23)
_STALE_AGE = 150
_LAST_MINUTE = 100_000_000  # in the year 2170; not much later, nanoseconds overflow


@dataclass(frozen=True)
class NcomTimes:
    utc_ns: Integers  # of each packet; -1 if it is no sample, or its minute is unknown
    leap_seconds: Integers  # GPS - UTC, as applied to each packet
    leaps_from_unit: bool  # False if the unit gave none and the built-in table served


def as_table(packets: Sequence[bytes]) -> Table:
    return np.frombuffer(b"".join(packets), layout.PACKET)


def is_sample(packets: Table) -> Mask:
    return (packets["status"] >= layout.INITIALISING) & (packets["status"] <= layout.LOCKED)


def decode_times(packets: Table) -> NcomTimes:
    """The instant of each packet."""
    gps_ns = np.full(len(packets), -1, np.int64)
    # Trigger packets come late, so they stay out of the minute's reckoning.
    regular = is_sample(packets) & (packets["milliseconds"] < 60_000)
    gps_ns[regular] = _gps_ns(packets[regular])
    flags = packets["channel_data"][:, 7]
    stated = _on_channel(packets, layout.UTC_CHANNEL) & (flags & 1 == 1)
    if stated.any():
        leaps = -(flags.view(np.int8) >> 1).astype(np.int64)[np.maximum(_latest(stated), stated.argmax())]
    else:
        leaps = np.full(len(packets), gps_minus_utc_s(int(gps_ns.max(initial=0))))
    return NcomTimes(
        np.where(gps_ns < 0, -1, gps_ns + GPS_EPOCH_NS - leaps * SECOND), leaps, bool(stated.any())
    )


def decode_samples(packets: Table) -> Table:
    """Samples in time order, each once. Those with no known minute come first, with a time of -1."""
    samples = unknown_samples(len(packets))
    samples["time_ns"] = decode_times(packets).utc_ns
    samples["status"] = packets["status"]
    right_down_to_left_up = np.array([1, -1, -1])
    samples["acceleration_mps2"] = _signed_24(packets["acceleration"]) * 1e-4 * right_down_to_left_up
    samples["angular_rate_radps"] = _signed_24(packets["angular_rate"]) * 1e-5 * right_down_to_left_up
    _fill_pose(samples, packets)
    _fill_status(samples, packets)
    samples = samples[is_sample(packets)]
    if (np.diff(samples["time_ns"]) <= 0).any():
        samples = samples[np.argsort(samples["time_ns"], kind="stable")]
        samples = samples[(np.diff(samples["time_ns"], prepend=-1) != 0) | (samples["time_ns"] < 0)]
    return samples


def latest_position_mode(packets: Table) -> int:
    """-1 if the packets give none."""
    modes = packets["channel_data"][:, 5][_on_channel(packets, layout.TIME_CHANNEL)]
    return int(modes[-1]) if len(modes) and modes[-1] != 255 else -1


def decode_events(packets: Table) -> Table:
    """Pulses on the unit's event pins (`EVENT`), each once, in time order."""
    chosen = np.isin(packets["channel"], layout.EVENT_CHANNELS) & _has_channel(packets)
    minutes = _field(packets["channel_data"], 0, "<i4")
    chosen &= (minutes > 0) & (minutes < _LAST_MINUTE)
    data = packets["channel_data"][chosen]
    gps_ns = minutes[chosen] * MINUTE + _field(data, 4, "<u2") * MILLISECOND
    gps_ns += _field(data, 6, "i1") * 4 * MICROSECOND
    events = np.empty(len(data), EVENT)
    times = decode_times(packets)
    # The packets given may hold no minute to look up, as when all are trigger packets.
    leaps = (
        times.leap_seconds[chosen] if times.leaps_from_unit else gps_minus_utc_s(int(gps_ns.max(initial=0)))
    )
    events["time_ns"] = gps_ns + GPS_EPOCH_NS - leaps * SECOND
    events["channel"], events["count"] = packets["channel"][chosen], data[:, 7]
    return np.unique(events)


def _gps_ns(packets: Table) -> Integers:
    """Carry channel 0's minute forwards and backwards through each unbroken run of packets."""
    milliseconds = packets["milliseconds"].astype(np.int64)
    steps = (np.diff(milliseconds, prepend=milliseconds[:1]) + 30_000) % 60_000 - 30_000
    elapsed, runs = np.cumsum(steps), np.cumsum(np.abs(steps) > DROPOUT_MS)
    minutes = _field(packets["channel_data"], 0, "<i4")
    anchors = (packets["channel"] == layout.TIME_CHANNEL) & (minutes >= 1000) & (minutes < _LAST_MINUTE)
    origins = minutes * 60_000 + milliseconds - elapsed
    before, after = _latest(anchors), len(packets) - 1 - _latest(anchors[::-1])[::-1]
    has_before = (before >= 0) & (runs[before] == runs)
    has_after = after < len(packets)
    after = np.minimum(after, len(packets) - 1)
    has_after &= runs[after] == runs
    # Anchors that disagree hide a dropout of whole minutes, and a packet could lie on either side of it.
    agreed = ~(has_before & has_after) | (origins[before] == origins[after])
    gps_ms = origins[np.where(has_before, before, after)] + elapsed
    return np.where((has_before | has_after) & agreed, gps_ms * MILLISECOND, -1)


def _fill_pose(samples: Table, packets: Table) -> None:
    usable = np.where(packets["status"] >= layout.LOCKING, 1.0, np.nan)
    with np.errstate(invalid="ignore"):  # unusable packets may hold any bits
        for name in ("latitude_rad", "longitude_rad", "altitude_m"):
            samples[name] = packets[name] * usable
    north, east, down = _signed_24(packets["velocity"]).T * 1e-4 * usable
    samples["velocity_mps"] = np.column_stack([east, north, -down])
    heading, pitch, roll = _signed_24(packets["attitude"]).T * 1e-6 * usable
    samples["roll_rad"], samples["pitch_rad"] = roll, -pitch
    samples["yaw_rad"] = (1.5 * np.pi - heading) % (2 * np.pi) - np.pi


def _fill_status(samples: Table, packets: Table) -> None:
    """Each sample carries the latest value of each channel."""
    latest = _latest(_on_channel(packets, layout.TIME_CHANNEL))
    codes = packets["channel_data"][latest, 4:].astype(np.int16)
    codes[(codes == 255) | (latest < 0)[:, None]] = -1
    for name, column in zip(
        ("satellites", "position_mode", "velocity_mode", "attitude_mode"), codes.T, strict=True
    ):
        samples[name] = column
    for name, channel, unit, order in (
        ("position_accuracy_m", layout.POSITION_ACCURACY_CHANNEL, 1e-3, [1, 0, 2]),
        ("velocity_accuracy_mps", layout.VELOCITY_ACCURACY_CHANNEL, 1e-3, [1, 0, 2]),
        ("attitude_accuracy_rad", layout.ATTITUDE_ACCURACY_CHANNEL, 1e-5, [2, 1, 0]),
    ):
        latest = _latest(_on_channel(packets, channel))
        data = packets["channel_data"][latest]
        valid = (latest >= 0) & (data[:, 6] < _STALE_AGE)
        samples[name] = np.where(valid[:, None], data.view("<u2")[:, order] * unit, np.nan)


def _has_channel(packets: Table) -> Mask:
    status = packets["status"]
    triggered = (status >= layout.TRIGGER_STATUSES[0]) & (status <= layout.TRIGGER_STATUSES[-1])
    return is_sample(packets) | triggered | (status == layout.STATUS_ONLY)


def _on_channel(packets: Table, channel: int) -> Mask:
    return (packets["channel"] == channel) & _has_channel(packets)


def _latest(flags: Mask) -> Integers:
    """For each position, the last one so far whose flag is set; -1 before the first."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), -1))


def _field(data: Bytes, offset: int, kind: str) -> Integers:
    return data[:, offset : offset + np.dtype(kind).itemsize].copy().view(kind)[:, 0].astype(np.int64)


def _signed_24(triples: Bytes) -> Floats:
    low, middle = triples[..., 0].astype(np.int32), triples[..., 1].astype(np.int32)
    values = low | middle << 8 | triples[..., 2].astype(np.int8).astype(np.int32) << 16
    return np.where(values == _INVALID, np.nan, values)
