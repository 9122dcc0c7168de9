"""Training GuideNet, and writing it as ONNX."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from foundation.errors import InputError
from foundation.progress import Progress
from labeling.learning.guidenet.batches import Batch, Batches, recoloured
from labeling.learning.guidenet.losses import losses
from labeling.learning.guidenet.model import GuideNet
from labeling.learning.loop import History, device, fit, starting_network
from labeling.learning.settings import TrainingSettings
from labeling.learning.shipped import GUIDENET
from labeling.learning.storing import export_onnx

if TYPE_CHECKING:
    from labeling.datasets.dataset import Frame

_REUSED_FROM = 256  # batches


class Exported(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.guidenet = GuideNet()

    def forward(self, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
        disparity, confidence, _ = self.guidenet(left, right, one_scene=True)
        return disparity, confidence


def starting_guidenet(settings: TrainingSettings) -> Exported:
    return starting_network(Exported, GUIDENET, settings)


def train_guidenet(
    frames: Sequence[Frame], settings: TrainingSettings, out: Path, progress: Progress
) -> History:
    """Writes `out`, and keeps a checkpoint beside it. With no `frames`, on generated scenes alone."""
    network, place = starting_guidenet(settings), device()
    network.to(place, memory_format=torch.channels_last)
    on_gpu = place.type == "cuda"
    halved = torch.cuda.is_bf16_supported() if on_gpu else torch.cpu._is_avx512_bf16_supported()
    torch.backends.cudnn.benchmark = True

    def steps(first: int) -> Iterator[tuple[Tensor, Tensor]]:
        for random, (images, truth) in _batches(frames, settings, first, place):
            with torch.autocast(place.type, torch.bfloat16, halved):
                estimate = network.guidenet(*recoloured(images, random))
            yield losses(estimate, truth, with_scores=settings.recipe != "paper")

    try:
        history = fit(network, steps, settings, ["guidenet", _marks(frames)], out.parent, progress)
    except torch.OutOfMemoryError:
        raise InputError("A batch does not fit into the GPU's memory. Lower --batch or --crop.") from None
    export_guidenet(network, out)
    return history


def export_guidenet(network: Exported, out: Path) -> None:
    network.to("cpu", memory_format=torch.contiguous_format)
    pair = {side: torch.zeros(2, 3, 64, 96) for side in ("left", "right")}
    export_onnx(
        network, pair, ["disparity", "confidence"], {0: "pairs_of_one_scene", 2: "height", 3: "width"}, out
    )


def _marks(frames: Sequence[Frame]) -> list[int]:
    """Every drive numbers its frames alike, so names alone do not tell datasets apart."""
    sizes = ([Path(frame.files[role]).stat().st_size for role in ("left", "disparity")] for frame in frames)
    return [crc32(os.fsencode(f"{frame.name} {size}")) for frame, size in zip(frames, sizes, strict=True)]


def _batches(
    frames: Sequence[Frame], settings: TrainingSettings, first: int, place: torch.device
) -> Iterator[tuple[np.random.Generator, Batch]]:
    """On a processor, making a batch and learning from it take turns. A GPU is fed by all cores."""
    on_gpu = place.type == "cuda"
    loader = DataLoader(
        Batches(frames, settings),
        batch_size=None,
        sampler=range(-(-first // settings.reuse), 2**40),
        num_workers=max((os.cpu_count() or 1) - 1, 1) * on_gpu,
        pin_memory=on_gpu,
    )
    fresh, kept = iter(loader), deque[Batch](maxlen=_REUSED_FROM if settings.reuse > 1 else 1)
    for step in count(first):
        random = np.random.default_rng([settings.seed, step, 1])
        if step % settings.reuse == 0 or not kept:
            images, truth = next(fresh)
            kept.append((images.to(place, non_blocking=True), truth.to(place, non_blocking=True)))
            yield random, kept[-1]
        else:
            images, truth = kept[random.integers(len(kept))]
            yield random, (images.flip(2), truth.flip(1)) if random.random() < 0.15 else (images, truth)
