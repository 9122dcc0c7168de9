"""Training GuideNet, and writing it as ONNX."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from foundation.progress import Progress
from labeling.learning.guidenet.batches import Batch, Batches, recoloured
from labeling.learning.guidenet.losses import losses
from labeling.learning.guidenet.model import GuideNet
from labeling.learning.loop import History, device, fit
from labeling.learning.settings import TrainingSettings
from labeling.learning.shipped import GUIDENET
from labeling.learning.storing import export_onnx, load_onnx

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


def train_guidenet(
    frames: Sequence[Frame], settings: TrainingSettings, out: Path, progress: Progress
) -> History:
    """Writes `out`, and keeps a checkpoint beside it. With no `frames`, on generated scenes alone."""
    torch.manual_seed(settings.seed)
    network, place = Exported(), device()
    if settings.start != "scratch":
        load_onnx(network, GUIDENET if settings.start == "shipped" else Path(settings.start))
    network.to(place, memory_format=torch.channels_last)
    on_gpu = place.type == "cuda"
    halved = torch.cuda.is_bf16_supported() if on_gpu else torch.cpu._is_avx512_bf16_supported()
    torch.backends.cudnn.benchmark = True

    def steps(first: int) -> Iterator[tuple[Tensor, Tensor]]:
        for random, (images, truth) in _batches(frames, settings, first, place):
            with torch.autocast(place.type, torch.bfloat16, halved):
                estimate = network.guidenet(*recoloured(images, random))
            yield losses(estimate, truth, with_scores=settings.recipe != "paper")

    history = fit(
        network, steps, settings, ["guidenet", [frame.name for frame in frames]], out.parent, progress
    )
    network.to("cpu", memory_format=torch.contiguous_format)
    pair = {side: torch.zeros(2, 3, 64, 96) for side in ("left", "right")}
    export_onnx(
        network, pair, ["disparity", "confidence"], {0: "pairs_of_one_scene", 2: "height", 3: "width"}, out
    )
    return history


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
