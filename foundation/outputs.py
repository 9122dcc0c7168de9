"""Outputs that appear whole or not at all, and replace earlier data only when told to."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from foundation.errors import InputError

_UNFINISHED = ".stereorig-unfinished-"


def check_output(
    path: Path, overwrite: bool, sources: Iterable[Path] = (), *, recordings_too: bool = False
) -> None:
    """Refuse an output that would cost the user data. Call it before long work, to fail early.

    `overwrite` extends to recordings only with `recordings_too`.
    """
    target = path.resolve()
    for source in sources:
        if source.resolve().is_relative_to(target):
            raise InputError(f"{path} is or holds the input {source}. Choose another output.")
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not recordings_too:
        spare_recordings(path)
    if not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or pass --overwrite to replace it.")
    home = Path(os.path.expanduser("~"))  # noqa: PTH111  Path.home() raises for a user who has none
    if Path.cwd().is_relative_to(target) or home.resolve().is_relative_to(target):
        raise InputError(
            f"{path} holds your working or home folder and will not be replaced. Name a new one."
        )


def spare_recordings(out: Path, may_be_one: bool = False) -> None:
    """No output replaces a folder of recordings, as when a disk is named as OUT: they cannot be made again."""
    for depth in range(may_be_one, 3):
        if segment := next(out.glob("*/" * depth + "segment_[0-9]*.mcap"), None):
            found = f"holds the recording {segment.parent}" if depth else "is a recording"
            raise InputError(f"{out} {found}, and will not be replaced. Name a new folder as the last path.")


@contextmanager
def new_file(path: Path, overwrite: bool = False, sources: Iterable[Path] = ()) -> Iterator[Path]:
    """Give a path to write, which becomes `path` if the block ends without error."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    with _staged(path, overwrite, sources) as draft:
        yield draft


@contextmanager
def new_folder(
    path: Path, overwrite: bool = False, sources: Iterable[Path] = (), *, recordings_too: bool = False
) -> Iterator[Path]:
    """Give an empty folder to fill, which becomes `path` if the block ends without error."""
    with _staged(path, overwrite, sources, recordings_too) as draft:
        draft.mkdir()
        yield draft


@contextmanager
def _staged(
    path: Path, overwrite: bool, sources: Iterable[Path], recordings_too: bool = False
) -> Iterator[Path]:
    check_output(path, overwrite, sources, recordings_too=recordings_too)
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with _blaming(path, target.parent / _UNFINISHED):
        stage = Path(tempfile.mkdtemp(prefix=_UNFINISHED, dir=target.parent))
        draft, replaced = stage / target.name, stage / f"{target.name}.replaced"
        try:
            yield draft
            check_output(path, overwrite, recordings_too=recordings_too)
            if target.exists():
                target.rename(replaced)
            draft.rename(target)
        finally:
            if replaced.exists() and not target.exists():  # stopped between the two renames
                replaced.rename(target)
            shutil.rmtree(stage)


@contextmanager
def _blaming(path: Path, drafts: Path) -> Iterator[None]:
    """An error names the output that the user asked for, rather than its hidden draft or no file at all."""
    try:
        yield
    except OSError as error:
        if error.errno is None and "requested and" in str(error):  # how NumPy tells of a short write
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path)) from error
        full = error.filename is None and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if full or str(error.filename).startswith(str(drafts)):
            error.filename = str(path)
        raise
