"""`stereorig verify`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ui.cli.arguments import split_names
from ui.cli.console import AsJson, Frames, LaserTable, Overwrite, Source, open_source, progress_bar, show
from ui.cli.mounting import Lidar, Report, new_report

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
    lidar: Lidar = None,
    frames: Frames = None,
    laser_table: LaserTable = None,
    report: Report = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Tell whether a calibration still holds, with no board. The status is 0 only if it does."""
    from calibration.files import load_calibration, save_calibration
    from foundation.outputs import check_output
    from rig.jobs.mounting.verify import verify_calibration

    given = load_calibration(calibration) if calibration else None
    with (
        open_source(source, laser_table) as recording,
        new_report(report, output, overwrite, [*recording.paths, calibration]) as page,
        progress_bar() as progress,
    ):
        if output:
            check_output(output, overwrite, recording.paths)
        result = verify_calibration(recording, given, frames, split_names(cameras), lidar, progress)
        if page:
            from ui.reports.mounting import mounting_report

            page.write_text(mounting_report(result, recording), encoding="utf-8", errors="replace")
    lines, corrected = list(_describe(result)), result.corrected
    if corrected and output:
        save_calibration(corrected, output, overwrite)
        lines.append(f"Wrote {output}.")
    elif corrected:
        lines.append("To write the corrected calibration, add: -o corrected.json")
    elif output:
        lines.append(f"There is no correction to offer, so {output} was not written.")
    if report:
        lines.append(f"Wrote {report}.")
    show(as_json, {**result.summary, "output": str(output) if corrected and output else None}, lines)
    raise typer.Exit(0 if result.holds else 1)


def _describe(result: Verification) -> Iterator[str]:
    yield from (each.text for each in result.sensors.values() if each.verdict == "holds")
    for each in result.residuals:
        yield f"{each.name}: {each.before:.2f} px as given, {each.after:.2f} px at best"
    if result.verdict == "moved":
        yield from dict.fromkeys(
            each.text for each in result.sensors.values() if each.verdict == "cannot tell"
        )
    yield from (f"Note: {note}" for note in result.notes)
    yield result.sentence
