"""A recorded GPS/IMU, decoded a few seconds at a time so that a pose does not cost the whole drive."""

from functools import cached_property, lru_cache

import numpy as np

from drivers.oxts.framing import NcomFramer
from drivers.oxts.ncom import LEAD_IN_PACKETS, as_table, decode_samples
from foundation.arrays import Integers, Mask, Table
from foundation.errors import DamagedItem
from foundation.timescales import SECOND
from rig.recordings.journal import Journal
from rig.recordings.navigation import LONGEST_EXTRAPOLATION_NS, LONGEST_GAP_NS, NavigationStream, with_pose
from rig.sources.native.segments import read_item
from rig.storage.stamps import arrived_bytes

WINDOW_NS = 2 * SECOND


class RecordedNavigation(NavigationStream):
    def __init__(self, journal: Journal, name: str) -> None:
        self._journal, self._name, self._stamps = journal, name, journal.stored(name)
        super().__init__(lambda: self._decode(0, len(self._stamps)))
        self._posed_rows = np.flatnonzero(self._stamps["posed"] > 0)
        self._window = lru_cache(16)(self._decode_window)
        self._arrived = lru_cache(LEAD_IN_PACKETS)(self._read)  # a window's lead-in lies in those before it

    def __len__(self) -> int:
        return int(self._stamps["samples"].sum())

    @cached_property
    def origin(self) -> Table | None:
        # The first packets may have had to wait for a later one to tell their minute.
        for row in self._posed_rows[:50]:
            if len(posed := with_pose(self._decode(self._lead_in(row), row + 1))):
                return posed[0]
        return None

    def posed_between(self, start_ns: int, end_ns: int) -> Table:
        first, last = start_ns // WINDOW_NS, end_ns // WINDOW_NS
        if last - first > 200:
            return super().posed_between(start_ns, end_ns)
        posed = np.concatenate([self._window(number) for number in range(first, last + 1)])
        return posed[(posed["time_ns"] >= start_ns) & (posed["time_ns"] <= end_ns)]

    def has_pose(self, times_ns: Integers) -> Mask:
        stamps = self._stamps[self._posed_rows]
        if not len(stamps):
            return np.zeros(len(times_ns), bool)
        stamps = stamps[np.argsort(stamps["first_utc_ns"], kind="stable")]
        first_ns, last_ns = stamps["first_utc_ns"], np.maximum.accumulate(stamps["last_utc_ns"])
        linked = first_ns[1:] - last_ns[:-1] <= LONGEST_GAP_NS
        until_ns = np.where(np.append(linked, False), 2**62, last_ns + LONGEST_EXTRAPOLATION_NS)
        latest = np.searchsorted(first_ns - LONGEST_EXTRAPOLATION_NS, times_ns, "right") - 1
        return (latest >= 0) & (times_ns <= until_ns[latest])

    def _decode_window(self, number: int) -> Table:
        start_ns, end_ns = number * WINDOW_NS, (number + 1) * WINDOW_NS
        stamps = self._stamps
        rows = np.flatnonzero((stamps["last_utc_ns"] >= start_ns) & (stamps["first_utc_ns"] < end_ns))
        posed = with_pose(
            self._decode(self._lead_in(rows[0]), rows[-1] + 1) if len(rows) else self._decode(0, 0)
        )
        return posed[(posed["time_ns"] >= start_ns) & (posed["time_ns"] < end_ns)]

    def _lead_in(self, row: int) -> int:
        """The row from which decoding has heard every status channel by this one."""
        earlier = np.cumsum(self._stamps["samples"][max(row - LEAD_IN_PACKETS, 0) : row][::-1])
        return max(row - 1 - int(np.searchsorted(earlier, LEAD_IN_PACKETS)), 0)

    def _decode(self, start: int, end: int) -> Table:
        framer, packets = NcomFramer(), []
        for row in range(start, end):
            packets += framer.feed(self._arrived(row))
        return decode_samples(as_table(packets))

    def _read(self, row: int) -> bytes:
        try:
            (message,) = read_item(self._journal, self._stamps[row], f"a few samples of {self._name}")
        except DamagedItem:
            return b""  # a tenth of a second, which poses are interpolated across
        return arrived_bytes(message.parts[0])
