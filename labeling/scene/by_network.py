"""A scene's estimates from a network: run it at a reduced size, then enlarge its maps with sharp edges."""

from collections.abc import Iterator

import cv2
import numpy as np

from calibration.matching.network import StereoNetwork
from calibration.matching.pairs import eight_bits, enlarged_disparity
from foundation.arrays import Floats32, Pixels
from foundation.progress import Progress
from labeling.learning.inference import GuideNetwork, open_network
from labeling.learning.sharpening.job import sharpen
from labeling.learning.shipped import check_can_train
from labeling.scene.matching.deep import match_deeply
from labeling.scene.matching.estimates import Estimate, Estimates
from labeling.scene.matching.network import combine_network
from labeling.scene.settings import SceneSettings
from labeling.scene.sources import SceneSource


def network_of(settings: SceneSettings) -> StereoNetwork | None:
    if settings.model is None:
        return None
    if settings.fitting_steps:
        check_can_train()
    return open_network(settings.model, settings.model_input)


def estimate_by_network(
    network: StereoNetwork, source: SceneSource, settings: SceneSettings, progress: Progress
) -> Estimates:
    sums: list[Floats32] = []  # under all textures together, the scene is evenly lit

    def pairs() -> Iterator[tuple[Pixels, Pixels]]:
        for done, pair in enumerate(source.rectified(source.pair, source.textured)):
            progress("Running the network", done, len(source.textured))
            sums.extend(np.zeros(image.shape, np.float32) for image in pair if not done)
            for total, image in zip(sums, pair, strict=True):
                total += eight_bits(image)
            yield pair

    def enlarged(small: Estimate, total: Floats32) -> Estimate:
        sigma = enlarged_disparity(np.sqrt(small.variance), total.shape)
        if not settings.sharpen:
            return Estimate(enlarged_disparity(small.disparity, total.shape), sigma**2)
        picture = cv2.convertScaleAbs(total, alpha=1 / len(source.textured))
        return Estimate(
            sharpen(small.disparity, picture, settings.fitting_steps, progress=progress), sigma**2
        )

    if isinstance(network, GuideNetwork):
        left, right = match_deeply(network, pairs(), settings.max_disparity, progress)
    else:
        left, right = combine_network(network, pairs(), (settings.max_disparity, settings.min_disparity))
    return enlarged(left, sums[0]), enlarged(right, sums[1])
