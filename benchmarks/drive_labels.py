"""How right drive labels are: on KITTI's frame 59, and on simulated drives that nothing was tuned to."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import stereorig
from rig.simulation.films import Film, street_journey
from rig.simulation.journeys import Journey
from rig.simulation.world.roads import highway, straight_route

STAGES = "single", "fused", "primary", "completed"
TURNS, AT = range(70, 104), (75, 79, 83)


def counts(labels, truth, scored):
    """Labels, correct ones by KITTI's D1 rule, and those within 1 px."""
    known = np.isfinite(labels) & scored
    errors = np.abs(labels - truth)[known]
    return np.array(
        [known.sum(), ((errors <= 3) | (errors <= 0.05 * truth[known])).sum(), (errors <= 1).sum()]
    )


def maps(recording, frames, verify):
    """For each frame, our labels and the paper's stages."""
    with tempfile.TemporaryDirectory() as folder:
        out, settings = Path(folder, "out"), stereorig.LabelSettings(stages=True)
        scale = stereorig.label_drive(recording, out, None, frames, settings, verify=verify).summary[
            "disparity_scale"
        ]
        for frame in stereorig.open_dataset(out).frames:
            stages = {
                each: stereorig.read_disparity(out / "stages" / each / f"{frame.stem}.png", scale)
                for each in STAGES
            }
            yield int(frame.stem), {**stages, "ours": frame.disparity()}


def kitti(data):
    drive = stereorig.open_recording(data / "kitti/raw/2011_09_26/2011_09_26_drive_0005_sync")
    truth = stereorig.read_disparity(data / "kitti/stereo2015/training/disp_noc_0/000003_10.png")
    ((_, found),) = maps(drive, "59", verify=True)
    for name, labels in found.items():
        known, correct, close = counts(labels, truth, np.isfinite(truth))
        share = known / np.isfinite(truth).sum()
        print(
            f"KITTI 59 {name:10} {share:6.1%} labelled, {correct / known:.2%} correct, {close / known:.1%} in 1 px"
        )


def simulated(name, journey):
    film, totals = Film(journey, (1762, 800)), {}
    for turn, found in maps(film.recording(TURNS), ",".join(map(str, AT)), verify=False):
        truth, moving = film.disparity(turn)
        for stage, labels in found.items():
            totals[stage] = totals.get(stage, 0) + np.array(
                [counts(labels, truth, each) for each in (True, moving)]
            )
    for stage in ("primary", "ours"):
        whole, moving = (
            f"{total[0] / max(single[0], 1):.1f} x one scan, {total[1] / max(total[0], 1):.2%} correct"
            for total, single in zip(totals[stage], totals["single"], strict=True)
        )
        print(f"{name:16} {stage:8} {whole}; on {totals[stage][1, 0]:,} moving pixels {moving}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seed", type=int, default=11)
    arguments = parser.parse_args()
    kitti(arguments.data)
    for seed, speed_mps in enumerate((3, 8, 15, 25), arguments.seed):
        simulated(f"street {speed_mps} m/s", street_journey(speed_mps, seed))
    simulated("highway 25 m/s", Journey(highway(seed, 25), straight_route(25), imu_errors=10, seed=seed))
