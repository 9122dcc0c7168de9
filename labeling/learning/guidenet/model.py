"""GuideNet (Yang et al., CVPR 2019): 16 narrow residual blocks, a correlation layer, 3 transposed convolutions.

It differs from the paper's in three ways. It scores each disparity and takes the best, where regressing one
number would blend two surfaces. It enlarges its result by learned weights, which keeps edges. And its features
are of unit length, so that matching hardly depends on how the scene looks.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from labeling.learning.shipped import GUIDENET_RANGE_PX

STRIDE = 4
CANDIDATES = GUIDENET_RANGE_PX // STRIDE
_FEATURES = 32
_WIDTHS = CANDIDATES, 64, 96, 96  # at a 4th, an 8th, a 16th and a 32nd of the image's size
_BLOCKS_DOWN, _BLOCKS_UP = (2, 3, 3), (1, 2, 3)


class Estimate(NamedTuple):
    disparity: Tensor  # N x 1 x H x W
    confidence: Tensor  # a quarter of that size
    scores: Tensor  # the logit of each candidate, also at a quarter


class Block(nn.Module):
    """It starts as the identity, which lets sixteen of them train with no normalization."""

    def __init__(self, width: int) -> None:
        super().__init__()
        narrow = max(width // 32, 1) * 16
        self.narrow, self.widen = _conv(width, narrow), _conv(narrow, width)
        nn.init.zeros_(self.widen.weight)

    def forward(self, values: Tensor) -> Tensor:
        return functional.relu(values + self.widen(functional.relu(self.narrow(values))))


class GuideNet(nn.Module):
    """Images are N x 3 x H x W, RGB from 0 to 255, with sides that are multiples of 32."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            _conv(3, 16, 4, 2), nn.ReLU(), _conv(16, _FEATURES, 4, 2), nn.ReLU(), *_blocks(_FEATURES, 2)
        )
        self.describe = _conv(_FEATURES, _FEATURES, 1)
        self.merge = _conv(CANDIDATES + _FEATURES, CANDIDATES, 1)
        steps = list(zip(_WIDTHS, _WIDTHS[1:], _BLOCKS_DOWN, _BLOCKS_UP, strict=False))
        self.down = nn.ModuleList(
            nn.Sequential(_conv(fine, coarse, 3, 2), nn.ReLU(), *_blocks(coarse, count))
            for fine, coarse, count, _ in steps
        )
        self.up = nn.ModuleList(nn.ConvTranspose2d(coarse, fine, 2, 2) for fine, coarse, _, _ in steps)
        self.settle = nn.ModuleList(nn.Sequential(*_blocks(fine, count)) for fine, _, _, count in steps)
        self.score = _conv(CANDIDATES, CANDIDATES, 1)
        self.trust = nn.Parameter(torch.tensor([0.3, 0.8, 0.8]))  # in the correlation at three blurs, in tens
        self.outline = nn.Sequential(
            _conv(CANDIDATES + _FEATURES, 16, 1),
            nn.ReLU(),
            _conv(16, 32),
            nn.ReLU(),
            _conv(32, 9 * STRIDE**2, 1),
        )
        nn.init.zeros_(self.score.weight)
        with torch.no_grad():  # from the first step it matches texture, and not brightness
            self.features[0].weight -= self.features[0].weight.mean((2, 3), keepdim=True)
            self.features[0].weight *= 3

    def forward(self, left: Tensor, right: Tensor, one_scene: bool = False) -> Estimate:
        """With `one_scene` the pairs show one still scene, and share the mean of their correlation volumes."""
        context, other = (self.features(_standardized(image)) for image in (left, right))
        own, other = (_centred(self.describe(each)) for each in (context, other))
        volume = _correlation(own, other, one_scene).to(context.dtype).expand(context.shape[0], -1, -1, -1)
        near = functional.avg_pool2d(volume, 3, 1, 1)
        wide = functional.interpolate(functional.avg_pool2d(near, 4, 2, 1), scale_factor=2.0)
        levels = [functional.relu(self.merge(torch.cat([volume + 2 * near, context], 1)))]
        for down in self.down:
            levels.append(down(levels[-1]))
        values = levels.pop()
        for up, settle in zip(reversed(self.up), reversed(self.settle), strict=True):
            values = settle(functional.relu(up(values) + levels.pop()))
        trust = 10 * self.trust
        scores = (
            self.score(values).float()
            + trust[0] * volume.float()
            + trust[1] * near.float()
            + trust[2] * wide.float()
        )
        disparity, confidence = _best(scores)
        weights = self.outline(torch.cat([values, context], 1)).float()
        return Estimate(_enlarged(disparity, weights), confidence, scores)


def _conv(given: int, made: int, side: int = 3, stride: int = 1) -> nn.Conv2d:
    conv = nn.Conv2d(given, made, side, stride, (side - 1) // 2)
    nn.init.kaiming_normal_(conv.weight, nonlinearity="relu")
    return conv


def _blocks(width: int, count: int) -> list[Block]:
    return [Block(width) for _ in range(count)]


def _standardized(image: Tensor) -> Tensor:
    """The root gives shadows their share."""
    return torch.sqrt(image + 4) * 0.25 - 2.5


def _centred(features: Tensor) -> Tensor:
    return functional.normalize(features - features.mean((2, 3), keepdim=True), dim=1)


def _correlation(own: Tensor, other: Tensor, one_scene: bool) -> Tensor:
    """N x candidates x H x W. Each tile of a row is multiplied with the two tiles that it can match."""
    pairs, _, height, width = own.shape
    if one_scene:
        own, other = own.reshape(1, -1, height, width) / pairs, other.reshape(1, -1, height, width)
    tile, channels = CANDIDATES, own.shape[1]
    tiles = (width + tile - 1) // tile
    own, other = (
        functional.pad(each, (before * tile, tiles * tile - width))
        .reshape(-1, channels, height, before + tiles, tile)
        .permute(0, 2, 3, 1, 4)
        for before, each in enumerate((own, other))
    )
    products = (own.transpose(3, 4) @ torch.cat([other[:, :, :-1], other[:, :, 1:]], 4)).flatten(3)
    # Read in rows that are one longer, the diagonal band stands upright.
    band = functional.pad(products, (0, tile)).reshape(-1, height, tiles * tile, 2 * tile + 1)
    return band[..., 1 : tile + 1].permute(0, 3, 1, 2)[..., :width].flip(1)


def _best(scores: Tensor) -> tuple[Tensor, Tensor]:
    """The mean disparity of the winner and its neighbours, and their probability."""
    top, winner = scores.max(1, keepdim=True)
    places = winner.clamp(1, CANDIDATES - 2) + torch.arange(-1, 2, device=scores.device).reshape(1, 3, 1, 1)
    shares = (scores - top.detach()).exp()
    near = shares.gather(1, places)
    total = near.sum(1, keepdim=True)
    return STRIDE * (near * places.float()).sum(1, keepdim=True) / total, total / shares.sum(1, keepdim=True)


def _enlarged(disparity: Tensor, weights: Tensor) -> Tensor:
    """Each pixel is a weighted mean of the nine coarse values around it."""
    pairs, _, height, width = disparity.shape
    padded = functional.pad(disparity, (1, 1, 1, 1), "replicate")
    around = torch.stack([padded[..., y : y + height, x : x + width] for y in range(3) for x in range(3)], 1)
    weights = weights.clamp(-30, 30).exp().reshape(pairs, 9, STRIDE**2, height, width)
    return functional.pixel_shuffle((weights * around).sum(1) / weights.sum(1), STRIDE)
