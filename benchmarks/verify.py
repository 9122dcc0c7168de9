"""`verify` on sound calibrations, and on each sensor turned both ways about each of its axes.

python benchmarks/verify.py [street] [roads] [kitti] [cuts] [--width PX] [--kitti DRIVE]
"""

import argparse
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

import stereorig
from calibration.mounting.scene.fitting import stepped
from rig.simulation.films import Film, street_journey
from rig.simulation.journeys import Journey
from rig.simulation.world import roads


def sound(title, recording, calibration, frames=None):
    found = stereorig.verify_calibration(recording, calibration, frames)
    amounts = (
        f"{name} {each.change.angle_deg:.3f}° of {each.noticeable_deg:.3f}°"
        for name, each in found.sensors.items()
        if each.change
    )
    print(f"{title}: {found.verdict}; {', '.join(amounts)}", flush=True)


def turned(title, recording, calibration, degrees):
    named, errors = 0, []
    cases = list(product(("left", "right", "lidar"), np.vstack([np.eye(3), -np.eye(3)])))
    for name, axis in cases:
        found = stereorig.verify_calibration(
            recording, stepped(calibration, name, np.radians(degrees) * axis)
        )
        if found.moved == [name]:
            named += 1
            errors.append(np.linalg.norm(found.sensors[name].change.rotation_deg + degrees * axis))
        else:
            print(f"  {name} about {axis}: {found.sentence}")
    print(
        f"{title}, {degrees}°: {named} of {len(cases)} caught and named, within {max(errors, default=0):.3f}°",
        flush=True,
    )


def thin(title, recording, selections):
    """The sound calibration with and without the GPS/IMU, and the LiDAR turned by 1° about each axis in turn."""
    verdicts = {"sound": Counter(), "sound, no IMU": Counter(), "1° off": Counter()}
    for count, frames in enumerate(selections):
        step = np.radians(1) * np.eye(3)[count % 3] * (-1) ** count
        cases = [(recording, None), (replace(recording, imus={}), None)]
        cases.append((recording, stepped(recording.calibration, "lidar", step)))
        for tally, case in zip(verdicts.values(), cases, strict=True):
            tally[stereorig.verify_calibration(*case, frames).verdict] += 1
    print(f"{title}: {'; '.join(f'{name} {dict(each)}' for name, each in verdicts.items())}", flush=True)


def on_roads(size_px=(1000, 500)):
    journeys = {
        "street at 20 m/s": street_journey(20, seed=4),
        "highway at 25 m/s": Journey(roads.highway(1, 25), roads.straight_route(25), seed=1),
        "highway at 15 m/s": Journey(roads.highway(6, 15), roads.straight_route(15), seed=6),
        "tunnel at 22 m/s": Journey(roads.tunnel(2, 22), roads.straight_route(22), seed=2),
    }
    for title, journey in journeys.items():
        recording = Film(journey, size_px).stills(range(5, 29, 4))
        sound(title, recording, None)
        thin(f"{title}, single frames", recording, map(str, range(5, 29, 4)))


def kitti(drive):
    recording = stereorig.open_recording(drive)
    own = stereorig.calibrate_lidar_from_scene(recording).calibration
    for frames in (None, "47-54", "55-63", "64-72"):
        sound(f"KITTI's calibration, frames {frames or 'all'}", recording, None, frames)
    for solved_on, frames in (("47-59", "60-72"), ("60-72", "47-59")):
        half = stereorig.calibrate_lidar_from_scene(recording, frames=solved_on).calibration
        sound(f"ours from frames {solved_on}, on {frames}", recording, half, frames)
    turned("KITTI's calibration", recording, recording.calibration, 0.5)
    turned("ours", recording, own, 0.2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--width", type=int, default=1920)
    parser.add_argument("--kitti", type=Path)
    options = parser.parse_args()
    size_px = options.width, options.width * 5 // 8
    if "street" in options.parts:
        street = Film(street_journey(8.5, imu_errors=1), size_px).stills(range(5, 37, 4))
        sound("street", street, None)
        turned("street", street, street.calibration, 0.1)
    if "roads" in options.parts:
        on_roads()
    if "kitti" in options.parts:
        kitti(options.kitti)
    if "cuts" in options.parts:
        drive = stereorig.open_recording(options.kitti)
        thin("single frames", drive, map(str, range(47, 73)))
        thin(
            "pairs", drive, (f"{first},{first + gap}" for gap in (1, 10) for first in range(47, 73 - gap, 3))
        )
