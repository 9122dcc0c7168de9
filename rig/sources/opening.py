"""One way to read: recognise a source and hand it to its reader, which is imported only then."""

import os
import re
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from foundation.errors import InputError
from rig.sources.hints import LOOSE_EXAMPLE, about_file, about_folder, about_missing
from rig.sources.kitti.layout import drives_in

if TYPE_CHECKING:
    from rig.recordings.recording import Recording

Location = str | os.PathLike[str]
Source = Location | Sequence[Location] | Mapping[str, Location]

_CAPTURE_SUFFIXES = (".pcap", ".pcapng", ".cap")
_BAG_SUFFIXES = (".bag", ".bag.active", ".db3", ".db3.zstd", ".mcap", ".mcap.zstd")
# `rosbag record --split` numbers its files.
_BAG_PART = re.compile(r"(_\d+\.bag(\.active)?|\.(db3|mcap)\.zstd)$")


def open_recording(source: Source, laser_table: Location | None = None) -> Recording:
    """Open a recording, KITTI raw drive, ROS bag, packet capture or `.ncom` file, or loose files.

    Loose files are `NAME=GLOB` strings, or a mapping from name to glob. `laser_table` is an
    HDL-64E's `db.xml` or YAML, for packets that do not carry the table.
    """
    if isinstance(source, Mapping):
        return _open_patterns([(name, os.fspath(glob)) for name, glob in source.items()])
    arguments = [os.fspath(each) for each in ([source] if isinstance(source, str | os.PathLike) else source)]
    if len(arguments) != 1 or _is_pattern(arguments[0]):
        return _open_patterns([_split(argument) for argument in arguments])
    if not arguments[0]:
        return _open_patterns([])
    path = _expanded(arguments[0])
    table = None if laser_table is None else _expanded(laser_table)
    try:
        recording = _open_path(path, table)
    except OSError as error:
        raise InputError(
            f"{error.filename or path} cannot be read: {error.strerror or error}. "
            "Check the path, and that you may read it."
        ) from None
    recording.origin = str(path.absolute()), None if table is None else str(table.absolute())
    return recording


def sources_in(arguments: Sequence[str]) -> list[list[str]]:
    """Each path is a source of its own, and patterns together are one."""
    return [list(arguments)] if any(map(_is_pattern, arguments)) else [[each] for each in arguments]


def _expanded(location: Location) -> Path:
    return Path(os.path.expanduser(location))  # noqa: PTH111  Path's own raises on an unknown user


def _is_pattern(argument: str) -> bool:
    name, equals, _ = argument.partition("=")
    return bool(equals) and "/" not in name and not os.path.lexists(argument)


def _split(argument: str) -> tuple[str, str]:
    name, equals, glob = argument.partition("=")
    if not equals:
        raise InputError(
            f"{argument} is one of several sources, and is not NAME=GLOB. Give one path, or a quoted "
            f"pattern for each sensor, as in {LOOSE_EXAMPLE}."
        )
    return name, glob


def _open_patterns(patterns: list[tuple[str, str]]) -> Recording:
    from rig.sources.loose.reader import open_loose

    if not patterns:
        raise InputError(f"No source was given. Give a path, or patterns such as {LOOSE_EXAMPLE}.")
    names = [name.casefold() for name, _ in patterns]
    for name, _ in patterns:
        if names.count(name.casefold()) > 1:
            raise InputError(f"The sensor {name} is given twice. Give each name one quoted pattern.")
    recording = open_loose(dict(patterns))
    recording.origin = {name: str(_expanded(glob).absolute()) for name, glob in patterns}, None
    return recording


def _open_path(path: Path, laser_table: Path | None) -> Recording:
    try:
        status = path.stat()
    except FileNotFoundError, NotADirectoryError:
        raise InputError(about_missing(path)) from None
    if stat.S_ISDIR(status.st_mode):
        return _open_folder(path, laser_table)
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path} is a device or a pipe. Save its data to a file, and open that.")
    if not status.st_size:
        raise InputError(f"{path} is empty. Record or copy it again.")
    return _open_file(path, laser_table)


def _open_folder(folder: Path, laser_table: Path | None) -> Recording:
    names = sorted(entry.name for entry in folder.iterdir() if not entry.name.startswith("."))
    suffixes = {Path(name).suffix.lower() for name in names}
    bags = [name.lower() for name in names if name.lower().endswith(_BAG_SUFFIXES)]
    if (
        "metadata.yaml" in names
        or suffixes & {".mcap", ".db3"}
        or (bags and all(map(_BAG_PART.search, bags)))
    ):
        return _open_bag(folder, laser_table, may_be_ours=".mcap" in suffixes)
    drives = drives_in(folder)
    if len(drives) != 1:
        raise InputError(about_folder(folder, names, drives))

    from rig.sources.kitti.reader import open_kitti

    return open_kitti(drives[0])


def _open_file(path: Path, laser_table: Path | None) -> Recording:
    suffix = path.suffix.lower()
    if path.name.lower().endswith(_BAG_SUFFIXES):
        return _open_bag(path, laser_table, may_be_ours=suffix == ".mcap")
    if suffix in _CAPTURE_SUFFIXES:
        from rig.sources.captures.reader import open_capture

        return open_capture(path, laser_table)
    if suffix == ".ncom":
        from rig.sources.captures.ncom import open_ncom

        return open_ncom(path)
    raise InputError(about_file(path))


def _open_bag(path: Path, laser_table: Path | None, may_be_ours: bool) -> Recording:
    if may_be_ours:
        from rig.sources.native.reader import is_native, open_native

        if is_native(path):
            return open_native(path, laser_table)

    from rig.sources.bags.reader import open_bag

    return open_bag(path, laser_table)
