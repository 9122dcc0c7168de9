"""`calibrate lidar --board` against the simulator's truth, and against ACFR's published result.

python benchmarks/board_lidar.py [--seeds N] [--acfr FOLDER]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import stereorig
from calibration.calibration import Calibration
from calibration.geometry import invert, make_transform, steps_of
from rig.simulation.films import board_film
from rig.simulation.world.mounts import BOARD_SPEC

POSES = range(16)
LIDARS = {
    "16 beams": np.linspace(-15, 15, 16),
    "32 beams": np.linspace(-30.7, 10.7, 32),
    "64 beams": np.linspace(-24.3, 2, 64),
    "128 beams": np.linspace(-22.5, 22.5, 128),
}


def sizes(error):
    return np.degrees(np.linalg.norm(error[:3])), 1000 * np.linalg.norm(error[3:])


def simulated(seeds):
    cases = [(name, {"elevations_deg": each}, True) for name, each in LIDARS.items()]
    cases += [
        ("64 beams, 30 mm long", {"range_bias_m": 0.03}, True),
        ("64 beams, cameras unknown", {}, False),
    ]
    found = {name: [] for name, *_ in cases}
    for seed in range(seeds):
        film = board_film((1920, 1200), seed)
        pictures = film.recording(POSES, imu=False)
        for name, lidar, cameras_known in cases:
            scans = replace(film.journey, **lidar).recording(POSES, imu=False).lidars
            start = Calibration(film.truth.cameras) if cameras_known else None
            recording = replace(pictures, lidars=scans, calibration=start)
            result = stereorig.calibrate_lidar_with_board(recording, BOARD_SPEC)
            error = steps_of(invert(film.truth.T("left", "lidar")) @ result.solved.T("left", "lidar"))
            covered = np.abs(error) <= 1.96 * np.sqrt(np.diag(result.sensors["lidar"].covariance))
            found[name].append([*sizes(error), covered.mean()])
            print(seed, name, np.round(found[name][-1], 3), result.facts[0], flush=True)
    for name, rows in found.items():
        (angle, shift, _), (worst_angle, worst_shift, _) = np.median(rows, axis=0), np.max(rows, axis=0)
        print(
            f"{name}: median {angle:.3f}° and {shift:.1f} mm, worst {worst_angle:.3f}° and {worst_shift:.1f} mm; "
            f"intervals cover {np.mean(rows, axis=0)[2]:.0%}"
        )


def acfr(folder):
    rows = np.genfromtxt(folder / "calibration_quickstart.csv", delimiter=",", skip_header=1)
    angles, place_m = np.split(np.median(rows, axis=0), 2)
    T_lidar_camera = make_transform(Rotation.from_euler("xyz", angles).as_matrix(), place_m)
    with tempfile.TemporaryDirectory() as scratch:
        source = f"camera={folder}/images/*.png", f"lidar={folder}/pcd/*.pcd"
        options = "--board", "chessboard:7x5:95mm", "--calibration", folder / "camera_info.yaml"
        command = [sys.executable, Path(__file__).parents[1] / "launch.py", "calibrate", "lidar", *source]
        times_s = []
        for run in range(3):
            start_s = time.perf_counter()
            subprocess.run(
                [*command, *options, "-o", f"{scratch}/{run}.json"], check=True, capture_output=True
            )
            times_s.append(time.perf_counter() - start_s)
        ours = stereorig.load_calibration(Path(scratch) / "0.json")
    angle, shift = sizes(steps_of(invert(T_lidar_camera) @ ours.T("lidar", "camera")))
    plane_mm = ours.evidence["lidar_board"]["residuals"][0]["after"]
    print(
        f"ACFR: {angle:.2f}° and {shift:.0f} mm from the published median, {plane_mm:.1f} mm from the planes"
    )
    print(f"  the whole command takes {np.median(times_s):.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=0)
    parser.add_argument("--acfr", type=Path)
    options = parser.parse_args()
    if options.seeds:
        simulated(options.seeds)
    if options.acfr:
        acfr(options.acfr)
