"""`stereorig label categories`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foundation.errors import InputError
from ui.cli.console import AsJson, Overwrite, progress_bar, show

if TYPE_CHECKING:
    from labeling.categories.job import CategoryLabels


def label_categories(
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help="In any layout that `evaluate` reads.")],
    model: Annotated[
        Path | None, typer.Option(metavar="MODEL.onnx", help="A segmentation model trained on Cityscapes.")
    ] = None,
    maps: Annotated[
        str | None,
        typer.Option(
            metavar="FOLDER", help="Or such a model's output, as ids or colours, named like the frames."
        ),
    ] = None,
    model_input: Annotated[
        str, typer.Option(metavar="imagenet|0-255|0-1|signed", help="The values that the model takes.")
    ] = "imagenet",
    bgr: Annotated[bool, typer.Option("--bgr", help="The model takes blue first, and not red.")] = False,
    category_ids: Annotated[
        str | None,
        typer.Option(
            metavar="KIND",
            help="cityscapes-train, cityscapes-train+1, cityscapes or ours. Default: told from the road's id.",
        ),
    ] = None,
    resize: Annotated[bool, typer.Option("--resize", help="Stretch maps of other proportions.")] = False,
    boxes: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER|FILE.json", help="A detector's boxes, as KITTI labels or COCO JSON."),
    ] = None,
    box_index: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.json", help="The images and categories that a COCO list of results refers to."
        ),
    ] = None,
    min_score: Annotated[float, typer.Option(metavar="S", help="Ignore boxes with a lower score.")] = 0.5,
    subset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as test-half. Default: the test frames.")
    ] = None,
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="Leave out the frames that have no map or image.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", metavar="FOLDER", help="For `evaluate --categories`. Default: into the dataset."
        ),
    ] = None,
    preview: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw the categories on some of the images.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Give the test frames the six categories that `evaluate` draws its radar from."""
    from foundation.outputs import check_output, new_file
    from labeling.categories.job import label_categories as run
    from labeling.categories.settings import CategorySettings
    from rig.sources.images.png import encode_png

    settings = CategorySettings(
        model=model,
        maps=maps,
        model_input=model_input.lower(),
        bgr=bgr,
        category_ids=category_ids and category_ids.lower(),
        resize=resize,
        boxes=boxes,
        box_index=box_index,
        min_score=min_score,
        subset=subset,
        allow_missing=allow_missing,
    )
    if preview:
        if preview.suffix.lower() != ".png" or preview.is_dir():
            raise InputError(f"{preview} cannot be the preview. Name a file that ends in .png.")
        check_output(preview, overwrite, [Path(maps)] if maps else [])
    with progress_bar() as progress:
        result = run(dataset, settings, out, overwrite, progress)
    lines = [*_describe(result), f"The maps are in {out or dataset}."]
    if out:
        lines.append(f"Give `stereorig evaluate` the option --categories {out}")
    if preview:
        with new_file(preview, overwrite) as draft:
            draft.write_bytes(encode_png(result.preview))
        lines.append(f"Wrote {preview}.")
    show(as_json, {"output": str(out or dataset), **result.summary()}, lines)


def _describe(result: CategoryLabels) -> list[str]:
    from labeling.evaluation.predictions.pairing import counted

    frames = " and ".join(f"{counted(count, 'frame')} of {name}" for name, count in result.frames.items())
    boxes = ", ".join(f"{count:,} {outcome}" for outcome, count in result.boxes.items())
    return [
        f"Labelled {frames}, from ids of the kind '{result.category_ids}'.",
        *(f"  {name:<13}{share:5.1f} %" for name, share in result.pixels_percent.items()),
        *[f"Boxes: {boxes}."] * bool(boxes),
        *(f"Note: {note}" for note in result.notes),
    ]
