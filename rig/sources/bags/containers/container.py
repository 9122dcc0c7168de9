"""What every kind of bag file offers."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Protocol

LARGEST_MESSAGE_BYTES = 1 << 30  # or chunk, once unpacked
Data = bytes | memoryview


class Damage(Exception):
    """The bytes are not what the format says. The text follows the file's name in a sentence."""


class Channel(NamedTuple):
    topic: str
    kind: str  # as ROS 2 spells it
    encoding: str  # "cdr", "ros1", or one that is not read


class Extent(NamedTuple):
    block: int  # the offset of a compressed chunk, or a database's row; 0 for the file itself
    start: int
    size: int


class Stored(NamedTuple):
    channel: Channel
    log_ns: int
    extent: Extent
    head: Data


class Container(Protocol):
    problems: list[str]  # what `scan` had to pass over, worded as a `Damage` is

    def scan(self, head_bytes: Mapping[str, int]) -> Iterator[Stored]:
        """Every message in file order, with as many of its first bytes as are given for its type."""

    def fetch(self, extent: Extent) -> Data:
        """Any thread may call it."""

    def close(self) -> None: ...


def ros2_name(kind: str) -> str:
    return kind.replace("/", "/msg/") if kind.count("/") == 1 else kind
