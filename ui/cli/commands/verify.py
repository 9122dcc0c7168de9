"""`stereorig verify`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foundation.errors import InputError
from ui.cli.console import AsJson, Frames, LaserTable, Overwrite, Source, open_source, progress_bar, show
from ui.cli.mounting import Report

if TYPE_CHECKING:
    from rig.jobs.mounting.verify import Verification


def verify(
    source: Source,
    calibration: Annotated[
        Path | None, typer.Option(metavar="CAL", help="The calibration to verify. Default: the source's.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="CAL.json", help="If a sensor has moved, write the corrected file."
        ),
    ] = None,
    cameras: Annotated[str | None, typer.Option(metavar="A,B", help="Which cameras. Default: all.")] = None,
    lidar: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which LiDAR. Default: the first.")
    ] = None,
    frames: Frames = None,
    laser_table: LaserTable = None,
    report: Report = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Tell whether a calibration still holds, with no board. The status is 0 only if it does."""
    from calibration.files import calibration_to_json, load_calibration
    from foundation.outputs import check_output, new_file
    from rig.jobs.mounting.verify import verify_calibration

    if output and report and output.resolve() == report.resolve():
        raise InputError(
            f"{report} is named for both the calibration and the report. Give each its own file."
        )
    given = load_calibration(calibration) if calibration else None
    names = [name.strip() for name in cameras.split(",")] if cameras else None
    texts = {}
    with open_source(source, laser_table) as recording, progress_bar() as progress:
        if output:
            check_output(output, overwrite, recording.paths)
        if report:
            check_output(report, overwrite, [*recording.paths, *filter(None, [calibration])])
        result = verify_calibration(recording, given, frames, names, lidar, progress)
        if output and result.corrected:
            texts[output] = calibration_to_json(result.corrected)
        if report and result.result:
            from ui.reports.mounting import mounting_report

            texts[report] = mounting_report(result.result, recording)
    for path, text in texts.items():
        with new_file(path, overwrite) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")
    lines = [*_describe(result), *(f"Wrote {path}." for path in texts)]
    if result.corrected and not output:
        lines.append("To write the corrected calibration, add: -o corrected.json")
    show(as_json, {**result.summary, "output": str(output) if output in texts else None}, lines)
    raise typer.Exit(0 if result.holds else 1)


def _describe(result: Verification) -> Iterator[str]:
    yield from (each.text for each in result.sensors.values() if each.verdict == "holds")
    for each in result.residuals:
        yield f"{each.name}: {each.before:.2f} px as given, {each.after:.2f} px at best"
    if result.verdict == "moved":
        yield from (each.text for each in result.sensors.values() if each.verdict == "cannot tell")
    yield from (f"Note: {note}" for note in result.notes)
    yield result.sentence
