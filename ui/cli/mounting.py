"""What the commands that calibrate mounts share: their options, their files and their summary."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foundation.errors import InputError
from foundation.progress import Progress
from ui.cli.console import open_source, progress_bar, show

if TYPE_CHECKING:
    from calibration.calibration import Calibration
    from calibration.mounting.result import MountResult
    from rig.recordings.recording import Recording

Output = Annotated[Path, typer.Option("--output", "-o", metavar="CAL.json", help="The file to write.")]
Start = Annotated[
    Path | None,
    typer.Option("--calibration", metavar="START", help="The calibration to add to. Default: the source's."),
]
BoardOption = Annotated[
    str | None,
    typer.Option("--board", metavar="BOARD", help="Such as chessboard:9x6:100mm, counting inner corners."),
]
Lidar = Annotated[str | None, typer.Option(metavar="NAME", help="Which LiDAR. Default: the first.")]
Imu = Annotated[str | None, typer.Option(metavar="NAME", help="Which IMU. Default: the first.")]
LidarHeight = Annotated[
    float | None,
    typer.Option(metavar="METRES", help="How far the LiDAR is above the IMU, which a road cannot show."),
]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Draw residuals and overlays.")]


def new_report(
    report: Path | None, output: Path | None, overwrite: bool, inputs: Iterable[Path | None]
) -> AbstractContextManager[Path | None]:
    """The draft of `--report`, if that was given, beside the calibration `output`."""
    from foundation.outputs import new_file

    if report is None:
        return nullcontext()
    if output and report.resolve() == output.resolve():
        raise InputError(
            f"{report} is named for both the calibration and the report. Give each its own file."
        )
    return new_file(report, overwrite, list(filter(None, inputs)))


def run_mount_job(
    job: Callable[[Recording, Calibration | None, Progress], MountResult],
    source: list[str],
    output: Path,
    start: Path | None,
    report: Path | None,
    overwrite: bool,
    as_json: bool,
    laser_table: str | None = None,
    other_inputs: Iterable[Path] = (),
) -> None:
    """Run `job` on the source with the calibration that was given, if any; then write and tell its result.

    A result that is not to be trusted is written too, for its report, but the status stops a script from using it.
    """
    from calibration.files import calibration_to_json, load_calibration
    from foundation.outputs import check_output, new_file
    from ui.reports.mounting_wording import mounting_lines

    for path in other_inputs:
        for target in filter(None, [output, report]):
            check_output(target, overwrite, [path])
    earlier = load_calibration(start) if start else None
    with (
        open_source(source, laser_table) as recording,
        new_file(output, overwrite, recording.paths) as draft,
        new_report(report, output, overwrite, [*recording.paths, start]) as page,
        progress_bar() as progress,
    ):
        result = job(recording, earlier, progress)
        draft.write_text(calibration_to_json(result.calibration), encoding="utf-8")
        if page:
            from ui.reports.mounting import mounting_report

            page.write_text(mounting_report(result, recording), encoding="utf-8", errors="replace")
    written = " and ".join(str(path) for path in (output, report) if path)
    show(as_json, {"output": str(output), **result.summary}, [*mounting_lines(result), f"Wrote {written}."])
    if not result.sound:
        raise typer.Exit(1)
