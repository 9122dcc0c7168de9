"""Find a chessboard beside OpenCV's two detectors, on rendered Bayer frames: python benchmarks/board_detection.py

With --photographs DATA/boards it takes real ones, resized.
Times are processor times on one thread, and the detectors take each frame in turn.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from calibration.boards.boards import Board, parse_board
from calibration.boards.detection import detect_board
from calibration.geometry import invert, transform_points
from foundation.arrays import Floats, Pixels
from rig.recordings.pixels import to_grey
from rig.simulation.world.mounts import BOARD_HOLD_S, BOARD_SPEC, true_calibration
from rig.simulation.world.scenes import make_scene

BOARD = parse_board(BOARD_SPEC)
SIZES = {"2.3": (1920, 1200), "12": (4096, 3000)}
CONVERGED = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 30, 1e-3)


def with_stereorig(grey: Pixels, board: Board) -> Floats | None:
    found = detect_board(grey, board)
    return None if found is None else found.pixels


def with_classic(grey: Pixels, board: Board) -> Floats | None:
    found, corners = cv2.findChessboardCorners(grey, (board.columns, board.rows))
    return (
        np.reshape(cv2.cornerSubPix(grey, corners, (5, 5), (-1, -1), CONVERGED), (-1, 2)) if found else None
    )


def with_sb(grey: Pixels, board: Board) -> Floats | None:
    found, corners = cv2.findChessboardCornersSB(grey, (board.columns, board.rows))
    return np.reshape(corners, (-1, 2)) if found else None


DETECTORS: dict[str, Callable[[Pixels, Board], Floats | None]] = {
    "stereorig": with_stereorig,
    "classic + cornerSubPix": with_classic,
    "findChessboardCornersSB": with_sb,
}


def frames(scene_name: str, size: tuple[int, int], count: int) -> list[tuple[Pixels, Floats | None]]:
    """Grey frames, each with its true corners if it shows the board."""
    scene = make_scene(scene_name, true_calibration({"left": size}, None, None, 1), 1)
    made = []
    for view in range(count):
        time_s, truth = view * (BOARD_HOLD_S if scene_name == "board" else 1.0), None
        if scene_name == "board":
            T_cam_board = invert(scene.T_world_sensor("left", time_s)[0]) @ scene.T_world_movers(time_s)[0]
            truth = scene.calibration.cameras["left"].project(transform_points(T_cam_board, BOARD.corners))
        made.append((to_grey(scene.photograph("left", time_s, "rggb", 8), "rggb", 8), truth))
    return made


def photographs(folder: Path, megapixels: float, count: int) -> list[tuple[Pixels, Floats | None]]:
    """Of the real sets, this is the classic detector's best case."""
    paths = sorted(folder.glob("chessboard-3cam-mixed/*/*.jpg"))
    made: list[tuple[Pixels, Floats | None]] = []
    for path in paths[:count]:
        grey = np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
        scale = np.sqrt(megapixels * 1e6 / grey.size)
        way = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        made.append((cv2.resize(grey, None, fx=scale, fy=scale, interpolation=way), None))
    return made


def compare(title: str, images: list[tuple[Pixels, Floats | None]], board: Board = BOARD) -> None:
    with_stereorig(images[0][0], board)  # loads the compiled loops
    seconds = dict.fromkeys(DETECTORS, 0.0)
    misses: dict[str, list[Floats]] = {name: [] for name in DETECTORS}
    for grey, truth in images:
        for name, detect in DETECTORS.items():
            start = time.process_time()
            pixels = detect(grey, board)
            seconds[name] += time.process_time() - start
            if pixels is not None:
                known = np.full((1, 2), np.nan) if truth is None else truth
                misses[name].append(np.linalg.norm(pixels[:, None] - known, axis=2).min(axis=1))
    print(title)
    for name, found in misses.items():
        rms_px = np.sqrt(np.mean(np.concatenate(found) ** 2)) if found else np.nan
        error = f", {rms_px:.4f} px RMS from the truth" if np.isfinite(rms_px) else ""
        print(
            f"  {name:24} {1000 * seconds[name] / len(images):7.1f} ms, {seconds[name] / seconds['stereorig']:5.1f} x, "
            f"found {len(found)} of {len(images)}{error}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=4)
    parser.add_argument("--megapixels", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--photographs", type=Path)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for size in arguments.megapixels:
        if arguments.photographs:
            images = photographs(arguments.photographs, float(size), arguments.frames)
            compare(f"{size} Mpx, real photographs", images, parse_board("chessboard:7x10:22.564mm"))
            continue
        compare(f"{size} Mpx, {BOARD} in view", frames("board", SIZES[size], arguments.frames))
        compare(f"{size} Mpx, a street with no board", frames("street", SIZES[size], arguments.frames))


if __name__ == "__main__":
    main()
