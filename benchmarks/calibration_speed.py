"""The solve beside stereoCalibrate and mrcal, and files to report: python benchmarks/calibration_speed.py

Solves are in processor time on one thread, from one near start, for two cameras of five coefficients.
Ours is robust, fits the board's bend and gives the covariance.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from calibration_scenes import SIZE_PX, Photographer, board_poses, noisy_views, vehicle_cameras

import stereorig
from calibration.geometry import invert, motions
from calibration.solving.adjustment import Estimate, adjust
from calibration.solving.residuals.shape import board_shape
from calibration.solving.solution import solve_cameras
from calibration.solving.views import Views
from foundation.arrays import Floats
from rig.recordings.pixels import to_grey

BOARD = stereorig.parse_board("chessboard:14x10:60mm")
CAMERAS = vehicle_cameras(0)
HERE = Path(__file__).parent


def problem(count: int) -> tuple[Estimate, Views]:
    """The start is off by 1 % in focal length and 5 px in centre, with no distortion."""
    rng = np.random.default_rng(0)
    poses = board_poses(CAMERAS, BOARD, count, rng)
    views = noisy_views(CAMERAS, BOARD, poses, rng)
    cameras = {
        name: camera.changed(np.pad(camera.intrinsics[:4] * [1.01, 1.01, 1, 1] + [0, 0, 5, -5], (0, 5)))
        for name, camera in CAMERAS.items()
    }
    nudged = np.array(poses) @ motions(rng.normal(0, 0.005, (count, 6)))
    return Estimate(cameras, dict(zip(views, nudged, strict=True)), board_shape("bent", BOARD.corners)), views


def with_stereorig(start: Estimate, views: Views) -> float:
    joint = adjust(start, views)
    joint.fit.covariance()
    return float(joint.cameras["left"].K[0, 0])


def with_opencv(start: Estimate, views: Views) -> float:
    pixels = [[view[name].pixels.astype(np.float32) for view in views.values()] for name in CAMERAS]
    lenses = [part.copy() for camera in start.cameras.values() for part in (camera.K, camera.distortion)]
    points = [BOARD.corners.astype(np.float32)] * len(views)
    return float(
        cv2.stereoCalibrate(points, *pixels, *lenses, SIZE_PX, flags=cv2.CALIB_USE_INTRINSIC_GUESS)[1][0, 0]
    )


def with_mrcal(start: Estimate, views: Views, python: str) -> tuple[float, float]:
    def rt(T: Floats) -> Floats:
        return np.append(cv2.Rodrigues(T[:3, :3])[0], T[:3, 3])

    pixels = np.array([[found.pixels for found in view.values()] for view in views.values()])
    with tempfile.TemporaryDirectory() as folder:
        np.savez(
            path := Path(folder, "problem.npz"),
            pixels=pixels.reshape(len(views), 2, BOARD.rows, BOARD.columns, 2),
            intrinsics=[camera.intrinsics for camera in start.cameras.values()],
            rt_cam_ref=[rt(invert(start.cameras["right"].T_rig_sensor))],
            rt_ref_frame=[rt(T) for T in start.T_rig_board.values()],
            sizes=[SIZE_PX] * 2,
            spacing=BOARD.corners[1, 0],
        )
        seconds, focal = subprocess.check_output([python, HERE / "calibration_mrcal.py", path]).split()
    return float(seconds), float(focal)


def timed(run: Callable[[], float]) -> tuple[float, float]:
    started = time.process_time()
    focal = run()
    return time.process_time() - started, focal


def compare_solves(mrcal_python: str | None) -> None:
    cv2.setNumThreads(1)
    start, views = problem(100)
    runs = {
        "stereorig": partial(timed, partial(with_stereorig, start, views)),
        "stereoCalibrate": partial(timed, partial(with_opencv, start, views)),
    }
    runs |= {"mrcal": partial(with_mrcal, start, views, mrcal_python)} if mrcal_python else {}
    best = np.min([[run() for run in runs.values()] for _ in range(3)], axis=0)
    print(f"2 cameras x 100 views x 140 corners; the true fx is {CAMERAS['left'].K[0, 0]:.2f}")
    for name, (seconds, focal) in zip(runs, best, strict=True):
        print(f"  {name:16} {seconds:6.3f} s  {seconds / best[0, 0]:5.1f} x  fx {focal:.2f}")
    print("Views, then ms a view for that solve, and for everything from no guess to all the evidence")
    for count in (100, 300, 1000):
        start, views = problem(count)
        solve_s = min(timed(partial(with_stereorig, start, views))[0] for _ in range(3))
        started = time.process_time()
        solve_cameras(views, BOARD, dict.fromkeys(CAMERAS, SIZE_PX))
        print(
            f"  {count:5} {1000 * solve_s / count:6.2f} {1000 * (time.process_time() - started) / count:6.2f}"
        )


def files_to_report(folder: Path) -> None:
    if not (folder / "right_099.png").exists():
        folder.mkdir(parents=True, exist_ok=True)
        poses = board_poses(CAMERAS, BOARD, 100, np.random.default_rng(0))
        for index, (name, camera) in enumerate(CAMERAS.items()):
            photographer = Photographer(camera, BOARD, 0.001)
            for view, T in enumerate(poses):
                grey = to_grey(photographer.photograph(T, [index, view]), "rggb", 8)
                cv2.imwrite(str(folder / f"{name}_{view:03}.png"), grey)
    command = [sys.executable, HERE.parent / "launch.py", "calibrate", "cameras", "--board", str(BOARD)]
    command += [f"{name}={folder}/{name}_*.png" for name in CAMERAS]
    command += ["-o", folder / "calibration.json", "--report", folder / "report.html", "--overwrite"]
    usual = {key: value for key, value in os.environ.items() if key != "OPENBLAS_NUM_THREADS"}
    for _ in range(3):
        started, before = time.perf_counter(), os.times()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=usual)
        processor_s = sum(os.times()[2:4]) - sum(before[2:4])
        print(
            f"100 pairs of PNG files to a report: {time.perf_counter() - started:.2f} s, processor {processor_s:.2f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mrcal-python", help="a Python that can import mrcal")
    parser.add_argument("--files", type=Path, help="time files to report instead, rendering them here once")
    options = parser.parse_args()
    if options.files:
        files_to_report(options.files)
    else:
        compare_solves(options.mrcal_python)


if __name__ == "__main__":
    main()
