"""Recognising datasets, from any folder or file of them or a folder above."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Protocol

from foundation.errors import InputError
from labeling.datasets.dataset import Dataset, Frame
from labeling.datasets.disparity_files import SUFFIXES
from labeling.datasets.folders import Entries, entries
from labeling.datasets.layouts import booster, drivingstereo, kitti, middlebury, ours

PLAIN = "plain"
"""The layout of a map, or a folder of maps, that belongs to no known dataset."""
_LEVELS_UP, _LEVELS_DOWN, _MOST_FOLDERS = 4, 5, 20_000


class Layout(Protocol):
    def is_root(self, folder: Path, listed: Entries) -> bool: ...
    def read(self, root: Path) -> Iterator[Dataset]: ...


_LAYOUTS: Sequence[Layout] = (ours, kitti.KITTI_2015, kitti.KITTI_2012, drivingstereo, middlebury, booster)


def open_dataset(path: str | os.PathLike[str], subset: str | None = None) -> Dataset:
    """The one subset that `path` holds, or that has ground truth, or that `subset` names."""
    found = find_datasets(path, subset)
    found = [each for each in found if each.labelled] or found
    if len(found) > 1:
        raise InputError(f"{path} holds the subsets {_names(found)}. Name one.")
    return found[0]


def find_datasets(path: str | os.PathLike[str], subset: str | None = None) -> list[Dataset]:
    """Every subset that `path` holds, or only those whose name has all the words of `subset`."""
    given = Path(os.path.normpath(Path(path).absolute()))  # links stay, as their names may be the layout's
    if not given.exists():
        raise InputError(f"{path} is not there. Name a dataset's folder, or one ground-truth file.")
    found = _around(given) or _merged(list(_below(given)), given) or _plain(given)
    found = [replace(each, notes=(*each.notes, *_unfinished(each))) for each in found]
    if subset is None:
        return found
    chosen = [each for each in found if subset_words(subset) <= subset_words(each.subset)]
    if not chosen:
        raise InputError(f"{path} has no subset '{subset}'. Choose from {_names(found)}.")
    return chosen


def subset_words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.lower()))


def _names(datasets: Sequence[Dataset]) -> str:
    return ", ".join(each.subset for each in datasets)


def _read(folder: Path, listed: Entries) -> list[Dataset]:
    for layout in _LAYOUTS:
        if layout.is_root(folder, listed) and (
            found := [each for each in layout.read(folder) if each.frames]
        ):
            return found
    return []


def _around(path: Path) -> list[Dataset]:
    """Of a dataset that `path` is a part of, the frames that have a file there."""
    within = f"{path}{os.sep}"

    def is_meant(frame: Frame) -> bool:
        return frame.files.get("disparity") == str(path) or any(
            file.startswith(within) for file in frame.files.values()
        )

    for folder in reversed(path.parents[:_LEVELS_UP]):
        with suppress(PermissionError):  # a folder above need not be the user's
            found = _merged(_read(folder, entries(folder)), folder)
            parts = [replace(each, frames=list(filter(is_meant, each.frames))) for each in found]
            if parts := [_as_named(each, within) for each in parts if each.frames]:
                return parts
    return []


def _as_named(dataset: Dataset, within: str) -> Dataset:
    """Whoever names KITTI's folder of non-occluded maps wants those as the ground truth."""
    if not dataset.frames[0].files.get("non_occluded_disparity", "").startswith(within):
        return dataset
    frames = [
        replace(frame, files={**frame.files, "disparity": frame.files["non_occluded_disparity"]})
        for frame in dataset.frames
    ]
    return replace(dataset, frames=frames)


def _below(path: Path) -> Iterator[Dataset]:
    level = [path]
    for _ in range(_LEVELS_DOWN + 1):
        deeper: list[Path] = []
        for folder in level:
            with suppress(*([] if folder == path else [PermissionError])):
                listed = entries(folder)
                yield from (found := _read(folder, listed))
                deeper += [] if found else [Path(each) for each in listed.values() if each.is_dir()]
        if len(deeper) > _MOST_FOLDERS:
            raise InputError(f"{path} holds over {_MOST_FOLDERS:,} folders. Name the dataset's own.")
        level = sorted(deeper)


def _merged(parts: Sequence[Dataset], path: Path) -> list[Dataset]:
    """Scenes and drives are read one by one. Subsets of one name are told apart by their folders."""
    groups: dict[tuple[str, str, Path], list[Dataset]] = {}
    for part in parts:
        groups.setdefault((part.layout, part.subset, part.folder), []).append(part)
    counts = Counter(subset for _, subset, _ in groups)
    return [
        replace(
            group[0],
            frames=[frame for part in group for frame in part.frames],
            subset=subset if counts[subset] == 1 else _full_name(subset, Path(os.path.relpath(folder, path))),
        )
        for (_, subset, folder), group in groups.items()
    ]


def _full_name(subset: str, folder: Path) -> str:
    return (folder if folder.name == subset else folder / subset).as_posix()


def _plain(path: Path) -> list[Dataset]:
    listed = entries(path)
    if "disparity" in listed and listed["disparity"].is_dir():
        raise InputError(
            f"{path} has no {ours.MANIFEST} to give its disparity scale. Put that file back, or name "
            f"{listed['disparity'].path} and give --truth-scale."
        )
    maps = (
        [path]
        if path.is_file()
        else sorted(Path(each) for name, each in listed.items() if name.endswith(SUFFIXES))
    )
    if not maps:
        holds = ", ".join(islice(sorted(each.name for each in listed.values()), 5)) or "nothing"
        raise InputError(
            f"{path} is no dataset: it holds {holds}. Name one in the layout of stereorig, KITTI, DrivingStereo, "
            "Middlebury or Booster, or a folder of disparity maps."
        )
    stem, count = Counter(each.stem for each in maps).most_common(1)[0]
    if count > 1:
        raise InputError(f"{path} holds {count} maps named {stem}. Keep one, or name one file.")
    frames = [Frame("", each.stem, {"disparity": str(each)}) for each in maps]
    return [Dataset(PLAIN, path.name, maps[0].parent, frames)]


def _unfinished(dataset: Dataset) -> list[str]:
    marks = (folder / ours.WORK_FOLDER for folder in (dataset.folder, dataset.folder.parent))
    return [
        f"{mark.parent} is unfinished. Run its command again to complete it."
        for mark in marks
        if mark.is_dir()
    ]
