"""Decoding and solving on real Gray codes: python benchmarks/projector_calibration.py DATA/structured-light

The table of `procam-graycode` has five poses. The pictures of the first test the decoder, and all five the solver.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

import stereorig
from calibration.boards.detection import Detection
from calibration.geometry import invert
from calibration.projectors.decoding import decode_corners
from calibration.solving.adjustment import Adjusted, adjust, rms
from calibration.solving.solution import solve_cameras
from calibration.solving.views import Shot, Views
from foundation.arrays import Floats

BOARD = stereorig.parse_board("chessboard:9x7:75mm")
SIZES_PX = {"camera": (1280, 1024), "projector": (1024, 768)}


def decode(folder: Path, table: Floats) -> None:
    pictures = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(folder.glob("*.png"))]
    for factor in (1, 2, 4):
        *codes, white, black = (
            cv2.resize(each, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
            for each in pictures
        )
        found = stereorig.detect_board(white, BOARD)
        corners = decode_corners(found, white, black, iter(codes), SIZES_PX["projector"]).corners
        gaps = np.linalg.norm(corners.pixels[:, None] - table[:, 6:], axis=2).min(axis=1)
        print(
            f"Pictures at 1/{factor}: {len(gaps)} corners, {np.sqrt(np.mean(gaps**2)):.3f} px RMS from the table"
        )


def stereo_rms_px(fitted: Adjusted) -> float:
    """As `stereoCalibrate` gives it: over the corners of both devices."""
    return rms(np.concatenate([each for misses in fitted.misses_px.values() for each in misses.values()]))


def solve(poses: Floats) -> None:
    ids = np.arange(poses.shape[1])
    views: Views = {
        Shot(at): {"camera": Detection(ids, pose[:, 4:6]), "projector": Detection(ids, pose[:, 6:])}
        for at, pose in enumerate(poses)
    }
    for shapes in (("bent", "warped"), ("flat",)):
        solution = solve_cameras(views, BOARD, SIZES_PX, shapes=shapes)
        K, T = solution.cameras["projector"].K, invert(solution.cameras["projector"].T_rig_sensor)
        print(
            f"Board {solution.joint.shape.name}: stereo RMS {stereo_rms_px(adjust(solution.joint, views)):.3f} px "
            f"over every corner; projector fx {K[0, 0]:.0f}, "
            f"centre {K[:2, 2].round()}, {1000 * np.linalg.norm(T[:3, 3]):.0f} mm from the camera"
        )


if __name__ == "__main__":
    root = Path(sys.argv[1]) / "procam-graycode"
    reference = np.loadtxt(root / "reference_corners.csv", delimiter=",", skiprows=1).reshape(5, 63, 8)
    decode(root / "capture_0", reference[0])
    solve(reference)
