"""How wrong an estimate is, over the pixels that have a label."""

import torch
from torch import Tensor
from torch.nn import functional

from labeling.learning.guidenet.model import CANDIDATES, STRIDE, Estimate
from labeling.learning.shipped import GUIDENET_LARGEST_PX

_CAP_PX = 6.0  # a wrong winner is the scores' fault, and moving its fraction of a candidate would not help


def losses(estimate: Estimate, truth: Tensor, with_scores: bool) -> tuple[Tensor, Tensor]:
    """The loss to follow, and the paper's L1 loss in pixels."""
    known = (truth >= 0) & (truth <= GUIDENET_LARGEST_PX)
    truth, count = torch.where(known, truth, 0), known.sum().clamp(min=1)
    errors = (estimate.disparity[:, 0] - truth).abs() * known
    l1 = errors.sum() / count
    if not with_scores:
        return l1, l1.detach()
    tempered = _CAP_PX * torch.log1p(errors / _CAP_PX)
    return 0.5 * tempered.sum() / count + _cross_entropy(estimate.scores, truth, known) / count, l1.detach()


def _cross_entropy(scores: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    """Each pixel of a cell votes for the two candidates round its disparity, so an edge's cell has two modes."""
    places, votes = (
        functional.pixel_unshuffle(each[:, None], STRIDE) for each in (truth / STRIDE, known.float())
    )
    below, logs = places.long().clamp(max=CANDIDATES - 2), functional.log_softmax(scores, 1)
    return -(votes * torch.lerp(logs.gather(1, below), logs.gather(1, below + 1), places - below)).sum()
