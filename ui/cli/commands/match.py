"""`stereorig match`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foundation.errors import InputError
from ui.cli.console import AsJson, Overwrite, progress_bar, show

if TYPE_CHECKING:
    from foundation.arrays import Floats32

_FEW = 0.3  # real rectified pairs match 60 % or more, and swapped ones about 10 %
_CONFIDENCE_SCALE = 65_535


def match(
    left: Annotated[Path, typer.Argument(metavar="LEFT", help="The left image of a rectified pair.")],
    right: Annotated[Path, typer.Argument(metavar="RIGHT", help="The right image.")],
    out: Annotated[
        Path,
        typer.Argument(metavar="OUT", help="The disparity map: .pfm, .npy, or .png of 16 bits, times 256."),
    ],
    max_disparity: Annotated[
        int | None, typer.Option(metavar="N", help="In pixels. Default: found, up to half the width.")
    ] = None,
    min_disparity: Annotated[int, typer.Option(metavar="N", help="In pixels. It may be negative.")] = 0,
    model: Annotated[
        Path | None,
        typer.Option(metavar="net|MODEL.onnx", help="GuideNet, or your network, instead of the matcher."),
    ] = None,
    model_input: Annotated[
        str | None,
        typer.Option(
            metavar="0-255|0-1|signed|imagenet", help="The values the network takes. Default: 0-255."
        ),
    ] = None,
    confidence: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write the confidence, 0 to 1; a PNG's 1 is 65535."),
    ] = None,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Also draw the map in colour.")
    ] = None,
    threads: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Default: every core, up to 8.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Compute the disparity of a rectified pair."""
    import numpy as np

    from labeling.datasets.disparity_files import write_disparity
    from rig.sources.images.files import read_image

    _check_outputs(out, confidence, picture, overwrite, [left, right, *([model] if model else [])])
    if model_input and not model:
        raise InputError("--model-input describes a network. Name one with --model.")
    pair = read_image(left), read_image(right)
    try:
        if model:
            from labeling.learning.inference import open_network

            network = open_network(model, model_input or "0-255", threads)
            found = network.match(*pair, max_disparity, min_disparity)
        else:
            from calibration.matching import stereo

            with progress_bar() as progress:
                found = stereo.match(*pair, max_disparity, min_disparity, threads, progress)
    except InputError as error:
        raise InputError(f"{left} and {right} were not matched. {error}") from None

    known = found.disparity[np.isfinite(found.disparity)]
    low, median, high = np.percentile(known, [1, 50, 99]).tolist() if known.size else (0.0, 0.0, 0.0)
    write_disparity(out, found.disparity, overwrite=overwrite)
    if confidence:
        trust = np.where(np.isnan(found.disparity), np.nan, found.confidence)
        write_disparity(confidence, trust, _CONFIDENCE_SCALE, overwrite)
    if picture:
        _draw(found.disparity, low, high, picture, overwrite)

    (height, width), density = found.disparity.shape, known.size / found.disparity.size
    notes = _notes(density, high, max_disparity)
    if np.array_equal(*pair):
        notes = ["The two images are the same. Name the right camera's as the second."]
    summary = {
        "output": str(out),
        "size_px": [width, height],
        "density": density,
        "median_px": median if known.size else None,
        "range_px": [low, high] if known.size else None,
        "notes": notes,
    }
    spread = f", mostly {low:.1f} to {high:.1f} px" if known.size else ""
    line = f"Wrote {out}: {width} x {height}, {density:.1%} of pixels matched{spread}."
    show(as_json, summary, [line, *(f"Note: {note}" for note in notes)])


def _check_outputs(
    out: Path, confidence: Path | None, picture: Path | None, overwrite: bool, sources: list[Path]
) -> None:
    from foundation.outputs import check_output
    from labeling.datasets.disparity_files import check_suffix

    outputs = [path for path in (out, confidence, picture) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("The map, the confidence and the picture each need a file name of their own.")
    if picture and picture.suffix.lower() != ".png":
        raise InputError(f"{picture} would hold a PNG. End its name in .png.")
    for path in outputs:
        check_suffix(path)
        check_output(path, overwrite, sources)


def _notes(density: float, high_px: float, max_disparity: int | None) -> list[str]:
    notes = []
    if density < _FEW:
        notes.append(
            "Few pixels matched. Check that the pair is rectified, that left and right are not swapped, and that "
            "the range holds the scene."
        )
    if max_disparity is not None and high_px > max_disparity - 1.5:
        notes.append(f"Disparities reach --max-disparity {max_disparity}. Raise it, or leave it out.")
    return notes


def _draw(disparity: Floats32, low: float, high: float, path: Path, overwrite: bool) -> None:
    """Blue is far, red is near and black is unknown."""
    import cv2
    import numpy as np

    from foundation.outputs import new_file
    from rig.sources.images.png import encode_png

    shades = np.interp(np.nan_to_num(disparity), [low, high + 1e-3], [16, 250]).astype(np.uint8)
    colours = cv2.applyColorMap(shades, cv2.COLORMAP_TURBO)
    colours[np.isnan(disparity)] = 0
    with new_file(path, overwrite) as draft:
        draft.write_bytes(encode_png(colours))
