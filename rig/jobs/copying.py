"""Copying a recording to another disk, and proving the copy from what that disk gives back."""

import os
import shutil
from pathlib import Path

from foundation.errors import InputError
from foundation.folders import nearest_existing
from foundation.outputs import new_folder
from foundation.progress import Progress, no_progress
from rig.evidence.info import Info, describe_recording
from rig.sources.native.segments import segment_paths
from rig.sources.opening import open_recording
from rig.storage.disk import sync_folder
from rig.storage.occupancy import refuse_if_recording

_PIECE_BYTES = 2**23


def copy_recording(
    source: Path | str, out: Path | str, overwrite: bool = False, progress: Progress = no_progress
) -> Info:
    """Describes the copy. Its `damage` is empty if every checksum holds."""
    source, out = Path(source), Path(out)
    if not (source.is_dir() and segment_paths(source)):
        raise InputError(f"{source} is not the folder of a stereorig recording. Copy it as any other files.")
    if out.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{out} is the recording itself, or within it. Name a folder on the other disk.")
    refuse_if_recording(source)
    files = [path for path in sorted(source.rglob("*")) if path.is_file()]
    done, total = 0, sum(path.stat().st_size for path in files)
    if total > (free := shutil.disk_usage(nearest_existing(out)).free):
        raise InputError(
            f"{out} has room for {free / 1e6:,.0f} MB, and {source} takes {total / 1e6:,.0f}. Free some."
        )
    with new_folder(out, overwrite, [source]) as draft:
        for path in files:
            (target := draft / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            with path.open("rb") as original, target.open("wb") as copy:
                while piece := original.read(_PIECE_BYTES):
                    done += copy.write(piece)
                    progress("Copying, in MB", done // 10**6, total // 10**6)
                copy.flush()
                os.fsync(copy.fileno())
        sync_folder(draft)
    sync_folder(out.resolve().parent)
    return describe_recording(open_recording(out), True, progress)
