"""The network: at any place in the image, a mixture of two Laplace distributions over disparity. Imports torch.

Each mode is a weighted mean of the small map's values, so that it lies on a surface that the map has.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from labeling.learning.sharpening.surroundings import CELLS, UNKNOWN

_WIDTH = 96
_NARROWEST_PX = 0.03


class Sharpener(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(3 * CELLS + 3, _WIDTH),
            nn.ReLU(),
            nn.Linear(_WIDTH, _WIDTH),
            nn.ReLU(),
            nn.Linear(_WIDTH, 2 * CELLS + 8),
        )

    def mixture(self, surroundings: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each N x 2: the modes, their widths and the logarithms of their weights."""
        disparities, unlike, place = surroundings.split([CELLS, CELLS, 2], 1)
        known = (disparities < UNKNOWN / 2).float()
        disparities = disparities * known
        low, high = disparities.amin(1, keepdim=True), disparities.amax(1, keepdim=True)
        span = high - low + 0.1
        heights, likeness = (
            (2 * disparities - low - high) / span,
            torch.exp(-unlike / (0.5 * unlike.mean(1, keepdim=True) + 3)),
        )
        told = [heights * known, 2 * likeness - 1, heights * likeness * known, 2 * place, 0.5 * span.log()]
        picks, leanings, widths, weights = self.layers(torch.cat(told, 1)).split([2 * CELLS, 4, 2, 2], 1)
        # One mode starts out on the far surface and the other on the near one.
        pull = 4 * (leanings[:, :2] + torch.tensor([-1.0, 1.0], device=span.device))
        logits = (
            picks.reshape(-1, 2, CELLS)
            + pull[..., None] * heights[:, None]
            + leanings[:, 2:, None] * likeness[:, None]
        )
        modes = (functional.softmax(logits - 100 * (1 - known[:, None]), 2) * disparities[:, None]).sum(2)
        return (
            modes,
            _NARROWEST_PX + 0.1 * span * functional.softplus(widths),
            functional.log_softmax(weights, 1),
        )

    def forward(self, surroundings: Tensor) -> Tensor:
        return likelier_mode(*self.mixture(surroundings))


def log_density(values: Tensor, modes: Tensor, widths: Tensor, weights: Tensor) -> Tensor:
    return torch.logsumexp(weights - (2 * widths).log() - (values[:, None] - modes).abs() / widths, 1)


def likelier_mode(modes: Tensor, widths: Tensor, weights: Tensor) -> Tensor:
    """By its share of the density. By the peak's height, a flat surface would grow at a slanted one's cost."""
    return torch.where(weights[:, 0] > weights[:, 1], modes[:, 0], modes[:, 1])
