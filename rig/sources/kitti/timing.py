"""When each frame set of a drive was taken, and which of each stream's frames belong to it."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from foundation.arrays import Integers
from rig.sources.kitti.stamps import Stamps

# Measured on KITTI's drives, whose scanner turns at 9.68 Hz.
USUAL_PERIOD_NS = 103_300_000


def times_by_number(stamps: Sequence[Stamps], count: int) -> Integers:
    """An instant for each frame number, on the clock of the first stream that has stamps.

    Where that stream has none, the next one's stamp stands in, less its usual lag. Where no
    stream has one, the frames carry on at the drive's pace.
    """
    known: Stamps = {}
    for stream in stamps:
        lag_ns = _median([stream[number] - known[number] for number in stream.keys() & known.keys()], 0)
        known = {number: time_ns - lag_ns for number, time_ns in stream.items()} | known
    known = known or {0: 0}
    numbers = np.array(sorted(known))
    times_ns = np.array([known[number] for number in sorted(known)], np.int64)
    # Each frame counts from the stamp before it, since float64 cannot hold an instant.
    wanted = np.arange(count)
    before = np.maximum(np.searchsorted(numbers, wanted, "right") - 1, 0)
    pace_ns = period_ns(known)
    steps_ns = np.append(np.diff(times_ns) // np.diff(numbers), pace_ns)
    ahead = wanted - numbers[before]
    return times_ns[before] + ahead * np.where(ahead < 0, pace_ns, steps_ns[before])


def period_ns(stamps: Stamps) -> int:
    numbers = sorted(stamps)
    steps_ns = np.diff([stamps[number] for number in numbers]) // np.diff(numbers)
    return _median(steps_ns.tolist(), USUAL_PERIOD_NS)


def sets_by_time(streams: Iterable[Integers]) -> tuple[Integers, list[Integers]]:
    """For streams whose numbers do not correspond: each set's instant, and the set of each stream's frames.

    The first stream sets the clock. A frame with no set within half a period starts one of its own.
    """
    sets_ns = np.zeros(0, np.int64)
    placed_ns = []
    for times_ns in streams:
        if len(sets_ns):
            nearest_ns = sets_ns[_nearest(sets_ns, times_ns)]
            lags_ns = times_ns - nearest_ns
            joins = np.abs(lags_ns) < USUAL_PERIOD_NS // 2
            times_ns = np.where(joins, nearest_ns, times_ns - _median(lags_ns[joins].tolist(), 0))
        placed_ns.append(times_ns)
        sets_ns = np.union1d(sets_ns, times_ns)
    return sets_ns, [np.searchsorted(sets_ns, times_ns) for times_ns in placed_ns]


def sweep_limits(limits: Stamps, numbers: Iterable[int], scans_ns: Integers, usual_ns: int) -> Integers:
    """The starts or ends of scans. One with no stamp, or with another scan's, lies `usual_ns` after its instant."""
    usual = scans_ns + usual_ns
    given = np.array([limits.get(*each) for each in zip(numbers, usual.tolist(), strict=True)], np.int64)
    return np.where(np.abs(given - usual) < 1.5 * abs(usual_ns), given, usual)


def _nearest(sorted_ns: Integers, times_ns: Integers) -> Integers:
    return np.searchsorted(sorted_ns[:-1] + np.diff(sorted_ns) // 2, times_ns)


def _median(values: Collection[int], default: int) -> int:
    return sorted(values)[len(values) // 2] if values else default
