"""Finding the files that a glob names, and the numbers that its wildcards matched."""

import fnmatch
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

_WILDCARD = r"\*+|\?|\[!?\]?[^\]]*\]"
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True)
class Match:
    path: Path
    numbers: tuple[int, ...] = ()  # in what the wildcards matched
    whole_numbers: tuple[int, ...] = ()  # the same with the digits around them: 12 for `1*` on `12`


def find_files(pattern: str) -> list[Match]:
    """As a shell matches, with `**` and `~`. A name that exists as it is written is no pattern."""
    path = Path(os.path.expanduser(pattern))  # noqa: PTH111  Path's own raises on an unknown user
    parts = path.parts[bool(path.anchor) :]
    if os.path.isdir(path) or parts[-1:] == ("**",):  # noqa: PTH112  Path's own raises on a long name
        parts += ("*",)
    found = {match.path: match for match in _descend(Match(Path(path.anchor)), parts)}
    return [found[path] for path in sorted(found)]


def _descend(start: Match, parts: tuple[str, ...]) -> Iterator[Match]:
    part, rest = parts[0], parts[1:]
    if part == "**":
        yield from _descend(start, rest)
        for entry in _entries(start.path):
            if entry.is_dir(follow_symlinks=False):  # a link could lead in a circle
                yield from _descend(_extended(start, entry.name, [(0, len(entry.name))]), parts)
    elif os.path.lexists(start.path / part):
        if rest:
            yield from _descend(replace(start, path=start.path / part), rest)
        elif (start.path / part).is_file():
            yield replace(start, path=start.path / part)
    else:
        expression = _expression(part)
        for entry in _entries(start.path):
            name = entry.name if rest else _with_suffix_as_in(part, entry.name)
            if (entry.is_dir() if rest else entry.is_file()) and (match := expression.fullmatch(name)):
                # The 2 of `.jp2` numbers nothing.
                end = len(entry.name if rest else Path(entry.name).stem)
                spans = [(first, min(last, end)) for first, last in match.regs[1:]]
                step = _extended(start, entry.name, spans)
                yield from _descend(step, rest) if rest else [step]


def _with_suffix_as_in(pattern: str, name: str) -> str:
    """So that `*.png` does not quietly pass over `7.PNG`."""
    suffix = "." + pattern.rpartition(".")[2]
    return name[: -len(suffix)] + suffix if name[-len(suffix) :].lower() == suffix.lower() else name


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """Hidden files, such as `.DS_Store` and macOS's `._x.png`, match no wildcard."""
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if not entry.name.startswith(".")]
    except FileNotFoundError, NotADirectoryError:
        return []


def _expression(part: str) -> re.Pattern[str]:
    """One group for each run of wildcards, so that `??` matches one number."""
    pieces = re.split(f"((?:{_WILDCARD})+)", part)
    pieces[::2] = map(re.escape, pieces[::2])
    pieces[1::2] = (f"({''.join(map(_wildcard, re.findall(_WILDCARD, run)))})" for run in pieces[1::2])
    return re.compile("".join(pieces), re.DOTALL)


def _wildcard(text: str) -> str:
    if text[0] != "[":
        return "." if text == "?" else ".*"
    # Brackets also match themselves, as in `take [2] *.png`.
    return f"(?:{re.escape(text)}|{fnmatch.translate(text)[:-2]})"


def _extended(start: Match, name: str, spans: list[tuple[int, int]]) -> Match:
    numbers = [digits for first, last in spans for digits in _NUMBER.findall(name, first, last)]
    whole = [
        run[0]
        for run in _NUMBER.finditer(name)
        if any(max(first, run.start()) < min(last, run.end()) for first, last in spans)
    ]
    return Match(
        start.path / name, (*start.numbers, *map(int, numbers)), (*start.whole_numbers, *map(int, whole))
    )
