"""Telling that a folder is taken by a recorder, whose lock the kernel drops however it ends."""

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
