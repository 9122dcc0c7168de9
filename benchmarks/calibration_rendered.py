"""Error against the truth on rendered images, beside OpenCV: python benchmarks/calibration_rendered.py

The vehicle's two cameras see a board that is bent by 1 mm, through blur, a Bayer mosaic and noise.
"""

import argparse

import cv2
import numpy as np
from calibration_scenes import SIZE_PX, Photographer, board_poses, vehicle_cameras

import stereorig
from calibration.boards.boards import Board
from calibration.cameras import Camera
from calibration.geometry import invert, make_transform
from calibration.solving.trust.projection import pixel_grid, projection_difference
from foundation.arrays import Pixels
from rig.recordings.pixels import to_grey
from rig.recordings.recording import FrameTable, Recording
from rig.recordings.streams import CameraStream
from rig.simulation.world.mounts import BOARD_SPEC


def with_stereorig(frames: dict[str, list[Pixels]], board: Board) -> dict[str, Camera]:
    times = np.arange(len(frames["left"]))
    streams = {name: CameraStream(times, stack.__getitem__, bayer="rggb") for name, stack in frames.items()}
    recording = Recording(
        "rendered", "memory", (), FrameTable(times, times, dict.fromkeys(frames, times)), streams
    )
    return stereorig.calibrate_cameras(recording, board).calibration.cameras


def with_opencv(frames: dict[str, list[Pixels]], board: Board) -> dict[str, Camera]:
    """findChessboardCorners, cornerSubPix, calibrateCamera with five coefficients, then stereoCalibrate."""
    stop = cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 30, 1e-3
    pairs = []
    for raw_pair in zip(*frames.values(), strict=True):
        greys = [to_grey(raw, "rggb", 8) for raw in raw_pair]
        found = [cv2.findChessboardCorners(grey, (board.columns, board.rows)) for grey in greys]
        if all(seen for seen, _ in found):
            pairs.append(
                [
                    cv2.cornerSubPix(g, c, (5, 5), (-1, -1), stop)
                    for g, (_, c) in zip(greys, found, strict=True)
                ]
            )
    points, (left, right) = [board.corners.astype(np.float32)] * len(pairs), zip(*pairs, strict=True)
    first, second = (cv2.calibrateCamera(points, side, SIZE_PX, None, None)[1:3] for side in (left, right))
    R, t = cv2.stereoCalibrate(points, left, right, *first, *second, SIZE_PX, flags=cv2.CALIB_FIX_INTRINSIC)[
        5:7
    ]
    return {
        "left": Camera("opencv", SIZE_PX, *first, np.eye(4)),
        "right": Camera("opencv", SIZE_PX, *second, invert(make_transform(R, t))),
    }


def errors(found: dict[str, Camera], truth: dict[str, Camera]) -> tuple[float, float, float]:
    """Projection error over the whole image, RMS and median, with rotation taken out; and the baseline's."""
    pixels = pixel_grid(SIZE_PX).reshape(-1, 2)
    distances = np.concatenate([projection_difference(found[name], truth[name], pixels) for name in truth])
    ours, true = (np.linalg.norm(cameras["right"].T_rig_sensor[:3, 3]) for cameras in (found, truth))
    return float(np.sqrt(np.mean(distances**2))), float(np.median(distances)), 1000 * abs(float(ours - true))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rigs", type=int, default=5)
    parser.add_argument("--views", type=int, default=30)
    parser.add_argument("--bend-mm", type=float, default=1.0)
    options = parser.parse_args()
    board, rows = stereorig.parse_board(BOARD_SPEC), []
    line = "{:>6}  RMS {:.3f} ({:.3f}) px  median {:.3f} ({:.3f}) px  baseline {:.3f} ({:.3f}) mm"
    print("Errors against the truth. OpenCV's are in brackets.")
    for seed in range(options.rigs):
        truth = vehicle_cameras(seed)
        poses, frames = board_poses(truth, board, options.views, np.random.default_rng(seed)), {}
        for index, (name, camera) in enumerate(truth.items()):
            photographer = Photographer(camera, board, options.bend_mm / 1000)
            frames[name] = [photographer.photograph(T, [seed, index, view]) for view, T in enumerate(poses)]
        rows.append(
            np.transpose([errors(run(frames, board), truth) for run in (with_stereorig, with_opencv)])
        )
        print(line.format(f"rig {seed}", *rows[-1].ravel()), flush=True)
    mean = np.mean(rows, axis=0)
    print(line.format("mean", *mean.ravel()))
    print("Ours over OpenCV's: RMS {:.2f}, median {:.2f}, baseline {:.2f}".format(*mean[:, 0] / mean[:, 1]))


if __name__ == "__main__":
    main()
