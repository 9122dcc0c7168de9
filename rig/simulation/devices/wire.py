"""The way from a simulated sensor to the host: its delays, and the faults that befall packets on it."""

from bisect import bisect_right
from collections.abc import Callable

import numpy as np

from foundation.arrays import Bytes, Integers
from foundation.timescales import MICROSECOND, MILLISECOND, SECOND
from rig.simulation.scenario import Scenario, covers

Source = Callable[[int, int], tuple[Bytes, Integers]]
"""(from, to) to the packets begun in that time, one to a row, and when each is sent."""

LEAST_DELAY_NS = 60 * MICROSECOND
JITTER_NS = 80 * MICROSECOND
HICCUP_NS, HICCUP_SHARE = 2 * MILLISECOND, 0.002


class Wire:
    def __init__(self, scenario: Scenario, sensor: str, source: Source, block_ns: int) -> None:
        """Packets are made `block_ns` at a time."""
        self._scenario, self._sensor, self._source, self._block_ns = scenario, sensor, source, block_ns
        self._random = scenario.random(f"wire {sensor}")
        self._made_until_ns = self._queue_clears_ns = 0
        self._payloads: list[bytes] = []
        self._arrival_ns: list[int] = []

    def arrived(self, true_ns: int) -> tuple[list[bytes], list[int]]:
        """The packets that have come since the last call, and when."""
        while self._made_until_ns <= true_ns:
            self._make(self._made_until_ns, self._made_until_ns + self._block_ns)
            self._made_until_ns += self._block_ns
        count = bisect_right(self._arrival_ns, true_ns)
        result = self._payloads[:count], self._arrival_ns[:count]
        del self._payloads[:count], self._arrival_ns[:count]
        return result

    def _make(self, start_ns: int, end_ns: int) -> None:
        rows, sent_ns = self._source(start_ns, end_ns)
        random, count = self._random, len(rows)
        delay_ns = (
            LEAST_DELAY_NS
            + random.exponential(JITTER_NS, count)
            + HICCUP_NS * (random.random(count) < HICCUP_SHARE)
        )
        # A switch delays packets but keeps their order.
        arrival_ns = np.maximum.accumulate(
            np.maximum(sent_ns + delay_ns.astype(np.int64), self._queue_clears_ns)
        )
        self._queue_clears_ns = int(arrival_ns.max(initial=self._queue_clears_ns))
        copies = np.ones(count, np.int64)
        for fault in self._scenario.faults(
            self._sensor, "unplugged", "lost", "repeated", "late", "swapped", "noise"
        ):
            hit = np.flatnonzero(covers(fault, sent_ns) & (random.random(count) < fault.share))
            if fault.kind in ("unplugged", "lost", "repeated"):
                copies[hit] *= 2 if fault.kind == "repeated" else 0
            elif fault.kind == "late":
                arrival_ns[hit] += round(fault.amount_s * SECOND)
            elif fault.kind == "swapped":
                arrival_ns[hit] = arrival_ns[np.minimum(hit + 1, count - 1)] + 1
            elif self._sensor in self._scenario.rig.imus:  # Ethernet has a checksum of its own
                rows[hit, random.integers(rows.shape[1], size=len(hit))] ^= random.integers(
                    1, 256, len(hit), np.uint8
                )
        data, size = np.repeat(rows, copies, axis=0).tobytes(), rows.shape[1]
        payloads = self._payloads + [data[at : at + size] for at in range(0, len(data), size)]
        times_ns = np.concatenate([np.array(self._arrival_ns, np.int64), np.repeat(arrival_ns, copies)])
        order = np.argsort(times_ns, kind="stable")
        self._payloads, self._arrival_ns = [payloads[at] for at in order.tolist()], times_ns[order].tolist()
