"""`stereorig label drive`, files to files: frames a second and peak memory, on a short and a long drive."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import stereorig
from calibration.rectification import rectification_of

LAUNCH = Path(__file__).parent.parent / "launch.py"
DRIVE = "2011_09_26/2011_09_26_drive_0005_sync"


def to_and_fro(raw, folder, count):
    """A KITTI drive that plays frames 47 to 72 forwards and backwards, with no GPS/IMU."""
    (drive := folder / DRIVE).mkdir(parents=True)
    for path in (raw / DRIVE).parent.glob("calib_*.txt"):
        shutil.copy(path, drive.parent)
    for sensor, suffix in (("image_02", "png"), ("image_03", "png"), ("velodyne_points", "bin")):
        (drive / sensor / "data").mkdir(parents=True)
        for at in range(count):
            source = raw / DRIVE / sensor / f"data/{72 - abs(at % 50 - 25):010d}.{suffix}"
            (drive / sensor / f"data/{at:010d}.{suffix}").symlink_to(source.resolve())
        for name, shift_ms in (("timestamps", 0), ("timestamps_start", -50), ("timestamps_end", 50)):
            times = (
                np.datetime64("2011-09-26T13:00:00", "ns") + (100 * np.arange(count) + shift_ms) * 1_000_000
            )
            (drive / sensor / f"{name}.txt").write_text(
                "".join(f"{each}\n".replace("T", " ") for each in times)
            )
    return drive


def timed(name, *arguments):
    """The steady rate leaves out start-up and `verify`, by a run of one frame."""

    def run(*more):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            command = [
                sys.executable,
                LAUNCH,
                "label",
                "drive",
                arguments[0],
                f"{folder}/out",
                *arguments[1:],
                *more,
            ]
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            assert status == 0
            return (
                time.perf_counter() - start,
                len(list(Path(folder).glob("out/disparity/*"))),
                usage.ru_maxrss,
            )

    (one_s, _, _), (all_s, frames, peak_kb) = run("--frames", "5"), run()
    print(
        f"{name}: one frame in {one_s:.1f} s; {frames} in {all_s:.1f} s, which is {frames / all_s:.1f} a second and "
        f"{(frames - 1) / (all_s - one_s):.1f} for each further one; {peak_kb / 1024:.0f} MB",
        flush=True,
    )


def vehicle(work, seconds):
    """Raw Bayer frames of 1920 x 1200 and LiDAR packets, rectified to DrivingStereo's size."""
    if not (drive := work / f"vehicle-{seconds}").exists():
        subprocess.run([sys.executable, LAUNCH, "simulate", drive, "--seconds", str(seconds)], check=True)
    truth = stereorig.load_calibration(f"{drive}.truth/calibration.json")
    pair = rectification_of(truth, "left", "right", stereorig.Framing(size_px=(1762, 800)))
    stereorig.save_calibration(replace(truth, rectifications=(pair,)), work / "cropped.json", overwrite=True)
    timed("1762 x 800", drive, "--calibration", work / "cropped.json")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the drives, which later runs reuse")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--frames", type=int, nargs="*", default=[78, 780], help="of KITTI's size")
    parser.add_argument("--seconds", type=int, default=6, help="of the simulated vehicle")
    options = parser.parse_args()
    for count in options.frames:
        if not (drive := options.work / str(count) / DRIVE).exists():
            to_and_fro(options.data / "kitti/raw", options.work / str(count), count)
        timed("1242 x 375", drive)
    if options.seconds:
        vehicle(options.work, options.seconds)
