"""Writing a recording: a folder of segments that is a ROS 2 bag. Each item is a chunk of its own."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from drivers.links import Arrivals
from foundation.arrays import Bytes, Integers, Pixels
from foundation.timescales import format_instant
from rig.mcap.bag_metadata import METADATA_FILE, BagFile, bag_metadata
from rig.mcap.messages import encode_image, encode_string, encode_velodyne_scan
from rig.mcap.records import Buffer, Message
from rig.storage.disk import Disk, GrowingFile, replace_text, sync_folder
from rig.storage.manifest import EVENTS_TOPIC, Manifest, segment_name
from rig.storage.occupancy import occupy
from rig.storage.segment import SegmentWriter
from rig.storage.stamps import Event, FrameStamp, NcomStamp, ScanStamp, Stamp, encode_arrivals, encode_stamp

LOG_FILE = "record.log"
# Held back, so that there is room to finish a segment on a disk that something else fills.
BALLAST_BYTES = 16 << 20


def image_compactor(images: str) -> Callable[[Pixels, bool], Sequence[Buffer]] | None:
    """Ready to use. The first call takes seconds, to import numba and compile."""
    if images != "compact":
        return None
    from rig.storage.compact import Compactor

    compact = Compactor()
    for kind in (np.uint8, np.uint16):
        compact(np.zeros((2, 2), kind), True)
    return compact


class RecordingWriter:
    """Takes instants on the recorder's timeline. `sync` may be called from a second thread."""

    def __init__(
        self,
        folder: Path,
        manifest: Manifest,
        files: Mapping[str, bytes],
        disk: Disk,
        finished: Sequence[BagFile] = (),
    ) -> None:
        """`finished` has the segments that the folder holds already."""
        self.folder = folder
        self._manifest, self._files, self._disk = manifest, files, disk
        self._compact = image_compactor(manifest.images)
        self._finished = list(finished)
        self._finished_bytes = 0
        folder.mkdir(parents=True, exist_ok=True)
        self._occupancy = occupy(folder)
        sync_folder(folder.resolve().parent)
        self._ballast = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115  closed by `close`
        with suppress(OSError):
            os.posix_fallocate(self._ballast.fileno(), 0, BALLAST_BYTES)
        self._open_segment()

    @property
    def segment_bytes(self) -> int:
        return self._segment.mcap.size

    @property
    def segment_ns(self) -> int:
        first_ns, last_ns = self._segment.mcap.span_ns or (0, 0)
        return last_ns - first_ns

    @property
    def total_bytes(self) -> int:
        return self._finished_bytes + self.segment_bytes

    @property
    def unsynced_bytes(self) -> int:
        return self._file.unsynced_bytes

    def describe(self, manifest: Manifest, files: Mapping[str, bytes]) -> None:
        """A segment has one relation to UTC, so a change of that starts a new one."""
        stepped = manifest.utc_ahead_ns != self._manifest.utc_ahead_ns
        self._manifest, self._files = manifest, files
        if stepped:
            self.next_segment()
        else:
            self._segment.describe(replace(manifest, segment=len(self._finished)), files)

    def write_frame(self, camera: str, stamp: FrameStamp, pixels: Pixels, bayer: str | None) -> None:
        leaf, data = (
            ("image_compact", self._compact(pixels, bool(bayer))) if self._compact else ("image_raw", None)
        )
        image = encode_image(stamp.time_ns + self._manifest.utc_ahead_ns, camera, pixels, bayer, data)
        self.write_stamp(f"/{camera}/frame_stamp", stamp, {f"/{camera}/{leaf}": image})

    def write_scan(
        self,
        lidar: str,
        stamp: ScanStamp,
        rows: Bytes,
        times_ns: Integers,
        host_ns: Integers,
        positions: Arrivals,
    ) -> None:
        items = {
            f"/{lidar}/packets": encode_velodyne_scan(lidar, rows, times_ns + self._manifest.utc_ahead_ns),
            f"/{lidar}/arrivals": encode_arrivals(host_ns, []),
        }
        if positions.payloads:
            items[f"/{lidar}/position_packets"] = encode_arrivals(positions.host_ns, positions.payloads)
        self.write_stamp(f"/{lidar}/scan_stamp", stamp, items)

    def write_ncom(self, imu: str, stamp: NcomStamp, arrivals: Arrivals) -> None:
        data = encode_arrivals(arrivals.host_ns, arrivals.payloads)
        self.write_stamp(f"/{imu}/ncom_stamp", stamp, {f"/{imu}/ncom": data})

    def write_stamp(
        self, topic: str, stamp: Stamp, items: Mapping[str, Sequence[Buffer]] | None = None
    ) -> None:
        ahead_ns = self._manifest.utc_ahead_ns
        self._write(stamp.time_ns + ahead_ns, {topic: [encode_stamp(stamp, ahead_ns)], **(items or {})})

    def write_event(self, event: Event) -> None:
        event = replace(event, time_ns=event.time_ns + self._manifest.utc_ahead_ns)
        self._write(event.time_ns, {EVENTS_TOPIC: encode_string(event.to_json())})
        self.log(event.time_ns, f"{'FAULT' if event.fault else event.kind}: {event.text}")

    def log(self, utc_ns: int, text: str) -> None:
        with (self.folder / LOG_FILE).open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{format_instant(utc_ns)}  {' '.join(text.split())}\n")

    def sync(self) -> None:
        self._file.sync()

    def next_segment(self) -> None:
        self._finish_segment()
        finished_bytes = self.segment_bytes
        self._open_segment()
        self._finished_bytes += finished_bytes

    def make_room(self) -> None:
        self._ballast.close()

    def close(self) -> None:
        self.make_room()
        try:
            self._finish_segment()
            replace_text(self.folder / METADATA_FILE, bag_metadata(self._finished))
            sync_folder(self.folder)
        finally:
            os.close(self._occupancy)
            self._file.close()

    def _write(self, utc_ns: int, items: Mapping[str, Sequence[Buffer]]) -> None:
        channels = self._segment.channels
        self._segment.write_chunk([Message(channels[topic], utc_ns, parts) for topic, parts in items.items()])

    def _open_segment(self) -> None:
        number = len(self._finished)
        file = GrowingFile(self.folder / segment_name(number), self._disk)
        try:
            self._segment = SegmentWriter(file.append, replace(self._manifest, segment=number), self._files)
        except OSError:
            file.close()
            (self.folder / segment_name(number)).unlink()
            raise
        self._file = file

    def _finish_segment(self) -> None:
        number = self._segment.manifest.segment
        if number == len(self._finished):
            self._segment.finish()
            self._file.close()
            self._finished.append(BagFile.of(segment_name(number), self._segment.mcap))
