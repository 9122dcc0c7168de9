"""`stereorig label scene`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from ui.cli.arguments import split_names
from ui.cli.console import AsJson, Overwrite, open_source, progress_bar, show

if TYPE_CHECKING:
    from labeling.datasets.writing.labels import Split
    from labeling.scene.store import LabelledScene


def label_scene(
    source: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="One or several captures, or the NAME=GLOB arguments of one scene's textured pairs.",
        ),
    ],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The dataset to write, or to add to.")],
    calibration: Annotated[
        Path | None, typer.Option(metavar="CAL", help="Default: each source's own.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(metavar="SCENE", help="Default: the capture's, or the folder's.")
    ] = None,
    frames: Annotated[
        str | None, typer.Option(help="The textured pairs to use, such as 10,20,40-60. Default: all.")
    ] = None,
    split: Annotated[str | None, typer.Option(metavar="train|test", help="Of all these scenes.")] = None,
    test: Annotated[
        str | None,
        typer.Option(metavar="SCENE,...", help="The scenes of the test split. The rest are for training."),
    ] = None,
    max_sigma: Annotated[
        float, typer.Option(metavar="PX", help="Remove labels with a larger standard deviation.")
    ] = 0.3,
    smooth: Annotated[bool, typer.Option(help="Apply the bilateral filter.")] = True,
    min_disparity: Annotated[float, typer.Option(metavar="PX")] = 0.0,
    max_disparity: Annotated[
        float | None, typer.Option(metavar="PX", help="Default: half the width more than the smallest.")
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="net|MODEL.onnx",
            help="Instead, GuideNet on a shared volume, or your network on each pair.",
        ),
    ] = None,
    model_input: Annotated[
        str, typer.Option(metavar="0-255|0-1|signed|imagenet", help="The values that the model takes.")
    ] = "0-255",
    sharpen: Annotated[bool, typer.Option(help="Enlarge a network's maps by the sharpening network.")] = True,
    fitting_steps: Annotated[
        int,
        typer.Option(metavar="N", help="Fit the sharpening network to the scene first; the paper takes 300."),
    ] = 0,
    cloud: Annotated[bool, typer.Option(help="Write cloud.ply.")] = True,
    verify: Annotated[bool, typer.Option(help="Refuse a capture in which something moved.")] = True,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Label these scenes again. Edits and other scenes stay.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Turn still scenes under projected textures into dense labels, in Booster's layout."""
    from contextlib import ExitStack

    from calibration.files import load_calibration
    from labeling.scene.job import label_scenes
    from labeling.scene.settings import SceneSettings
    from rig.sources.opening import sources_in

    settings = SceneSettings(
        max_sigma, smooth, min_disparity, max_disparity, model, model_input, cloud, sharpen, fitting_steps
    )
    given = load_calibration(calibration) if calibration else None
    with ExitStack() as stack:
        scenes = label_scenes(
            [stack.enter_context(open_source(each)) for each in sources_in(source)],
            out,
            given,
            settings,
            name=name,
            frames=frames,
            split=cast("Split | None", split and split.lower()),
            test=split_names(test) or (),
            verify=verify,
            overwrite=overwrite,
            progress=stack.enter_context(progress_bar()),
        )
    _report(out, scenes, as_json)


def apply_edits(
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help="An output of `label scene`.")],
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[SCENE]...", help="Default: all that have edits.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write the labels of scenes again with their edits, without matching."""
    from foundation.errors import InputError
    from labeling.scene import job
    from labeling.scene.editing.edits import edited_scenes

    if not (names := names or edited_scenes(dataset)):
        raise InputError(
            f"{dataset} has no labelled scene with edits. Make some with `stereorig gui {dataset}`."
        )
    with progress_bar() as progress:
        scenes = [job.apply_edits(dataset, name, progress) for name in names]
    _report(dataset, scenes, as_json)


def export_scenes(
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help="An output of `label scene`.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder to write.")],
    layout: Annotated[
        str, typer.Option(metavar="booster|middlebury", help="Middlebury's takes only the first lighting.")
    ] = "booster",
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write a dataset of scenes for publishing: with every saved edit, and without the working folders."""
    from labeling.scene import export

    with progress_bar() as progress:
        names = export.export_scenes(dataset, out, layout.lower(), overwrite, progress)
    show(as_json, {"output": str(out), "scenes": names}, [f"Wrote {', '.join(names)} to {out}."])


def _report(out: Path, scenes: list[LabelledScene], as_json: bool) -> None:
    from ui.reports.scene import write_scene_report
    from ui.reports.scene_wording import describe_scene

    results, lines = [], []
    for scene in scenes:
        report, folders = write_scene_report(scene), [str(each) for each in scene.folders]
        results.append({**scene.summary, "folders": folders, "report": str(report)})
        lines += [
            *describe_scene(scene.summary),
            f"The labels are in {' and '.join(folders)}, and the report is {report}.",
        ]
    show(as_json, {"output": str(out), "scenes": results}, lines)
