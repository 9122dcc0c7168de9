"""Writing one segment, which stands alone: an MCAP file with the recording's files, its chunks and an index."""

from collections.abc import Callable, Mapping, Sequence

from rig.mcap import messages
from rig.mcap.records import Buffer, Message, Schema
from rig.mcap.writer import McapWriter
from rig.storage.index import INDEX_FILE, INDEX_MEDIA_TYPE, SegmentIndex, leaf
from rig.storage.manifest import MANIFEST_FILE, Manifest
from rig.storage.stamps import ARRIVALS, STAMP_TYPES, stamp_schema

_MEDIA_TYPES = {"json": "application/json", "toml": "application/toml", "yaml": "application/yaml"}


class SegmentWriter:
    def __init__(
        self, write: Callable[[Sequence[Buffer]], object], manifest: Manifest, files: Mapping[str, bytes]
    ) -> None:
        self.manifest = manifest
        self.mcap = McapWriter(write)
        self._index = SegmentIndex(manifest.topics)
        self._attached: dict[str, bytes] = {}
        self.describe(manifest, files)
        self.channels = {
            topic: self.mcap.add_channel(topic, topic_schema(topic)) for topic in manifest.topics
        }
        self._images = {
            channel for topic, channel in self.channels.items() if leaf(topic).startswith("image")
        }

    def describe(self, manifest: Manifest, files: Mapping[str, bytes]) -> None:
        """Attach what is new or has changed. Of two attachments with one name, the later counts."""
        self.manifest = manifest
        for name, data in {MANIFEST_FILE: manifest.to_json(), **files}.items():
            if self._attached.get(name) != data:
                self._attach(name, data)

    def write_chunk(self, chunk: Sequence[Message]) -> None:
        self._index.add(self.mcap.write_chunk(chunk, noisy_end=chunk[-1].channel in self._images), chunk)

    def finish(self) -> None:
        # A second copy of each file, so that damage at one end of the segment costs nothing.
        for name, data in self._attached.items():
            self._attach(name, data)
        self.mcap.attach(INDEX_FILE, INDEX_MEDIA_TYPE, self._index.to_bytes())
        self.mcap.finish()

    def _attach(self, name: str, data: bytes) -> None:
        self.mcap.attach(name, _MEDIA_TYPES.get(name.rpartition(".")[2], "text/plain"), data)
        self._attached[name] = data


def topic_schema(topic: str) -> Schema:
    name = leaf(topic)
    if name in STAMP_TYPES:
        return stamp_schema(STAMP_TYPES[name])
    if name == "image_compact":  # an Image's fields under another name, so that no viewer shows it as one
        return Schema("stereorig_msgs/msg/CompactImage", messages.schema(messages.IMAGE).definition)
    standard = {"image_raw": messages.IMAGE, "packets": messages.VELODYNE_SCAN, "events": messages.STRING}
    return messages.schema(standard[name]) if name in standard else ARRIVALS
