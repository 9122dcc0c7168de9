"""Deep space-time stereo and sharpening beside the classical path, at edges and on planes of the simulated lab."""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
from scene_labels import lab_of, render

import stereorig
from labeling.scene.finishing.planes import plane_residuals
from labeling.scene.job import label_scenes
from labeling.scene.settings import SceneSettings

PATHS = {
    "classical": SceneSettings(cloud=False),
    "deep, nearest": SceneSettings(cloud=False, model=Path("net"), sharpen=False),
    "deep, sharpened": SceneSettings(cloud=False, model=Path("net")),
}
AROUND = np.ones((5, 5), np.uint8)


def score(name, labels, truth, scored):
    """A pixel floats if it lies between the true surfaces within 2 px of it, and over 1 px from each."""
    filled = np.nan_to_num(truth)
    low, high = cv2.erode(np.where(filled > 0, filled, np.float32(1e4)), AROUND), cv2.dilate(filled, AROUND)
    edges, errors = scored & (high - low > 3), np.abs(labels - truth)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(truth, 2, "edge"), (5, 5))[edges]
    at_edges = labels[edges]
    floating = (
        (at_edges > low[edges])
        & (at_edges < high[edges])
        & ~(np.abs(around - at_edges[:, None, None]) <= 1).any((1, 2))
    )
    planes = plane_residuals(labels, np.where(np.isfinite(labels), truth, np.float32(np.nan)))
    print(
        f"{name:28} {np.isfinite(labels[scored]).mean():6.1%} labelled, "
        f"median error {np.nanmedian(errors[scored]):.3f} px; "
        f"at edges {np.mean(errors[edges] <= 1):.1%} right and {floating.mean():.2%} floating; "
        f"plane residual {np.mean([each.residual_px for each in planes]):.4f} px",
        flush=True,
    )


def enlargements(name, whole, image, truth, scored):
    """`whole` is halved, and then enlarged again in each way."""
    half = cv2.resize(whole, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) / 2
    bilinear = 2 * cv2.resize(half, whole.shape[::-1])
    ways = {
        "bilinear": bilinear,
        "nearest": 2 * cv2.resize(half, whole.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT),
        "sharpened": stereorig.sharpen(half, image),
        "fitted, 300 steps": stereorig.sharpen(half, image, 300),
    }
    for way, labels in ways.items():
        score(f"{name}, {way}", labels + 0 * bilinear, truth, scored)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where scene_labels.py keeps its renders")
    parser.add_argument("--width", type=int, default=2056)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    options = parser.parse_args()
    lab, folder = lab_of(options.width), options.folder / f"lab-{options.width}-20"
    if not (folder / "calibration.json").exists():
        render(lab, 20, folder)
    pairs = stereorig.open_recording({side: f"{folder}/{side}/*.png" for side in ("left", "right")})
    calibration, truth = stereorig.load_calibration(folder / "calibration.json"), None
    for name, settings in PATHS.items():
        started_s = time.process_time()
        (scene,) = label_scenes(
            pairs, folder / "networks", calibration, settings, name="scene", overwrite=True
        )
        print(f"{time.process_time() - started_s:.0f} s of CPU")
        truth = truth or lab.truth(scene.pair)
        score(name, scene.labels(), truth.disparity, scored := truth.lit & truth.seen_by_both)
    images = [cv2.imread(path) for path in sorted(scene.folders[0].glob("camera_00/*.png"))]
    enlargements(
        "lab",
        truth.disparity.astype(np.float32),
        np.mean(images, axis=0).astype(np.uint8),
        truth.disparity,
        scored,
    )
    real = options.data / "stereo/middlebury/trainingQ/Motorcycle"
    image, disparity = (
        cv2.imread(real / "im0.png")[:496, :740],
        stereorig.read_disparity(real / "disp0GT.pfm")[:496, :740],
    )
    enlargements("Motorcycle", disparity, image, disparity, np.isfinite(disparity))
