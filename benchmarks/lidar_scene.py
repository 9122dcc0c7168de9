"""`calibrate lidar` with no board: against the simulator's truth, and from random starts on KITTI's drive 0005.

python benchmarks/lidar_scene.py [--drives N] [--width PX] [--kitti DRIVE] [--starts N]
"""

import argparse
import time
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

import stereorig
from calibration.geometry import invert, steps_of
from calibration.mounting.result import Change
from calibration.mounting.scene.fitting import stepped
from rig.simulation.films import Film, street_journey

np.set_printoptions(precision=3, suppress=True, linewidth=150)
UNITS = np.array([*[np.degrees(1)] * 3, *[1000] * 4])


def without_lidar(calibration):
    return replace(
        calibration, sensors={name: s for name, s in calibration.sensors.items() if name != "lidar"}
    )


def simulated(drives, width):
    """Forty seconds of the street, with no start and a LiDAR clock that is off by up to 30 ms."""
    covered = []
    for seed in range(drives):
        offset_s = np.random.default_rng(seed).uniform(-0.03, 0.03)
        journey = replace(street_journey(8.5, seed, imu_errors=1), lidar_offset_s=offset_s)
        film = Film(journey, (width, width * 5 // 8))
        recording = film.stills(range(5, 405, 10))
        result = stereorig.calibrate_lidar_from_scene(recording, without_lidar(film.truth))
        step = steps_of(invert(film.truth.T("left", "lidar")) @ result.solved.T("left", "lidar"))
        error = np.append(step, result.solved.mounts["lidar"].time_offset_s - offset_s) * UNITS
        halves = 1.96 * np.sqrt(np.diag(result.sensors["lidar"].covariance)) * UNITS
        covered.append(np.abs(error) <= halves)
        angle, distance = np.linalg.norm(error[:6].reshape(2, 3), axis=1)
        print(f"seed {seed}: {angle:.4f}°, {distance:.1f} mm, {error[6]:+.2f} ms of {1000 * offset_s:+.1f}")
        print(f"  errors {error}\n  intervals {halves}", flush=True)
    print(f"The 95 % intervals cover {np.sum(covered)} of {np.size(covered)}.")


def kitti(drive, starts):
    recording, random, found = stereorig.open_recording(drive), np.random.default_rng(0), []
    reference = recording.calibration
    for count in range(starts + 1):
        directions = random.normal(size=(2, 3))
        sizes = [np.radians(5), 0.2] * random.random(2) ** (1 / 3)
        step = directions * (sizes / np.linalg.norm(directions, axis=1))[:, None]
        start = stepped(reference, "lidar", step.ravel()) if count else without_lidar(reference)
        began_s = time.perf_counter()
        try:
            found.append(stereorig.calibrate_lidar_from_scene(recording, start).solved)
        except stereorig.Refusal as refusal:
            print(f"start {count}: {refusal}")
            continue
        change = Change.between(reference, found[-1], "lidar")
        print(
            f"start {count or 'none'}: {change.angle_deg:.3f}° and {1000 * change.distance_m:.1f} mm from KITTI's, "
            f"clock {1000 * change.time_offset_s:+.2f} ms, in {time.perf_counter() - began_s:.1f} s",
            flush=True,
        )
    apart = [Change.between(*pair, "lidar") for pair in combinations(found, 2)]
    angle, distance = np.max([(each.angle_deg, 1000 * each.distance_m) for each in apart] or [(0, 0)], axis=0)
    print(f"{len(found)} of {starts + 1} solved, at most {angle:.4f}° and {distance:.1f} mm apart.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--drives", type=int, default=0)
    parser.add_argument("--width", type=int, default=1920)
    parser.add_argument("--kitti", type=Path)
    parser.add_argument("--starts", type=int, default=50)
    options = parser.parse_args()
    if options.drives:
        simulated(options.drives, options.width)
    if options.kitti:
        kitti(options.kitti, options.starts)
