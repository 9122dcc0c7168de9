"""`stereorig info`, `copy` and `repair`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from foundation.errors import InputError
from ui.cli.console import AsJson, LaserTable, Overwrite, Source, progress_bar, show

if TYPE_CHECKING:
    from rig.evidence.info import Info

MOST_LINES = 20


def info(
    source: Source,
    verify: Annotated[bool, typer.Option("--verify", help="Check every checksum, as after a copy.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Draw timing, drops, fix quality and the track.")
    ] = None,
    laser_table: LaserTable = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Say what a source holds, which of it is usable, and why the rest is not."""
    from foundation.outputs import new_file
    from rig.evidence.info import describe_recording
    from rig.sources.opening import open_recording

    with open_recording(source, laser_table) as recording, progress_bar() as progress:
        result = describe_recording(recording, verify, progress)
        if report:
            from ui.reports.recording import recording_report

            with new_file(report, overwrite, recording.paths) as draft:
                draft.write_text(recording_report(result), encoding="utf-8", errors="replace")
        summary = result.summary
    show(as_json, summary, [*describe(result, summary), *([f"Wrote {report}."] if report else [])])
    raise typer.Exit(1 if result.damage else 0)


def copy(
    recording: Annotated[Path, typer.Argument(metavar="RECORDING", help="A recording's folder.")],
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="The copy is made in it, under the same name.")
    ],
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Copy a recording to another disk, and prove that the copy is whole."""
    from rig.jobs.copying import cautions, copy_recording

    if not folder.is_dir():  # making it would fill this disk instead of one that is not mounted
        raise InputError(f"{folder} is not a folder. Mount its disk, or make the folder first.")
    out = folder / recording.resolve().name
    with progress_bar() as progress:
        result = copy_recording(recording, out, overwrite, progress)
    doubts = cautions(recording, result)
    lines = [f"Copied {recording} to {out}.", *_verified(result), result.verdict, *doubts]
    show(as_json, {"path": str(out), **result.summary, "cautions": doubts}, lines)
    raise typer.Exit(1 if result.damage else 0)


def repair(
    recording: Annotated[
        Path, typer.Argument(metavar="RECORDING", help="A recording, or one of its segments.")
    ],
    as_json: AsJson = False,
) -> None:
    """Make a recording that was cut off or damaged valid for other tools."""
    from rig.jobs.repair import repair_recording

    with progress_bar() as progress:
        result = repair_recording(recording, progress)
    lines = [f"Rewrote {path}." for path in result.rewritten]
    lines += [f"What could not be read is kept in {path}." for path in result.set_aside]
    summary = {key: list(map(str, getattr(result, key))) for key in ("rewritten", "set_aside")}
    show(as_json, {"path": str(recording), **summary}, [*lines, f"{recording} is valid."])


def describe(result: Info, summary: dict[str, Any]) -> Iterator[str]:
    from foundation.timescales import format_instant
    from ui.reports.wording import interval_text, stream_text

    def at(time_ns: int) -> str:
        return "" if summary["start_ns"] is None else f"{(time_ns - summary['start_ns']) / 1e9:9.1f} s  "

    timing = (
        ""
        if result.duration_s is None
        else f", {result.duration_s:,.1f} s from {format_instant(summary['start_ns'])}"
    )
    yield f"{summary['source']}: {summary['format']}{' (simulated)' * summary['simulated']}{timing}"
    yield f"{summary['frame_sets']:,} frame sets, {summary['incomplete_frame_sets']:,} incomplete"
    width = max(map(len, summary["streams"]), default=0)
    yield from (f"  {name:{width}}  {stream_text(facts)}" for name, facts in summary["streams"].items())
    yield f"Calibration: {', '.join(summary['calibrated']) or 'none'}"
    if summary["trigger"]:
        yield f"Trigger: {summary['trigger']}"
    for key, title in (("skew_ms", "Camera to camera"), ("phase_error_ms", "Exposure to LiDAR beam")):
        if sizes := summary[key]:
            yield title + ": median {median:.3f} ms, 99 % within {p99:.3f}, all within {max:.3f}".format(
                **sizes
            )
    yield from _section("Intervals", [at(i.start_ns) + interval_text(i) for i in result.intervals])
    yield from _section("Gaps", [f"{at(gap.start_ns)}{gap}" for gap in result.gaps])
    yield from _section("Markers", [at(marker["time_ns"]) + marker["text"] for marker in summary["markers"]])
    yield from _section("Recorded although the check failed", summary["overridden"])
    yield from _section("Notes", summary["notes"])
    yield from (f"{e['text']}" for e in summary["events"] if e["kind"] == "stopped" and e["fault"])
    yield from _verified(result)
    yield result.verdict


def _verified(result: Info) -> Iterator[str]:
    if result.damage:
        yield from _section("Verifying FAILED", result.damage)
    elif result.damage is not None:
        yield result.assurance


def _section(title: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield f"{title}:"
        yield from (f"  {line}" for line in lines[:MOST_LINES])
    if len(lines) > MOST_LINES:
        yield f"  and {len(lines) - MOST_LINES:,} more, which --json and --report list"
