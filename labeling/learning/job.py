"""The job behind `stereorig train`."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from foundation.errors import InputError
from foundation.outputs import new_folder
from foundation.progress import Progress, no_progress
from labeling.learning.settings import CHECKPOINT, STARTS, TrainingSettings
from labeling.learning.shipped import check_can_train

if TYPE_CHECKING:
    from labeling.datasets.dataset import Frame

NETWORKS = "guidenet", "sharpener"
Location = str | PathLike[str]
_DEFAULTS = TrainingSettings()
_TEST_SPLITS = {"test", "testing", "testq", "testh", "testf"}


@dataclass(frozen=True)
class Trained:
    model: Path
    frames: int  # of the datasets
    steps: int
    seconds: float
    device: str
    errors_px: Sequence[
        tuple[int, float]
    ]  # a step, and the mean error on what it was shown since the one before


def train(
    out: Location,
    datasets: Sequence[Location] = (),
    settings: TrainingSettings = _DEFAULTS,
    *,
    network: str = "guidenet",
    subset: str | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Trained:
    """Train on the datasets' labelled frames, or else on generated scenes. The same call resumes."""
    check_can_train()
    from labeling.learning.guidenet.batches import check_frames
    from labeling.learning.guidenet.training import starting_guidenet, train_guidenet
    from labeling.learning.loop import device
    from labeling.learning.sharpening.training import starting_sharpener, train_sharpener

    if network not in NETWORKS:
        raise InputError(f"--network is {' or '.join(NETWORKS)}, and not '{network}'.")
    if datasets and network != "guidenet":
        raise InputError("The sharpener learns from generated scenes alone. Name no dataset.")
    if subset and not datasets:
        raise InputError("--subset chooses a part of a dataset. Name one with --dataset.")
    inputs = [*map(Path, datasets), *[Path(settings.start)] * (settings.start not in STARTS)]
    if absent := [path for path in inputs if not path.exists()]:
        raise InputError(f"{absent[0]} is not there. Check the path.")
    frames = [frame for path in datasets for frame in _frames(path, subset)]
    folder = Path(out)
    if overwrite or not (folder / CHECKPOINT).exists():
        inputs += {Path(file).parent for frame in frames for file in frame.files.values()}
        with new_folder(folder, overwrite, inputs):  # an earlier training goes only if this one can begin
            (starting_sharpener if network == "sharpener" else starting_guidenet)(settings)
            check_frames(frames)
    model = folder / f"{network}.onnx"
    if network == "sharpener":
        history, place = train_sharpener(settings, model, progress), "cpu"
    else:
        history, place = train_guidenet(frames, settings, model, progress), device().type
    return Trained(model, len(frames), history.steps, history.seconds, place, history.errors)


def _frames(path: Location, subset: str | None) -> list[Frame]:
    from labeling.datasets.opening import find_datasets, subset_words

    found = [each for each in find_datasets(path, subset) if each.labelled]
    # A test split is for testing, unless it is all there is or the user names it.
    found = [each for each in found if not subset_words(each.subset) & _TEST_SPLITS] or found
    frames = [frame for each in found for frame in each.labelled if {"left", "right"} <= frame.files.keys()]
    if not frames:
        raise InputError(f"{path} has no frame with both images and a disparity map. Name a whole dataset.")
    return frames
