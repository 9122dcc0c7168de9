"""`stereorig rectify`."""

from pathlib import Path
from typing import Annotated

import typer

from ui.cli.arguments import parse_size, split_names
from ui.cli.console import AsJson, Frames, Overwrite, Source, open_source, progress_bar, show


def rectify(
    source: Source,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder to write.")],
    calibration: Annotated[
        Path | None,
        typer.Option(metavar="CAL", help="A calibration, of any tool. Default: the source's own."),
    ] = None,
    frames: Frames = None,
    pair: Annotated[
        str | None,
        typer.Option(metavar="LEFT,RIGHT", help="The two cameras. Default: the calibration's pair."),
    ] = None,
    crop: Annotated[
        str | None,
        typer.Option(
            metavar="fill|valid|none",
            help="fill (default): the camera's own size, with no black. valid: the largest area with no black, "
            "at the camera's focal length. none: all that either camera sees.",
        ),
    ] = None,
    size: Annotated[str | None, typer.Option(metavar="WxH", help="The size of the left image.")] = None,
    focal: Annotated[
        float | None, typer.Option(metavar="PX", help="The focal length of the left image.")
    ] = None,
    unbalanced: Annotated[
        bool, typer.Option("--unbalanced", help="Keep each camera's own resolution.")
    ] = False,
    turn: Annotated[
        str | None,
        typer.Option(
            metavar="auto|never|always",
            help="auto (default): lay a vertical pair on its side. never: keep it upright, so that columns "
            "agree. always: also turn a swapped pair upside down, so that disparities are positive.",
        ),
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write a stereo pair's images so that their rows agree."""
    from calibration.files import load_calibration
    from calibration.rectification import Framing
    from foundation.outputs import check_output
    from rig.jobs.rectify import rectify as rectify_recording

    check_output(out, overwrite, [calibration] if calibration else [])
    given = load_calibration(calibration) if calibration else None
    framing = None
    if unbalanced or any(option is not None for option in (crop, size, focal, turn)):
        framing = Framing(
            crop or "fill", None if size is None else parse_size(size), focal, unbalanced, turn or "auto"
        )
    with open_source(source) as recording, progress_bar() as progress:
        result = rectify_recording(
            recording, out, given, frames, split_names(pair), overwrite, progress, framing
        )

    rectification = result.rectification
    (width, height), focal_px = rectification.left.size_px, float(rectification.left.K[0, 0])
    summary = {
        "output": str(out),
        "pair": rectification.pair,
        "frames": len(result.frames),
        "size_px": [width, height],
        "right_size_px": rectification.right.size_px,
        "aligned": ("rows", "columns")[rectification.axis],
        "focal_px": focal_px,
        "baseline_m": rectification.baseline_m,
        "warped": result.warped,
        "notes": result.notes,
    }
    count = f"{len(result.frames)} pair{'s' * (len(result.frames) != 1)}"
    baseline_mm = rectification.baseline_m * 1000
    sizes = " and ".join(dict.fromkeys("{} x {}".format(*view.size_px) for view in rectification.views))
    lines = [
        f"Wrote {count} of {' and '.join(rectification.pair)} to {out}"
        + ("." if result.warped else ", as they were: they are already rectified."),
        f"{sizes}, focal length {focal_px:.1f} px, baseline {baseline_mm:.2f} mm.",
    ]
    show(as_json, summary, lines + [f"Note: {note}" for note in result.notes])
