"""The training loop of every network: the schedule, checkpoints and resuming. Imports torch."""

import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from zlib import crc32

import torch
from pydantic import TypeAdapter, ValidationError
from torch import Tensor, nn

from foundation.errors import Cancelled, InputError, Refusal
from foundation.progress import Progress
from labeling.learning.settings import CHECKPOINT, STARTS, TrainingSettings
from labeling.learning.storing import damaged_checkpoint, load_checkpoint, load_onnx, save_checkpoint

_POWER, _MOMENTUM, _WEIGHT_DECAY = 0.9, 0.9, 1e-4  # the paper's
_WARM_UP = 0.02
_CHECKPOINT_EVERY_S = 30
_POINTS = 1000  # of the loss curve

Losses = Callable[[int], Iterator[tuple[Tensor, Tensor]]]
"""From a first step, each step's loss to follow and its error to show."""


@dataclass
class History:
    steps: int = 0
    seconds: float = 0.0
    errors: list[tuple[int, float]] = field(default_factory=list)  # a step, and the mean since the one before


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def starting_network[Network: nn.Module](
    kind: type[Network], shipped: Path, settings: TrainingSettings
) -> Network:
    torch.manual_seed(settings.seed)
    network = kind()
    if settings.start != "scratch":
        load_onnx(network, shipped if settings.start == "shipped" else Path(settings.start))
    return network


def fit(
    network: nn.Module,
    losses: Losses,
    settings: TrainingSettings,
    job: object,
    folder: Path | None,
    progress: Progress,
) -> History:
    """Go on from the checkpoint in `folder`, if it is of the same `job` and settings, and keep it up to date."""
    optimizer, history = _optimizer(network, settings), History()
    start = [] if settings.start in STARTS else [crc32(Path(settings.start).read_bytes())]
    identity = json.dumps([job, asdict(settings), *start])
    if folder and (folder / CHECKPOINT).exists():
        facts = load_checkpoint(folder / CHECKPOINT, network, optimizer)
        if facts.pop("identity", None) != identity:
            raise InputError(
                f"{folder} holds a training with other data or settings. Run that again to go on with it, choose "
                "another name, or pass --overwrite to replace it."
            )
        history = _history(facts, folder / CHECKPOINT)

    def diverged() -> Refusal:
        return Refusal(f"Training diverged at step {history.steps:,}. Try a lower --learning-rate.")

    def save() -> None:
        if not all(weight.isfinite().all() for weight in network.parameters()):
            raise diverged()
        if folder:
            save_checkpoint(
                folder / CHECKPOINT, network, optimizer, {**asdict(history), "identity": identity}
            )

    started_s, saved_s = time.monotonic() - history.seconds, history.seconds
    stream, recent, noted = losses(history.steps), [], 0.0
    while (
        done := max(history.steps / settings.steps, history.seconds / 60 / (settings.minutes or math.inf))
    ) < 1:
        try:
            progress("Training", history.steps, round(history.steps / done) if done else settings.steps)
        except Cancelled:
            save()
            raise
        for group in optimizer.param_groups:
            group["lr"] = (
                settings.rate * (1 - done) ** _POWER * min((done + 1 / settings.steps) / _WARM_UP, 1)
            )
        loss, error = next(stream)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        history.steps, history.seconds = history.steps + 1, time.monotonic() - started_s
        recent.append(error)
        if done >= noted or history.seconds > saved_s + _CHECKPOINT_EVERY_S:  # reading a value stalls a GPU
            if not math.isfinite(mean := float(torch.stack(recent).mean())):
                raise diverged()
            history.errors.append((history.steps, mean))
            recent, noted = [], done + 1 / _POINTS
            if history.seconds > saved_s + _CHECKPOINT_EVERY_S:
                save()
                saved_s = history.seconds
    save()
    return history


def _history(facts: dict[str, Any], checkpoint: Path) -> History:
    with suppress(ValidationError):
        history = TypeAdapter(History).validate_python(facts)
        figures = history.steps, history.seconds, *(error for _, error in history.errors)
        if all(0 <= each < math.inf for each in figures) and bool(history.steps) == bool(history.errors):
            return history
    raise damaged_checkpoint(checkpoint)


def _optimizer(network: nn.Module, settings: TrainingSettings) -> torch.optim.Optimizer:
    if settings.recipe == "paper":
        return torch.optim.SGD(network.parameters(), settings.rate, _MOMENTUM, weight_decay=_WEIGHT_DECAY)
    return torch.optim.AdamW(network.parameters(), settings.rate, (0.9, 0.99), weight_decay=0.01, fused=True)
