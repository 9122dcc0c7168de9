"""`stereorig calibrate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ui.cli.arguments import split_names
from ui.cli.console import AsJson, Frames, Overwrite, Source, open_source, progress_bar, show
from ui.cli.mounting import Output, new_report

if TYPE_CHECKING:
    from rig.jobs.calibrate_cameras import CalibratedCameras

app = typer.Typer(help="Calibrate sensors from a source.", no_args_is_help=True, rich_markup_mode=None)


@app.command("cameras")
def calibrate_cameras(
    source: Source,
    board: Annotated[
        str,
        typer.Option("--board", metavar="BOARD", help="Such as chessboard:9x6:25mm, counting inner corners."),
    ],
    output: Output,
    model: Annotated[
        str, typer.Option(help="auto, opencv4, opencv5, opencv8, opencv12 or fisheye.")
    ] = "auto",
    frames: Frames = None,
    cameras: Annotated[
        str | None, typer.Option(metavar="NAME,NAME", help="The first gives the rig's frame. Default: all.")
    ] = None,
    start: Annotated[
        Path | None,
        typer.Option("--calibration", metavar="START", help="A calibration whose other sensors are kept."),
    ] = None,
    hold_intrinsics: Annotated[
        bool, typer.Option("--hold-intrinsics", help="Keep START's lenses, and find the cameras' places.")
    ] = False,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Draw coverage, residuals, uncertainty and the rig."),
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Find each camera's lens and place from views of a board."""
    from calibration.boards.boards import parse_board
    from calibration.files import calibration_to_json, load_calibration
    from foundation.outputs import new_file
    from rig.jobs import calibrate_cameras as job

    target = parse_board(board)
    earlier = load_calibration(start) if start else None
    with (
        open_source(source) as recording,
        new_file(output, overwrite, recording.paths) as draft,
        new_report(report, output, overwrite, [*recording.paths, start]) as page,
        progress_bar() as progress,
    ):
        result = job.calibrate_cameras(
            recording, target, model, frames, split_names(cameras), progress, earlier, hold_intrinsics
        )
        draft.write_text(calibration_to_json(result.calibration), encoding="utf-8")
        if page:
            from ui.reports.calibration import calibration_report

            page.write_text(calibration_report(result, recording), encoding="utf-8", errors="replace")
    written = " and ".join(str(path) for path in (output, report) if path)
    show(as_json, {"output": str(output), **result.summary}, [*describe(result), f"Wrote {written}."])


def describe(result: CalibratedCameras) -> Iterator[str]:
    from ui.reports.calibration_wording import camera_facts, pair_text, rig_facts, shown_pairs

    for name in result.cameras:
        title, *facts = camera_facts(result, name)
        yield f"{name}: {title}"
        yield from (f"  {fact}" for fact in facts)
    for pair in shown_pairs(result):
        yield f"{' to '.join(pair.cameras)}: {pair_text(pair)}"
        if pair.depth_errors:
            errors = (
                f"{100 * each.calibration_m / each.range_m:.2g}% at {each.range_m:g} m"
                for each in pair.depth_errors[::2]
            )
            yield f"  depth uncertain by {', '.join(errors)}"
    yield from rig_facts(result)
    yield from (f"Note: {note}" for note in result.notes)
    yield result.verdict
