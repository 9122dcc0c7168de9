"""`stereorig rectify`."""

from pathlib import Path
from typing import Annotated

import typer

from ui.cli.console import AsJson, Frames, Overwrite, Source, open_source, progress_bar, show


def rectify(
    source: Source,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder to write.")],
    calibration: Annotated[
        Path | None, typer.Option(metavar="CAL", help="A calibration file. Default: the source's own.")
    ] = None,
    frames: Frames = None,
    pair: Annotated[
        str | None,
        typer.Option(metavar="LEFT,RIGHT", help="The two cameras. Default: the calibration's pair."),
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write a stereo pair's images so that their rows agree."""
    from calibration.files import load_calibration
    from foundation.outputs import check_output
    from rig.jobs.rectify import rectify as rectify_recording

    check_output(out, overwrite, [calibration] if calibration else [])
    given = load_calibration(calibration) if calibration else None
    names = None if pair is None else [name.strip() for name in pair.split(",")]
    with open_source(source) as recording, progress_bar() as progress:
        result = rectify_recording(recording, out, given, frames, names, overwrite, progress)

    rectification = result.rectification
    (width, height), focal_px = rectification.left.size_px, float(rectification.left.K[0, 0])
    summary = {
        "output": str(out),
        "pair": rectification.pair,
        "frames": len(result.frames),
        "size_px": [width, height],
        "focal_px": focal_px,
        "baseline_m": rectification.baseline_m,
        "warped": result.warped,
        "notes": result.notes,
    }
    count = f"{len(result.frames)} pair{'s' * (len(result.frames) != 1)}"
    baseline_mm = rectification.baseline_m * 1000
    lines = [
        f"Wrote {count} of {' and '.join(rectification.pair)} to {out}"
        + ("." if result.warped else ", as they were: they are already rectified."),
        f"{width} x {height}, focal length {focal_px:.1f} px, baseline {baseline_mm:.2f} mm.",
    ]
    show(as_json, summary, lines + [f"Note: {note}" for note in result.notes])
