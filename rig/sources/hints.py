"""What to tell someone whose source cannot be opened: what it is, and what would work."""

import difflib
import shlex
from collections.abc import Sequence
from pathlib import Path

from rig.sources.suffixes import CLOUD_SUFFIXES, IMAGE_SUFFIXES

LOOSE_EXAMPLE = "left='l/*.png' right='r/*.png'"
_SOURCES = (
    "A source is a recording, a KITTI raw drive, a ROS bag, a .pcap, .pcapng or .ncom file, "
    f"or loose files given as NAME=GLOB, such as {LOOSE_EXAMPLE}."
)
_ARCHIVE_SUFFIXES = (".zip", ".gz", ".tgz", ".tar", ".xz", ".bz2", ".7z", ".zst", ".zstd")
_MOST_LISTED = 8


def about_missing(path: Path) -> str:
    if set(str(path)) & set("*?"):
        return f"{path} is a pattern with no sensor's name. Write NAME=GLOB, as in {_as_loose(path)}."
    siblings = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    near = difflib.get_close_matches(path.name, siblings, n=1, cutoff=0.8)
    return f"{path} does not exist. " + (f"Did you mean {path.with_name(near[0])}?" if near else _SOURCES)


def about_file(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES + CLOUD_SUFFIXES:
        what = "image" if suffix in IMAGE_SUFFIXES else "point cloud"
        return f"{path} is one {what}. Give loose files as NAME=GLOB, as in {_as_loose(path)}."
    if suffix in _ARCHIVE_SUFFIXES:
        return f"{path} is an archive. Unpack it, and open what it holds."
    if path.name == "metadata.yaml":
        return f"{path} only describes a bag. Open its folder, {path.parent}."
    what = f"a {suffix} file" if suffix else "a file with no suffix"
    return f"{path} is {what}, which cannot be replayed. {_SOURCES}"


def about_folder(folder: Path, names: Sequence[str], drives: Sequence[Path]) -> str:
    """`names` are what the folder holds, and `drives` the KITTI drives beneath it."""
    if drives:
        listing = _listed([str(drive.relative_to(folder)) for drive in drives])
        return f"{folder} holds {len(drives)} KITTI drives: {listing}. Open one, such as {drives[0]}."
    if not names:
        return f"{folder} is an empty folder. {_SOURCES}"
    if {"dataset.json", "balanced"} & set(names) or any(folder.glob("t*/balanced")):
        return (
            f"{folder} is a labelled dataset, which `stereorig predict`, `evaluate` and `label export` take. "
            "Name the recording that it was made from."
        )
    if inner := sorted(path.parent for path in folder.glob("*/segment_00000.mcap")):
        listing = _listed([path.name for path in inner])
        return f"{folder} is a folder of recordings: {listing}. Open one, such as {inner[0]}."
    for depth in ("*", "*/*"):
        for path in sorted(folder.glob(depth)):
            if path.suffix.lower() in IMAGE_SUFFIXES + CLOUD_SUFFIXES and not path.name.startswith("."):
                return (
                    f"{folder} holds loose images or point clouds. Give each sensor's files as NAME=GLOB, "
                    f"as in {_as_loose(path.with_name('*' + path.suffix))}."
                )
    return f"{folder} is no source itself: it holds {_listed(names)}. {_SOURCES}"


def _as_loose(pattern: Path) -> str:
    name = "lidar" if pattern.suffix.lower() in CLOUD_SUFFIXES else "left"
    return f"{name}={shlex.quote(str(pattern))}"


def _listed(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + rest
