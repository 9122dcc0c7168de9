"""Writes the parts of commands.md, python.md and licences.md that come from the code. `make docs` runs it."""

import inspect
import re
import tomllib
from annotationlib import Format
from collections.abc import Callable, Iterable, Iterator
from dataclasses import is_dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import typer
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import stereorig
from ui.cli.app import app

DOCS = Path(__file__).parent
MARK = "<!-- `make docs` writes the rest of this page. -->"
_EVERYWHERE = "--json", "--overwrite", "--help"
_SUBJECTS = {
    "rig.sources rig.recordings rig.evidence rig.exports rig.jobs.repair rig.jobs.copy rig.trajectory": "Recordings",
    "calibration.boards": "Boards",
    "calibration.matching labeling.learning": "Matching and networks",
    "calibration rig.jobs": "Calibration",
    "rig": "The live rig",
    "labeling.datasets": "Datasets",
    "labeling.evaluation": "Evaluation",
    "labeling": "Labelling",
    "": "Errors",
}


def commands(group: Any = None, name: str = "") -> Iterator[tuple[str, Any]]:
    for word, command in (group or typer.main.get_command(app)).commands.items():
        words = f"{name} {word}".strip()
        yield from commands(command, words) if hasattr(command, "commands") else [(words, command)]


def command_lines() -> Iterator[str]:
    for name, command in commands():
        context = typer.Context(command)
        arguments, options = (command.entries(context, kind) for kind in ("argument", "option"))
        needed = [re.sub(r", --\S+", "", typed) for typed, text in options if "[required" in text]
        shared = [f"[{typed}]" for typed, _ in options if typed in _EVERYWHERE[:2]]
        more = ["[OPTIONS]"] * (len(options) > len(needed) + len(shared) + 1)
        usage = " ".join(["stereorig", name, *(typed for typed, _ in arguments), *needed, *shared, *more])
        yield from [f"## {name}", "", f"    {usage}", "", _prose(command.help), ""]
        rows = [
            (f"`{typed}`", _prose(text))
            for typed, text in arguments + options
            if typed not in _EVERYWHERE
            and not (typed == "SOURCE..." and text.startswith("A recording, KITTI"))
        ]
        yield from _table(("Give", "Meaning"), [row for row in rows if row[1]])


def python_lines() -> Iterator[str]:
    rows: dict[str, list[tuple[str, str]]] = {subject: [] for subject in _SUBJECTS.values()}
    for name in sorted(stereorig.__all__, key=lambda each: (each[0].isupper(), each)):
        thing = getattr(stereorig, name)
        subject = next(
            s for homes, s in _SUBJECTS.items() if thing.__module__.startswith(tuple(homes.split(" ")))
        )
        text = inspect.cleandoc(thing.__doc__ or "")
        written = "" if is_dataclass(thing) and text.startswith(f"{name}(") else text  # else the fields again
        rows[subject].append((f"`{name}{_signature(thing)}`", _prose(written)))
    for subject, named in rows.items():
        yield from [
            f"## {subject}",
            "",
            *(f"- {call}{'  \n  ' * bool(text)}{text}" for call, text in named),
            "",
        ]


def licence_lines() -> Iterator[str]:
    project = tomllib.loads((DOCS.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    direct = _names(project["dependencies"])
    everything, fresh = set(direct), set(direct)
    while (
        fresh := {needed for name in fresh for needed in _names(metadata.requires(name) or ())} - everything
    ):
        everything |= fresh
    groups = {
        "Dependencies": direct,
        "What those bring": everything - direct,
        "The extras `train` and `cluster`, without what they bring": _names(
            extras["train"] + extras["cluster"]
        ),
    }
    for title, names in groups.items():
        libraries: dict[str, list[str]] = {}
        for name in sorted(names):
            libraries.setdefault(_licence(name), []).append(metadata.metadata(name)["Name"])
        yield from [f"## {title}", ""]
        yield from _table(
            ("Licence", "Libraries"), [(key, ", ".join(libraries[key])) for key in sorted(libraries)]
        )


PAGES: dict[str, Callable[[], Iterable[str]]] = {
    "commands.md": command_lines,
    "python.md": python_lines,
    "licences.md": licence_lines,
}


def page(name: str) -> str:
    written = (DOCS / name).read_text(encoding="utf-8").partition(MARK)[0]
    return "\n".join([written + MARK, "", *PAGES[name]()])


def _prose(text: str) -> str:
    text = re.sub(r"\[(?:default: )?([^\]]*)\]$", _limits, " ".join(text.split())).strip()
    # Outside code, Markdown would take these for emphasis or tags.
    return re.sub(r"`[^`]*`|[*<]", lambda found: found[0] if len(found[0]) > 1 else f"\\{found[0]}", text)


def _limits(found: re.Match[str]) -> str:
    """Typer's `[default: 3; 0<=x<=100]` as sentences."""
    text = (
        re.sub(r"(\S+)<=x<=(\S+)", r"From \1 to \2", found[1]).replace("x>=", "At least ").replace("; ", ". ")
    )
    text = "the working folder" if text == "." else text
    return "" if text == "required" else f"{'Default: ' * found[0].startswith('[default')}{text}."


def _table(headings: tuple[str, str], rows: list[tuple[str, str]]) -> list[str]:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in [headings, *rows]]
    return [lines[0], "|---|---|", *lines[1:], ""] if rows else []


def _signature(thing: Any) -> str:
    if isinstance(thing, type) and issubclass(thing, Exception):
        return f"({thing.__base__.__name__})"
    signature = inspect.signature(thing, annotation_format=Format.STRING)
    words: list[str] = []
    for each in signature.parameters.values():
        words += ["*"] * (each.kind == each.KEYWORD_ONLY and "*" not in words)
        simple = isinstance(each.default, str | int | float | tuple | None)
        default = repr(each.default).replace("'", '"') if simple else "..."
        words.append(each.name if each.default is each.empty else f"{each.name}={default}")
    return f"({', '.join(words)})" + f" -> {signature.return_annotation}" * (not isinstance(thing, type))


def _names(requirements: Iterable[str]) -> set[str]:
    parsed = map(Requirement, requirements)
    return {
        canonicalize_name(each.name)
        for each in parsed
        if not each.marker or each.marker.evaluate({"extra": ""})
    }


def _licence(library: str) -> str:
    facts = metadata.metadata(library)
    field = facts.get("License", "")
    classes = [
        each.rpartition(" :: ")[2] for each in facts.get_all("Classifier", ()) if each.startswith("License")
    ]
    # Some put the licence's whole text into the field.
    return facts.get("License-Expression") or (field if 0 < len(field) < 40 else " or ".join(classes))


if __name__ == "__main__":
    for name in PAGES:
        (DOCS / name).write_text(page(name), encoding="utf-8")
