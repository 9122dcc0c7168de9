"""`calibrate imu` against the truth, how often its intervals cover the truth, and KITTI's drive 0027.

python benchmarks/imu_calibration.py [scans] [intervals] [--kitti FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import stereorig
from calibration.calibration import Calibration
from calibration.geometry import invert, steps_of
from rig.simulation.journeys import Journey
from rig.simulation.world import roads
from rig.simulation.world.scenery.street import street

np.set_printoptions(precision=3, suppress=True, linewidth=150)
UNITS = np.array([*[np.degrees(1)] * 3, *[1000] * 4])
OBSERVABLE = [0, 1, 2, 3, 4, 6]  # all but height


def errors(result, truth):
    """About and along the IMU's axes, then of its clock, in degrees, mm and ms; and the 95 % intervals."""
    error = steps_of(invert(truth.T("lidar", "imu")) @ result.solved.T("lidar", "imu"))
    late_s = result.solved.mounts["imu"].time_offset_s - truth.mounts["imu"].time_offset_s
    halves = 1.96 * np.sqrt(np.diag(result.sensors["imu"].covariance))
    return (np.append(error, late_s) * UNITS)[OBSERVABLE], (halves * UNITS)[OBSERVABLE]


def solved(journey, seconds, **options):
    """With no start but the LiDAR, and the height as a tape would give it."""
    truth = journey.truth
    recording, start = journey.recording(range(10 * seconds)), Calibration({"lidar": truth.mounts["lidar"]})
    result = stereorig.calibrate_imu(
        recording, start, lidar_height_m=truth.T("imu", "lidar")[2, 3], **options
    )
    return errors(result, truth)


def from_scans():
    for name, scenery, route, seconds in (
        ("street", street(0), roads.circuit_route, 30),
        ("figure of eight", roads.yard(0), roads.figure_of_eight, 24),
    ):
        error, half = solved(Journey(scenery, route, imu_errors=0, imu_offset_s=0.0137), seconds)
        print(f"{name}, {seconds} s, exact IMU: errors {error}\n  intervals {half}", flush=True)


def intervals(trials):
    """The IMU's errors far outweigh those of registration, so the LiDAR's true poses stand in for its scans."""
    with tempfile.TemporaryDirectory() as folder:
        path, scenery = Path(folder) / "poses.txt", roads.yard(0)
        for route in (roads.circuit_route, roads.figure_of_eight):
            for seconds in (60, 120, 300):
                results = []
                for seed in range(trials):
                    journey = Journey(scenery, route, imu_offset_s=0.0137, seed=seed)
                    np.savetxt(
                        path, journey.T_world_lidar(np.arange(10 * seconds) / 10)[:, :3].reshape(-1, 12)
                    )
                    results.append(solved(journey, seconds, trajectory=path))
                error, half = np.abs(results).transpose(1, 0, 2)
                print(
                    f"{route.__name__}, {seconds} s, data sheet's errors: RMS {np.sqrt((error**2).mean(axis=0))}"
                )
                print(
                    f"  intervals {np.median(half, axis=0)}, covering {(error <= half).mean(axis=0)}",
                    flush=True,
                )


def kitti(folder):
    recording = stereorig.open_recording(folder / "raw/2011_09_30/2011_09_30_drive_0027_sync")
    reference = stereorig.load_calibration(folder / "raw/2011_09_26/calib_imu_to_velo.txt")
    lines = (folder / "lidar-odometry/07.txt").read_text().splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name, poses in (
            ("as it is", lines),
            ("a frame early", lines[1:]),
            ("a frame late", lines[:1] + lines),
        ):
            (path := Path(scratch) / "poses.txt").write_text("".join(poses))
            error, half = errors(stereorig.calibrate_imu(recording, reference, trajectory=path), reference)
            angle, level = np.linalg.norm(error[:3]), np.linalg.norm(error[3:5])
            print(f"0027 {name}: {angle:.3f}° and {level:.0f} mm; {error}\n  intervals {half}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--kitti", type=Path)
    options = parser.parse_args()
    if "scans" in options.parts:
        from_scans()
    if "intervals" in options.parts:
        intervals(options.trials)
    if options.kitti:
        kitti(options.kitti)
