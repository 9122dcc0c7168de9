"""A KITTI raw drive as a recording."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from calibration.formats.parsing.documents import read_document
from calibration.formats.tools.kitti.reading import drive_calibration
from foundation.arrays import Integers
from foundation.errors import InputError
from foundation.timescales import SECOND
from rig.recordings.navigation import NavigationStream
from rig.recordings.recording import MISSING, FrameTable, Recording
from rig.recordings.streams import CameraStream, LidarStream, Scan
from rig.sources.clouds.kitti_bin import read_rows, scan_from_rows
from rig.sources.images.files import read_image
from rig.sources.kitti import layout, timing
from rig.sources.kitti.oxts import mercator_poses, read_samples
from rig.sources.kitti.stamps import Stamps, read_drive_stamps
from rig.sources.read_ahead import ReadAhead

MOST_FRAMES = 1_000_000


@dataclass(frozen=True)
class _Stream:
    folder: Path
    files: dict[int, Path]
    stamps: Stamps

    @property
    def length(self) -> int:
        """How many frames it has had, whether or not their files are here."""
        return max([*self.files, *self.stamps], default=-1) + 1


def open_kitti(drive: Path) -> Recording:
    """A `_sync` or `_extract` drive. A stream with no files is left out."""
    streams, sweeps, notes = _find_streams(drive)
    present = {name: stream for name, stream in streams.items() if stream.files}
    if not present:
        raise InputError(
            f"{drive} is laid out as a KITTI drive, but its data folders hold no frames. Copy it again."
        )
    extract = _is_extract(drive, streams)
    table, times_ns = _match_by_time(present) if extract else _match_by_number(streams, present)
    cameras = {
        name: _camera(present[name], times_ns[name]) for name in layout.CAMERA_FOLDERS if name in present
    }
    imus, spoilt = _imus(present.get("imu"), times_ns)
    files = layout.calibration_files(drive)
    return Recording(
        name=str(drive),
        format="KITTI raw",
        paths=(drive, *files.values()),
        table=table,
        cameras=cameras,
        lidars={"lidar": _lidar(present["lidar"], times_ns["lidar"], *sweeps)} if "lidar" in present else {},
        imus=imus,
        calibration=drive_calibration(
            {name: read_document(path) for name, path in files.items()},
            rectified=not extract,
            with_images=cameras,
        ),
        notes=notes + _notes(drive, streams, table) + spoilt,
        timed=any(stream.stamps for stream in streams.values()),
    )


def _find_streams(drive: Path) -> tuple[dict[str, _Stream], list[Stamps], list[str]]:
    """The streams, the scans' starts and ends, and notes. The scanner triggers the rest, so it comes first."""
    kinds = {
        "lidar": (layout.SCAN_FOLDER, (".bin", ".txt")),
        **{name: (folder, (".png", ".jpg")) for name, folder in layout.CAMERA_FOLDERS.items()},
        "imu": (layout.OXTS_FOLDER, (".txt",)),
    }
    folders = {name: layout.inside(drive, folder) for name, (folder, _) in kinds.items()}
    files = {name: layout.frame_files(folders[name], suffixes) for name, (_, suffixes) in kinds.items()}
    paths = {name: layout.inside(folder, layout.STAMPS) for name, folder in folders.items()}
    sweeps = [layout.inside(folders["lidar"], name) for name in (layout.START_STAMPS, layout.END_STAMPS)]
    lengths = [max(numbered) + 1 for numbered in files.values() if numbered]
    stamps, notes = read_drive_stamps([*paths.values(), *sweeps], lengths)
    starts, ends = (stamps[path] for path in sweeps)
    middles = {number: (starts[number] + ends[number]) // 2 for number in starts.keys() & ends.keys()}
    streams = {}
    for name, folder in folders.items():
        own = (middles if name == "lidar" else {}) | stamps[paths[name]]
        streams[name] = stream = _Stream(folder, files[name], own)
        if stream.length > MOST_FRAMES:
            raise InputError(
                f"{folder} goes up to frame {stream.length - 1}, and a drive has at most {MOST_FRAMES:,}. "
                "Give files that are not numbered from 0 as NAME=GLOB."
            )
    return streams, [starts, ends], notes


def _is_extract(drive: Path, streams: Mapping[str, _Stream]) -> bool:
    name = drive.resolve().name.lower()
    if name.endswith(("_sync", "_extract")):
        return name.endswith("_extract")
    # A renamed drive gives itself away by OXTS records at 100 Hz.
    return timing.period_ns(streams["imu"].stamps) < 0.02 * SECOND


def _match_by_number(
    streams: Mapping[str, _Stream], present: Mapping[str, _Stream]
) -> tuple[FrameTable, dict[str, Integers]]:
    """Equal numbers belong together, and all take the scan's instant.

    The other stamps say when data reached the computer, 10 to 17 ms after the trigger. An OXTS
    record is KITTI's pose for its frame, so it too stands for that instant.
    """
    count = max(stream.length for stream in streams.values())
    sets_ns = timing.times_by_number([stream.stamps for stream in streams.values()], count)
    sets = {name: np.array(list(stream.files)) for name, stream in present.items()}
    return _table(sets_ns, sets), {name: sets_ns[numbers] for name, numbers in sets.items()}


def _match_by_time(present: Mapping[str, _Stream]) -> tuple[FrameTable, dict[str, Integers]]:
    own_ns = {}
    for name, stream in present.items():
        if not stream.stamps:
            raise InputError(
                f"{stream.folder / layout.STAMPS} is missing or empty, and only their times pair the frames "
                "of an _extract drive. Copy it again, or take that folder out."
            )
        own_ns[name] = timing.times_by_number([stream.stamps], stream.length)[list(stream.files)]
    framed = [name for name in present if name != "imu"] or ["imu"]
    sets_ns, placings = timing.sets_by_time(own_ns[name] for name in framed)
    sets = dict(zip(framed, placings, strict=True))
    return _table(sets_ns, sets), own_ns | {name: sets_ns[placing] for name, placing in sets.items()}


def _table(sets_ns: Integers, sets: Mapping[str, Integers]) -> FrameTable:
    """`sets` gives the frame set of each of a stream's files."""
    members = {name: np.full(len(sets_ns), MISSING, np.int64) for name in sets if name != "imu"}
    for name, column in members.items():
        column[sets[name]] = np.arange(len(sets[name]))
    return FrameTable(np.arange(len(sets_ns), dtype=np.int64), sets_ns, members)


def _camera(stream: _Stream, times_ns: Integers) -> CameraStream:
    paths = list(stream.files.values())
    return CameraStream(times_ns, ReadAhead(lambda index: read_image(paths[index]), len(paths)))


def _lidar(stream: _Stream, times_ns: Integers, starts: Stamps, ends: Stamps) -> LidarStream:
    paths = list(stream.files.values())
    half_turn_ns = timing.period_ns(stream.stamps) // 2
    starts_ns = timing.sweep_limits(starts, stream.files, times_ns, -half_turn_ns)
    ends_ns = timing.sweep_limits(ends, stream.files, times_ns, half_turn_ns)

    def read(index: int) -> Scan:
        time_ns = int(times_ns[index])
        sweep_s = (int(starts_ns[index]) - time_ns) / SECOND, (int(ends_ns[index]) - time_ns) / SECOND
        return scan_from_rows(read_rows(paths[index]), time_ns, sweep_s)

    return LidarStream(times_ns, starts_ns, ends_ns, read)


def _imus(
    stream: _Stream | None, times_ns: Mapping[str, Integers]
) -> tuple[dict[str, NavigationStream], list[str]]:
    """A record that cannot be read counts as missing, and a note says why."""
    if stream is None:
        return {}, []
    samples, errors = read_samples(list(stream.files.values()), times_ns["imu"])
    notes = (
        [f"{len(errors):,} of {len(stream.files):,} OXTS records are left out. {errors[0]}"] if errors else []
    )
    return {"imu": NavigationStream(lambda: samples, mercator_poses)} if len(samples) else {}, notes


def _notes(drive: Path, streams: Mapping[str, _Stream], table: FrameTable) -> list[str]:
    notes = []
    if not any(stream.stamps for stream in streams.values()):
        return [f"{drive} has no timestamps, so its frames are spaced at KITTI's usual pace."]
    for stream in streams.values():
        if unstamped := stream.files.keys() - stream.stamps.keys():
            notes.append(
                f"{stream.folder / layout.STAMPS} has no stamp for {len(unstamped)} of its frames, first for "
                f"frame {min(unstamped)}. Their times come from the other streams and frames."
            )
    if len(backwards := np.flatnonzero(np.diff(table.times_ns) <= 0)):
        notes.append(f"The timestamps of {drive} do not advance at frame {backwards[0] + 1}.")
    return notes
