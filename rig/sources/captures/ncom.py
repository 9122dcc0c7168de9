"""NCOM packets as a GPS/IMU's stream, and `.ncom` files as recordings."""

from pathlib import Path

import numpy as np

from drivers.oxts import layout
from drivers.oxts.framing import NcomFramer
from drivers.oxts.ncom import decode_samples, decode_times
from foundation.arrays import Table
from foundation.errors import InputError
from rig.recordings.navigation import NavigationStream
from rig.recordings.recording import Recording
from rig.sync.matching import paced_table

LARGEST_FILE_BYTES = 512 << 20  # 20 hours at 100 Hz
_PIECE_BYTES = 1 << 20  # also the longest stretch with no packet that is searched


def open_ncom(path: Path) -> Recording:
    if (size := path.stat().st_size) > LARGEST_FILE_BYTES:
        raise InputError(f"{path} has {size:,} bytes, and the limit is 512 MB. Split it; any place will do.")
    framer, content, notes = NcomFramer(), bytearray(), []
    with path.open("rb") as file:
        while piece := file.read(_PIECE_BYTES):
            found = framer.feed(piece)
            content += b"".join(found)
            if not found and len(piece) == _PIECE_BYTES:
                notes.append(
                    f"{path} has no packet in the megabyte before byte {file.tell():,}, so reading ends."
                )
                break
    if not content:
        raise InputError(
            f"{path} does not begin with NCOM packets: none has good checksums. If it was logged from a "
            "serial port, check the baud rate. Convert a raw .rd file with OxTS' own software."
        )
    if framer.skipped_bytes:
        notes.append(f"{path}: {framer.skipped_bytes:,} bytes between packets are noise and are left out.")
    if framer.held_bytes:
        notes.append(f"{path} is cut off inside a packet. Its last {framer.held_bytes} bytes are left out.")
    imu, remarks = ncom_stream(str(path), np.frombuffer(content, layout.PACKET))
    table = paced_table(imu.samples["time_ns"])
    return Recording(str(path), "NCOM", (path,), table, imus={"imu": imu}, notes=notes + remarks)


def ncom_stream(sensor: str, packets: Table) -> tuple[NavigationStream, list[str]]:
    """The samples, and sentences on what they lack."""
    samples, times, notes = decode_samples(packets), decode_times(packets), []
    untimed = np.count_nonzero(samples["time_ns"] < 0)
    if untimed:
        notes.append(f"{sensor}: {untimed:,} samples have no GPS minute, and so no time.")
    if untimed < len(samples) and not times.leaps_from_unit:
        leaps = times.leap_seconds[0]
        notes.append(f"{sensor} gives no leap seconds, so GPS time is taken to be {leaps} s ahead of UTC.")
    counts = np.bincount(packets["status"], minlength=256)
    for status, name in layout.STATUS_NAMES.items():
        if counts[status] and status not in (layout.LOCKING, layout.LOCKED):
            notes.append(
                f"{sensor}: {counts[status]:,} packets hold no pose, as the unit's state was: {name}."
            )
    return NavigationStream(lambda: samples), notes
