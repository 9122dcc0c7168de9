"""GuideNet: what it scores on real pairs, how long it takes, and the paper's table of filters for each guide."""

import argparse
import time
from pathlib import Path

import numpy as np
from drive_labels import AT, TURNS, counts
from matching_pairs import bad_pixels, real_pairs

import stereorig
from labeling.drive import job
from labeling.drive.running.tuning import tuned_guide
from rig.simulation.films import Film, street_journey

ROWS = "stages/single", "stages/fused", "stages/primary", "stages/secondary", "disparity"


def score(what, network, data):
    for name, (left, right, truth, _) in real_pairs(data, colour=True).items():
        *_, d1, mean_px, _ = bad_pixels(network.match(left, right).disparity, truth)
        print(f"{what}, {name}: D1 {d1:.2f} %, mean error {mean_px:.2f} px", flush=True)


def speed(data):
    (left, right, *_), network, times_s = (
        real_pairs(data, True)["KITTI 000046_10"],
        stereorig.GuideNetwork(),
        [],
    )
    for _ in range(30):
        started_s = time.perf_counter()
        network.match(left, right)
        times_s.append(time.perf_counter() - started_s)
    print(f"A KITTI frame in {np.median(times_s) * 1000:.0f} ms")


def tuned(drive, frames, out):
    """The network that `label drive --guide net` makes."""
    if not (out / "guidenet.onnx").exists():
        job.tuned_guide, settings = tuned_guide, stereorig.LabelSettings(guide="net")
        stereorig.label_drive(drive, out, None, frames, settings, verify=False, overwrite=True)
    return out / "guidenet.onnx"


def table(name, drive, truths, network, out):
    """`truths` has, for each frame's number, its disparity, the pixels to score and those of vehicles."""
    job.tuned_guide = lambda *_: (
        network
    )  # one fine-tuning, on the whole drive, serves both guides that use it
    for guide in ("sgm", "net", "both"):
        settings = stereorig.LabelSettings(guide=guide, stages=True)
        dataset = stereorig.label_drive(
            drive, out, None, ",".join(map(str, truths)), settings, verify=False, overwrite=True
        )
        totals = {}
        for row in (each for each in ROWS if (out / each).exists()):
            for number, (truth, *masks) in truths.items():
                labels = stereorig.read_disparity(
                    out / row / f"{number:010d}.png", dataset.summary["disparity_scale"]
                )
                totals[row] = totals.get(row, 0) + np.array([counts(labels, truth, each) for each in masks])
        for row, (whole, *moving) in totals.items():
            vehicles = "".join(f", {each[1] / each[0]:.2%} on moving vehicles" for each in moving)
            pixels = whole[0] / totals[ROWS[0]][0, 0]
            print(
                f"{name}, {guide:4} {row:16} {pixels:5.2f} x, {whole[1] / whole[0]:.2%} correct{vehicles}",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "work", type=Path, help="a folder for the fine-tuned networks, which later runs reuse"
    )
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--parts", default="shipped,speed,kitti,simulated")
    options = parser.parse_args()
    data, work = options.data, options.work
    if "shipped" in options.parts:
        score("Shipped", stereorig.GuideNetwork(), data)
    if "speed" in options.parts:
        speed(data)
    if "kitti" in options.parts:
        drive = stereorig.open_recording(data / "kitti/raw/2011_09_26/2011_09_26_drive_0005_sync")
        score("Fine-tuned", stereorig.GuideNetwork(network := tuned(drive, None, work / "kitti")), data)
        truth = stereorig.read_disparity(data / "kitti/stereo2015/training/disp_noc_0/000003_10.png")
        table("KITTI 59", drive, {59: (truth, np.isfinite(truth))}, network, work / "out")
    for seed, speed_mps in ((13, 15), (14, 25)) if "simulated" in options.parts else ():
        film = Film(street_journey(speed_mps, seed), (1762, 800))
        drive, frames = film.recording(TURNS), ",".join(map(str, AT))
        truths = {turn: (truth, True, moving) for turn in AT for truth, moving in [film.disparity(turn)]}
        table(f"{speed_mps} m/s", drive, truths, tuned(drive, frames, work / f"street-{seed}"), work / "out")
