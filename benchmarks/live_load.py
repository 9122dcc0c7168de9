"""Record a simulated rig in real time, and watch the recorder: python benchmarks/live_load.py RIG.toml

The recorder's process also plays the cameras, so its figures include theirs. The recording is deleted.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

SETTLING_S = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rig", type=Path)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--rate-hz", type=float, help="trigger with gps-clock at this rate instead")
    parser.add_argument("--compact", action="store_true")
    parser.add_argument("--folder", type=Path, default=Path(), help="on the disk to be tried")
    arguments = parser.parse_args()
    text = arguments.rig.read_text() + '[recording]\nimages = "compact"\n' * arguments.compact
    if arguments.rate_hz:
        text = re.sub(r"mode = .*\nrate_hz = .*", f'mode = "gps-clock"\nrate_hz = {arguments.rate_hz}', text)
    with TemporaryDirectory(dir=arguments.folder) as folder:
        Path(folder, "rig.toml").write_text(text)
        summary, samples = record(Path(folder), arguments.seconds)
        stored_bytes = sum(path.stat().st_size for path in Path(folder, "out").iterdir())
    times_s, cpu_s, memory = samples[SETTLING_S:-2].T
    print(
        *(f["text"] for f in summary["check"]["findings"] if "writes" in f["text"] or f["level"] == "failure")
    )
    print(f"{summary['frame_sets']} frame sets, {stored_bytes / 1e9:.1f} GB. {summary['verdict']}")
    print(*(gap["text"] for gap in summary["gaps"][:10]), sep="\n")
    print(f"Exposure to beam, ms: {summary['phase_error_ms']}")
    print(f"Processor: {(cpu_s[-1] - cpu_s[0]) / (times_s[-1] - times_s[0]):.1%} of one core")
    fifths = ", ".join(f"{np.median(part) / 1e6:.0f}" for part in np.array_split(memory, 5))
    print(f"Memory, MB: {fifths} in each fifth; {memory.max() / 1e6:.0f} at most")


def record(folder: Path, seconds: float) -> tuple[dict, np.ndarray]:
    command = [
        sys.executable,
        "-m",
        "launch",
        "record",
        folder / "rig.toml",
        folder / "out",
        "--force",
        "--json",
    ]
    with (folder / "summary.json").open("w") as summary:
        recorder = psutil.Popen([*command, f"--seconds={seconds}"], stdout=summary, stderr=subprocess.DEVNULL)
        samples = []
        while recorder.poll() is None:
            if (folder / "out").exists():
                samples.append((time.monotonic(), sum(recorder.cpu_times()[:2]), recorder.memory_info().rss))
            time.sleep(1)
    return json.loads((folder / "summary.json").read_text()), np.array(samples)


if __name__ == "__main__":
    main()
