"""Replay a KITTI raw drive beside pykitti: python benchmarks/kitti_replay.py DRIVE

Each pass opens the drive and reads both colour images, the scan and the pose of every whole frame set.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pykitti

from rig.sources.opening import open_recording


def replay_with_stereorig(drive: Path, numbers: list[int]) -> None:
    with open_recording(drive) as recording:
        for number in numbers:
            frame = recording[number]
            _ = frame.images["left"], frame.images["right"], frame.scan, frame.pose


def replay_with_pykitti(drive: Path, numbers: list[int]) -> None:
    date, _, rest = drive.name.partition("_drive_")
    dataset = pykitti.raw(str(drive.parent.parent), date, rest.removesuffix("_sync"))
    # It pairs by position, which on a drive with gaps gives other scans for the same work.
    for position, number in enumerate(numbers):
        left, right = map(np.asarray, dataset.get_rgb(position))
        _ = left, right, dataset.get_velo(position), dataset.oxts[number].T_w_imu


def measure(
    replay: Callable[[Path, list[int]], None], drive: Path, numbers: list[int]
) -> tuple[float, float]:
    """Milliseconds for each frame set, on the clock and of processor time."""
    wall, processor = time.perf_counter(), time.process_time()
    replay(drive, numbers)
    scale = 1000 / len(numbers)
    return (time.perf_counter() - wall) * scale, (time.process_time() - processor) * scale


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drive", type=Path, help="a _sync drive, inside its day's folder")
    parser.add_argument("--passes", type=int, default=9)
    arguments = parser.parse_args()
    drive = arguments.drive.resolve()
    numbers = np.flatnonzero(open_recording(drive).complete).tolist()
    replays = {"stereorig": replay_with_stereorig, "pykitti": replay_with_pykitti}
    # The two take turns, so that a busy moment slows both.
    passes = [
        [measure(replay, drive, numbers) for replay in replays.values()] for _ in range(arguments.passes)
    ]
    print(f"{len(numbers)} frame sets, median of {arguments.passes} passes")
    walls = []
    for name, results in zip(replays, zip(*passes, strict=True), strict=True):
        wall, processor = map(statistics.median, zip(*results, strict=True))
        walls.append(wall)
        print(f"{name:10} {wall:5.1f} ms a set, {processor:5.1f} ms of processor time")
    print(f"stereorig is {walls[1] / walls[0]:.2f} times as fast")


if __name__ == "__main__":
    main()
