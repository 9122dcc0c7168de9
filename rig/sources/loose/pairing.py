"""Which loose files were taken together."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from foundation.errors import InputError
from rig.sources.loose.patterns import Match

Key = tuple[int, ...]
Pairing = dict[str, dict[Key, Path]]
"""For each sensor, its files by key. Files with one key form a frame set."""


def pair_files(matches: Mapping[str, Sequence[Match]]) -> Pairing:
    """Key files by their last number, or by as many from the end as tell each sensor's files apart."""
    # Whole numbers first: `left1*` and `right*` must pair left11 with right11, and not with right1.
    try:
        return _pair({name: {m.path: m.whole_numbers for m in found} for name, found in matches.items()})
    except InputError:
        numbered = {name: {m.path: m.numbers for m in found} for name, found in matches.items()}
    try:
        return _pair(numbered)
    except InputError:
        lone_files = all(len(files) == 1 for files in numbered.values())
        numbers_given = {numbers[-1] for files in numbered.values() for numbers in files.values() if numbers}
        if len(numbered) > 1 and not (lone_files and len(numbers_given) <= 1):
            raise
    # There is only one way to pair these, so their names need no numbers.
    return {
        name: {(position,): path for position, path in enumerate(sorted(files, key=files.__getitem__))}
        for name, files in numbered.items()
    }


def _pair(numbered: Mapping[str, Mapping[Path, Key]]) -> Pairing:
    depth = max(_depth(name, files) for name, files in numbered.items())
    pairing = {name: {key[-depth:]: path for path, key in files.items()} for name, files in numbered.items()}
    sharers = Counter(key for files in pairing.values() for key in files)
    for name, files in pairing.items():
        if len(pairing) > 1 and all(sharers[key] == 1 for key in files):
            other = next(other for other in pairing if other != name)
            raise InputError(
                f"No file of {name} pairs with another sensor's: {_example(files)}, while "
                f"{_example(pairing[other])}. Write the patterns so that the wildcards match only what "
                "counts the frames, as in left='*_0.png' right='*_1.png'."
            )
    return pairing


def _depth(name: str, files: Mapping[Path, Key]) -> int:
    """How many numbers from the end it takes to tell the files apart."""
    owners: dict[Key, Path] = {}
    for path, numbers in files.items():
        if not numbers:
            raise InputError(
                f"The pairing of {name} is ambiguous: no wildcard matched a number in {path}. "
                "Number the files, or narrow the pattern to those that are numbered."
            )
        if owners.setdefault(numbers, path) != path:
            raise InputError(
                f"The pairing of {name} is ambiguous: {owners[numbers]} and {path} are both number "
                f"{_spelt(numbers)}. Narrow the pattern so that it matches one of them."
            )
    depth = 1
    while len({numbers[-depth:] for numbers in owners}) < len(owners):
        depth += 1
    return depth


def _example(files: Mapping[Key, Path]) -> str:
    return f"{files[min(files)]} is number {_spelt(min(files))}"


def _spelt(key: Key) -> str:
    return "-".join(map(str, key))
