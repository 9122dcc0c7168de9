"""From a LiDAR's own clock to instants, turn by turn."""

from typing import NamedTuple

import numpy as np

from drivers.velodyne.turns import Turn
from foundation.arrays import Integers, Mask, Table
from foundation.timescales import SECOND
from rig.sync.clock_fit import ClockFit

TURN_CLOCK = np.dtype(
    [("device_ns", "i8"), ("host_ns", "i8"), ("run", "i8"), ("on_gps", "?"), ("utc_ahead_ns", "i8")]
)
HOLDOVER_NS = 10 * SECOND  # in which a unit that runs by itself drifts by 0.6 ms


class HostError(NamedTuple):
    """How far UTC was ahead of the capturing computer's clock, as a sensor on GPS time showed."""

    host_ns: Integers
    utc_ahead_ns: Integers

    def at(self, host_ns: Integers) -> Integers:
        order = np.argsort(self.host_ns)
        return self.utc_ahead_ns[order[_nearest(self.host_ns[order], host_ns)]]


def clock_reading(turn: Turn) -> tuple[int, ...]:
    """A row of `TURN_CLOCK`, from the turn's promptest packet."""
    packets, ahead_ns = turn.packets, turn.utc_ahead_ns
    promptest = (packets.host_ns - packets.device_ns).argmin()
    reading = int(packets.device_ns[promptest]), int(packets.host_ns[promptest])
    return *reading, turn.clock_run, ahead_ns is not None, ahead_ns or 0


def host_ahead_ns(clocks: Table) -> Integers:
    """For each turn, the host's clock minus the unit's."""
    device_ns, host_ns = clocks["device_ns"], clocks["host_ns"]
    ahead_ns = np.empty(len(clocks), np.int64)
    for run in _runs(clocks):
        # Some tools stamp every packet alike, or with the time at which they converted the file.
        if np.ptp(host_ns[run]) < np.ptp(device_ns[run]) / 2:
            ahead_ns[run] = host_ns[run[0]] - device_ns[run[0]]
            continue
        fit = ClockFit()
        for turn, device, host in zip(run, device_ns[run].tolist(), host_ns[run].tolist(), strict=True):
            fit.observe(device, host)
            ahead_ns[turn] = fit.host_of(device) - device
    return ahead_ns


def utc_ahead_ns(clocks: Table) -> tuple[Integers, Mask]:
    """For each turn, UTC minus the unit's clock, and whether that is known.

    The date takes a moment to be read and GPS can drop out, so a turn borrows from a near one of its run.
    """
    ahead_ns, known = np.zeros(len(clocks), np.int64), np.zeros(len(clocks), bool)
    for run in _runs(clocks):
        locked = clocks[run][clocks["on_gps"][run]]
        if len(locked):
            nearest = locked[_nearest(locked["device_ns"], clocks["device_ns"][run])]
            ahead_ns[run] = nearest["utc_ahead_ns"]
            known[run] = np.abs(nearest["device_ns"] - clocks["device_ns"][run]) <= HOLDOVER_NS
    return ahead_ns, known


def host_error(clocks: Table) -> HostError | None:
    """None unless the unit was on GPS time for a while."""
    ahead_ns, known = utc_ahead_ns(clocks)
    if not known.any():
        return None
    return HostError(clocks["host_ns"][known], (ahead_ns - host_ahead_ns(clocks))[known])


def instants_ahead_ns(clocks: Table, error: HostError | None) -> Integers:
    """For each turn, what to add to the unit's clock: GPS time where it had that, or else the host's."""
    ahead_ns, known = utc_ahead_ns(clocks)
    if known.all():
        return ahead_ns
    return np.where(known, ahead_ns, host_ahead_ns(clocks) + (error.at(clocks["host_ns"]) if error else 0))


def _runs(clocks: Table) -> list[Integers]:
    return np.split(np.arange(len(clocks)), np.flatnonzero(np.diff(clocks["run"])) + 1)


def _nearest(ordered: Integers, wanted: Integers) -> Integers:
    return np.searchsorted(ordered[:-1] + np.diff(ordered) // 2, wanted)
