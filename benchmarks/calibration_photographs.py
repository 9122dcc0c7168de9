"""Left-out error on real photographs, beside OpenCV's: python benchmarks/calibration_photographs.py DATA/boards

Lenses come from the even views and score the odd ones, then the reverse. Every view and corner is scored.
"""

import argparse
from pathlib import Path

import numpy as np

import stereorig
from calibration.solving.adjustment import Adjusted, Estimate, adjust, adjust_unfolded, rms
from calibration.solving.residuals.corners import lens_block
from calibration.solving.residuals.shape import BoardShape, board_shape
from calibration.solving.solution import solve_cameras
from calibration.solving.trust.left_out import left_out_misses
from calibration.solving.views import Views, seen_by
from foundation.progress import no_progress
from rig.jobs.board_search import search_for_board

# The files, the board, and OpenCV's left-out error by camera, from SOURCES.md.
SETS = {
    "opencv-stereo/{}*.jpg": ("chessboard:9x6:25mm", {"left": 0.198, "right": 0.210}),
    "charuco-4cam/{}/*.jpg": (
        "charuco:8x11:24mm:18.75mm:4X4_1000",
        {"back": 0.206, "mid": 0.165, "side": 0.445, "top": 0.171},
    ),
    "aprilgrid-euroc/*_{}.jpg": ("aprilgrid:6x6:88mm:0.3", {"0": 0.393, "1": 0.373}),
    "chessboard-3cam-mixed/*/{}.jpg": (
        "chessboard:7x10:22.564mm",
        {"stereo_l": 0.547, "stereo_r": 1.680, "depth_cam_color": 1.586},
    ),
    "fisheye/*.jpg": ("chessboard:8x6:32.5mm", {"eye": 0.386}),  # the better of its two RMS on all views
    "circles-symmetric/*.png": ("circles:5x6:10mm", {"long": 0.493}),
}
SPLITS = 12


def alone_px(joint: Adjusted, views: Views, name: str, shape: BoardShape) -> float:
    """With no help from the other cameras."""
    own = seen_by(views, name)
    start = Estimate({name: joint.cameras[name]}, joint.T_rig_board, shape)
    return rms(np.concatenate(list(left_out_misses(start, own, adjust_unfolded)[name].values())))


def halves_agreeing(joint: Adjusted) -> float:
    """How often fx, fy, cx and cy from two random halves of the views agree within their 95 % interval."""
    rng, shots, scores = np.random.default_rng(0), list(joint.views), []
    for _ in range(SPLITS):
        order = rng.permutation(len(shots))
        a, b = (adjust(joint, {shots[i]: joint.views[shots[i]] for i in order[k::2]}) for k in (0, 1))
        for name in joint.cameras:
            variances = (a.fit.covariance(lens_block(name)) + b.fit.covariance(lens_block(name))).diagonal()
            scores.append(
                ((a.cameras[name].intrinsics - b.cameras[name].intrinsics) / np.sqrt(variances))[:4]
            )
    return float(np.mean(np.abs(scores) < 1.96))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boards", type=Path)
    folder, ratios = parser.parse_args().boards, []
    print(f"{'':20} {'model':9} {'rig':>6} {'alone':>6} {'flat':>6} {'OpenCV':>6}")
    for pattern, (text, theirs) in SETS.items():
        board = stereorig.parse_board(text)
        with stereorig.open_recording(
            [f"c_{name}={folder / pattern.format(name)}" for name in theirs]
        ) as recording:
            search = search_for_board(recording, board, None, None, no_progress)
        try:
            solution = solve_cameras(search.views, board, search.sizes_px)
        except stereorig.Refusal as refusal:
            print(f"{pattern}: {refusal}")
            continue
        joint, rows = solution.joint, []
        assert not any(each.rejected_frames for each in solution.evidence.values())
        baselines = ", ".join(
            f"{p.baseline_m * 1e3:.2f} ± {p.baseline_std_m * 1e3:.2f}" for p in solution.pairs[:3]
        )
        print(f"{pattern}: halves agree {halves_agreeing(joint):.0%} of the time; baselines, mm: {baselines}")
        for (name, evidence), opencv in zip(solution.evidence.items(), theirs.values(), strict=True):
            shapes = (board_shape(shape, board.corners) for shape in (joint.shape.name, "flat"))
            ours = [evidence.left_out_px, *(alone_px(joint, search.views, name, shape) for shape in shapes)]
            print(f"  {name[2:]:18} {evidence.model:9}", *(f"{each:6.3f}" for each in (*ours, opencv)))
            rows.append(np.divide(ours, opencv))
        ratios.append(np.mean(rows, axis=0))
    print(
        "Below OpenCV, in the mean over sets: rig {:.0%}, alone {:.0%}, flat {:.0%}".format(
            *1 - np.mean(ratios, axis=0)
        )
    )


if __name__ == "__main__":
    main()
