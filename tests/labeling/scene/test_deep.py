from pathlib import Path

import numpy as np

import stereorig
from tests.labeling.scene.scenes import SQUARE_PX, WALL_PX, label, textured_pairs


def test_deep_space_time_labels_both_surfaces(patterns, tmp_path):
    labels = label(patterns, tmp_path, settings=stereorig.SceneSettings(model=Path("net"))).labels()
    assert abs(np.nanmedian(labels[40:60, 90:110]) - SQUARE_PX) < 1
    assert abs(np.nanmedian(labels[:20, 30:]) - WALL_PX) < 1


def test_a_pair_that_no_texture_reached_is_matched_from_the_shared_volume():
    network, dark = (
        stereorig.GuideNetwork(),
        np.random.default_rng(1).integers(60, 90, (2, 96, 160, 3), np.uint8),
    )
    shared, alone = network.match_still_scene([dark, *textured_pairs(7)])[0], network.match(*dark).disparity
    assert (
        np.mean(np.abs(shared[:20, 30:] - WALL_PX) < 2)
        > 0.8
        > 0.5
        > np.mean(np.abs(alone[:20, 30:] - WALL_PX) < 2)
    )
