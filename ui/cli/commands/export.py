"""`stereorig export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ui.cli.console import AsJson, Frames, LaserTable, Overwrite, Source, open_source, progress_bar, show


class Format(StrEnum):
    KITTI = "kitti"
    MCAP = "mcap"


def export(
    source: Source,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="Where to write.")],
    format_: Annotated[Format, typer.Option("--format", case_sensitive=False, help="The format to write.")],
    frames: Frames = None,
    calibration: Annotated[
        Path | None, typer.Option(metavar="CAL", help="A calibration file. Default: the source's own.")
    ] = None,
    laser_table: LaserTable = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write a source as a KITTI raw drive, or as MCAP with decoded point clouds."""
    from calibration.files import load_calibration
    from foundation.outputs import check_output

    if format_ is Format.KITTI:
        from rig.exports.kitti import export_kitti

        write = export_kitti
    else:
        from rig.exports.mcap import export_mcap

        write = export_mcap

    check_output(out, overwrite, [Path(path) for path in (calibration, laser_table) if path])
    given = None if calibration is None else load_calibration(calibration)
    with open_source(source, laser_table) as recording, progress_bar() as progress:
        result = write(recording, out, frames, given, overwrite, progress)
    summary = {"path": str(result.path), "format": format_, "frame_sets": result.frame_sets}
    sets = "1 frame set" if result.frame_sets == 1 else f"{result.frame_sets} frame sets"
    show(
        as_json,
        summary | {"notes": [*recording.notes, *result.notes]},
        [f"Wrote {sets} to {result.path}.", *(f"Note: {note}" for note in result.notes)],
    )
