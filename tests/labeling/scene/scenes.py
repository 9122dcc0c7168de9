"""A tiny scene that needs no ray casting: a square before a wall, under random textures."""

import cv2
import numpy as np

import stereorig
from calibration.calibration import Calibration
from calibration.cameras import Camera
from calibration.geometry import make_transform

WIDTH, HEIGHT, FOCAL_PX, BASELINE_M = 160, 96, 200.0, 0.1
WALL_PX, SQUARE_PX = 10, 24
SQUARE = np.s_[30:70, 80:120]


def parallel_pair(cx=79.5):
    K = np.array([[FOCAL_PX, 0, cx], [0, FOCAL_PX, 47.5], [0, 0, 1]])
    return Calibration(
        {
            name: Camera("opencv", (WIDTH, HEIGHT), K, np.zeros(5), make_transform(np.eye(3), (x_m, 0, 0)))
            for name, x_m in (("left", 0), ("right", BASELINE_M))
        }
    )


def textured_pairs(count=10):
    random = np.random.default_rng(0)
    for _ in range(count):
        wall, square = (
            cv2.GaussianBlur(random.uniform(-120, 380, (HEIGHT, WIDTH + WALL_PX, 3)), (0, 0), 1).clip(0, 255)
            for _ in range(2)
        )
        left, right = wall[:, :WIDTH].copy(), wall[:, WALL_PX:].copy()
        left[SQUARE] = right[30:70, 80 - SQUARE_PX : 120 - SQUARE_PX] = square[SQUARE]
        yield [
            (each + random.normal(0, 1, each.shape)).clip(0, 255).astype(np.uint8) for each in (left, right)
        ]


def loose_scene(folder, pairs=None, suffix=".png"):
    """Writes the files, and gives the arguments that name them."""
    folder.mkdir(parents=True)
    for number, pair in enumerate(pairs or textured_pairs()):
        for side, image in zip("lr", pair, strict=True):
            cv2.imwrite(str(folder / f"{side}{number}{suffix}"), image)
    return [f"left={folder}/l*", f"right={folder}/r*"]


def label(patterns, out, calibration=None, settings=None, **options):
    with stereorig.open_recording(patterns) as recording:
        return stereorig.label_scenes(recording, out, calibration or parallel_pair(), settings, **options)[0]
