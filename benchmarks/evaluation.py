"""Time and memory of `stereorig evaluate` on a test set of DrivingStereo's size, beside a plain NumPy scorer.

    python benchmarks/evaluation.py ../shared/data/stereo/drivingstereo [--frames 7751] [--writing]

The set repeats the sample's real ground truth by hard links. Predictions are dense, noisy 16-bit PNGs.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

import stereorig  # noqa: E402
from labeling.evaluation.scoring.filling import fill_holes  # noqa: E402

PEER_FRAMES = 300


def build(sample, folder, count):
    frames, random = stereorig.open_dataset(sample).frames, np.random.default_rng(0)
    truths, predictions = folder / "set/test-disparity-map/disparity-map-half-size", folder / "predictions"
    for each in (truths, predictions):
        each.mkdir(parents=True)
    shutil.copytree(sample / "test-calib", folder / "set/test-calib", copy_function=shutil.copyfile)
    for path in (folder / "set/test-calib").glob("**"):
        path.chmod(0o755)
    for index, frame in enumerate(frames):
        dense = np.nan_to_num(fill_holes(frame.disparity()), nan=5)
        dense = cv2.blur(dense, (9, 9)) + random.normal(0, 0.5, dense.shape)
        dense[cv2.resize(random.random((40, 88)), dense.shape[::-1]) > 0.8] = 0
        cv2.imwrite(str(folder / f"prediction{index}.png"), (dense.clip(0) * 256).astype(np.uint16))
        shutil.copyfile(frame.files["disparity"], folder / f"truth{index}.png")
    for number in range(count):
        index = number % len(frames)
        name = f"{frames[index].stem}{number:05d}.png"
        os.link(folder / f"truth{index}.png", truths / name)
        os.link(folder / f"prediction{index}.png", predictions / name)
    return truths, predictions


def ours(folder):
    command = [
        sys.executable,
        ROOT / "launch.py",
        "evaluate",
        folder / "predictions",
        folder / "set",
        "--json",
    ]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    (result,) = json.load(process.stdout)["results"]
    seconds = time.perf_counter() - start
    peak_mb = int(os.wait4(process.pid, 0)[2].ru_maxrss) / 1024
    print(f"{result['frames']:,} frames: {seconds:.1f} s, {peak_mb:.0f} MB, D1 {result['d1_percent']:.3f} %")
    return result["frames"] / seconds


def peer(truths, predictions):
    """What research code does, on as many threads: EPE, D1 and the ten ARDs, with no hole filling."""

    def score(path):
        g, p = (cv2.imread(str(folder / path.name), -1) / np.float32(256) for folder in (truths, predictions))
        valid = g > 0
        g, error = g[valid], np.abs(p - g)[valid]
        depth, relative = 546.55 / g, error / g
        ard = [relative[np.abs(depth - k) <= 4].sum() for k in range(8, 81, 8)]
        return error.sum(), ((error > 3) & (relative > 0.05)).sum(), ard

    paths, start = sorted(truths.iterdir())[:PEER_FRAMES], time.perf_counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(score, paths))
    return len(paths) / (time.perf_counter() - start)


def writing(sample, folder):
    """A 1762 x 800 frame with 4 % of its pixels labelled, on one thread."""
    frame, random = stereorig.open_dataset(sample).frames[0], np.random.default_rng(0)
    calibration = stereorig.load_calibration(
        next(sample.glob("*/full-image-calib/*.txt")), images="rectified"
    )
    left, right = (
        cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC) for image in frame.images()
    )
    disparity = np.full(left.shape[:2], np.nan, np.float32)
    disparity[::2, ::2] = 2 * frame.disparity() + random.normal(0, 0.01, (400, 881))
    numbers = range(20)
    for layout in ("stereorig", "kitti", "drivingstereo"):
        writer = stereorig.start_dataset(
            folder / layout, [stereorig.Drive("drive", calibration, numbers)], layout
        )
        start = time.perf_counter()
        for number in numbers:
            writer.write("drive", number, stereorig.LabelledFrame(left, right, disparity))
        print(f"writing {layout}: {1000 * (time.perf_counter() - start) / len(numbers):.0f} ms a frame")
    start = time.perf_counter()
    for _ in numbers:
        maps = [
            np.nan_to_num(values).astype(np.uint16) for values in (disparity * 128, 1093 * 256 / disparity)
        ]
        for index, image in enumerate([left, right, *maps]):
            cv2.imwrite(str(folder / f"{index}.png"), image)
    print(f"cv2.imwrite, four files: {1000 * (time.perf_counter() - start) / len(numbers):.0f} ms a frame")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", type=Path)
    parser.add_argument("--frames", type=int, default=7751)
    parser.add_argument("--writing", action="store_true", help="time the dataset writers instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.writing:
            writing(options.sample, Path(scratch))
            return
        for count in (options.frames // 10, options.frames):
            folders = build(options.sample, folder := Path(scratch, str(count)), count)
            rate = ours(folder)
        plain = peer(*folders)
        print(f"{rate:.0f} frames a second, start-up included; plain NumPy {plain:.0f}: {rate / plain:.2f} x")


if __name__ == "__main__":
    main()
