"""Finding a recording's segments, and joining their indexes into one journal."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from foundation.arrays import Table
from foundation.errors import DamagedItem, InputError
from rig.mcap.reader import Damaged, read_chunk, salvage, written_by_us
from rig.mcap.records import Message
from rig.recordings.journal import Journal
from rig.storage.index import ROW_TYPES, leaf
from rig.storage.manifest import MANIFEST_FILE, SEGMENT_NAME, TRIGGER_TOPIC, Manifest
from rig.storage.reading import Segment, read_segment
from rig.storage.stamps import INSTANT_FIELDS, Event

NO_SENSORS = Manifest("", "software", 10.0, "standard", {}, {}, [])


def segment_paths(path: Path) -> list[Path]:
    """Of a recording's folder, or the one segment named. Empty if it is not ours."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    files = [f for f in files if f.suffix.lower() == ".mcap" and not f.name.startswith(".") and f.is_file()]
    return [file for file in files if _is_segment(file)]


def read_segments(paths: Sequence[Path], distrusted: Collection[Path] = ()) -> list[Segment]:
    """In the order of their numbers. One that has lost its manifest borrows that of the one before."""
    segments: list[Segment] = []
    for path in paths:
        number = SEGMENT_NAME.fullmatch(path.name)
        spare = replace(segments[-1].manifest, segment=int(number[1])) if segments and number else None
        if segment := read_segment(path, path in distrusted, spare):
            segments.append(segment)
    segments.sort(key=lambda segment: segment.manifest.segment)
    for first, second in pairwise(segments):
        if first.manifest.id != second.manifest.id:
            raise InputError(f"{first.path} and {second.path} are of different recordings. Move one away.")
        if first.manifest.segment == second.manifest.segment:
            raise InputError(f"{first.path} and {second.path} are the same segment. Move one away.")
    return segments


def join_segments(source: Path, paths: Sequence[Path], segments: Sequence[Segment]) -> Journal:
    manifest = _joined_manifest(segments) if segments else NO_SENSORS
    shifts_ns = [manifest.utc_ahead_ns - segment.manifest.utc_ahead_ns for segment in segments]

    def table(topic: str) -> Table:
        return _joined_table(topic, segments, shifts_ns)

    stamps = {name: table(f"/{name}/frame_stamp") for name in manifest.cameras}
    stamps |= {name: table(f"/{name}/scan_stamp") for name in manifest.lidars}
    stamps |= {name: table(f"/{name}/ncom_stamp") for name in manifest.imus}
    events = [
        replace(event, time_ns=event.time_ns + shift_ns)
        for segment, shift_ns in zip(segments, shifts_ns, strict=True)
        for event in segment.index.events
    ]
    holes = list(holes_between(segments, stamps).values())
    ends = list(_missing_ends(source, segments)) if segments and source.is_dir() else []
    whole = {segment.path for segment in segments if segment.finished}
    return Journal(
        manifest,
        stamps,
        {name: table(f"/{name}/clock_stamp") for name in stamps},
        table(TRIGGER_TOPIC),
        sorted(events + holes, key=lambda event: event.time_ns),
        {name: data for segment in segments for name, data in segment.files.items()},
        [segment.path for segment in segments],
        [path for path in paths if path not in whole],
        [event.text for event in holes] + ends,
    )


def read_item(journal: Journal, stamp: np.void, what: str) -> list[Message]:
    """The messages that follow a stamp in its chunk."""
    path = journal.segments[stamp["segment"]]
    try:
        return read_chunk(path, int(stamp["chunk"]))[1:]
    except Damaged:
        raise DamagedItem(
            f"{path} is damaged at byte {stamp['chunk']:,}, which costs {what} and nothing else. "
            "Copy it again, or run `stereorig repair` on the recording."
        ) from None


def _is_segment(path: Path) -> bool:
    """A cut or damaged head tells nothing, so then the name has to."""
    if written_by_us(path):
        first = next(salvage(path), None)
        return getattr(first, "name", None) == MANIFEST_FILE or bool(SEGMENT_NAME.fullmatch(path.name))
    return bool(SEGMENT_NAME.fullmatch(path.name))


def _joined_manifest(segments: Sequence[Segment]) -> Manifest:
    manifests = [segment.manifest for segment in segments]
    last = manifests[-1]
    cameras = {name: entry for m in manifests for name, entry in m.cameras.items() if entry}
    lidars = {name: entry for m in manifests for name, entry in m.lidars.items() if entry}
    return replace(last, cameras=last.cameras | cameras, lidars=last.lidars | lidars)


def _joined_table(topic: str, segments: Sequence[Segment], shifts_ns: Sequence[int]) -> Table:
    """Each row also gets the place of its segment, and what was added to its instants."""
    names = (*(ROW_TYPES[leaf(topic)].names or ()), "segment", "shift_ns")
    parts = [segment.index.table(topic) for segment in segments]
    values = np.empty((sum(map(len, parts)), len(names)), np.int64)
    at = 0
    for place, (part, shift_ns) in enumerate(zip(parts, shifts_ns, strict=True)):
        rows = values[at : at + len(part)]
        rows[:, :-2], rows[:, -2], rows[:, -1] = (
            part.view(np.int64).reshape(-1, len(names) - 2),
            place,
            shift_ns,
        )
        at += len(part)
    for column in (names.index(name) for name in INSTANT_FIELDS if name in names):
        values[:, column] += values[:, -1]
    return values[np.argsort(values[:, 0], kind="stable")].view([(name, "<i8") for name in names])[:, 0]


def holes_between(segments: Sequence[Segment], stamps: Mapping[str, Table]) -> dict[Path, Event]:
    """For each segment that is cut off before the next, or after which some are missing."""
    events = {}
    for place, (first, second) in enumerate(pairwise(segments)):
        missing = second.manifest.segment - first.manifest.segment - 1
        if missing or not first.finished:
            before = [t["time_ns"][t["segment"] <= place] for t in stamps.values()]
            after = [t["time_ns"][t["segment"] > place] for t in stamps.values()]
            start_ns = min((int(times[-1]) for times in before if len(times)), default=0)
            end_ns = max((int(times[0]) for times in after if len(times)), default=start_ns)
            what = f"{missing} segments are" if missing > 1 else "A segment is" if missing else "Data is"
            text = f"{what} missing between {first.path.name} and {second.path.name}."
            events[first.path] = Event(
                start_ns or end_ns, "damage", "", text, True, end_ns - (start_ns or end_ns)
            )
    return events


def _missing_ends(folder: Path, segments: Sequence[Segment]) -> Iterator[str]:
    if segments[0].manifest.segment:
        yield f"The segments before {segments[0].path.name} are missing from {folder}."
    stopped = any(event.kind == "stopped" for segment in segments[-2:] for event in segment.index.events)
    if segments[-1].finished and not stopped:
        yield f"The segments after {segments[-1].path.name} are missing from {folder}."
