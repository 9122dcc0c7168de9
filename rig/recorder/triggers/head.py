"""Foretelling when a LiDAR's head will face forward."""

from collections import deque

import numpy as np

from drivers.velodyne.models import StreamFormat
from drivers.velodyne.packets import FULL_TURN, Packets, azimuths, changes
from foundation.arrays import Integers

REMEMBERED_TURNS = 2.5
FITTED_TURNS = 1.0
FARTHEST_TURNS = 1.5  # beyond the newest packet; further ahead, the speed may have changed
LEAST_NUDGE_NS = 10_000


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
        if stream.has_clock and len(self._batches) > 1:
            self._even_out(stream)
        while self._batches[0][0][-1] < packets.device_ns[-1] - REMEMBERED_TURNS * self.turn_ns:
            self._batches.popleft()

    def _even_out(self, stream: StreamFormat) -> None:
        """When its pulse returns, the unit's clock may move by less than the stream counts as a jump."""
        (before_ns, before), (device_ns, azimuth) = self._batches[-2], self._batches[-1]
        extra_ns = changes(device_ns, before_ns[-1]) - round(stream.period_ns)
        nudged = (np.abs(extra_ns) > LEAST_NUDGE_NS) & (np.abs(extra_ns) <= 3 * stream.period_ns)
        if nudged.any():
            nudged &= np.abs(changes(azimuth, before[-1]) % FULL_TURN - stream.step) < stream.step / 2
            later_ns = np.cumsum((extra_ns * nudged)[::-1])[::-1]
            earlier = [(times_ns + later_ns[0], turned) for times_ns, turned in list(self._batches)[:-1]]
            self._batches = deque([*earlier, (device_ns + np.append(later_ns[1:], 0), azimuth)])

    def carry_over(self, new_ns: int, old_ns: int, period_ns: float) -> None:
        """The unit's clock has jumped: a packet stamped `new_ns` would have been stamped about `old_ns`."""
        last_ns = int(self._batches[-1][0][-1]) if self._batches else 0
        if not self._batches or abs(old_ns - last_ns) > (self.turn_ns or 0):
            self._batches = deque()
            return
        jump_ns = new_ns - last_ns - round(round((old_ns - last_ns) / period_ns) * period_ns)
        self._batches = deque((device_ns + jump_ns, azimuth) for device_ns, azimuth in self._batches)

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
