"""`stereorig calibrate projector`."""

from pathlib import Path
from typing import Annotated

import typer

from ui.cli.arguments import parse_size, split_names
from ui.cli.commands.calibrate import describe
from ui.cli.console import AsJson, Overwrite, Source, open_source, progress_bar, show
from ui.cli.mounting import Output


def calibrate_projector(
    source: Source,
    board: Annotated[str, typer.Option("--board", metavar="BOARD", help="Such as chessboard:9x6:40mm.")],
    output: Output,
    start: Annotated[
        Path | None,
        typer.Option(
            "--calibration", metavar="START", help="Its cameras are kept. Default: the source's own."
        ),
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="The projector's pixels. Only for loose pictures.")
    ] = None,
    name: Annotated[str, typer.Option(help="The projector's name. Only for loose pictures.")] = "projector",
    cameras: Annotated[str | None, typer.Option(metavar="NAME,NAME", help="Default: all.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Find each projector's lens and place from Gray codes on a board.

    SOURCE is from `stereorig capture --codes`, or loose pictures in OpenCV's order, pose after pose, as in
    camera='pose_*/code_*.png'.
    """
    from calibration.boards.boards import parse_board
    from calibration.files import calibration_to_json, load_calibration
    from foundation.outputs import new_file
    from rig.jobs.calibrate_projectors import calibrate_projectors

    target, size_px = parse_board(board), parse_size(size) if size else None
    earlier = load_calibration(start) if start else None
    with (
        open_source(source) as recording,
        new_file(output, overwrite, recording.paths) as draft,
        progress_bar() as progress,
    ):
        result = calibrate_projectors(
            recording, target, earlier, size_px, name, split_names(cameras), progress
        )
        draft.write_text(calibration_to_json(result.calibration), encoding="utf-8")
    show(as_json, {"output": str(output), **result.summary}, [*describe(result), f"Wrote {output}."])
