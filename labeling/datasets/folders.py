"""Listing folders as people leave them: in any letter case, with links and hidden strays.

Paths are strings here, since a training set has 700,000 files.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from foundation.errors import InputError

MOST_FILES = 3_000_000
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".ppm", ".pgm")
Entries = Mapping[str, os.DirEntry[str]]


def entries(folder: str | os.PathLike[str] | None) -> Entries:
    """By name in lower case. A folder that is not there has none."""
    if folder is None:
        return {}
    try:
        with os.scandir(folder) as found:
            return {each.name.lower(): each for each in found if not each.name.startswith((".", "__MACOSX"))}
    except FileNotFoundError, NotADirectoryError:
        return {}


def by_stem(folder: str | os.PathLike[str] | None, suffixes: tuple[str, ...]) -> dict[str, str]:
    listed = sorted(entries(folder).items())
    return {each.name.rpartition(".")[0]: each.path for name, each in listed if name.endswith(suffixes)}


def named(listed: Entries, **names: tuple[str, ...]) -> dict[str, str]:
    """For each role, the first of its names that is there."""
    found = {role: [listed[name] for name in choices if name in listed] for role, choices in names.items()}
    return {role: choices[0].path for role, choices in found.items() if choices}


def walk(root: Path) -> Iterator[tuple[Path, Entries]]:
    """Every folder with its entries. Links are followed, but not back to a folder above."""
    waiting, count = [(root, [root.resolve()])], 0
    while waiting:
        folder, above = waiting.pop()
        listed = entries(folder)
        if (count := count + len(listed)) > MOST_FILES:
            raise InputError(f"{root} holds over {MOST_FILES:,} files. Name a folder further in.")
        yield folder, listed
        for path in sorted((Path(each.path) for each in listed.values() if each.is_dir()), reverse=True):
            if (real := path.resolve()) not in above:
                waiting.append((path, [*above, real]))
