"""`stereorig train`."""

from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from ui.cli.arguments import parse_size
from ui.cli.console import AsJson, Overwrite, progress_bar, show


def train(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder to write, or to go on with.")],
    dataset: Annotated[
        list[Path] | None,
        typer.Option(
            "--dataset",
            metavar="DATASET",
            help="Any that `evaluate` reads; may be repeated. Default: generated scenes.",
        ),
    ] = None,
    subset: Annotated[str | None, typer.Option(metavar="NAME", help="Default: all but test splits.")] = None,
    network: Annotated[str, typer.Option(metavar="guidenet|sharpener")] = "guidenet",
    start: Annotated[
        str, typer.Option(metavar="shipped|scratch|MODEL.onnx", help="The weights to start from.")
    ] = "shipped",
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="Default: 1000, or what fits --minutes.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(metavar="N", help="Fit the schedule to this time.")] = None,
    batch: Annotated[int, typer.Option(metavar="N")] = 4,
    crop: Annotated[str, typer.Option(metavar="WxH")] = "384x192",
    recipe: Annotated[
        str, typer.Option(metavar="adamw|paper", help="paper: SGD on the L1 loss alone, from a rate of 0.01.")
    ] = "adamw",
    learning_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="Default: 0.001 from scratch, and else 0.0004.")
    ] = None,
    reuse: Annotated[int, typer.Option(metavar="N", help="Use each batch N times, to keep a GPU busy.")] = 1,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Train the guide network and export it as ONNX. After an interruption, run it again."""
    from labeling.learning import job
    from labeling.learning.settings import TrainingSettings
    from ui.reports.training import write_loss_plot

    if steps is None:
        steps = 10**9 if minutes else TrainingSettings.steps
    settings = TrainingSettings(
        steps, minutes, batch, parse_size(crop), start, recipe, learning_rate, reuse, seed
    )
    with progress_bar() as progress:
        trained = job.train(
            out,
            dataset or (),
            settings,
            network=network,
            subset=subset,
            overwrite=overwrite,
            progress=progress,
        )
    plot, errors_px = write_loss_plot(trained), [error for _, error in trained.errors_px]
    tenth = max(len(errors_px) // 10, 1)
    first_px, last_px = fmean(errors_px[:tenth]), fmean(errors_px[-tenth:])
    summary = {
        "model": str(trained.model),
        "plot": str(plot),
        "frames": trained.frames,
        "steps": trained.steps,
        "seconds": trained.seconds,
        "device": trained.device,
        "first_loss_px": first_px,
        "last_loss_px": last_px,
    }
    data = f"{trained.frames:,} labelled frames" if trained.frames else "generated scenes"
    lines = [
        f"Trained on {data} for {trained.steps:,} steps, in {trained.seconds / 60:.1f} min on the {trained.device}.",
        f"The loss went from {first_px:.2f} px in the first tenth to {last_px:.2f} px in the last.",
        f"Wrote {trained.model} and {plot}.",
    ]
    show(as_json, summary, lines)
