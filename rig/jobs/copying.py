"""Copying a recording to another disk, and proving the copy from what that disk gives back."""

import os
import shutil
from pathlib import Path

from foundation.errors import InputError
from foundation.folders import nearest_existing
from foundation.outputs import new_folder, spare_recordings
from foundation.progress import Progress, no_progress
from rig.evidence.info import Info, describe_recording
from rig.sources.native.segments import read_segments, segment_paths
from rig.sources.opening import open_recording
from rig.storage.disk import sync_folder
from rig.storage.occupancy import refuse_if_recording

_PIECE_BYTES = 2**23


def copy_recording(
    source: Path | str, out: Path | str, overwrite: bool = False, progress: Progress = no_progress
) -> Info:
    """Describes the copy. Its `damage` is empty if every checksum holds."""
    source, out = Path(source), Path(out)
    if not source.exists():
        raise InputError(
            f"{source} does not exist. Name the recording first, then the folder to copy it into."
        )
    if not (source.is_dir() and segment_paths(source)):
        raise InputError(
            f"{source} is not the folder of a stereorig recording, which comes first. Copy other sources with `cp`."
        )
    if out.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{out} is the recording itself, or within it. Name a folder on the other disk.")
    if out.parent.is_dir() and segment_paths(out.parent):
        raise InputError(f"{out.parent} is itself a recording. Name the folder that is to hold the copy.")
    refuse_if_recording(source)
    spare_recordings(out, may_be_one=True)
    if out.is_dir() and segment_paths(out):
        _check_replacing(source, out, overwrite, progress)
    elif out.is_file() or any(out.glob("*")):
        raise InputError(f"{out} is no recording, and will not be replaced. Rename it, or copy elsewhere.")
    files = _files(source)
    done, total = 0, sum(path.stat().st_size for path in files)
    _check_room(source, out, total)
    with new_folder(out, overwrite, [source], recordings_too=True) as draft:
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


def cautions(source: Path, copy: Info) -> list[str]:
    """Reasons not to delete the original yet."""
    if copy.damage:
        return [f"Keep {source}, and verify it to see whether it has the same damage."]
    if source.stat().st_dev == copy.recording.paths[0].stat().st_dev:
        return ["The copy is on the same disk as the original. If you meant another, it is not mounted."]
    return []


def _check_replacing(source: Path, out: Path, overwrite: bool, progress: Progress) -> None:
    """Yesterday's drive may have today's name, and an earlier copy may be the only whole one."""
    refuse_if_recording(out)
    if len(_ids(source) | _ids(out)) > 1:
        raise InputError(
            f"{out} is another recording of that name, and will not be replaced. Rename one, or copy elsewhere."
        )
    if not overwrite:
        raise InputError(
            f"{out} is a copy already. `stereorig info {out} --verify` tests it, and --overwrite makes it again."
        )
    visible = (each for each in _files(out) if not each.name.startswith("."))
    if added := [each for each in visible if not (source / each.relative_to(out)).exists()]:
        raise InputError(f"{added[0]} is not in {source}, and would be lost with the old copy. Move it away.")
    with open_recording(source) as original:
        if damage := describe_recording(original, True, progress).damage:
            raise InputError(f"{damage[0]} So {out} is not replaced, as it may be the better one.")


def _files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.rglob("*")) if path.is_file()]


def _ids(folder: Path) -> set[str]:
    return {segment.manifest.id for segment in read_segments(segment_paths(folder))}


def _check_room(source: Path, out: Path, size_bytes: int) -> None:
    if size_bytes > (free := shutil.disk_usage(nearest_existing(out)).free):
        left = [
            f" {each} is left from a run that was cut off."
            for each in out.parent.glob(".stereorig-unfinished-*")
        ]
        raise InputError(
            f"{out} has room for {free / 1e6:,.0f} MB, and {source} takes {size_bytes / 1e6:,.0f}. Free some."
            + "".join(left)
        )
