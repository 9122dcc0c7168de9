"""The texts in a file, a folder or a tarball."""

import gzip
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from calibration.formats.parsing.syntax import MAX_FILE_BYTES, too_large
from foundation.errors import InputError

MAX_FILES = 64
MAX_TARBALL_BYTES = 2_000_000_000  # unpacked: ROS puts its photographs in too
MAX_TARBALL_MEMBERS = 10_000
_SUFFIXES = (".yaml", ".yml", ".xml", ".json", ".txt", ".ini", ".cameramodel")


class NoCalibration(InputError):
    """A folder or a binary file that holds none. It may still be a recording."""


@dataclass(frozen=True)
class Document:
    path: Path  # for a member of a tarball, as if that were a folder
    text: str

    @property
    def origin(self) -> str:
        return str(self.path)


def documents_in(path: Path) -> list[Document]:
    """One for a file. Of a folder or a tarball, those whose suffix a calibration may have."""
    try:
        if path.is_dir():
            files = sorted(file for file in path.iterdir() if _may_be_one(file.name) and file.is_file())
            _check_count(path, len(files))
            return [read_document(file) for file in files]
        if path.is_file():
            with path.open("rb") as file:
                if file.read(2) == b"\x1f\x8b":
                    return _unpacked(path)
    except OSError as error:
        raise _unreadable(path, error) from None
    return [read_document(path)]


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            return _document(path, file.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        raise _unreadable(path, error) from None


def _document(path: Path, content: bytes) -> Document:
    if b"\0" in content[:4096] or content.startswith(b"\x89"):
        is_utf16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))
        raise (InputError if is_utf16 else NoCalibration)(
            f"{path} is not UTF-8 text. Name a calibration file, saved as UTF-8."
        )
    if len(content) > MAX_FILE_BYTES:
        raise too_large(str(path))
    return Document(path, content.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n"))


def _may_be_one(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) and not name.startswith(".")


def _check_count(path: Path, count: int) -> None:
    if count > MAX_FILES:
        raise NoCalibration(f"{path} holds over {MAX_FILES} text files. Name the calibration's own.")


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"{path}: {error.strerror or error}. Name a calibration's file or folder.")


class _Unpacking(gzip.GzipFile):
    """tarfile reads a header of any stated length at once, so the limit is set beneath it."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= MAX_FILE_BYTES + 1:
            raise too_large(f"A part of {self.name}")
        return super().read(size)


def _unpacked(path: Path) -> list[Document]:
    try:
        with _Unpacking(path) as stream:
            is_tarball = stream.read(262)[257:] == b"ustar"
            stream.rewind()
            if not is_tarball:
                return [_document(path, stream.read(MAX_FILE_BYTES + 1))]
            with tarfile.open(fileobj=stream, mode="r:") as tarball:
                return list(_members(path, tarball))
    except tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, RecursionError, ValueError:
        raise InputError(f"{path} is cut off or damaged. Copy it again.") from None


def _members(path: Path, tarball: tarfile.TarFile) -> Iterator[Document]:
    texts = 0
    for count, member in enumerate(tarball):
        if count >= MAX_TARBALL_MEMBERS or member.offset_data + member.size > MAX_TARBALL_BYTES:
            raise InputError(
                f"{path} holds over {MAX_TARBALL_MEMBERS:,} files or {MAX_TARBALL_BYTES // 10**9} GB. "
                "Unpack it, and name the calibration's files."
            )
        name = PurePosixPath(member.name).name
        if member.isfile() and _may_be_one(name) and (file := tarball.extractfile(member)):
            _check_count(path, texts := texts + 1)
            yield _document(path / name, file.read(min(member.size, MAX_FILE_BYTES + 1)))
