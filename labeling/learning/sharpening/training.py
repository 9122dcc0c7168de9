"""Pre-training the sharpener on generated scenes, and fitting it to one scene. Imports torch."""

from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from foundation.arrays import Floats32, Pixels
from foundation.progress import Progress
from labeling.learning.generated.scenes import generated_sample
from labeling.learning.loop import History, fit, starting_network
from labeling.learning.settings import TrainingSettings
from labeling.learning.sharpening.model import Sharpener, likelier_mode, log_density
from labeling.learning.sharpening.surroundings import INPUTS, Surroundings
from labeling.learning.shipped import SHARPENER
from labeling.learning.storing import export_onnx

_PIXELS_A_STEP, _PIXELS_A_SCENE, _PIXELS_TO_FIT = 2048, 4096, 200_000
_SCENES_IN_USE = 64
_Examples = tuple[Floats32, Floats32]


def starting_sharpener(settings: TrainingSettings) -> Sharpener:
    return starting_network(Sharpener, SHARPENER, settings)


def train_sharpener(settings: TrainingSettings, out: Path, progress: Progress) -> History:
    """Writes `out`, and keeps a checkpoint beside it. It is too small to gain from a GPU."""
    made: dict[int, _Examples] = {}

    def examples(step: int, random: np.random.Generator) -> _Examples:
        newest = step // settings.reuse
        made.pop(newest - _SCENES_IN_USE, None)
        chosen = newest - random.integers(min(newest + 1, _SCENES_IN_USE), size=settings.batch)
        for number in set(chosen.tolist()) - made.keys():
            made[number] = _generated(settings, number)
        inputs, targets = zip(
            *(_some(made[number], _PIXELS_A_STEP // settings.batch, random) for number in chosen), strict=True
        )
        return np.vstack(inputs), np.hstack(targets)

    return _trained(examples, settings, out, out.parent, progress)


def fit_to_scene(
    disparity: Floats32, image: Pixels, model: Path, steps: int, out: Path, progress: Progress
) -> History | None:
    """The map is the target, and reduced it is the input. Pixels that float in it teach nothing."""
    small = cv2.resize(image, disparity.shape[::-1], interpolation=cv2.INTER_AREA)
    lowest, highest = (grow(disparity, np.ones((3, 3), np.uint8)) for grow in (cv2.erode, cv2.dilate))
    floating = (disparity > lowest + 1) & (disparity < highest - 1)
    truth, random = np.where(floating, np.nan, disparity), np.random.default_rng(0)
    found = _examples(_reduced(disparity, 2), np.asarray(small, np.uint8), truth, _PIXELS_TO_FIT, random)
    if not len(found[1]):
        return None
    return _trained(
        lambda _, random: _some(found, _PIXELS_A_STEP, random),
        TrainingSettings(steps, start=str(model)),
        out,
        None,
        progress,
    )


def _trained(
    examples: Callable[[int, np.random.Generator], _Examples],
    settings: TrainingSettings,
    out: Path,
    folder: Path | None,
    progress: Progress,
) -> History:
    network = starting_sharpener(settings)

    def steps(first: int) -> Iterator[tuple[Tensor, Tensor]]:
        for step in count(first):
            inputs, targets = map(
                torch.from_numpy, examples(step, np.random.default_rng([settings.seed, step]))
            )
            # Scenes with no edge still count as a step, so that training resumes exactly.
            mixture, pixels = network.mixture(inputs), max(len(targets), 1)
            error = (likelier_mode(*mixture) - targets).abs().sum().detach()
            yield -log_density(targets, *mixture).sum() / pixels, error / pixels

    history = fit(network, steps, settings, "sharpener", folder, progress)
    export_onnx(network, {"surroundings": torch.zeros(2, INPUTS)}, ["disparity"], {0: "pixels"}, out)
    return history


def _generated(settings: TrainingSettings, number: int) -> _Examples:
    """Matchers blur their edges, and fatten what is near."""
    random = np.random.default_rng([settings.seed, number, 2])
    image, _, truth = generated_sample(
        settings.seed, number, settings.crop_px, np.exp(random.uniform(2, 5.3))
    )
    fattened = cv2.dilate(truth, np.ones((random.choice([1, 1, 3]),) * 2, np.uint8))
    small = _reduced(np.asarray(fattened, np.float32), int(random.choice([1, 2, 2, 2, 3, 4])))
    small = np.asarray(cv2.GaussianBlur(small, (5, 5), random.uniform(0.1, 1)), np.float32)
    small += random.normal(0, random.uniform(0, 0.05), small.shape)
    small[cv2.dilate((random.random(small.shape) < 5e-4).view(np.uint8), np.ones((5, 3), np.uint8)) > 0] = (
        np.nan
    )
    return _examples(small, image, truth, _PIXELS_A_SCENE, random)


def _reduced(disparity: Floats32, factor: int) -> Floats32:
    height, width = (side // factor for side in disparity.shape)
    small = cv2.resize(disparity, (width, height), interpolation=cv2.INTER_AREA)
    return np.asarray(small * (width / disparity.shape[1]), np.float32)


def _examples(
    small: Floats32, image: Pixels, truth: Floats32, most: int, random: np.random.Generator
) -> _Examples:
    surroundings = Surroundings(small, image)
    places = np.argwhere(surroundings.near_steps() & np.isfinite(truth))
    rows, columns = places[random.permutation(len(places))[:most]].T
    inputs, own = surroundings.at(rows, columns)
    return inputs, truth[rows, columns] / np.float32(surroundings.scale) - own


def _some(examples: _Examples, most: int, random: np.random.Generator) -> _Examples:
    inputs, targets = examples
    chosen = random.integers(len(targets), size=most) if len(targets) else slice(0)
    return inputs[chosen], targets[chosen]
