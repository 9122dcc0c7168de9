"""Outputs that appear whole or not at all, and replace earlier data only when told to."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from foundation.errors import InputError


def check_output(path: Path, overwrite: bool, sources: Iterable[Path] = ()) -> None:
    """Refuse an output that would cost the user data. Call it before long work, to fail early."""
    target = path.resolve()
    for source in sources:
        if source.resolve().is_relative_to(target):
            raise InputError(f"{path} is or holds the input {source}. Choose another output.")
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or pass --overwrite to replace it.")
    if Path.cwd().is_relative_to(target) or Path.home().is_relative_to(target):
        raise InputError(
            f"{path} holds your working or home folder and will not be replaced. Name a new one."
        )


@contextmanager
def new_file(path: Path, overwrite: bool = False, sources: Iterable[Path] = ()) -> Iterator[Path]:
    """Give a path to write, which becomes `path` if the block ends without error."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    with _staged(path, overwrite, sources) as draft:
        yield draft


@contextmanager
def new_folder(path: Path, overwrite: bool = False, sources: Iterable[Path] = ()) -> Iterator[Path]:
    """Give an empty folder to fill, which becomes `path` if the block ends without error."""
    with _staged(path, overwrite, sources) as draft:
        draft.mkdir()
        yield draft


@contextmanager
def _staged(path: Path, overwrite: bool, sources: Iterable[Path]) -> Iterator[Path]:
    check_output(path, overwrite, sources)
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    stage = Path(tempfile.mkdtemp(prefix=".stereorig-unfinished-", dir=target.parent))
    try:
        yield stage / target.name
        check_output(path, overwrite)
        if target.exists():
            target.rename(stage / f"{target.name}.replaced")
        (stage / target.name).rename(target)
    finally:
        shutil.rmtree(stage)
