"""Telling from the words of a file's path which frame it is for."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from glob import glob
from pathlib import Path

from foundation.errors import InputError
from labeling.datasets.dataset import Dataset, Frame
from labeling.datasets.disparity_files import SUFFIXES, check_suffix
from labeling.datasets.folders import walk
from labeling.datasets.opening import subset_words

Words = tuple[str, ...]
# A path that has one word of a set is not for a subset that has another.
_RIVALS = (
    {"balanced", "unbalanced"},
    {"half", "full"},
    {"perfect", "imperfect"},
    {"training", "testing"},
    {f"{split}{size}" for split in ("training", "test") for size in "qhf"},
)


def words(text: str) -> Words:
    """Letter case, separators and leading zeros do not count."""
    found = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).casefold())
    return tuple(word.lstrip("0") or "0" if word.isdecimal() else word for word in found)


def file_name(dataset: Dataset, frame: Frame, alone: bool, suffix: str) -> Path:
    """For a map of that frame. Subsets can have frames of one name, so unless one is `alone` each has a folder."""
    return Path("" if alone else "-".join(words(dataset.subset)), frame.name + suffix)


@dataclass(frozen=True)
class Listing:
    """The maps that one argument names."""

    given: str
    root: Path
    names: Sequence[str]  # within the root
    is_one_file: bool = False

    @classmethod
    def of(cls, given: str) -> Listing:
        path = Path(given)
        if path.is_file() and path.suffix.lower() == ".zip":
            raise InputError(f"{path} is an archive. Unpack it, and name its folder.")
        if path.is_file():
            check_suffix(path)
            return cls(given, path.parent, [path.name], is_one_file=True)
        if path.is_dir():
            root = path
            files = [each.path for _, listed in walk(path) for each in listed.values() if not each.is_dir()]
        elif re.search(r"[*?\[]", pattern := str(path.relative_to(root := _folder_before_pattern(path)))):
            found = glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207  # it passes over hidden files
            files = [str(root / each) for each in found]
        else:
            raise InputError(f"{given} is not there. Name a folder of maps, a pattern or one file.")
        names = sorted(
            Path(file).relative_to(root).as_posix() for file in files if file.lower().endswith(SUFFIXES)
        )
        if not names:
            raise InputError(f"{given} holds no .png, .pfm or .npy file. Name the folder that has the maps.")
        return cls(given, root, names)

    @cached_property
    def root_words(self) -> Words:
        return words(self.root.absolute().name)

    @cached_property
    def is_flat(self) -> bool:
        return len({name.rpartition("/")[0] for name in self.names}) == 1


def _folder_before_pattern(path: Path) -> Path:
    """What is there under its very name, such as `run [2]`, is no part of a pattern."""
    return next((folder for folder in path.parents if folder.is_dir()), path)


class FrameFinder:
    """For one subset. `all_groups` are the scenes and drives of every subset."""

    def __init__(self, dataset: Dataset, all_groups: Collection[str]) -> None:
        self._own_words = subset_words(dataset.subset)
        self._groups = {words(group) for group in all_groups if group}
        self._frames: dict[Words, dict[Words, int]] = {}
        for index, frame in enumerate(dataset.frames):
            stems, stem = self._frames.setdefault(words(frame.group), {}), words(frame.stem)
            stems[stem] = index
            if dataset.layout.startswith("kitti"):  # 000046 stands for 000046_10
                stems[stem[:1]] = index
        self._stem_lengths = {len(stem) for stems in self._frames.values() for stem in stems}
        self._group_lengths = {len(group) for group in self._groups}
        self._dataset = dataset
        self._shares_truth = dataset.layout == "booster"

    def frames(self, listing: Listing, name: str) -> list[int]:
        """Positions in the subset: one, none, or all the lightings of a Booster scene."""
        path = words(name.rpartition(".")[0])
        found = self._named(listing, path, words(name.rpartition("/")[2].rpartition(".")[0]))
        for rivals in (each for each in _RIVALS if found and each & self._own_words and each & set(path)):
            # A scene or a drive may itself be called "half full".
            told = rivals & (Counter(path) - Counter(words(self._dataset.frames[found[0]].name))).keys()
            if told and not told & self._own_words:
                return []
        return found

    def _named(self, listing: Listing, path: Words, stem: Words) -> list[int]:
        group = self._group(listing.root_words + path)
        if group is None and len(self._frames) == 1 and listing.is_flat:
            stems = next(iter(self._frames.values()))
        else:
            stems = self._frames.get(() if () in self._frames else group or (), {})
        for run in sorted(_runs(stem, self._stem_lengths), key=len, reverse=True):
            # A lone number must be the only one, or 000046_11 would be taken for frame 46 or 11.
            numbers = sum(map(str.isdecimal, stem)) - sum(
                word.isdecimal() and word in stem for word in group or ()
            )
            if run in stems and not (len(run) == 1 and run[0].isdecimal() and numbers > 1):
                return [stems[run]]
        if group and () in stems:
            return [stems[()]]
        if group and self._shares_truth and not any(re.fullmatch(r"im\d+", word) for word in stem):
            return list(stems.values())
        return []

    def _group(self, path: Words) -> Words | None:
        """The last that the path names, and of those the longest."""
        named = [run for run in _runs(path, self._group_lengths) if run in self._groups]
        return next((run for run in reversed(named) if not any(_is_in(run, other) for other in named)), None)


def _runs(path: Words, lengths: Collection[int]) -> Iterator[Words]:
    for end in range(1, len(path) + 1):
        yield from (path[end - length : end] for length in lengths if 0 < length <= end)


def _is_in(run: Words, other: Words) -> bool:
    return run != other and run in _runs(other, [len(run)])
