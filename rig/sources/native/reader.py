"""Opening one of our own recordings."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from calibration.files import calibration_from_json
from foundation.progress import Progress, no_progress
from rig.mcap.reader import is_intact
from rig.recordings.journal import Journal
from rig.recordings.recording import FrameTable, Recording
from rig.recordings.streams import CameraStream, LidarStream
from rig.sources.native.navigation import RecordedNavigation
from rig.sources.native.segments import join_segments, read_segments, segment_paths
from rig.sources.native.streams import camera_stream, lidar_stream
from rig.storage.manifest import CALIBRATION_FILE
from rig.sync.matching import frame_table, match_streams, paced_table


def is_native(path: Path) -> bool:
    return bool(segment_paths(path))


def open_native(path: Path, laser_table: Path | None = None, distrusted: Collection[Path] = ()) -> Recording:
    """Of `distrusted` segments every chunk is read, and those that fail their checksum are left out."""
    paths = segment_paths(path)
    journal = replace(join_segments(path, paths, read_segments(paths, distrusted)), laser_table=laser_table)
    manifest, stored = journal.manifest, journal.files.get(CALIBRATION_FILE)
    cameras = {name: camera_stream(journal, name) for name in manifest.cameras}
    lidars = {name: lidar_stream(journal, name) for name in manifest.lidars}
    return Recording(
        str(path),
        "stereorig recording",
        tuple(dict.fromkeys([path, *paths])),
        _sets(journal, cameras, lidars),
        cameras,
        lidars,
        {name: RecordedNavigation(journal, name) for name in manifest.imus},
        calibration_from_json(stored.decode(), f"The calibration in {path}") if stored else None,
        list(dict.fromkeys(_notes(journal))),
        journal=journal,
    )


def without_damage(recording: Recording, progress: Progress = no_progress) -> tuple[Recording, list[Path]]:
    """Check every checksum. Gives the recording less what fails, and the finished segments that do."""
    journal, failed = recording.journal, []
    assert journal
    for done, path in enumerate(journal.segments):
        progress("Checking checksums", done, len(journal.segments))
        if path not in journal.unfinished and not is_intact(path):
            failed.append(path)
    return open_native(recording.paths[0], journal.laser_table, failed) if failed else recording, failed


def _sets(journal: Journal, cameras: dict[str, CameraStream], lidars: dict[str, LidarStream]) -> FrameTable:
    if cameras:
        slots = {name: journal.stored(name)["slot"] for name in cameras}
        return frame_table({name: camera.times_ns for name, camera in cameras.items()}, slots, lidars)
    if lidars:
        return match_streams({}, lidars)
    stamps = [journal.stored(name) for name in journal.manifest.imus[:1]]
    ends_ns = [table[field] for table in stamps for field in ("first_utc_ns", "last_utc_ns")]
    return paced_table(np.sort(np.concatenate([np.empty(0, np.int64), *ends_ns])))


def _notes(journal: Journal) -> Iterator[str]:
    for path in journal.unfinished:
        yield (
            f"{path} was not finished: it is cut off, or still being written. All that it holds is read; "
            "`stereorig repair` makes it valid for other tools."
        )
    for event in journal.events_of("caveat", "damage"):
        yield event.text
    yield from journal.missing
