"""`stereorig convert`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from foundation.errors import InputError
from ui.cli.arguments import parse_size, split_names
from ui.cli.console import AsJson, Overwrite, show


class Format(StrEnum):
    STEREORIG = "stereorig"
    KITTI = "kitti"
    DRIVINGSTEREO = "drivingstereo"
    ROS = "ros"
    KALIBR = "kalibr"
    OPENCV = "opencv"
    MRCAL = "mrcal"


def convert(
    source: Annotated[
        list[Path],
        typer.Argument(
            metavar="CAL|SOURCE...",
            help="A calibration's files, folder or tarball, or a recording that has one.",
        ),
    ],
    out: Annotated[
        Path, typer.Argument(metavar="OUT", help="The file to write; a folder for kitti, ros and mrcal.")
    ],
    format_: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="The format to write.")
    ] = Format.STEREORIG,
    size: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]WxH",
            help="The image size, if the file lacks it. Repeat it to give each camera's.",
        ),
    ] = None,
    unit: Annotated[
        str | None, typer.Option(metavar="m|cm|mm|in", help="The unit of an OpenCV file's T.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="opencv|fisheye", help="The lens, if the file has four coefficients and no name for them."
        ),
    ] = None,
    images: Annotated[
        str | None, typer.Option(metavar="raw|rectified", help="Which images to describe.")
    ] = None,
    cameras: Annotated[
        str | None, typer.Option(metavar="A,B", help="The cameras to keep. Default: all.")
    ] = None,
    names: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="New names for the cameras, in order, or OLD=NEW for any sensor."),
    ] = None,
    max_error: Annotated[
        float,
        typer.Option(metavar="PX", help="The most that a refitted lens may be off, anywhere in the image."),
    ] = 0.5,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Convert a calibration to or from KITTI, DrivingStereo, ROS, Kalibr, OpenCV or mrcal."""
    from rig.jobs.convert import convert_calibration

    result = convert_calibration(
        source,
        out,
        format_.value,
        size_px=_sizes(size or []),
        unit=unit,
        model=model,
        images=images,
        cameras=split_names(cameras),
        names=split_names(names),
        max_error_px=max_error,
        overwrite=overwrite,
    )
    summary = {
        "output": str(out),
        "format": format_,
        "source_format": result.source_format,
        "files": [str(path) for path in result.files],
        "sensors": list(result.calibration.sensors),
        "refits": {
            name: {"from": each.was, "to": each.now, "rms_px": each.rms_px, "max_px": each.max_px}
            for name, each in result.refits.items()
        },
        "notes": result.notes,
    }
    lines = [
        f"Read {', '.join(result.calibration.sensors)} ({result.source_format}).",
        *(
            f"Refitted {name} from {each.was} to {each.now}: off by {each.rms_px:.3f} px RMS, and at most "
            f"{each.max_px:.3f} px, over the whole image."
            for name, each in result.refits.items()
        ),
        f"Wrote {', '.join(map(str, result.files))}.",
    ]
    show(as_json, summary, lines + [f"Note: {note}" for note in result.notes])


def _sizes(options: list[str]) -> tuple[int, int] | dict[str, tuple[int, int]] | None:
    sizes = {name: parse_size(size) for name, _, size in (option.rpartition("=") for option in options)}
    if len(sizes) < len(options) or ("" in sizes and len(sizes) > 1):
        raise InputError("Give one --size for all cameras, or one for each, like --size left=640x480.")
    return sizes.get("") or sizes or None
