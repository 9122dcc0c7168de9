"""Kill the recorder at random moments, and see what is lost: python benchmarks/crashes.py RIG.toml

Each kill is also tried as a power cut, by cutting the files back to what had been synced.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import stereorig
from rig.storage.disk import Disk


def record(rig: str, folder: str) -> None:
    """Runs in the process that is killed."""
    sync, log = Disk.sync, os.open(Path(folder, "synced"), os.O_WRONLY | os.O_CREAT)

    def noted_sync(disk: Disk, descriptor: int) -> None:
        size, name = os.fstat(descriptor).st_size, Path(f"/proc/self/fd/{descriptor}").readlink().name
        sync(disk, descriptor)
        os.write(log, f"{size} {name}\n".encode())

    Disk.sync = noted_sync  # type: ignore[method-assign, assignment]
    stereorig.record(rig, Path(folder, "out"), force=True)


def missing_s(recording_folder: Path, killed_ns: int) -> float:
    """From the last set that is whole, with its scan and pose, to the kill."""
    recording = stereorig.open_recording(recording_folder)
    last = next(each for each in reversed(recording) if each.complete and each.pose is not None)
    assert len(last.scan) and len(last.images.values()) == len(recording.cameras)
    return (killed_ns - last.time_ns) / 1e9


def crash(rig: Path, after_s: float) -> tuple[float, float]:
    with TemporaryDirectory(dir=".") as name:
        folder, out = Path(name), Path(name, "out")
        with subprocess.Popen([sys.executable, __file__, rig, "--record", folder]) as recorder:
            while not out.exists():
                time.sleep(0.02)
            time.sleep(after_s)
            killed_ns = time.time_ns()
            recorder.kill()
        killed_s = missing_s(out, killed_ns)
        lines = (line.split(" ", 1) for line in (folder / "synced").read_text().splitlines())
        synced = {file: int(size) for size, file in lines}
        for segment in out.glob("*.mcap"):
            os.truncate(segment, synced.get(segment.name, 0))
        return killed_s, missing_s(out, killed_ns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rig", type=Path)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--record", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.record:
        record(arguments.rig, arguments.record)
        return
    moments = random.Random(0)
    losses_s = np.array([crash(arguments.rig, moments.uniform(1, 2.5)) for _ in range(arguments.kills)])
    for what, column in zip(("kill -9", "power cut"), losses_s.T, strict=True):
        print(
            f"{what}: all {len(column)} open; {np.median(column):.2f} s missing, {column.max():.2f} s at most"
        )


if __name__ == "__main__":
    main()
