"""Predictions for a dataset's test frames, from our matcher or a network, named so that `evaluate` finds them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from calibration.matching import stereo
from calibration.matching.pairs import Match
from foundation.arrays import Pixels
from foundation.errors import InputError
from foundation.outputs import new_folder
from foundation.progress import Progress, no_progress
from labeling.datasets.dataset import Dataset, Frame
from labeling.datasets.disparity_files import encode_disparity
from labeling.datasets.layouts import booster, middlebury
from labeling.datasets.opening import find_datasets
from labeling.datasets.writing.labels import storable, write_files
from labeling.evaluation.plans import scored_frames
from labeling.evaluation.predictions.names import file_name

Matcher = Callable[[Pixels, Pixels], Match]


@dataclass(frozen=True)
class Predicted:
    frames: Mapping[str, int]  # by subset
    notes: Sequence[str]


def predict(
    dataset: str | PathLike[str],
    out: str | PathLike[str],
    matcher: Matcher = stereo.match,
    subset: str | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Predicted:
    """`matcher` takes the left and the right image, as a network's `match` does."""
    notes: list[str] = []
    datasets = scored_frames(find_datasets(dataset, subset), subset is not None, notes)
    frames = [(each, frame) for each in datasets for frame in each.frames]
    folders = {Path(file).parent for _, frame in frames for file in frame.files.values()}
    with new_folder(Path(out), overwrite, [Path(dataset), *folders]) as draft:
        for done, (each, frame) in enumerate(frames):
            progress("Matching", done, len(frames))
            write_files(draft, [_prediction(each, frame, matcher, alone=len(datasets) == 1)])
    return Predicted(dict(Counter(each.subset for each, _ in frames)), notes)


def matcher_of(model: Path | None, model_input: str = "0-255") -> Matcher:
    if model is None:
        return stereo.match
    from labeling.learning.inference import open_network

    return open_network(model, model_input).match


def _prediction(dataset: Dataset, frame: Frame, matcher: Matcher, alone: bool) -> tuple[str, bytes]:
    pair, scale = frame.images(), dataset.prediction_scale
    try:
        disparity = matcher(*pair).disparity
    except InputError as error:
        raise InputError(f"{frame.files['left']} and its right image were not matched. {error}") from None
    # A close scene has disparities beyond a PNG's range, and a drive has too many frames for PFM.
    suffix = ".pfm" if dataset.layout in (booster.NAME, middlebury.NAME) else ".png"
    content = encode_disparity(storable(disparity, scale) if suffix == ".png" else disparity, suffix, scale)
    return str(file_name(dataset, frame, alone, suffix)), content
