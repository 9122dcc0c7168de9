"""`stereorig evaluate` and `predict`."""

from pathlib import Path
from typing import Annotated

import typer

from foundation.errors import InputError
from ui.cli.console import AsJson, Overwrite, progress_bar, show


def evaluate(
    predictions: Annotated[
        list[str],
        typer.Argument(
            metavar="PREDICTIONS...",
            help="For each method a folder, a quoted pattern or one file (.png, .pfm, .npy), or NAME=PATH.",
        ),
    ],
    dataset: Annotated[
        Path,
        typer.Argument(
            metavar="DATASET",
            help="In the layout of stereorig, KITTI, DrivingStereo, Middlebury or Booster; or ground-truth maps.",
        ),
    ],
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a report with pictures.")
    ] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write every figure.")] = None,
    per_frame: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write each frame's figures.")
    ] = None,
    worst: Annotated[
        int, typer.Option(metavar="N", min=0, max=100, help="Frames of each method in the report.")
    ] = 3,
    subset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Such as test-half. Default: those that were predicted."),
    ] = None,
    scale: Annotated[
        float | None,
        typer.Option(
            metavar="N", help="Divides the predictions' values. Default: the layout's for PNG, else 1."
        ),
    ] = None,
    truth_scale: Annotated[
        float | None,
        typer.Option(metavar="N", help="Divides ground-truth PNGs. Default: the layout's, or 256."),
    ] = None,
    no_fill: Annotated[
        bool,
        typer.Option("--no-fill", help="Count holes as disparity 0, instead of filling them as KITTI does."),
    ] = False,
    resize: Annotated[bool, typer.Option("--resize", help="Take predictions of another size.")] = False,
    quarter: Annotated[bool, typer.Option("--quarter", help="Also score at quarter size.")] = False,
    average: Annotated[
        str, typer.Option(metavar="pixels|frames", help="Pool all pixels, or take the mean over frames.")
    ] = "pixels",
    monocular: Annotated[
        str | None,
        typer.Option(metavar="depth|inverse-depth", help="The predictions are this, of unknown scale."),
    ] = None,
    align: Annotated[
        str | None,
        typer.Option(
            metavar="scale|scale-shift", help="Default: scale for depth, scale-shift for inverse depth."
        ),
    ] = None,
    categories: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="Id maps for MR, named like predictions.")
    ] = None,
    category_ids: Annotated[
        str | None,
        typer.Option(
            metavar="KIND", help="ours, cityscapes or cityscapes-train. Default: told from the maps."
        ),
    ] = None,
    focal: Annotated[
        float | None,
        typer.Option(metavar="PX", help="With --baseline: for depth, in place of a calibration."),
    ] = None,
    baseline: Annotated[float | None, typer.Option(metavar="METRES", help="See --focal.")] = None,
    allow_missing: Annotated[
        bool,
        typer.Option("--allow-missing", help="Score the frames that every method has, and name the rest."),
    ] = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Score predicted disparities against a dataset's ground truth."""
    from foundation.outputs import new_file
    from labeling.evaluation.job import evaluate as run
    from labeling.evaluation.settings import EvaluationSettings
    from ui.reports.evaluation_tables import frames_csv, scores_csv, text_lines

    settings = EvaluationSettings(
        subset=subset,
        scale=scale,
        truth_scale=truth_scale,
        fill=not no_fill,
        resize=resize,
        quarter=quarter,
        average=average,
        monocular=monocular,
        align=align,
        categories=categories,
        category_ids=category_ids,
        focal_px=focal,
        baseline_m=baseline,
        allow_missing=allow_missing,
    )
    methods, outputs = _methods(predictions), [path for path in (report, csv, per_frame) if path]
    _check_outputs(outputs, overwrite, [dataset, *map(Path, methods.values())])
    with progress_bar() as progress:
        result = run(methods, dataset, settings, progress)

    texts = {path: write(result) for path, write in ((csv, scores_csv), (per_frame, frames_csv)) if path}
    if report:
        from ui.reports.evaluation import evaluation_report

        texts[report] = evaluation_report(result, worst)
    for path, text in texts.items():
        with new_file(path, overwrite) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")
    show(as_json, result.summary(), [*text_lines(result), *(f"Wrote {path}." for path in outputs)])


def predict(
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help="In any layout that `evaluate` reads.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder of predictions to write.")],
    model: Annotated[
        Path | None,
        typer.Option(metavar="net|MODEL.onnx", help="GuideNet, or your network, instead of the matcher."),
    ] = None,
    model_input: Annotated[
        str, typer.Option(metavar="0-255|0-1|signed|imagenet", help="The values that the model takes.")
    ] = "0-255",
    subset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as test-half. Default: the test frames.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Match every test pair of a dataset, for `evaluate`."""
    from labeling.evaluation.predictions import making
    from labeling.evaluation.predictions.pairing import counted

    matcher = making.matcher_of(model, model_input.lower())
    with progress_bar() as progress:
        result = making.predict(dataset, out, matcher, subset, overwrite, progress)
    frames = " and ".join(f"{counted(count, 'frame')} of {name}" for name, count in result.frames.items())
    lines = [f"Wrote predictions for {frames} to {out}.", *(f"Note: {note}" for note in result.notes)]
    show(as_json, {"output": str(out), **vars(result)}, lines)


def _methods(arguments: list[str]) -> dict[str, str]:
    from labeling.evaluation.job import named_methods

    # A folder may itself be called lr=0.1.
    unnamed = [each for each in arguments if "=" not in each or Path(each).exists()]
    names = {path: name for name, path in named_methods(unnamed).items()} if unnamed else {}
    methods: dict[str, str] = {}
    for argument in arguments:
        name, path = (names[argument], argument) if argument in names else argument.split("=", 1)
        if not name or not path or name in methods:
            raise InputError(f"'{argument}' needs a name of its own and a path, such as ours=results/ours.")
        methods[name] = str(Path(path).expanduser()) if path.startswith("~/") else path
    return methods


def _check_outputs(outputs: list[Path], overwrite: bool, sources: list[Path]) -> None:
    from foundation.outputs import check_output

    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("--report, --csv and --per-frame each need a file of their own.")
    for path in outputs:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file to write.")
        check_output(path, overwrite, sources)
