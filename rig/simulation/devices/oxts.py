"""A simulated OXTS RT3003."""

import numpy as np
import pymap3d

from drivers.oxts import layout
from drivers.oxts.framing import PACKET_BYTES, SYNC
from foundation.arrays import Bytes, Floats, Integers, Table
from foundation.timescales import GPS_EPOCH_NS, MICROSECOND, MILLISECOND, MINUTE, SECOND, gps_minus_utc_s
from rig.recordings.navigation import rotations_earth_local
from rig.simulation.scenario import PULSE_PHASE_NS, Scenario
from rig.simulation.world.route import vehicle_motion

PERIOD_NS = 10 * MILLISECOND
LATENCY_NS = 3900 * MICROSECOND
TRIGGER_LATENCY_NS = 15 * MILLISECOND
ORIGIN = np.radians(47.3), np.radians(11.4), 580.0  # latitude, longitude, altitude
GRAVITY_MPS2 = np.array([0, 0, 9.81])
_CHANNELS = np.arange(100) % 9 + 50  # fillers that a reader must pass over
_CHANNELS[3::10] = layout.TIME_CHANNEL
_CHANNELS[[5, 55, 6, 56, 7, 57, 18]] = 3, 3, 4, 4, 5, 5, layout.UTC_CHANNEL
_EVENT_SLOT = 41


class SimulatedOxts:
    def __init__(self, scenario: Scenario, name: str) -> None:
        self._scenario, self._name = scenario, name
        self._leap_s = gps_minus_utc_s(scenario.start_utc_ns - GPS_EPOCH_NS + 18 * SECOND)
        self._start_gps_ns = scenario.start_utc_ns - GPS_EPOCH_NS + self._leap_s * SECOND
        section, trigger = scenario.rig.imus[name], scenario.rig.trigger
        self._serial = section.serial_port is not None
        self._transit_ns = PACKET_BYTES * 10 * SECOND // section.baud if self._serial else 0
        self._pulse_period_ns = trigger.period_ns if trigger.mode == "line" else None
        self._edge = layout.RISING_EDGE_CHANNEL if trigger.edge == "rising" else layout.FALLING_EDGE_CHANNEL

    def packets(self, start_ns: int, end_ns: int) -> tuple[Bytes, Integers]:
        true_ns = _ticks(start_ns, end_ns, PERIOD_NS, -self._start_gps_ns % PERIOD_NS)
        packets = self._navigation(true_ns)
        self._fill_channels(packets, true_ns)
        sent_ns = true_ns + LATENCY_NS + self._transit_ns
        if self._pulse_period_ns and not self._serial:
            pulse_ns = _ticks(start_ns, end_ns, self._pulse_period_ns, PULSE_PHASE_NS)
            extra = self._navigation(pulse_ns)
            extra["status"] += 18
            extra["channel"], extra["channel_data"] = (
                self._edge,
                self._events(pulse_ns, self._pulse_period_ns),
            )
            packets, sent_ns = (
                np.concatenate([packets, extra]),
                np.append(sent_ns, pulse_ns + TRIGGER_LATENCY_NS),
            )
        order = np.argsort(sent_ns)
        rows = packets.view(np.uint8).reshape(-1, PACKET_BYTES)[order]
        for at in (22, 61, 71):
            rows[:, at] = rows[:, 1:at].sum(axis=1) % 256
        return rows, sent_ns[order]

    def _navigation(self, true_ns: Integers) -> Table:
        motion = vehicle_motion(self._scenario.settings.scene, true_ns / SECOND)
        R_world_body = motion.T_world_vehicle[:, :3, :3]
        latitude, longitude, altitude = pymap3d.enu2geodetic(
            *motion.T_world_vehicle[:, :3, 3].T, *ORIGIN, deg=False
        )
        latitude, longitude = np.atleast_1d(latitude, longitude)
        R_local_world = rotations_earth_local(latitude, longitude).transpose(0, 2, 1) @ rotations_earth_local(
            *ORIGIN[:2]
        )
        R = R_local_world @ R_world_body
        roll, pitch, yaw = (
            np.arctan2(R[:, 2, 1], R[:, 2, 2]),
            -np.arcsin(R[:, 2, 0]),
            np.arctan2(R[:, 1, 0], R[:, 0, 0]),
        )
        east, north, up = np.einsum("nij,nj->in", R_local_world, motion.velocity_mps)
        felt = np.einsum("nji,nj->ni", R_world_body, motion.acceleration_mps2 + GRAVITY_MPS2)
        packets = np.zeros(len(true_ns), layout.PACKET)
        packets["sync"], packets["status"] = SYNC, layout.LOCKED
        packets["milliseconds"] = (self._start_gps_ns + true_ns) % MINUTE // MILLISECOND
        packets["acceleration"] = _three_bytes(felt * [1, -1, -1] / 1e-4)
        packets["angular_rate"] = _three_bytes(motion.angular_rate_radps * [1, -1, -1] / 1e-5)
        packets["latitude_rad"], packets["longitude_rad"], packets["altitude_m"] = (
            latitude,
            longitude,
            altitude,
        )
        packets["velocity"] = _three_bytes(np.column_stack([north, east, -up]) / 1e-4)
        heading = (1.5 * np.pi - yaw) % (2 * np.pi) - np.pi
        packets["attitude"] = _three_bytes(np.column_stack([heading, -pitch, roll]) / 1e-6)
        packets["status"][self._scenario.during(true_ns, self._name, "no-gps")] = 1
        return packets

    def _fill_channels(self, packets: Table, true_ns: Integers) -> None:
        slots = true_ns // PERIOD_NS % len(_CHANNELS)
        packets["channel"] = channels = _CHANNELS[slots]
        roofed = self._scenario.during(true_ns, self._name, "tunnel")
        fix = np.zeros(len(true_ns), [("minutes", "<i4"), ("codes", "u1", 4)])
        fix["minutes"] = (self._start_gps_ns + true_ns) // MINUTE
        fix["codes"] = np.where(roofed[:, None], [0, 0, 0, 0], [12, 6, 6, 6])
        accuracy = np.zeros((len(true_ns), 4), "<u2")
        accuracy[:, :3] = np.where(roofed, 900, 20)[:, None]
        data = np.where((channels == layout.TIME_CHANNEL)[:, None], fix.view(np.uint8).reshape(-1, 8), 0)
        data[np.isin(channels, [3, 4, 5])] = accuracy.view(np.uint8)[np.isin(channels, [3, 4, 5])]
        data[channels == layout.UTC_CHANNEL, 7] = (-self._leap_s << 1 | 1) % 256
        if period_ns := self._pulse_period_ns:
            chosen = slots == _EVENT_SLOT
            packets["channel"][chosen] = self._edge
            data[chosen] = self._events(
                true_ns[chosen] - (true_ns[chosen] - PULSE_PHASE_NS) % period_ns, period_ns
            )
        packets["channel_data"] = data

    def _events(self, pulse_ns: Integers, period_ns: int) -> Bytes:
        gps_ns = self._start_gps_ns + pulse_ns
        nearest_ms = (gps_ns + MILLISECOND // 2) // MILLISECOND
        events = np.zeros(len(pulse_ns), [("minutes", "<i4"), ("ms", "<u2"), ("rest", "i1"), ("count", "u1")])
        events["minutes"], events["ms"] = np.divmod(nearest_ms, 60_000)
        events["rest"] = np.rint((gps_ns - nearest_ms * MILLISECOND) / (4 * MICROSECOND))
        events["count"] = (pulse_ns // period_ns + 1) % 256
        return events.view(np.uint8).reshape(-1, 8)


def _ticks(start_ns: int, end_ns: int, period_ns: int, phase_ns: int) -> Integers:
    return np.arange(start_ns + (phase_ns - start_ns) % period_ns, end_ns, period_ns)


def _three_bytes(values: Floats) -> Bytes:
    return np.ascontiguousarray(np.rint(values), "<i4").view(np.uint8).reshape(-1, 3, 4)[..., :3]
