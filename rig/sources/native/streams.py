"""A recorded camera's or LiDAR's stream."""

import struct
from functools import cache

import numpy as np

from drivers.velodyne.laser_table import table_or_model
from drivers.velodyne.models import MODELS
from drivers.velodyne.points import PointDecoder
from foundation.arrays import Integers, Pixels
from foundation.errors import InputError
from foundation.timescales import MILLISECOND
from rig.mcap.messages import decode_image, decode_velodyne_scan
from rig.recordings.journal import Journal
from rig.recordings.streams import CameraStream, LidarStream, Scan
from rig.recordings.velodyne import scan_from_packets
from rig.sources.native.segments import read_item
from rig.sources.read_ahead import ReadAhead
from rig.storage.manifest import laser_table_file
from rig.sync.states import ClockState, TriggerSource

GREATEST_FIT_ERROR_NS = 5 * MILLISECOND


def camera_stream(journal: Journal, name: str) -> CameraStream:
    stamps, entry = journal.stored(name), journal.manifest.cameras[name]
    compact = journal.manifest.images == "compact"

    def read(index: int) -> Pixels:
        (message,) = read_item(journal, stamps[index], f"one image of {name}")
        try:
            data, shape, itemsize = decode_image(message.parts[0])
            if not compact:
                return data.view(f"<u{itemsize}").reshape(shape).copy()
            from rig.storage.compact import restored  # numba is slow to import

            return restored(data, shape, itemsize, bool(entry and entry.bayer))
        except ValueError, struct.error:
            raise InputError(f"Image {index} of {name} was not written by stereorig.") from None

    times_ns = stamps["time_ns"] + _pulse_corrections_ns(journal, name)
    return CameraStream(times_ns, ReadAhead(read, len(stamps)), **(entry.stream_facts if entry else {}))


def lidar_stream(journal: Journal, name: str) -> LidarStream:
    stamps, entry = journal.stored(name), journal.manifest.lidars[name]
    table = (
        table_or_model(journal.laser_table)[0]
        or journal.files.get(laser_table_file(name), b"").decode()
        or None
    )

    @cache
    def decoder() -> PointDecoder:
        if entry is None or entry.model not in MODELS:
            raise InputError(f"The recording does not say which model {name} is. Copy it again.")
        return PointDecoder(name, entry.format, table)

    def read(index: int) -> Scan:
        stamp = stamps[index]
        rows, times_ns = decode_velodyne_scan(read_item(journal, stamp, f"one scan of {name}")[0].parts[0])
        return scan_from_packets(decoder(), rows, times_ns + stamp["shift_ns"], int(stamp["time_ns"]))

    totals = (int(stamps[field].sum()) for field in ("packets", "points", "lost"))
    times_ns, starts_ns, ends_ns = (stamps[field].copy() for field in ("time_ns", "start_ns", "end_ns"))
    return LidarStream(times_ns, starts_ns, ends_ns, read, entry.model if entry else None, *totals)


def _pulse_corrections_ns(journal: Journal, camera: str) -> Integers | int:
    """The OXTS times a wired pulse to 4 µs, which a fit through the host cannot. It may report only some."""
    stamps, triggers = journal.stored(camera), journal.triggers
    pulses_ns = triggers["time_ns"][triggers["source"] == TriggerSource.LINE]
    if not len(pulses_ns) or not len(stamps):
        return 0
    entry = journal.manifest.cameras[camera]
    fired_ns = stamps["time_ns"] - stamps["exposure_ns"] // 2 - (entry.start_delay_ns if entry else 0)
    nearest = np.searchsorted(fired_ns, pulses_ns - GREATEST_FIT_ERROR_NS).clip(max=len(stamps) - 1)
    errors_ns = pulses_ns - fired_ns[nearest]
    seen = np.abs(errors_ns) <= GREATEST_FIT_ERROR_NS
    if not seen.any():
        return 0
    corrections_ns = np.interp(fired_ns - fired_ns[0], fired_ns[nearest[seen]] - fired_ns[0], errors_ns[seen])
    return np.rint(corrections_ns).astype(np.int64) * (stamps["clock"] > ClockState.CORRECTED)
