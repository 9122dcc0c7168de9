"""Making a recording that was cut off or damaged valid for other tools."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from foundation.errors import InputError, Refusal
from foundation.progress import Progress, no_progress
from rig.evidence.causes import Circumstances
from rig.mcap.bag_metadata import METADATA_FILE, BagFile, bag_metadata
from rig.mcap.messages import encode_string
from rig.mcap.reader import Chunk, Unreadable, is_intact, message_counts
from rig.mcap.records import Message
from rig.sources.native.segments import holes_between, join_segments, read_segments, segment_paths
from rig.storage.disk import Disk, GrowingFile, replace_text, sync_folder
from rig.storage.manifest import EVENTS_TOPIC
from rig.storage.occupancy import occupy
from rig.storage.reading import Segment, salvaged
from rig.storage.segment import SegmentWriter, topic_schema
from rig.storage.stamps import Event


@dataclass(frozen=True)
class RepairResult:
    path: Path
    rewritten: Sequence[Path]
    set_aside: Sequence[Path]  # files that hold whatever could not be read


def repair_recording(path: Path | str, progress: Progress = no_progress) -> RepairResult:
    """In place. A segment is replaced only once its repaired copy is on the disk."""
    path = Path(path)
    paths = segment_paths(path) if path.exists() else []
    if not paths:
        raise InputError(f"{path} is not a stereorig recording. Name its folder, or one of its segments.")
    folder = paths[0].parent
    occupancy = occupy(folder)
    try:
        broken = []
        for done, file in enumerate(paths):
            progress("Checking segments", done, len(paths))
            broken += [] if is_intact(file) else [file]
        if broken and not os.access(folder, os.W_OK):
            raise InputError(
                f"{folder} cannot be written, and it is repaired in place. Repair a copy, or use it as it "
                "is: only other tools need the repair."
            )
        segments = read_segments(paths, distrusted=broken)
        if not segments:
            raise Refusal(f"{path} was cut off before anything was recorded, so there is nothing to repair.")
        mendable = [segment for segment in segments if segment.path in broken]
        endings, set_aside = _endings(path, paths, segments), []
        for done, segment in enumerate(mendable):
            progress("Rewriting segments", done, len(mendable))
            set_aside += _rewrite(segment, endings.get(segment.path))
        for file in set(broken) - {segment.path for segment in mendable}:
            set_aside.append(file.rename(_unused_name(file)))
        metadata, text = folder / METADATA_FILE, bag_metadata([bag_file(segment) for segment in segments])
        if path.is_dir() and not (metadata.exists() and metadata.read_bytes() == text.encode()):
            replace_text(metadata, text)
        sync_folder(folder)
    finally:
        os.close(occupancy)
    return RepairResult(path, [segment.path for segment in mendable], set_aside)


def _endings(source: Path, paths: Sequence[Path], segments: Sequence[Segment]) -> dict[Path, Event]:
    """What a repaired segment must say of itself, since it will no longer look cut off."""
    journal = join_segments(source, paths, segments)
    events = holes_between(segments, journal.stamps)
    if not journal.events_of("stopped"):
        text = "Stopped: the recording was cut off here."
        events[segments[-1].path] = Event(Circumstances(journal).end_ns, "stopped", "", text, fault=True)
    shifts_ns = {s.path: journal.manifest.utc_ahead_ns - s.manifest.utc_ahead_ns for s in segments}
    return {
        path: replace(event, time_ns=max(event.time_ns - shifts_ns[path], 0))
        for path, event in events.items()
    }


def _rewrite(segment: Segment, ending: Event | None) -> list[Path]:
    path = segment.path
    draft, holes = path.with_name(f".{path.name}.repairing"), []
    draft.unlink(missing_ok=True)
    file = GrowingFile(draft, Disk())
    try:
        writer = SegmentWriter(file.append, segment.manifest, segment.files)
        for item in chain(salvaged(path), [None if segment.finished else ending]):
            if isinstance(item, Chunk):
                writer.write_chunk(item.messages)
            elif isinstance(item, Unreadable):
                holes.append(item)
            elif isinstance(item, Event):
                message = Message(writer.channels[EVENTS_TOPIC], item.time_ns, encode_string(item.to_json()))
                writer.write_chunk([message])
        writer.finish()
        file.close()
        kept = _set_aside(path, holes)
        draft.replace(path)
    except OSError as error:
        raise InputError(
            f"{path} could not be rewritten: {error.strerror}. It is unchanged. Repairing needs room for "
            f"a copy of it ({path.stat().st_size / 1e6:,.0f} MB): free some, or use another disk."
        ) from error
    finally:
        file.close()
        draft.unlink(missing_ok=True)
    return kept


def _set_aside(path: Path, holes: Sequence[Unreadable]) -> list[Path]:
    """Half a chunk is no use to us, but it is not ours to throw away. Zeros are."""
    pieces = []
    with path.open("rb") as file:
        for hole in holes:
            file.seek(hole.offset)
            pieces.append(file.read(hole.size).rstrip(b"\0"))
    if not any(pieces):
        return []
    kept = GrowingFile(name := _unused_name(path), Disk())
    kept.append([b"".join(pieces)])
    kept.close()
    return [name]


def _unused_name(path: Path) -> Path:
    names = (path.with_name(f"{path.stem}.unreadable{number or ''}") for number in range(10_000))
    return next(name for name in names if not name.exists())


def bag_file(segment: Segment) -> BagFile:
    span_ns, counts = message_counts(segment.path)
    topics = enumerate(segment.manifest.topics, start=1)
    return BagFile(segment.path.name, span_ns, {(t, topic_schema(t).name, ""): counts[n] for n, t in topics})
