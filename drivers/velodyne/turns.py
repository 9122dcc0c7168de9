"""Cutting a packet stream into turns of the head, behind the vehicle."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from drivers.velodyne.models import StreamFormat
from drivers.velodyne.packets import FULL_TURN, Packets, azimuths, changes
from foundation.arrays import Integers
from foundation.timescales import MILLISECOND

REORDER_NS = 20 * MILLISECOND  # how long a finished turn waits for packets that were overtaken
MOST_PACKETS = 5000  # a turn at 300 rpm has fewer on every model, so this only cuts a head that has stopped


@dataclass(frozen=True)
class Turn:
    packets: Packets  # in firing order, each once
    lost: int  # packets missing since the previous turn's last
    late: int = 0  # came after their turn was closed; they are among an earlier turn's `lost`
    repeated: int = 0
    utc_ahead_ns: int | None = None  # add to `packets.device_ns` for UTC; None unless the unit is on GPS time
    clock_run: int = 0  # grows by one at each step of the unit's clock


class TurnCutter:
    """Orders packets by the unit's clock, never by arrival, and cuts where the head passes `cut_azimuth`."""

    def __init__(self, stream: StreamFormat, cut_azimuth: int) -> None:
        self._stream = stream
        self._cut_azimuth = cut_azimuth
        self._held: list[Packets] = []
        self._last: Packets | None = None  # the last packet handed out
        self._late = self._repeated = 0
        self._wait_until_ns = -math.inf

    def feed(self, packets: Packets) -> list[Turn]:
        self._held.append(packets)
        if packets.device_ns[-1] < self._wait_until_ns and len(self._held) < 100:
            return []
        return self._cut(keep_open=True)

    def flush(self) -> list[Turn]:
        """Close the open turn, as the stream has ended or fallen silent."""
        return self._cut(keep_open=False) if self._held else []

    def _cut(self, keep_open: bool) -> list[Turn]:
        packets = self._in_order(Packets.join(self._held))
        self._held, self._wait_until_ns = [], -math.inf
        if not len(packets):
            return []
        phases = (azimuths(packets.rows) - self._cut_azimuth) % FULL_TURN
        ends = self._turn_ends(phases, packets.device_ns)
        if keep_open:
            ends = ends[packets.device_ns[ends] <= packets.device_ns[-1] - REORDER_NS]
        if not keep_open or len(packets) - ends.max(initial=0) > MOST_PACKETS:
            ends = np.append(ends, len(packets))
        bounds = [0, *ends.tolist()]
        if bounds[-1] < len(packets):
            self._held = [packets[bounds[-1] :]]
            # Sorting again is pointless until the open turn can have ended.
            remaining = 0.95 * (FULL_TURN - phases[bounds[-1]]) / FULL_TURN * self._stream.turn_ns
            self._wait_until_ns = int(packets.device_ns[bounds[-1]]) + int(remaining) + REORDER_NS
        return [self._close(packets[start:end]) for start, end in pairwise(bounds)]

    def _in_order(self, packets: Packets) -> Packets:
        before = self._last or packets[:1]
        has_clock = self._stream.has_clock
        ranks = packets.device_ns - before.device_ns[0] if has_clock else self._travel(packets, before)
        if self._last is None:
            ranks += 1 - ranks.min()
        if (changes(ranks, 0) > 0).all():
            return packets
        ranks, firsts = np.unique(ranks, return_index=True)
        self._repeated += len(packets) - len(firsts) + int((ranks == 0).sum())
        self._late += int((ranks < 0).sum())
        return packets[firsts[ranks > 0]]

    def _travel(self, packets: Packets, before: Packets) -> Integers:
        """How far the head has turned since `before`, which stands in for the clock that an S1 lacks."""
        steps = changes(azimuths(packets.rows), azimuths(before.rows)[0]) % FULL_TURN
        prompt = changes(packets.host_ns, before.host_ns[0]) < REORDER_NS
        overtaken = prompt & (steps > FULL_TURN - 16 * self._stream.step)
        return np.cumsum(steps + FULL_TURN * (~prompt & (steps == 0)) - FULL_TURN * overtaken)

    def _turn_ends(self, phases: Integers, device_ns: Integers) -> Integers:
        steps = np.diff(phases)
        wrapped = steps < -(4 * self._stream.step if self._stream.has_clock else 0)
        # A long gap can end further round than it began.
        lapped = np.diff(device_ns) / self._stream.turn_ns > steps / FULL_TURN + 0.5
        return np.flatnonzero(wrapped | (lapped & self._stream.has_clock)) + 1

    def _close(self, packets: Packets) -> Turn:
        if not self._stream.has_clock:
            packets = replace(packets, device_ns=_steadied(packets))
        turn = Turn(packets, self._count_lost(packets), self._late, self._repeated)
        self._late = self._repeated = 0
        self._last = replace(packets[-1:], rows=packets.rows[-1:].copy())
        return turn

    def _count_lost(self, packets: Packets) -> int:
        stream, before = self._stream, self._last or packets[:1]
        if stream.has_clock:
            strides = np.diff(packets.device_ns, prepend=before.device_ns) / stream.period_ns
        else:
            steps = np.diff(azimuths(packets.rows), prepend=azimuths(before.rows))
            strides = steps % FULL_TURN / stream.step
        missing = np.maximum(np.rint(strides) - 1, 0)
        if stream.blind:
            unsent = stream.blind / stream.step
            missing[missing > 0.9 * unsent] -= 1.05 * unsent + 2
        return int(np.maximum(missing, 0).sum())


def _steadied(packets: Packets) -> Integers:
    """Times for a turn that has only those of arrival, which jitter by more than a packet lasts.

    The head turns evenly, and delivery only ever delays, so they lie on the line under the arrivals.
    """
    turned = (azimuths(packets.rows) - azimuths(packets.rows[:1])) % FULL_TURN
    arrived_ns = packets.host_ns - packets.host_ns[0]
    if len(packets) < 6 or not (np.diff(turned) > 0).all():
        return np.sort(packets.host_ns)
    third = len(packets) // 3
    rate = float(np.median((arrived_ns[third:] - arrived_ns[:-third]) / (turned[third:] - turned[:-third])))
    for _ in range(2):
        delays_ns = arrived_ns - rate * turned
        first, last = delays_ns[:third].argmin(), len(packets) - third + delays_ns[-third:].argmin()
        rate = max(0.0, (arrived_ns[last] - arrived_ns[first]) / (turned[last] - turned[first]))
    line_ns = rate * turned + (arrived_ns - rate * turned).min()
    return packets.host_ns[0] + np.rint(line_ns).astype(np.int64)


def crossing_ns(packets: Packets, times_ns: Integers, azimuth: int) -> int:
    """When the head passed `azimuth` in this turn, or the nearest instant that the turn holds."""
    past = (azimuths(packets.rows) - azimuth + FULL_TURN // 2) % FULL_TURN - FULL_TURN // 2
    nearest = int(np.abs(past).argmin())
    other = nearest + (1 if past[nearest] < 0 else -1)
    if not 0 <= other < len(past) or past[other] * past[nearest] >= 0 or abs(past[other]) > FULL_TURN // 4:
        return int(times_ns[nearest])
    share = past[nearest] / (past[nearest] - past[other])
    return int(times_ns[nearest]) + round(share * int(times_ns[other] - times_ns[nearest]))
