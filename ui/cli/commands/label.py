"""`stereorig label`."""

from pathlib import Path
from typing import Annotated

import typer

from ui.cli.arguments import split_names
from ui.cli.console import AsJson, Frames, LaserTable, Overwrite, open_source, progress_bar, show

app = typer.Typer(help="Make a dataset with disparity labels.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def drive(
    source: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE...", help="One or several drives, or the NAME=GLOB arguments of one."),
    ],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The dataset to write, or to go on with.")],
    calibration: Annotated[
        Path | None, typer.Option(metavar="CAL", help="Of cameras and LiDAR. Default: each source's own.")
    ] = None,
    frames: Frames = None,
    guide: Annotated[
        str,
        typer.Option(
            metavar="sgm|net|both|MODEL.onnx",
            help="What may reject a point: our matcher, GuideNet, both, or yours.",
        ),
    ] = "sgm",
    tuning_minutes: Annotated[
        float,
        typer.Option(
            metavar="N", help="Fine-tune GuideNet on the drive for at most this long. 0: not at all."
        ),
    ] = 4.0,
    guide_input: Annotated[
        str, typer.Option(metavar="0-255|0-1|signed|imagenet", help="The values that the model takes.")
    ] = "0-255",
    layout: Annotated[str, typer.Option(metavar="stereorig|kitti|kitti2012|drivingstereo")] = "stereorig",
    test: Annotated[
        str | None,
        typer.Option(metavar="NAME,...", help="The drives of the test split. The rest are for training."),
    ] = None,
    before: Annotated[int, typer.Option(metavar="N", help="Earlier scans to fuse.")] = 5,
    after: Annotated[int, typer.Option(metavar="N", help="Later scans to fuse.")] = 20,
    method: Annotated[
        str, typer.Option(metavar="geometry|paper", help="paper: DrivingStereo's pipeline as published.")
    ] = "geometry",
    right_view: Annotated[bool, typer.Option("--right-view", help="Label the right image too.")] = False,
    rejections: Annotated[
        bool, typer.Option("--rejections", help="Write maps of why each pixel has a label, or none.")
    ] = False,
    stages: Annotated[
        bool, typer.Option("--stages", help="Write the paper's stages and LiDAR baseline, for `evaluate`.")
    ] = False,
    keep_standing: Annotated[
        bool, typer.Option("--keep-standing", help="Label frames in which the vehicle stands still.")
    ] = False,
    max_skew: Annotated[
        float, typer.Option(metavar="MS", help="Skip frames whose cameras' stamps are further apart.")
    ] = 1.0,
    verify: Annotated[bool, typer.Option(help="Refuse a calibration that no longer holds.")] = True,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on a Dask cluster with shared storage.")
    ] = None,
    laser_table: LaserTable = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Turn drives into rectified pairs with LiDAR disparity. After an interruption, run it again."""
    from contextlib import ExitStack

    from calibration.files import load_calibration
    from foundation.outputs import check_output
    from labeling.drive.job import label_drive
    from labeling.drive.settings import LabelSettings
    from rig.sources.opening import sources_in
    from ui.reports.labels import write_labels_report
    from ui.reports.labels_wording import describe_labels

    settings = LabelSettings(
        before,
        after,
        guide,
        guide_input,
        method.lower(),
        right_view,
        rejections,
        stages,
        keep_standing,
        max_skew / 1000,
        tuning_minutes,
    )
    if overwrite and calibration:
        check_output(out, overwrite, [calibration])
    given = load_calibration(calibration) if calibration else None
    with ExitStack() as stack:
        recordings = [stack.enter_context(open_source(each, laser_table)) for each in sources_in(source)]
        dataset = label_drive(
            recordings,
            out,
            given,
            frames,
            settings,
            layout=layout.lower(),
            test=split_names(test) or (),
            verify=verify,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=stack.enter_context(progress_bar()),
        )
    report = write_labels_report(dataset)
    summary = {"output": str(out), "report": str(report), **dataset.summary}
    show(
        as_json,
        summary,
        [*describe_labels(dataset.summary), f"The dataset is in {out}, and its report is {report}."],
    )
