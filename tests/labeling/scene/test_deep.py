from pathlib import Path

import numpy as np

import stereorig
from tests.labeling.scene.scenes import SQUARE_PX, WALL_PX, label, textured_pairs


def test_deep_space_time_labels_both_surfaces(patterns, tmp_path):
    labels = label(patterns, tmp_path, settings=stereorig.SceneSettings(model=Path("net"))).labels()
    assert abs(np.nanmedian(labels[40:60, 90:110]) - SQUARE_PX) < 1
    assert abs(np.nanmedian(labels[:20, 30:]) - WALL_PX) < 1


def test_a_shared_volume_matches_what_one_noisy_pair_cannot():
    random, network = np.random.default_rng(1), stereorig.GuideNetwork()
    pairs = [
        [(0.12 * each + random.normal(110, 22, each.shape)).clip(0, 255).astype(np.uint8) for each in pair]
        for pair in textured_pairs(16)
    ]
    shared, alone = (
        np.mean(np.abs(maps[:, :24, 30:] - WALL_PX) > 2)
        for maps in (
            network.match_still_scene(pairs),
            np.array([network.match(*pair).disparity for pair in pairs]),
        )
    )
    assert shared < alone / 2
