"""Rectify beside the usual OpenCV script: python benchmarks/rectify.py PHOTOGRAPH [--pairs 40] [--suffix png]

The photograph is stretched to 1920 x 1200, given sensor noise, and stands for every image of both cameras.
Each side is a process of its own, timed from start to exit, that reads those files and writes PNG files.
"""

import argparse
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import stereorig
from calibration.calibration import Calibration
from calibration.cameras import Camera
from calibration.geometry import make_transform

SIZE_PX = 1920, 1200
USUAL_SCRIPT = """
import glob, os, cv2
storage = cv2.FileStorage("stereo.yml", cv2.FILE_STORAGE_READ)
M1, D1, M2, D2, R, T = (storage.getNode(key).mat() for key in ("M1", "D1", "M2", "D2", "R", "T"))
R1, R2, P1, P2 = cv2.stereoRectify(M1, D1, M2, D2, (1920, 1200), R, T, alpha=0)[:4]
for name, lens in (("left", (M1, D1, R1, P1)), ("right", (M2, D2, R2, P2))):
    maps = cv2.initUndistortRectifyMap(*lens, (1920, 1200), cv2.CV_16SC2)
    os.makedirs(f"out/{name}")
    for number, path in enumerate(sorted(glob.glob(f"{name}/*"))):
        image = cv2.imread(path, cv2.IMREAD_UNCHANGED)
        cv2.imwrite(f"out/{name}/{number:010d}.png", cv2.remap(image, *maps, cv2.INTER_LINEAR))
"""
OURS = [
    str(Path(__file__).resolve().parent.parent / "launch.py"),
    "rectify",
    "left=left/*",
    "right=right/*",
    "out",
]
COMMANDS = {"OpenCV": ["-c", USUAL_SCRIPT], "stereorig": [*OURS, "--calibration", "stereo.yml"]}


def prepare(folder: Path, photograph: Path, pairs: int, suffix: str) -> None:
    image = cv2.resize(cv2.imread(str(photograph)), SIZE_PX)
    noisy = (image + np.random.default_rng(0).normal(0, 1.5, image.shape)).clip(0, 255).astype(np.uint8)
    content = cv2.imencode(f".{suffix}", noisy)[1].tobytes()
    K, distortion = np.array([[1400, 0, 955], [0, 1400, 604], [0, 0, 1]]), np.array([-0.15, 0.05, 0, 0, 0])
    T_left_right = make_transform(cv2.Rodrigues(np.array([0.01, -0.02, 0.005]))[0], [0.5, 0.004, 0.002])
    places = {"left": np.eye(4), "right": T_left_right}
    for name in places:
        (folder / name).mkdir()
        for number in range(pairs):
            (folder / name / f"{number:06d}.{suffix}").write_bytes(content)
    cameras = {name: Camera("opencv", SIZE_PX, K, distortion, T) for name, T in places.items()}
    stereorig.convert_calibration(Calibration(cameras), folder / "stereo.yml", "opencv")


def measure(folder: Path, arguments: list[str]) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of processor time, and megabytes written."""

    def processor_s() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    shutil.rmtree(folder / "out", ignore_errors=True)
    wall, processor = time.perf_counter(), processor_s()
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    wall, processor = time.perf_counter() - wall, processor_s() - processor
    return wall, processor, sum(path.stat().st_size for path in folder.glob("out/*/*.png")) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photograph", type=Path)
    parser.add_argument("--pairs", type=int, default=40)
    parser.add_argument("--suffix", choices=["png", "jpg", "bmp"], default="png", help="of the files read")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        prepare(Path(name), options.photograph, options.pairs, options.suffix)
        rounds = [[measure(Path(name), each) for each in COMMANDS.values()] for _ in range(options.rounds)]
    theirs, ours = (
        [statistics.median(values) for values in zip(*runs, strict=True)]
        for runs in zip(*rounds, strict=True)
    )
    for label, (wall, processor, megabytes) in zip(COMMANDS, (theirs, ours), strict=True):
        print(f"{label:10} {wall:6.2f} s, {processor:6.2f} s of processor time, {megabytes:.0f} MB")
    print(f"{theirs[0] / ours[0]:.2f} x on the clock, {theirs[1] / ours[1]:.2f} x in processor time")


if __name__ == "__main__":
    main()
