"""`stereorig label scene` on the simulated lab and on a real capture: accuracy, time and memory.

    python benchmarks/scene_labels.py FOLDER --width 4112 --pairs 20
    python benchmarks/scene_labels.py FOLDER --bag ../shared/data/structured-light/stereo-graycode-bag

The images are rendered into FOLDER once, as colour PNG, and kept there.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np

from calibration.files import load_calibration, save_calibration
from labeling.scene.finishing.cleaning import cleaned
from labeling.scene.store import LabelledScene
from rig.recordings.pixels import developed
from rig.simulation.world.lab import Arrangement, Lab, Truth, make_lab

LAUNCH = Path(__file__).parents[1] / "launch.py"


def lab_of(width: int) -> Lab:
    pair, centre = (width, width * 3008 // 4112), (width * 1920 // 4112, width * 1200 // 4112)
    projector = min(width, 1920), min(width, 1920) * 5 // 8
    return make_lab({"left": pair, "right": pair, "centre": centre}, {f"p{i}": projector for i in range(6)})


def render(lab: Lab, pairs: int, folder: Path) -> None:
    for camera in lab.calibration.cameras:
        (folder / camera).mkdir(parents=True, exist_ok=True)
        for number, frame in enumerate(lab.textured_frames(camera, pairs)):
            cv2.imwrite(str(folder / camera / f"{number}.png"), developed(frame, "rggb", 8))
    save_calibration(lab.calibration, folder / "calibration.json")


def label(patterns: list[str], folder: Path) -> LabelledScene:
    options = ["--calibration", str(folder / "calibration.json"), "--name", "scene", "--overwrite"]
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, LAUNCH, "label", "scene", *patterns, folder / "out", *options]
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The command failed.")
    seconds, cpu_s = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(f"{seconds:.1f} s, {cpu_s:.1f} s of CPU, {usage.ru_maxrss * 1024 / 1e9:.2f} GB")
    return LabelledScene.open(folder / "out", "scene")


def stored(path: Path) -> np.ndarray:
    return np.where((values := np.load(path)) > 0, values, np.nan)


def score(what: str, labels: np.ndarray, truth: Truth) -> None:
    errors = np.abs(labels - truth.disparity)[known := np.isfinite(labels)]
    print(
        f"{what}: {known[truth.lit & truth.seen_by_both].mean():.2%} labelled, mean error {errors.mean():.4f} px, "
        f"{np.mean(errors > 1):.3%} over 1 px"
    )


def score_steps(lab: Lab, truth: Truth, labels: np.ndarray, unfiltered: np.ndarray) -> None:
    """Within the filter's reach of the rims of the plates that stand out by 3 to 5 px."""
    places = [list(lab.exhibits(Arrangement())).index(f"step_{step}") for step in (3, 4, 5)]
    plates = np.isin(truth.exhibits, places).view(np.uint8)
    near = cv2.morphologyEx(plates, cv2.MORPH_GRADIENT, np.ones((35, 35), np.uint8)).view(bool)
    x, y, width, height = cv2.boundingRect(near.view(np.uint8))
    box, papers = np.s_[y - 17 : y + height + 17, x - 17 : x + width + 17], unfiltered.copy()
    papers[box] = cv2.bilateralFilter(np.nan_to_num(unfiltered[box]), 35, 5, 50)
    near &= np.isfinite(labels)
    for what, each in (("no filter", unfiltered), ("ours", labels), ("the paper's", papers)):
        print(f"Mean error beside steps, {what}: {np.abs(each - truth.disparity)[near].mean():.3f} px")


def score_lab(lab: Lab, scene: LabelledScene) -> None:
    (balanced, unbalanced), truth = scene.folders, lab.truth(scene.pair)
    labels, estimate = scene.labels(), scene.estimate()
    unfiltered = cleaned(estimate.disparity, estimate.variance, scene.summary["max_sigma_px"])
    score("Before the filter", np.where(np.isnan(labels), np.nan, unfiltered), truth)
    score("Left", labels, truth)
    errors = np.abs(labels - truth.disparity)
    for place, name in enumerate(lab.exhibits(Arrangement())):
        print(f"  {name}: {np.nanmean(errors[truth.exhibits == place]):.4f} px")
    score_steps(lab, truth, labels, np.where(np.isnan(labels), np.nan, unfiltered))
    in_sigmas = np.abs(unfiltered - truth.disparity) / np.sqrt(estimate.variance)
    print(f"The median error is {np.nanmedian(in_sigmas):.2f} standard deviations; 0.67 would be exact.")
    score("Right", stored(balanced / "disp_02.npy"), lab.truth(scene.pair, 1))
    score("Unbalanced", stored(unbalanced / "disp_00.npy"), lab.truth(scene.calibration.rectifications[1]))


def score_bag(bag: Path, scene: LabelledScene) -> None:
    *_, x, y, disparity = np.loadtxt(bag / "reference_matches.csv", delimiter=",", skiprows=1).T
    errors = np.abs(scene.labels()[np.rint(y).astype(int), np.rint(x).astype(int)] - disparity)
    known = errors[np.isfinite(errors)]
    print(
        f"{len(known) / len(errors):.2%} labelled, median error {np.median(known):.3f} px, "
        f"{np.mean(known > 1):.2%} over 1 px"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--width", type=int, default=1028)
    parser.add_argument("--pairs", type=int, default=20)
    parser.add_argument("--bag", type=Path)
    parser.add_argument(
        "--steps", default="label,score", help="Without either, the images are only rendered."
    )
    given = parser.parse_args()
    if given.bag:
        folder = given.folder / "bag"
        save_calibration(
            load_calibration(given.bag / "stereo_calibration.yml", unit="mm"),
            folder / "calibration.json",
            True,
        )
        score_bag(
            given.bag, label([f"{side}={given.bag}/{side}/1?.png" for side in ("left", "right")], folder)
        )
        return
    lab, folder = lab_of(given.width), given.folder / f"lab-{given.width}-{given.pairs}"
    if not (folder / "calibration.json").exists():
        render(lab, given.pairs, folder)
    if "label" in given.steps:
        label([f"{camera}={folder / camera}/*.png" for camera in lab.calibration.cameras], folder)
    if "score" in given.steps:
        score_lab(lab, LabelledScene.open(folder / "out", "scene"))


if __name__ == "__main__":
    main()
