"""Foretelling when a LiDAR's head will face forward."""

from collections import deque

import numpy as np

from drivers.velodyne.models import StreamFormat
from drivers.velodyne.packets import FULL_TURN, Packets, azimuths
from foundation.arrays import Integers

REMEMBERED_TURNS = 2.5
FITTED_TURNS = 1.0
FARTHEST_TURNS = 1.5  # beyond the newest packet; further ahead, the speed may have changed


class HeadTracker:
    """One thread adds packets while another asks.

    A head's speed ripples within each turn, in the same way every turn. So what is extrapolated is the time
    that the last whole turn took, which is smooth, and that is added to the same azimuth's last passing.
    """

    def __init__(self, forward_azimuth: int) -> None:
        self.turn_ns: float | None = None
        self._forward_azimuth = forward_azimuth
        self._batches: deque[tuple[Integers, Integers]] = deque()

    def add(self, packets: Packets, stream: StreamFormat) -> None:
        self.turn_ns = self.turn_ns or stream.turn_ns
        self._batches.append((packets.device_ns, azimuths(packets.rows)))
        while self._batches[0][0][-1] < packets.device_ns[-1] - REMEMBERED_TURNS * self.turn_ns:
            self._batches.popleft()

    def forget(self) -> None:
        self._batches.clear()

    def next_crossing(self, after_ns: int) -> int | None:
        """On the LiDAR's clock."""
        batches, turn_ns = list(self._batches), self.turn_ns
        if not batches or turn_ns is None:
            return None
        device_ns, firsts = np.unique(np.concatenate([batch[0] for batch in batches]), return_index=True)
        times = (device_ns - device_ns[-1]).astype(float)
        azimuth = np.concatenate([batch[1] for batch in batches])[firsts]
        steps = np.diff(azimuth) / FULL_TURN
        steps += np.rint(np.diff(times) / turn_ns - steps)  # across a gap, time tells how many turns it hid
        turns = np.concatenate([[0], np.cumsum(steps)])
        turns -= turns[-1]
        fitted = turns >= max(-FITTED_TURNS, turns[0] + 1)
        if fitted.sum() < 10 or turns[0] > -1.5 or (steps < 0).any():
            return None
        durations = times[fitted] - np.interp(turns[fitted] - 1, turns, times)
        curve = np.polyfit(turns[fitted], durations, 2)
        self.turn_ns = float(curve[-1])
        ahead = (self._forward_azimuth - azimuth[-1]) % FULL_TURN / FULL_TURN
        passing = float(np.interp(ahead - 1, turns, times))
        for turn in (ahead, ahead + 1):
            passing += float(np.polyval(curve, turn))
            if turn <= FARTHEST_TURNS and passing > after_ns - int(device_ns[-1]):
                return int(device_ns[-1]) + round(passing)
        return None
