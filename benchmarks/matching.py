"""The matcher beside OpenCV's StereoSGBM: python benchmarks/matching.py DATA [speed] [accuracy] [large] [portable]

DATA is the folder of real captures. Speed is the median of runs that take turns, on the KITTI pair as it is and
stretched. Accuracy is scored after holes took the farther of their neighbours in the row.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from matching_pairs import bad_pixels, opencv_disparity, opencv_matcher, real_pairs

from calibration.matching.stereo import match_stereo

MODES = {
    "3WAY": cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    "HH4": cv2.STEREO_SGBM_MODE_HH4,
    "HH": cv2.STEREO_SGBM_MODE_HH,
}


def speed(data: Path) -> None:
    pair = real_pairs(data)["KITTI 000046_10"][:2]
    for size, disparities in (((1242, 375), 128), ((1762, 800), 256)):
        left, right = (cv2.resize(image, size, interpolation=cv2.INTER_CUBIC) for image in pair)
        for threads in (1, 2):
            cv2.setNumThreads(threads)
            runs = {"ours": partial(match_stereo, left, right, disparities, threads=threads)}
            runs |= {
                name: partial(opencv_matcher(disparities, mode).compute, left, right)
                for name, mode in MODES.items()
            }
            seconds = {name: [] for name in runs}
            for turn in range(16):
                for name in runs if turn < 4 else ("ours", "3WAY"):
                    start = time.perf_counter()
                    runs[name]()
                    seconds[name].append(time.perf_counter() - start)
            ms = {name: 1000 * statistics.median(times[1:]) for name, times in seconds.items()}
            peers = ", ".join(f"{name} {ms[name]:.0f} ms ({ms[name] / ms['ours']:.1f} x)" for name in MODES)
            print(f"{size[0]} x {size[1]} x {disparities}, threads {threads}: {ms['ours']:.1f} ms; {peers}")


def accuracy(data: Path) -> None:
    print("bad-1, bad-2, D1 in %, mean error in px, density in %")
    for name, (left, right, truth, disparities) in real_pairs(data).items():
        theirs = bad_pixels(opencv_disparity(left, right, disparities), truth)
        print(f"{name}\n  {'StereoSGBM':12}{theirs.round(2)}")
        for label, highest in (("ours", disparities), ("range found", None)):
            ours = bad_pixels(match_stereo(left, right, highest), truth)
            print(f"  {label:12}{ours.round(2)}, {np.mean(ours[:3] / theirs[:3]):.3f} of its bad pixels")


def command(pair: list[Path], **environment: str) -> tuple[np.ndarray, float]:
    """The map that `stereorig match` writes, and its seconds."""
    launch = Path(__file__).resolve().parent.parent / "launch.py"
    with tempfile.TemporaryDirectory() as folder:
        start, out = time.perf_counter(), f"{folder}/out.npy"
        subprocess.run(
            [sys.executable, launch, "match", *pair, out], check=True, env=os.environ | environment
        )
        return np.load(out), time.perf_counter() - start


def large(data: Path) -> None:
    pair = sorted((data / "stereo/booster-preview").glob("balanced_*"))
    with tempfile.TemporaryDirectory() as cache:
        for run in ("first run, which compiles", "later runs"):
            seconds = command(pair, NUMBA_CACHE_DIR=cache)[1]
            print(
                f"{run}: {seconds:.1f} s, {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.2f} GB"
            )


def portable(data: Path) -> None:
    """Compiled for the plainest processor of this architecture."""
    pair = sorted((data / "stereo/kitti2015/training").glob("image_*/*"))
    with tempfile.TemporaryDirectory() as cache:
        plain, own = command(pair, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=cache)[0], command(pair)[0]
    holes, most_px = np.sum(np.isnan(plain) != np.isnan(own)), np.nanmax(abs(plain - own))
    print(f"generic CPU: {holes} holes differ, and values by {most_px:.5f} px at most")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (large, portable, speed, accuracy)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    arguments = parser.parse_args()
    np.set_printoptions(suppress=True)
    for part in arguments.parts or parts:
        parts[part](arguments.data)
