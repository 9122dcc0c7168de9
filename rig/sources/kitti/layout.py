"""The folders and files of a KITTI raw drive."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from calibration.formats.tools.kitti.names import CAM_TO_CAM, CAMERA_NUMBERS, IMU_TO_VELO, VELO_TO_CAM

CAMERA_FOLDERS = {name: f"image_0{number}" for name, number in CAMERA_NUMBERS.items()}
SCAN_FOLDER = "velodyne_points"
OXTS_FOLDER = "oxts"
STREAM_FOLDERS = (*CAMERA_FOLDERS.values(), SCAN_FOLDER, OXTS_FOLDER)

STAMPS = "timestamps.txt"
START_STAMPS = "timestamps_start.txt"
END_STAMPS = "timestamps_end.txt"

_FRAME_FILE = re.compile(r"([0-9]+)(\.\w+)")


def drives_in(folder: Path, depth: int = 2) -> list[Path]:
    """The folder if it is a drive; else the drives in it, or in its day folders."""
    if not os.access(folder, os.R_OK | os.X_OK):  # such as a disk's lost+found
        return []
    streams = [folder / name for name in _names(folder) if name.lower() in STREAM_FOLDERS]
    if any(inside(stream, part).exists() for stream in streams for part in ("data", STAMPS)):
        return [folder]
    if not depth:
        return []
    children = sorted(child for child in folder.iterdir() if child.is_dir())
    return [
        drive
        for child in children
        if not child.name.startswith((".", "__MACOSX"))
        for drive in drives_in(child, depth - 1)
    ]


def frame_files(stream: Path, suffixes: Sequence[str]) -> dict[int, Path]:
    """A stream's files in order, by the number in their names. Of two, the earlier suffix wins."""
    data = inside(stream, "data")
    matches = [match for match in map(_FRAME_FILE.fullmatch, _names(data)) if match]
    files = {
        int(match[1]): data / match[0]
        for suffix in reversed(suffixes)
        for match in matches
        if match[2].lower() == suffix
    }
    return dict(sorted(files.items()))


def calibration_files(drive: Path) -> dict[str, Path]:
    """Those that exist, by name: in the drive's folder, where some copies put them, or else the day's."""
    # A linked drive has two day folders: the one it lies in, and the one that links to it.
    folders = drive.resolve().parent, Path(os.path.normpath(drive.absolute())).parent, drive
    names = CAM_TO_CAM, VELO_TO_CAM, IMU_TO_VELO
    readable = [folder for folder in folders if os.access(folder, os.X_OK)]
    return {name: path for folder in readable for name in names if (path := inside(folder, name)).is_file()}


def inside(folder: Path, name: str) -> Path:
    """`folder / name`, in whichever letter case a copy by way of Windows has left it."""
    if (folder / name).exists() or not os.access(folder, os.R_OK):
        return folder / name
    return folder / next((each for each in _names(folder) if each.lower() == name), name)


def _names(folder: Path) -> list[str]:
    return os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208  a Path for each name is slow
