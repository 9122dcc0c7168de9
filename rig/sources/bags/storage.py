"""A bag's files and the messages in them, in one pass or one at a time.

Each file is read by itself, so a bag opens without its metadata.yaml or with one file broken.
Only standard message types are read, so their definitions need not be in the bag.
"""

import re
from collections.abc import Iterator, Mapping
from compression import zstd
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from foundation.errors import InputError
from rig.mcap.bag_metadata import METADATA_FILE, listed_files
from rig.sources.bags.containers.container import (
    LARGEST_MESSAGE_BYTES,
    Channel,
    Container,
    Damage,
    Data,
    Extent,
)
from rig.sources.bags.containers.database import Database
from rig.sources.bags.containers.mcap import McapFile
from rig.sources.bags.containers.ros1 import Ros1File

WHOLE_IS_READ = " What is whole in it is read."
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message begins like this
_FILE_NAME = re.compile(r".*\.(bag(\.active)?|(db3|mcap)(\.zstd)?)", re.IGNORECASE)


class Place(NamedTuple):
    file: int
    log_ns: int
    extent: Extent


class Bag:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        self.paths: list[Path] = []
        self.channels: dict[str, Channel] = {}  # by topic; those that `messages` has met
        self._containers: list[Container] = []
        self._open = ExitStack()
        failures = []
        for file in self._list_files():
            try:
                self._containers.append(self._container(file))
                self.paths.append(file)
            except InputError as error:
                failures.append(error)
        if not self._containers:
            self.close()
            raise failures[0]
        self.notes += [f"{failure} The rest of the bag is read." for failure in failures]

    def close(self) -> None:
        self._open.close()

    def messages(self, head_bytes: Mapping[str, int]) -> Iterator[tuple[Channel, Place, Data]]:
        """The messages of the given types, each with at least so many of its first bytes."""
        for number, container in enumerate(self._containers):
            for channel, log_ns, extent, head in container.scan(head_bytes):
                if self.channels.setdefault(channel.topic, channel) == channel and channel.kind in head_bytes:
                    place = Place(number, log_ns, extent)
                    try:
                        data = self.fetch(channel, place) if _is_packed(channel, head) else head
                    except InputError:
                        data = b""  # which is counted as an invalid message
                    yield channel, place, data
            if problems := container.problems:
                more = f", and is damaged in {len(problems) - 1:,} more places" if problems[1:] else ""
                self.notes.append(f"{self.paths[number]} {problems[0]}{more}.{WHOLE_IS_READ}")

    def fetch(self, channel: Channel, place: Place) -> Data:
        """Any thread may call it."""
        try:
            data = self._containers[place.file].fetch(place.extent)
            if not _is_packed(channel, data):
                return data
            unpacker = zstd.ZstdDecompressor()  # which reserves only what it fills, whatever a header claims
            message = unpacker.decompress(data, LARGEST_MESSAGE_BYTES)
            if not unpacker.eof:
                raise Damage("has a message that is cut off, or is over 1 GB")
            return message
        except Damage as damage:
            problem = str(damage)
        except zstd.ZstdError:
            problem = "is damaged"
        except OSError, EOFError:
            problem = "has been moved or cut since it was opened"
        raise InputError(
            f"{self.paths[place.file]} {problem}, so a message on {channel.topic} cannot be read. "
            "Open it again, or leave that frame out."
        )

    def _list_files(self) -> list[Path]:
        if not self.path.is_dir():
            return [self.path]
        present = {file.name: file for file in self.path.iterdir() if not file.name.startswith(".")}
        names = listed_files(self.path / METADATA_FILE)
        if missing := [name for name in names if name not in present]:
            self.notes.append(f"{self.path} lacks {len(missing)} of its files, such as {missing[0]}.")
        if len(missing) == len(names):
            names = [name for name in present if _FILE_NAME.fullmatch(name)]
            # Playing a compressed bag leaves an unpacked copy beside each file.
            names = [name for name in names if not name.endswith(".zstd") or name[:-5] not in present]
            names.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
        files = [present[name] for name in names if name in present]
        if not files:
            raise InputError(f"{self.path} holds no .db3, .mcap or .bag file. Copy the whole bag again.")
        return files

    def _container(self, file: Path) -> Container:
        readable = self._decompressed(file) if file.suffix.lower() == ".zstd" else file
        with readable.open("rb") as opened:
            head = opened.read(16)
        for kind in (Ros1File, McapFile, Database):
            if head.startswith(kind.MAGIC):
                container = kind(readable)
                self._open.callback(container.close)
                return container
        found = f"its first bytes are {head[:8].hex(' ')}" if head else "it is empty"
        raise InputError(
            f"{file} is no ROS bag: it begins as neither an MCAP, a sqlite3 nor a version 2.0 ROS 1 file "
            f"({found}). Copy it again."
        )

    def _decompressed(self, file: Path) -> Path:
        """A file compressed as a whole cannot be read in the middle."""
        copy = Path(self._open.enter_context(TemporaryDirectory(prefix="stereorig-bag-")), file.stem)
        try:
            # Of a file that is cut off, the container's reader then says so.
            with zstd.open(file) as source, copy.open("wb") as target, suppress(EOFError):
                while block := source.read1(1 << 20):
                    target.write(block)
        except (zstd.ZstdError, OSError) as error:
            raise InputError(
                f"{file} cannot be unpacked into {copy.parent.parent} ({error}). Unpack it with `zstd -d`."
            ) from None
        return copy


def _is_packed(channel: Channel, data: Data) -> bool:
    return channel.encoding == "cdr" and data[:4] == _ZSTD_MAGIC
