"""KITTI's timestamps files: line k stamps frame k, and a blank line stands for a missing frame."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import numpy as np

from foundation.errors import InputError
from foundation.timescales import SECOND
from rig.sources.contents import parsing_text

Stamps = dict[int, int]
"""Instants by frame number."""

_STAMP = re.compile(r"((?:19|20|21)\d\d-\d\d-\d\d[ T]\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?Z?", re.ASCII)


def read_stamps(path: Path) -> Stamps:
    """Empty if there is no such file. The lines name no zone, and are taken as UTC."""
    if not path.exists():
        return {}
    with parsing_text(path, "KITTI timestamps") as text:
        lines = enumerate(map(str.strip, text.splitlines()))
        return {number: _instant(line, number) for number, line in lines if line}


def read_drive_stamps(paths: Iterable[Path], lengths: Iterable[int]) -> tuple[dict[Path, Stamps], list[str]]:
    """Each file's stamps, and notes. `lengths` are those of the drive's streams, as their files show them.

    Where a file has a stamp for every frame, its blank lines are an editor's, and would shift all that follow.
    """
    stamps, notes = {path: read_stamps(path) for path in paths}, []
    unbroken = [len(each) for each in stamps.values() if each and max(each) < len(each)]
    whole = max([*lengths, *unbroken], default=0)
    for path, each in stamps.items():
        if len(each) == whole > 0 and max(each) >= whole:
            stamps[path] = dict(enumerate(each.values()))
            notes.append(f"{path} has a stamp for every frame, so its blank lines are passed over.")
    return stamps, notes


def stamps_text(times_ns: Iterable[int]) -> str:
    return "".join(f"{np.datetime64(int(time_ns), 'ns')}\n".replace("T", " ") for time_ns in times_ns)


def _instant(line: str, number: int) -> int:
    match = _STAMP.fullmatch(line)
    if match is None or (seconds := _unix_seconds(match[1])) is None:
        raise InputError(
            f"Line {number + 1} is {line[:40]!r}, not a time like 2011-09-26 13:04:32.335337762."
        )
    return seconds * SECOND + int((match[2] or "").ljust(9, "0"))


@lru_cache(maxsize=1)
def _unix_seconds(text: str) -> int | None:
    try:
        return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())
    except ValueError:
        return None
