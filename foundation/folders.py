"""The user's own folders, for sockets, caches and settings."""

import os
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from foundation.errors import InputError

_HOME_FOLDERS = {"XDG_CACHE_HOME": ".cache", "XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share"}


def private_folder() -> Path:
    """Only its owner can enter it. It is not the session's runtime folder, which a service does not have."""
    folder = Path(tempfile.gettempdir(), f"stereorig-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise InputError(f"{folder} is not a private folder of yours, which stereorig needs. Remove it.")
    return folder


def stand_in_for_home() -> None:
    """A service's user may have no home to write to. numba, matplotlib and Qt all follow these variables."""
    if sys.platform != "linux":
        return
    for variable, name in _HOME_FOLDERS.items():
        with suppress(OSError, RuntimeError):
            if os.access(nearest_existing(Path(os.environ.get(variable) or Path.home() / name)), os.W_OK):
                continue
        with suppress(OSError, InputError):
            os.environ[variable] = str(private_folder() / name)


def nearest_existing(folder: Path) -> Path:
    return next(place for place in (folder.resolve(), *folder.resolve().parents) if place.is_dir())
