"""Reading one segment's files and index, whether it was finished, cut short or damaged."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from foundation.timescales import SECOND
from rig.mcap.reader import (
    Attachment,
    Chunk,
    Damaged,
    Unreadable,
    indexed_attachments,
    read_attachment,
    salvage,
)
from rig.storage.index import INDEX_FILE, SegmentIndex
from rig.storage.manifest import MANIFEST_FILE, Manifest
from rig.storage.stamps import Event

WRITE_DELAY_NS = SECOND // 2  # items reach the file a little out of the order of their times


@dataclass(frozen=True)
class Segment:
    path: Path
    manifest: Manifest
    files: dict[str, bytes]
    index: SegmentIndex
    finished: bool


def read_segment(path: Path, thorough: bool = False, manifest: Manifest | None = None) -> Segment | None:
    """From the index if there is one, unless `thorough`. None if it has lost its manifest and none is given."""
    return (None if thorough else _from_index(path)) or _from_chunks(path, manifest)


def salvaged(path: Path) -> Iterator[Chunk | Attachment | Unreadable | Event]:
    """What `salvage` gives, and an event for each hole that lies between good chunks."""
    last_ns, hole = None, None
    for item in salvage(path):
        if isinstance(item, Unreadable) and not item.at_end:
            hole = item
        elif isinstance(item, Chunk):
            time_ns = item.messages[0].time_ns
            if hole:
                first_ns, end_ns = sorted((last_ns or time_ns, time_ns))
                text = (
                    f"{path.name} is damaged: {hole.size:,} bytes from byte {hole.offset:,} cannot be read."
                )
                duration_ns = end_ns - first_ns + 2 * WRITE_DELAY_NS
                yield Event(first_ns - WRITE_DELAY_NS, "damage", "", text, True, duration_ns)
            last_ns, hole = time_ns, None
        yield item


def _from_index(path: Path) -> Segment | None:
    with path.open("rb") as file:
        try:
            offsets = dict(indexed_attachments(file))
            files = {name: read_attachment(file, offset).data for name, offset in offsets.items()}
            manifest = Manifest.from_json(files.pop(MANIFEST_FILE), str(path))
            index = SegmentIndex.from_bytes(manifest.topics, files.pop(INDEX_FILE))
        except Damaged, KeyError, ValueError, TypeError:
            return None
    return Segment(path, manifest, files, index, finished=True)


def _from_chunks(path: Path, manifest: Manifest | None) -> Segment | None:
    files: dict[str, bytes] = {}
    heads: list[Chunk] = []
    damage: list[Event] = []
    for item in salvaged(path):
        if isinstance(item, Attachment):
            files[item.name] = item.data
        elif isinstance(item, Chunk):
            stamp = item.messages[0]
            heads.append(Chunk(item.offset, [stamp._replace(parts=[bytes(stamp.parts[0])])]))
        elif isinstance(item, Event):
            damage.append(item)
    if MANIFEST_FILE in files:
        manifest = Manifest.from_json(files.pop(MANIFEST_FILE), str(path))
    if manifest is None:
        return None
    index = SegmentIndex(manifest.topics)
    for head in heads:
        index.add(*head)
    index.events += damage
    finished = files.pop(INDEX_FILE, None) is not None and _from_index(path) is not None
    return Segment(path, manifest, files, index, finished)
