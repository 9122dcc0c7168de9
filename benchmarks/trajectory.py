"""The trajectory's errors on simulated journeys, and its cost there and on KITTI.

python benchmarks/trajectory.py [NAME...] [--kitti DRIVE]
"""

import argparse
import time
from dataclasses import replace

import numpy as np

import stereorig
from calibration.geometry import invert, steps_of
from rig.simulation.journeys import START_NS, Journey
from rig.simulation.world import roads
from rig.simulation.world.scenery.street import street
from rig.trajectory import estimate_trajectory

RANGE_M = 20
GAPS = [*range(20), 25, 33, 41, *range(49, 75)]


def journeys():
    town = Journey(street(0), roads.circuit_route)
    yield "street", town, range(75)
    yield "gaps", town, GAPS
    yield "16-beams", replace(town, elevations_deg=np.linspace(-15, 15, 16)), range(75)
    yield "highway", Journey(roads.highway(0, 25), roads.straight_route(25)), range(75)
    yield "portal", Journey(roads.highway_into_tunnel(0, 25, 40), roads.straight_route(25)), range(75)
    yield "tunnel", Journey(roads.tunnel(0, 25), roads.straight_route(25)), range(75)


def score(journey, trajectory, apart):
    """How far a point RANGE_M ahead is misplaced between scans that far apart, and how far is stated."""
    errors_m, stated_m = [], []
    for first_ns, second_ns in zip(trajectory.scans_ns, trajectory.scans_ns[apart:], strict=False):
        first, second = journey.T_world_lidar((np.array([first_ns, second_ns]) - START_NS) / 1e9)
        error = steps_of(invert(second) @ first @ trajectory.T_lidar_lidar(first_ns, second_ns))
        errors_m.append(np.linalg.norm(error[3:] + np.cross(error[:3], [RANGE_M, 0, 0])))
        stated_m.append(trajectory.error_m(first_ns, second_ns, RANGE_M))
    return (
        f"{apart} apart: median {1e3 * np.median(errors_m):.1f} mm, worst {1e3 * max(errors_m):.1f}, "
        f"stated {1e3 * np.median(stated_m):.1f}, worst/stated {np.max(np.divide(errors_m, stated_m)):.1f}"
    )


def timed(recording, calibration, use_imu):
    start_s = time.process_time()
    trajectory = estimate_trajectory(recording, calibration, use_imu=use_imu)
    return trajectory, 1e3 * (time.process_time() - start_s) / len(trajectory.scans_ns)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--kitti")
    options = parser.parse_args()
    for name, journey, turns in journeys():
        if name in options.names or not (options.names or options.kitti):
            recording = journey.recording(turns)
            for frame_set in recording:
                assert frame_set.scan
            for use_imu in (False, True):
                trajectory, cost_ms = timed(recording, journey.truth, use_imu)
                print(
                    f"{name}, IMU {use_imu}: {cost_ms:.1f} ms a scan, {trajectory.trusted.mean():.0%} trusted"
                )
                print(*(f"  {score(journey, trajectory, apart)}" for apart in (1, 20)), sep="\n", flush=True)
    if options.kitti:
        recording = stereorig.open_recording(options.kitti)
        for use_imu in (True, False):
            costs_ms = [timed(recording, None, use_imu)[1] for _ in range(5)]
            print(f"KITTI, IMU {use_imu}: {np.median(costs_ms):.1f} ms of one core a scan, reading included")


if __name__ == "__main__":
    main()
