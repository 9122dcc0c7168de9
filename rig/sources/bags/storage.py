"""A bag's files and the messages in them, in one pass or one at a time.

Each file has a rosbags reader of its own, so a bag opens without its metadata.yaml or with one file broken.
Only standard message types are read, so their definitions need not be in the bag.
"""

import re
import shutil
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing
from functools import cache
from itertools import islice
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import quote

import yaml
import zstandard
from rosbags.rosbag1 import Reader as Ros1Reader
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from foundation.errors import InputError
from rig.mcap.bag_metadata import METADATA_FILE
from rig.mcap.messages import typestore

TRANSFORMS = "tf2_msgs/msg/TFMessage"
LARGEST_MESSAGE_BYTES = 1 << 30  # once unpacked
_LARGEST_METADATA_BYTES = 16 << 20
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message begins like this
_REMEDIES = {
    ".bag": "If the recorder was stopped hard, run `rosbag reindex` on it. If not, copy it again.",
    ".mcap": "If the recorder was stopped hard, run `mcap recover` on it. If not, copy it again.",
    ".db3": "Copy it again, or rescue it with sqlite3's `.recover`.",
}


class Place(NamedTuple):
    file: int
    log_ns: int
    repeat: int  # among the topic's messages with this time
    extent: tuple[int, int] | None  # offset and size, in an MCAP file with no chunks to seek by


class Bag:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        self.paths: list[Path] = []
        self.kinds: dict[str, str] = {}  # message types, by topic
        self._readers: list[Any] = []
        self._lock = threading.Lock()
        self._open = ExitStack()
        failures = []
        for file in self._list_files():
            try:
                self._add(file)
            except InputError as error:
                failures.append(error)
        if not self._readers:
            self.close()
            raise failures[0]
        self.notes += [f"{failure} The rest of the bag is read." for failure in failures]
        self.is_ros1 = isinstance(self._readers[0], Ros1Reader)

    def close(self) -> None:
        with self._lock:
            self._open.close()
            self._readers = []

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, Place, bytes]]:
        for number, reader in enumerate(self._readers):
            latest: dict[str, Place] = {}
            unchunked = isinstance(reader, McapReader) and not reader.chunks and not _chunk_count(reader)
            try:
                for topic, log_ns, data in self._read(reader, topics):
                    before = latest.get(topic)
                    repeat = before.repeat + 1 if before and before.log_ns == log_ns else 0
                    extent = (reader.bio.tell() - len(data), len(data)) if unchunked else None
                    latest[topic] = Place(number, log_ns, repeat, extent)
                    yield topic, latest[topic], self._unpacked(data)
            except Exception as error:  # rosbags lets through whatever its parsers and codecs raise
                problem = f"{self.paths[number]} is damaged ({_reason(error)})."
                if not latest and len(self._readers) == 1:
                    raise InputError(f"{problem} Copy it again.") from error
                self.notes.append(f"{problem} What comes before the damage is read.")

    def fetch(self, topic: str, place: Place) -> bytes:
        """Any thread may call it."""
        try:
            with self._lock:
                reader = self._readers[place.file]
                if place.extent:
                    reader.bio.seek(place.extent[0])
                    data = reader.bio.read(place.extent[1])
                else:
                    with closing(self._read(reader, [topic], place.log_ns, place.log_ns + 1)) as found:
                        data = next(islice(found, place.repeat, None))[2]
            return self._unpacked(data)
        except Exception as error:
            raise InputError(
                f"{self.paths[place.file]} was closed or has changed, and a message on {topic} cannot be read. "
                "Open it again."
            ) from error

    def parse(self, topic: str, data: bytes) -> Any:
        try:
            if self.is_ros1:
                return _ros1_types().deserialize_ros1(memoryview(data), self.kinds[topic])
            return typestore().deserialize_cdr(memoryview(data), self.kinds[topic])
        except (SerdeError, AssertionError, OverflowError) as error:
            raise InputError(f"It is no valid {self.kinds[topic]}.") from error

    def _list_files(self) -> list[Path]:
        if not self.path.is_dir():
            return [self.path]
        present = {file.name: file for file in self.path.iterdir() if not file.name.startswith(".")}
        names = _listed_names(self.path / METADATA_FILE)
        if missing := [name for name in names if name not in present]:
            self.notes.append(f"{self.path} lacks {len(missing)} of its files, such as {missing[0]}.")
        if len(missing) == len(names):
            names = [name for name in present if _suffix(name) in _REMEDIES]
            # Playing a compressed bag leaves an unpacked copy beside each file.
            names = [name for name in names if not name.endswith(".zstd") or name[:-5] not in present]
            names.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
        files = [present[name] for name in names if name in present]
        if not files:
            raise InputError(f"{self.path} holds no .db3, .mcap or .bag file. Copy the whole bag again.")
        return files

    def _add(self, file: Path) -> None:
        suffix = _suffix(file.name)
        try:
            reader = _reader_for(self._decompressed(file) if file.suffix == ".zstd" else file, suffix)
            reader.open()
        except Exception as error:  # as in `messages`
            raise InputError(
                f"{file} cannot be read as a ROS bag: it is cut off, has no index or is something else "
                f"({_reason(error)}). {_REMEDIES.get(suffix, 'Record with sqlite3 or MCAP storage.')}"
            ) from error
        self._open.callback(reader.close)
        # rosbags passes over every chunk of a file that was written with no message index.
        for chunk in reader.chunks if isinstance(reader, McapReader) else ():
            if not chunk.channel_count:
                chunk.channel_count.update(dict.fromkeys(reader.channels, 1))
        journal = file.with_name(f"{file.name}-wal")
        if journal.is_file() and journal.stat().st_size:
            self.notes.append(
                f"{file} was not closed, and its last messages, in {journal.name}, are not read."
            )
        self._readers.append(reader)
        self.paths.append(file)
        for connection in reader.connections:
            if getattr(connection.ext, "serialization_format", "cdr") == "cdr":
                self.kinds.setdefault(connection.topic, connection.msgtype)

    def _decompressed(self, file: Path) -> Path:
        """A file compressed as a whole cannot be read in the middle."""
        copy = Path(self._open.enter_context(TemporaryDirectory(prefix="stereorig-bag-")), file.stem)
        with zstandard.open(file, "rb") as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        return copy

    def _read(self, reader: Any, topics: Collection[str], *span_ns: int) -> Any:
        wanted = [c for c in reader.connections if c.topic in topics and c.msgtype == self.kinds[c.topic]]
        # With no index, `messages` refuses a file whose times are not in order.
        unindexed = isinstance(reader, McapReader) and not reader.chunks
        found = (reader.messages_scan if unindexed else reader.messages)(wanted, *span_ns) if wanted else ()
        return ((connection.topic, log_ns, data) for connection, log_ns, data in found)

    def _unpacked(self, data: bytes) -> bytes:
        if self.is_ros1 or not data.startswith(_ZSTD_MAGIC):
            return data
        if zstandard.frame_content_size(data) > LARGEST_MESSAGE_BYTES:
            raise ValueError("a message is over 1 GB")
        return zstandard.decompress(data, LARGEST_MESSAGE_BYTES)


def _reader_for(file: Path, suffix: str) -> Any:
    if suffix == ".db3":
        return Sqlite3Reader(Path(quote(file.resolve().as_posix(), safe="/:")))  # it puts this into a URI
    return {".bag": Ros1Reader, ".mcap": McapReader}[suffix](file)


def _listed_names(metadata: Path) -> list[str]:
    """None, if the file is absent or spoilt: the folder's listing then serves."""
    try:
        with metadata.open("rb") as file:
            document = yaml.safe_load(file.read(_LARGEST_METADATA_BYTES))
        return [
            PurePath(name).name for name in document["rosbag2_bagfile_information"]["relative_file_paths"]
        ]
    except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError):
        return []


def _chunk_count(reader: McapReader) -> int:
    return reader.statistics.chunk_count if reader.statistics else 0


def _suffix(name: str) -> str:
    return PurePath(name.lower().removesuffix(".zstd")).suffix


def _reason(error: Exception) -> str:
    return " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__


@cache
def _ros1_types() -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TRANSFORMS))
    return store
