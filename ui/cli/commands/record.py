"""`stereorig init`, `check` and `record`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ui.cli.console import AsJson, Overwrite, finding_line, progress_bar, say, show

if TYPE_CHECKING:
    from rig.recorder.checks.go_no_go import CheckResult

RigFile = Annotated[Path, typer.Argument(metavar="RIG.toml", help="The rig file.")]


class Kind(StrEnum):
    VEHICLE = "vehicle"
    LAB = "lab"


def init(
    kind: Annotated[Kind, typer.Argument(metavar="vehicle|lab", case_sensitive=False)],
    rig: RigFile,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write a commented rig file."""
    from foundation.outputs import new_file
    from rig.settings.rig_file import template

    with new_file(rig, overwrite) as draft:
        draft.write_text(template(kind), encoding="utf-8")
    show(as_json, {"path": str(rig)}, [f"Wrote {rig}. Put in your serials, then run: stereorig check {rig}"])


def check(
    rig: RigFile,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where recordings will go.")] = Path(),
    as_json: AsJson = False,
) -> None:
    """Try the rig and the disk: go or no-go."""
    from rig.live import check_rig

    with progress_bar() as progress:
        result = check_rig(rig, out, progress)
    show(as_json, result.summary, _describe(result, everything=True))
    raise typer.Exit(0 if result.go else 1)


def record(
    rig: RigFile,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder to make.")],
    seconds: Annotated[float | None, typer.Option(metavar="N", help="Stop after this long.")] = None,
    frames: Annotated[int | None, typer.Option(metavar="N", help="Stop after this many frame sets.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Record although the check fails.")] = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Check the rig, then record until Ctrl-C or SIGTERM.

    A line of text and Enter, or SIGUSR1, drops a marker.
    """
    from rig.recorder.controls import Controls
    from ui.cli.steering import StatusLine, steered

    with StatusLine() as line, steered(controls := Controls()):
        from rig import live
        from rig.evidence.info import describe_recording
        from rig.sources.opening import open_recording

        def checked(result: CheckResult) -> None:
            for text in _describe(result, everything=False) if result.go or force else ():
                line.note(text)

        controls.on_check, controls.on_status = checked, line.update
        result = live.record(rig, out, seconds, frames, force, overwrite, controls, line.progress)
        line.update(result.status)
    with open_recording(out) as recording:
        info = describe_recording(recording)
    summary = {"path": str(out), "stopped": result.stopped, "finished": result.finished}
    lines = [
        f"Stopped: {result.stopped}.",
        f"Recorded {len(recording):,} frame sets to {out}. {info.verdict}",
    ]
    summary |= info.summary | {"check": result.check.summary}
    show(as_json, summary, lines)
    if not result.finished:
        say(f"Error: the recording ended early, because {result.stopped}. What it holds is whole.", err=True)
        raise typer.Exit(1)


def _describe(result: CheckResult, everything: bool) -> list[str]:
    findings = [finding for finding in result.findings if everything or finding.level != "ok"]
    return [*map(finding_line, findings), "Go." if result.go else "No-go."]
