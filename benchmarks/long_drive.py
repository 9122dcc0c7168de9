"""A long drive with tiny images on the virtual clock: python benchmarks/long_drive.py --hours 1

Gives the recorder's memory, the trigger's error against the truth, and the time to open the recording.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

import stereorig
from rig.recorder.controls import Controls, Status
from rig.recorder.session import record_with
from rig.simulation.devices.camera import Shot
from rig.simulation.footage import LoopedFootage
from rig.simulation.rigs import simulated_vehicle
from rig.simulation.virtual import VirtualHardware

WIDTH_PX, HEIGHT_PX = 32, 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=1)
    seconds = parser.parse_args().hours * 3600
    rig = simulated_vehicle(width_px=WIDTH_PX)
    grey, wall = np.full((1, HEIGHT_PX, WIDTH_PX), 80, np.uint8), np.full((1, 2083, 64), 5000, np.uint16)
    arrays = {"left": grey, "right": grey, ".distances": wall, ".intensities": wall.astype(np.uint8)}
    hardware = VirtualHardware(rig, LoopedFootage(arrays))
    # Filled beforehand, so that the benchmark's own notes do not pass for a leak.
    exposures_s, memory, process = np.full(round(seconds * 11), np.nan), {}, psutil.Process()

    def exposed(camera: str, shot: Shot) -> None:
        exposures_s[shot.triggers] = (shot.start_ns + shot.exposure_ns / 2) / 1e9

    def watch(status: Status) -> None:
        if (tenth := int(status.elapsed_s / seconds * 10)) not in memory:
            memory[tenth] = process.memory_info().rss

    hardware.on_exposure = exposed
    with TemporaryDirectory(dir=".") as folder:
        out = Path(folder, "drive")
        record_with(hardware, rig, out, seconds, controls=Controls(on_status=watch))
        print("Memory at each tenth, MB:", *(round(size / 1e6) for size in memory.values()))
        errors_s = hardware.scenario.phase_error_s(exposures_s[np.isfinite(exposures_s)][30:], 0.0)
        sizes_ms = np.percentile(np.abs(errors_s), [50, 99, 100]) * 1000
        print("Mid-exposure to beam, ms: median {:.4f}, 99 % {:.4f}, worst {:.4f}".format(*sizes_ms))
        opening = f"import stereorig; stereorig.open_recording({str(out)!r})[-1].pose"
        for what, command in (
            ("Python, cold", ["-c", opening]),
            ("`info`, cold", ["-m", "launch", "info", out]),
        ):
            started_s = time.perf_counter()
            subprocess.run([sys.executable, *command], check=True, capture_output=True)
            print(f"{what}: {time.perf_counter() - started_s:.2f} s")
        stereorig.open_recording(out)
        started_s = time.perf_counter()
        recording = stereorig.open_recording(out)
        print(f"Opening {len(recording):,} frame sets: {time.perf_counter() - started_s:.2f} s")
        print(stereorig.describe_recording(recording).verdict)


if __name__ == "__main__":
    main()
