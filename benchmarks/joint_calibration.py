"""`calibrate joint` against the simulator's truth, from a start with a turned camera and no LiDAR or IMU.

python benchmarks/joint_calibration.py [--seeds N] [--width PIXELS] [--seconds N]
"""

import argparse

import numpy as np

import stereorig
from calibration.calibration import Calibration
from calibration.geometry import invert, steps_of
from calibration.mounting.scene.fitting import stepped
from rig.simulation.films import Film, board_film
from rig.simulation.journeys import Journey
from rig.simulation.world import roads
from rig.simulation.world.mounts import BOARD_SPEC


def tell(result, truth):
    for name, sensor in result.sensors.items():
        error = steps_of(invert(truth.T("left", name)) @ result.solved.T("left", name))
        if sensor.time_offset_95_s is not None:
            error = np.append(
                error, result.solved.mounts[name].time_offset_s - truth.mounts[name].time_offset_s
            )
        within = np.abs(error) <= 1.96 * np.sqrt(np.diag(sensor.covariance))
        clock = (
            f", {1000 * error[6]:+.2f} ± {1000 * sensor.time_offset_95_s:.2f} ms" if len(error) > 6 else ""
        )
        print(
            f"  {name}: {np.degrees(np.linalg.norm(error[:3])):.4f}° (± {sensor.rotation_95_deg.max():.4f}), "
            f"{1000 * np.linalg.norm(error[3:6]):.1f} mm (± {1000 * sensor.translation_95_m.max():.1f}){clock}; "
            f"{within.sum()} of {len(within)} within their intervals",
            flush=True,
        )
    print(" ", result.verdict, *result.notes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--width", type=int, default=960)
    parser.add_argument("--seconds", type=int, default=48)
    options = parser.parse_args()
    size_px = options.width, options.width * 5 // 8
    for seed in range(options.seeds):
        clocks = {"lidar_offset_s": -0.0062, "imu_offset_s": 0.0137}
        film = Film(Journey(roads.yard(seed), roads.figure_of_eight, seed=seed, **clocks), size_px)
        truth, drive = film.truth, film.recording(range(10 * options.seconds))
        start = stepped(Calibration(truth.cameras), "right", np.radians([0.05, -0.08, 0.06]))
        with_board = {"board": BOARD_SPEC, "board_recording": board_film(size_px, seed).recording(range(16))}
        for name, more in (("drive", {}), ("drive and board", with_board)):
            print(f"seed {seed}, {name}")
            tell(
                stereorig.calibrate_jointly(
                    drive, start, lidar_height_m=truth.T("imu", "lidar")[2, 3], **more
                ),
                truth,
            )


if __name__ == "__main__":
    main()
