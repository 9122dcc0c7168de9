"""How often the truth lies in the stated 95 % intervals: python benchmarks/calibration_intervals.py

Each solve is the whole default one, choice of model included, on a new rig with new poses and a bent board.
"""

import argparse

import numpy as np
from calibration_scenes import SIZE_PX, board_poses, noisy_views, vehicle_cameras

import stereorig
from calibration.solving.solution import solve_cameras
from rig.simulation.world.mounts import BOARD_SPEC


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--solves", type=int, default=200)
    parser.add_argument("--views", type=int, default=20)
    options = parser.parse_args()
    board, scores = stereorig.parse_board(BOARD_SPEC), []
    for seed in range(options.solves):
        truth, rng = vehicle_cameras(seed), np.random.default_rng(seed)
        views = noisy_views(truth, board, board_poses(truth, board, options.views, rng), rng, bend_m=0.001)
        solution = solve_cameras(views, board, dict.fromkeys(truth, SIZE_PX))
        row = {
            f"{name} {key}": (solution.cameras[name].intrinsics[i] - camera.intrinsics[i]) / std
            for name, camera in truth.items()
            for i, (key, std) in enumerate(solution.evidence[name].std_px.items())
        }
        pair, baseline_m = solution.pairs[0], np.linalg.norm(truth["right"].T_rig_sensor[:3, 3])
        scores.append(row | {"baseline": (pair.baseline_m - baseline_m) / pair.baseline_std_m})
    for key in scores[0]:
        print(f"{key:>9}: {np.mean([abs(row[key]) < 1.96 for row in scores]):.1%}")


if __name__ == "__main__":
    main()
