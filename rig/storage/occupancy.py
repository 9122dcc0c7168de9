"""Telling that a folder is taken by recordings, or by a recorder, whose lock the kernel drops however it ends."""

import fcntl
import os
from pathlib import Path

from foundation.errors import InputError


def occupy(folder: Path) -> int:
    """Gives a descriptor; closing it frees the folder."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise InputError(f"{folder} is being written by another stereorig. Stop that first.") from None
    return descriptor


def refuse_if_recording(folder: Path) -> None:
    if folder.is_dir():
        os.close(occupy(folder))


def spare_recordings(out: Path, may_be_one: bool = False) -> None:
    """No output replaces a folder of recordings, as when a disk is named as OUT: they cannot be made again."""
    for depth in range(may_be_one, 3):
        if segment := next(out.glob("*/" * depth + "segment_[0-9]*.mcap"), None):
            found = f"holds the recording {segment.parent}" if depth else "is a recording"
            raise InputError(f"{out} {found}, and will not be replaced. Name a new folder as the last path.")
