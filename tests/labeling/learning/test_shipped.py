import subprocess
import sys

import cv2
import numpy as np
import pytest

import stereorig
from labeling.learning.shipped import SHARPENER
from labeling.scene.finishing.planes import plane_residuals
from tests.conftest import ROOT


def outliers(disparity, truth):
    errors = np.abs(disparity - truth)[np.isfinite(truth)]
    return np.mean(~(errors <= np.maximum(3, 0.05 * truth[np.isfinite(truth)])))


def test_guidenet_on_a_real_pair_without_torch(data, tmp_path):
    left, right, truth = (
        data / "stereo/kitti2015/training" / each / "000046_10.png"
        for each in ("image_2", "image_3", "disp_occ_0")
    )
    program = "import sys, launch; sys.modules['torch'] = sys.modules['onnx'] = None; launch.main()"
    command = [sys.executable, "-c", program]
    subprocess.run(
        [*command, "match", left, right, tmp_path / "d.pfm", "--model", "net"], check=True, cwd=ROOT
    )
    assert outliers(stereorig.read_disparity(tmp_path / "d.pfm"), stereorig.read_disparity(truth)) < 0.1
    refused = subprocess.run([*command, "train", tmp_path / "net"], cwd=ROOT, capture_output=True, text=True)
    assert refused.returncode == 2 and "-m pip install torch onnx" in refused.stderr


@pytest.mark.parametrize(
    ("true_px", "lowest", "highest"), [(300, 0, 340), (-20, -50, 30), (410, 380, 440), (150, -100, None)]
)
def test_guidenet_takes_any_range(true_px, lowest, highest):
    wall = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (128, 1500), np.uint8), (0, 0), 1.5)
    wall = cv2.normalize(wall, None, 0, 255, cv2.NORM_MINMAX)
    found = stereorig.GuideNetwork().match(wall[:, 50:950], wall[:, 50 + true_px :][:, :900], highest, lowest)
    assert np.median(found.disparity[:, 500:850]) == pytest.approx(true_px, abs=2)  # 1 px when reduced


def test_a_range_far_wider_than_the_image_is_cut_to_it():
    image = np.random.default_rng(0).integers(0, 256, (20, 900), np.uint8)
    assert stereorig.GuideNetwork().match(image, image, 10**9, -(10**9)).disparity.shape == image.shape


def test_a_model_with_the_wrong_inputs_is_refused_by_name():
    with pytest.raises(stereorig.InputError, match=r"sharpener\.onnx takes surroundings"):
        stereorig.GuideNetwork(SHARPENER)


@pytest.mark.parametrize("fitting_steps", [0, 10])
def test_sharpening_halves_floating_pixels_and_leaves_planes_alone(data, fitting_steps):
    scene = data / "stereo/middlebury/trainingQ/Motorcycle"
    image, truth = (
        cv2.imread(scene / "im0.png")[:496, :740],
        stereorig.read_disparity(scene / "disp0GT.pfm")[:496, :740],
    )
    half = cv2.resize(truth, (370, 248), interpolation=cv2.INTER_AREA) / 2
    blended, sharp = 2 * cv2.resize(half, (740, 496)), stereorig.sharpen(half, image, fitting_steps)
    sharp[np.isnan(blended)] = np.nan
    around = np.lib.stride_tricks.sliding_window_view(np.pad(truth, 2, "edge"), (5, 5))
    floating = [
        np.sum(np.isfinite(each) & ~(np.abs(around - each[..., None, None]) <= 1).any((2, 3)))
        for each in (blended, sharp)
    ]
    assert floating[1] < floating[0] / 2 and floating[0] > 500
    planes = plane_residuals(sharp, blended)
    assert planes and np.mean([each.residual_px - each.unfiltered_px for each in planes]) < 1e-3
