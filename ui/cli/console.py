"""What every command shares: its common arguments, its output and its progress bar."""

import errno
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from foundation.progress import Progress, compilation, no_progress

if TYPE_CHECKING:
    from rig.recorder.checks.findings import Finding
    from rig.recordings.recording import Recording

Source = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE...",
        help="A recording, KITTI raw drive, ROS bag, .pcap, .pcapng or .ncom file, or NAME=GLOB arguments.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing output.")]
Frames = Annotated[
    str | None, typer.Option(metavar="LIST", help="Frame numbers, such as 10,20,40-60. Default: all.")
]
LaserTable = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="An HDL-64E's db.xml or YAML, if its packets do not carry the table."),
]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Names come from users' files, so nothing in them may steer the terminal."""
    return _CONTROL.sub("?", text)


def say(text: str, err: bool = False, end: str = "\n") -> None:
    """A reader who has left changes neither the work nor the exit status. A result that is lost does."""
    stream = sys.stderr if err else sys.stdout
    try:
        print(plain(text), end=end, file=stream, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # Python flushes again as it exits
        if not err and error.errno not in (errno.EPIPE, errno.EIO):
            raise OSError(error.errno, error.strerror, "Standard output") from None


def finding_line(finding: Finding) -> str:
    return f"{'FAILURE' if finding.level == 'failure' else finding.level:8}{finding.sentence}"


def show(as_json: bool, result: Mapping[str, object], lines: Iterable[str]) -> None:
    """Print a command's result for a program or for a person."""
    say(json.dumps(result, indent=2, allow_nan=False) if as_json else "\n".join(lines))


def open_source(source: list[str], laser_table: str | None = None) -> Recording:
    """Open SOURCE, and tell the user what was odd about it."""
    from rig.sources.opening import open_recording

    recording = open_recording(source, laser_table=laser_table)
    for note in recording.notes:
        say(f"Note: {note}", err=True)
    return recording


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A progress callback that draws on standard error."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress as bars
    from rich.console import Console, RenderableType

    class Bars(bars.Progress):
        def get_renderables(self) -> Iterable[RenderableType]:
            yield from super().get_renderables()
            if compilation.depth:
                yield f"{compilation}..."

    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.MofNCompleteColumn()
    console = Console(stderr=True, highlight=False)
    with Bars(
        *columns, bars.TimeRemainingColumn(), console=console, transient=True, redirect_stdout=False
    ) as bar:
        tasks: dict[str, bars.TaskID] = {}

        def update(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bar.add_task(plain(stage))
            elif done == 0:  # the stage has come round again, as for a second recording
                bar.reset(tasks[stage])
            bar.update(tasks[stage], completed=done, total=total)

        yield update
