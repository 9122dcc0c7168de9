"""A packet capture as a recording."""

from functools import partial
from ipaddress import ip_address
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from drivers.velodyne.laser_table import table_or_model
from drivers.velodyne.packets import PACKET_BYTES
from foundation.arrays import Bytes, Integers
from foundation.errors import InputError
from foundation.timescales import MILLISECOND, SECOND
from rig.recordings.recording import Recording
from rig.recordings.streams import LidarStream
from rig.sources.captures.datagrams import Sender
from rig.sources.captures.ncom import ncom_stream
from rig.sources.captures.records import BrokenOff, read_frames
from rig.sources.captures.traffic import Traffic
from rig.sources.captures.turn_clocks import host_error, instants_ahead_ns, utc_ahead_ns
from rig.sources.captures.turn_index import TurnIndex, share_table
from rig.sync.matching import match_streams, paced_table

_NOTABLE_HOST_ERROR_NS = 50 * MILLISECOND


def open_capture(path: Path, laser_table: Path | None = None) -> Recording:
    table, model = table_or_model(laser_table)
    traffic, notes = Traffic(path, model), []
    with path.open("rb") as file:
        try:
            for frames in read_frames(path, file):
                traffic.take(frames)
        except BrokenOff as broken:
            notes.append(f"{path} {broken}. What comes before is read.")
    for index in traffic.lidars.values():
        index.finish()
    indexes = {sender: index for sender, index in traffic.lidars.items() if len(index)}
    failures = [index.error for index in traffic.lidars.values() if index.error and not len(index)]
    if not indexes and not traffic.imus:
        raise failures[0] if failures else InputError(_about_no_sensor(path, traffic, notes))
    notes += [f"{failure} It is left out." for failure in failures]
    if traffic.snapped_packets:
        notes.append(f"{path}: {traffic.snapped_packets:,} packets are left out. {_about_snapping(traffic)}")
    lidars = _lidars(path, traffic, _named("lidar", indexes, notes), table, notes)
    imus = {}
    for name, log in _named("imu", traffic.imus, notes).items():
        imus[name], remarks = ncom_stream(name, log.packets)
        notes += remarks
    sets = match_streams({}, lidars) if lidars else paced_table(imus["imu"].samples["time_ns"])
    return Recording(str(path), "packet capture", (path,), sets, lidars=lidars, imus=imus, notes=notes)


def _named[Sensor](kind: str, sensors: dict[Sender, Sensor], notes: list[str]) -> dict[str, Sensor]:
    """In the order of their addresses, so that a unit has the same name in every capture of a rig."""
    senders = sorted(sensors, key=lambda sender: (int(ip_address(sender.address)), sender.port))
    names = [kind, *(f"{kind}_{place + 2}" for place in range(len(senders) - 1))]
    named = dict(zip(names, senders, strict=False))
    if len(named) > 1:
        notes.append("; ".join(f"{name} is {sender}" for name, sender in named.items()) + ".")
    return {name: sensors[sender] for name, sender in named.items()}


def _lidars(
    path: Path, traffic: Traffic, indexes: dict[str, TurnIndex], table: str | None, notes: list[str]
) -> dict[str, LidarStream]:
    clocks = {name: index.clocks for name, index in indexes.items()}
    errors = {name: host_error(clock) for name, clock in clocks.items()}
    witnesses = [*errors.values(), *(log.host_error() for log in traffic.imus.values())]
    lidars = {}
    for (name, index), own_table in zip(
        indexes.items(), share_table(table, [*indexes.values()]), strict=True
    ):
        # Where any sensor has GPS time it corrects the host's clock, so that all share one time scale.
        error = errors[name] or next(filter(None, witnesses), None)
        lidars[name] = index.lidar(
            instants_ahead_ns(clocks[name], error), own_table, partial(_read_rows, path)
        )
        notes += index.notes(own_table)
        unlocked = np.count_nonzero(~utc_ahead_ns(clocks[name])[1])
        if unlocked and error and abs(ahead_ns := np.median(error.utc_ahead_ns)) > _NOTABLE_HOST_ERROR_NS:
            notes.append(
                f"{name} is not on GPS time for {unlocked:,} scans. They are timed by the capturing "
                f"computer's clock, corrected by {ahead_ns / SECOND:+.3f} s to agree with the GPS time "
                "in the capture."
            )
    return lidars


def _read_rows(path: Path, places: Integers) -> Bytes:
    # Packets that lie close are read together; a camera's traffic between them is not read at all.
    parts = []
    try:
        with path.open("rb", buffering=0) as file:
            for near in np.split(places, np.flatnonzero(np.abs(np.diff(places)) > 16 * PACKET_BYTES) + 1):
                first = int(near.min())
                file.seek(first)
                stretch = np.frombuffer(file.read(int(near.max()) - first + PACKET_BYTES), np.uint8)
                parts.append(sliding_window_view(stretch, PACKET_BYTES)[near - first])
    except OSError, ValueError, IndexError:
        raise InputError(f"{path} has been moved or cut since it was opened. Open it again.") from None
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _about_no_sensor(path: Path, traffic: Traffic, notes: list[str]) -> str:
    if traffic.snap_length is not None:
        advice = _about_snapping(traffic)
    elif traffic.foreign_links:
        advice = (
            f"Its link type, {min(traffic.foreign_links)}, is not read. Capture on the Ethernet interface."
        )
    else:
        advice = "Capture on the interface that the sensor is plugged into."
    damage = [note.removesuffix(" What comes before is read.") for note in notes]
    return " ".join(
        [f"{path} holds no Velodyne or NCOM data among its {traffic.frames:,} packets.", *damage, advice]
    )


def _about_snapping(traffic: Traffic) -> str:
    return (
        f"The capture's snap length cut packets to {traffic.snap_length} bytes. "
        "Capture again with `tcpdump -s 0`."
    )
