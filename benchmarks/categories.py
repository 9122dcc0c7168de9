"""What a detector's boxes mend in a spoiled segmentation of the simulated street.

python -m benchmarks.categories
"""

from collections import Counter

import cv2
import numpy as np

from foundation.arrays import Bytes, Mask
from labeling.categories.boxes.detections import HUMAN, THINGS, VEHICLE, Box
from labeling.categories.boxes.refinement import refine
from labeling.datasets.categories import UNLABELLED
from rig.simulation.films import Film, street_journey
from tests.labeling.categories.segmenters import box_round, vehicles_in

SIZE_PX, SEEDS, TURNS = (880, 400), (11, 12, 13), range(0, 300, 30)
LABELLED_SHARE, SMALLEST_BOX_PX = 0.15, 12
SPOILED_SHARE, FALSE_EACH, EDGE_ERROR = 0.1, 2, 0.03


def spoiled(truth: Bytes, vehicles: list[Mask], random: np.random.Generator) -> Bytes:
    """Some vehicles are taken for buildings and some for people, and there are vehicles that are none."""
    given = truth.copy()
    for mask in vehicles:
        given[mask] = random.choice([2, HUMAN, VEHICLE], p=[SPOILED_SHARE] * 2 + [1 - 2 * SPOILED_SHARE])
    for _ in range(FALSE_EACH):
        x, y = random.integers(0, SIZE_PX).tolist()
        cv2.ellipse(given, (x, y), (40, 25), 0, 0, 360, VEHICLE, -1)
    return given


def detected(vehicles: list[Mask], random: np.random.Generator) -> list[Box]:
    """With loose edges, without the smallest and a tenth of the rest, and with boxes round nothing."""
    edges = [np.array(box_round(mask), float) for mask in vehicles if random.random() > SPOILED_SHARE]
    edges = [each for each in edges if each[3] - each[1] >= SMALLEST_BOX_PX]
    edges = [each + random.normal(0, EDGE_ERROR, 4) * np.tile(each[2:] - each[:2], 2) for each in edges]
    edges += [
        np.tile(random.uniform(0, SIZE_PX), 2) + np.array([-40, -25, 40, 25]) for _ in range(FALSE_EACH)
    ]
    return [Box(tuple(each), (VEHICLE,)) for each in edges]


def main() -> None:
    random, outcomes = np.random.default_rng(0), Counter[str]()
    confusions = {name: np.zeros((256, 256), int) for name in ("spoiled", "refined", "true, refined")}
    for seed in SEEDS:
        film = Film(street_journey(8.5, seed), SIZE_PX)
        focal_px = float(film.truth.cameras["left"].K[0, 0])
        for turn in TURNS:
            truth, vehicles, (disparity, _) = (
                film.categories(turn),
                vehicles_in(film, turn),
                film.disparity(turn),
            )
            known = (disparity > 0) & (random.random(truth.shape) < LABELLED_SHARE)
            noisy = np.where(known, disparity + random.normal(0, 0.2, truth.shape), np.nan).astype(np.float32)
            given, boxes = spoiled(truth, vehicles, random), detected(vehicles, random)
            refined, counts = refine(given, boxes, THINGS, noisy, focal_px)
            outcomes += counts
            maps = given, refined, refine(truth, boxes, THINGS, noisy, focal_px)[0]
            for confusion, values in zip(confusions.values(), maps, strict=True):
                np.add.at(confusion, (truth[known], values[known]), 1)
    print(dict(outcomes))
    for name, confusion in confusions.items():
        right, labelled = confusion[VEHICLE, VEHICLE], confusion[:, :UNLABELLED].sum()
        print(
            f"{name}: vehicle labels right {right / confusion[:, VEHICLE].sum():.1%}, "
            f"vehicle pixels found {right / confusion[VEHICLE].sum():.1%}, "
            f"wrong labels {1 - confusion.trace() / labelled:.2%}, no label {1 - labelled / confusion.sum():.2%}"
        )


if __name__ == "__main__":
    main()
