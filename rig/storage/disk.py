"""Files that stay whole up to their last write, and reach the disk when asked."""

import os
import shutil
import threading
from collections.abc import Sequence
from pathlib import Path

from rig.mcap.records import Buffer

MOST_BUFFERS = 1024  # in one system call


class Disk:
    """The system calls, apart so that tests can make them slow or fail."""

    def write(self, descriptor: int, buffers: Sequence[Buffer], offset: int) -> int:
        return os.pwritev(descriptor, buffers[:MOST_BUFFERS], offset)

    def sync(self, descriptor: int) -> None:
        os.fdatasync(descriptor)
        # Nobody reads it back, and cached it would push all else out of memory.
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)

    def free_bytes(self, folder: Path) -> int:
        return shutil.disk_usage(folder).free


class GrowingFile:
    """One thread appends while another syncs."""

    def __init__(self, path: Path, disk: Disk) -> None:
        self._path, self._disk = path, disk
        self._descriptor: int | None = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        self._size = self._synced = 0
        self._closing = threading.Lock()
        sync_folder(path.parent)

    @property
    def unsynced_bytes(self) -> int:
        return self._size - self._synced

    def append(self, buffers: Sequence[Buffer]) -> None:
        """All or nothing."""
        assert self._descriptor is not None
        total = sum(map(len, buffers))
        try:
            done = self._disk.write(self._descriptor, buffers, self._size)
            while done < total:
                done += self._disk.write(self._descriptor, [b"".join(buffers)[done:]], self._size + done)
        except OSError as error:
            error.filename = str(self._path)
            os.ftruncate(self._descriptor, self._size)
            raise
        self._size += total

    def sync(self) -> None:
        with self._closing:
            size = self._size
            if self._descriptor is not None and size > self._synced:
                self._disk.sync(self._descriptor)
                self._synced = size

    def close(self) -> None:
        try:
            self.sync()
        finally:
            with self._closing:
                if self._descriptor is not None:
                    os.close(self._descriptor)
                    self._descriptor = None


def sync_folder(folder: Path) -> None:
    """A new file's name is safe from a power cut only after this."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace_text(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.new")
    with draft.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
