"""`stereorig calibrate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ui.cli.console import AsJson, Frames, Overwrite, Source, open_source, progress_bar, show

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
    output: Annotated[Path, typer.Option("--output", "-o", metavar="CAL.json", help="The file to write.")],
    model: Annotated[
        str, typer.Option(help="auto, opencv4, opencv5, opencv8, opencv12 or fisheye.")
    ] = "auto",
    frames: Frames = None,
    cameras: Annotated[
        str | None, typer.Option(metavar="NAME,NAME", help="The first gives the rig's frame. Default: all.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Find each camera's lens and place from views of a board."""
    from calibration.boards.boards import parse_board
    from calibration.files import calibration_to_json
    from foundation.outputs import new_file
    from rig.jobs import calibrate_cameras as job

    target = parse_board(board)
    names = None if cameras is None else [name.strip() for name in cameras.split(",")]
    with (
        open_source(source) as recording,
        new_file(output, overwrite, recording.paths) as draft,
        progress_bar() as progress,
    ):
        result = job.calibrate_cameras(recording, target, model, frames, names, progress)
        draft.write_text(calibration_to_json(result.calibration), encoding="utf-8")
    show(as_json, {"output": str(output), **result.summary}, [*_describe(result), f"Wrote {output}."])


def _describe(result: "CalibratedCameras") -> Iterator[str]:
    for name, evidence in result.cameras.items():
        camera = result.calibration.cameras[name]
        values = camera.K[[0, 1, 0, 1], [0, 1, 2, 2]]
        yield f"{name}: {camera.size_px[0]} x {camera.size_px[1]}, model {evidence.model}"
        yield (
            f"  board found in {result.boards_found[name]} of {result.frames_searched} frames, "
            f"{len(evidence.frames)} used, covering {evidence.coverage:.0%} of the image"
        )
        yield f"  error {evidence.rms_px:.3f} px RMS, {evidence.left_out_px:.3f} px on left-out views"
        yield "  " + ", ".join(
            f"{key} {value:.1f} ± {std:.1f}"
            for (key, std), value in zip(evidence.std_px.items(), values, strict=True)
        )
    for pair in result.pairs:
        yield (
            f"{' to '.join(pair.cameras)}: baseline {pair.baseline_m * 1000:.2f} ± "
            f"{pair.baseline_std_m * 1000:.2f} mm, turned {pair.rotation_deg:.2f}°, "
            f"{pair.shared_views} shared views"
        )
    if result.row_error_px is not None:
        names = " and ".join(result.calibration.rectifications[0].pair)
        yield f"Rectified rows of {names} agree to {result.row_error_px:.3f} px RMS."
    for note in result.notes:
        yield f"Note: {note}"
