"""The dataset's folder: what it may replace, and keeping a second job out of it."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from foundation.errors import InputError
from foundation.outputs import check_output
from labeling.datasets.layouts import ours
from labeling.drive.dataset.summary import is_unfinished
from rig.sources.opening import open_recording


def check_destination(out: Path, overwrite: bool, inputs: Sequence[Path]) -> None:
    target = out.resolve()
    for source in inputs:
        if target.is_relative_to(source.resolve()):
            raise InputError(f"{out} lies inside the source {source}. Write the dataset elsewhere.")
    # After `label drive drives/*` with OUT forgotten, the last drive stands in its place.
    if out.exists() and not (out / ours.MANIFEST).exists() and _is_source(out):
        raise InputError(f"{out} is a recording, and will not be replaced. Name the dataset last.")
    if overwrite or not is_unfinished(out):
        check_output(out, overwrite, inputs)
    with _occupied(out):
        pass


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    with _occupied(folder):
        try:
            yield
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise InputError(
                f"The disk of {folder} is full. Make room, and run the command again to go on."
            ) from None


@contextmanager
def _occupied(folder: Path) -> Iterator[None]:
    with ExitStack() as stack:
        if os.name == "posix":
            from rig.storage.occupancy import occupy

            with suppress(OSError):  # no folder yet, or shared storage that has no locks
                stack.callback(os.close, occupy(folder))
        yield


def _is_source(path: Path) -> bool:
    try:
        open_recording(path).close()
    except InputError:
        return False
    return True
