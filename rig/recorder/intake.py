"""Where the sensors hand in their data. It forms the frame sets, and decides what is kept."""

import math
import threading
from collections import Counter, deque
from collections.abc import Callable, Collection

from drivers.links import Arrivals
from drivers.velodyne.packets import Packets
from foundation.arrays import Integers, Pixels
from foundation.timescales import MILLISECOND, SECOND
from rig.recorder.storage import SMALL_ITEM_BYTES, Priority, Storage
from rig.settings.sections import TriggerSection
from rig.storage.manifest import TRIGGER_TOPIC
from rig.storage.stamps import ClockStamp, Event, FrameStamp, NcomStamp, ScanStamp, TriggerStamp
from rig.sync.clocks import RigClock
from rig.sync.matching import FrameMatcher

# One pulse or command exposes all cameras within microseconds; this only allows for the clocks' fits.
WIRED_SKEW_NS = 5 * MILLISECOND
SLOT_LIFE_NS = 5 * SECOND  # longer than a camera's buffers can hold a frame back
REPEAT_AFTER_NS = 5 * SECOND


class Intake:
    """Called from every task's thread. All instants are on the clock's timeline."""

    def __init__(
        self,
        cameras: Collection[str],
        trigger: TriggerSection,
        clock: RigClock,
        storage: Storage,
        previewing: bool,
    ) -> None:
        # With no camera there are no sets to keep whole, so what comes during the check is kept as well.
        self.accepting = not cameras and not previewing
        self.previewing = previewing
        self.start_ns = -math.inf if self.accepting else math.inf
        self.end_ns = math.inf
        self.most_sets: float = math.inf
        self.set_bytes = 0
        self.expected_ns = 0  # the latest time for which a frame is owed
        self.counts: Counter[str] = Counter()  # items stored, by sensor
        self.lost: Counter[str] = Counter()  # packets or samples
        self.sets = self.incomplete_sets = self.dropped_sets = self.skipped_triggers = 0
        self.recent_events: deque[Event] = deque(maxlen=100)
        self.on_frame: Callable[[str, FrameStamp, Pixels], None] | None = None  # for each, kept or not
        self._cameras, self._clock, self._storage = cameras, clock, storage
        self._period_ns = trigger.period_ns
        self._matcher = FrameMatcher(trigger.period_ns, None if trigger.mode == "software" else WIRED_SKEW_NS)
        self._kept: dict[int, bool] = {}  # by slot, for those within the recording
        self._reported_ns: dict[tuple[str, str], int] = {}
        self._last_trigger_ns = 0
        self._lock = threading.Lock()

    def add_frame(
        self, camera: str, start_ns: int, stamp: FrameStamp, pixels: Pixels, bayer: str | None
    ) -> None:
        with self._lock:
            self.expected_ns = max(self.expected_ns, start_ns)
            slot = self._matcher.place(camera, start_ns)
            if self.on_frame:
                self.on_frame(camera, stamp._replace(slot=slot.number), pixels)
            opens = len(slot.members) == 1
            if opens and self.start_ns <= start_ns < self.end_ns:
                self._admit(slot.number, start_ns)
            if slot.number not in self._kept:
                return
            stamp = stamp._replace(slot=slot.number, stored=int(self._kept[slot.number]))
            if stamp.stored:
                self.counts[camera] += 1
                size = pixels.nbytes + SMALL_ITEM_BYTES
                self._storage.put(
                    lambda writer: writer.write_frame(camera, stamp, pixels, bayer), size, opens
                )
            else:
                self._storage.put(lambda writer: writer.write_stamp(f"/{camera}/frame_stamp", stamp))

    def add_scan(
        self, lidar: str, stamp: ScanStamp, packets: Packets, times_ns: Integers, positions: Arrivals
    ) -> None:
        if stamp.end_ns < self.start_ns or (stamp.start_ns >= self.end_ns and self._cameras):
            return
        rows, host_ns = packets.rows, packets.host_ns
        self.lost[lidar] += stamp.lost
        if self._storage.has_room(rows.nbytes, Priority.PACKETS):
            self.counts[lidar] += 1
            self._storage.put(
                lambda writer: writer.write_scan(lidar, stamp, rows, times_ns, host_ns, positions),
                rows.nbytes + SMALL_ITEM_BYTES,
                not self._cameras,
            )
        else:
            self._storage.put(
                lambda writer: writer.write_stamp(f"/{lidar}/scan_stamp", stamp._replace(stored=0))
            )
            self.report("dropped", lidar, f"The disk is too slow: scans of {lidar} are being dropped.")

    def add_ncom(self, imu: str, stamp: NcomStamp, arrivals: Arrivals) -> None:
        size = sum(map(len, arrivals.payloads)) + SMALL_ITEM_BYTES
        if self.accepting and self._storage.has_room(size, Priority.NOTES):
            self.counts[imu] += stamp.samples
            self.lost[imu] += stamp.lost
            self._storage.put(lambda writer: writer.write_ncom(imu, stamp, arrivals), size)
        elif self.accepting:
            self.report("dropped", imu, f"The disk is too slow: samples of {imu} are being dropped.")

    def add_trigger(self, stamp: TriggerStamp) -> None:
        if stamp.sent:
            self.expect(stamp.time_ns)
        with self._lock:
            if self.start_ns <= stamp.time_ns < self.end_ns:
                self.skipped_triggers += not stamp.sent
                self._last_trigger_ns = stamp.time_ns if stamp.sent else self._last_trigger_ns
                self._storage.put(lambda writer: writer.write_stamp(TRIGGER_TOPIC, stamp))

    def end(self) -> None:
        """Take no later frames. A command goes out ahead of its exposure, and its frames still count."""
        with self._lock:
            self.end_ns = min(
                self.end_ns, max(self._clock.now(), self._last_trigger_ns + self._period_ns // 2)
            )

    def add_clock(self, sensor: str, stamp: ClockStamp) -> None:
        if self.accepting:
            self._storage.put(lambda writer: writer.write_stamp(f"/{sensor}/clock_stamp", stamp))

    def expect(self, time_ns: int) -> None:
        with self._lock:
            self.expected_ns = max(self.expected_ns, time_ns)

    def note(
        self, kind: str, sensor: str, text: str, fault: bool = False, time_ns: int | None = None
    ) -> None:
        event = Event(time_ns or self._clock.now(), kind, sensor, text, fault)
        if self.accepting:
            self.recent_events.append(event)
            self._storage.put(lambda writer: writer.write_event(event))

    def report(self, kind: str, sensor: str, text: str) -> None:
        """A fault that may come many times a second. The stamps count each; the operator is told now and then."""
        now_ns = self._clock.now()
        if self.accepting and now_ns - self._reported_ns.get((kind, sensor), 0) >= REPEAT_AFTER_NS:
            self._reported_ns[kind, sensor] = now_ns
            self.note(kind, sensor, text, fault=True)

    def frames_owed(self) -> bool:
        """Whether the last trigger of the recording has yet to be answered by every camera."""
        with self._lock:
            last = self._matcher.last_before(self.end_ns)
        unanswered = last is None or last.time_ns + self._period_ns // 2 < self._last_trigger_ns
        return bool(self._cameras) and (
            unanswered or (last is not None and len(last.members) < len(self._cameras))
        )

    def retire(self, everything: bool = False) -> None:
        """Count the sets that can no longer be completed."""
        with self._lock:
            for slot in self._matcher.retire(2**63 if everything else self._clock.now() - SLOT_LIFE_NS):
                if self._kept.pop(slot.number, False):
                    self.incomplete_sets += len(slot.members) < len(self._cameras)

    def _admit(self, slot: int, start_ns: int) -> None:
        """A set is kept or dropped as a whole, when its first frame comes."""
        self._kept[slot] = self._storage.has_room(self.set_bytes, Priority.IMAGES)
        if self._kept[slot]:
            self.sets += 1
        else:
            self.dropped_sets += 1
            self.report("dropped", "", "The disk is too slow: whole frame sets are being dropped.")
        if self.sets >= self.most_sets:
            self.end_ns = min(self.end_ns, start_ns + self._period_ns // 2)
