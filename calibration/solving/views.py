"""Views of a board, and choosing a varied few from many."""

from collections.abc import Mapping
from itertools import combinations_with_replacement

import numpy as np

from calibration.boards.boards import Board
from calibration.boards.detection import Detection
from foundation.arrays import Floats

Views = dict[int, dict[str, Detection]]
"""By frame number, then by the name of each camera that saw the board."""

VIEWS_A_CAMERA = 30
_LEAST_BUDGET = 60
_SAME_VIEW = 0.004  # of the image's diagonal: a board that moved less stood still


def seen_by(views: Views, *cameras: str) -> Views:
    """The views that all of `cameras` share, without the other cameras."""
    return {
        frame: {name: view[name] for name in cameras}
        for frame, view in views.items()
        if all(name in view for name in cameras)
    }


def choose_views(views: Views, board: Board, sizes_px: Mapping[str, tuple[int, int]]) -> Views:
    """Distinct views, each the least like those chosen before it.

    A still board counts once: its repeats would shrink the uncertainty and add no knowledge.
    """
    frames = list(views)
    distances = {name: _distances(views, name, board) / np.hypot(*size) for name, size in sizes_px.items()}
    # Pairs count beside single cameras, so that the views which link cameras are the first to be kept.
    groups = [np.maximum(distances[a], distances[b]) for a, b in combinations_with_replacement(sizes_px, 2)]
    novelty = np.array([np.where(np.isnan(group.diagonal()), 0.0, 1.0) for group in groups])
    chosen: list[int] = []
    while len(chosen) < max(_LEAST_BUDGET, VIEWS_A_CAMERA * len(sizes_px)) and novelty.any():
        chosen.append(int(novelty.sum(axis=0).argmax()))
        novelty = np.fmin(novelty, [group[chosen[-1]] for group in groups])
        novelty[novelty < _SAME_VIEW] = 0
    return {frames[index]: views[frames[index]] for index in sorted(chosen)}


def _distances(views: Views, camera: str, board: Board) -> Floats:
    """How far the board's outline moved between any two views; NaN where the camera missed either."""
    outer = [0, board.columns - 1, -board.columns, -1]
    pixels = np.full((len(views), len(board.corners), 2), np.nan)
    for index, view in enumerate(views.values()):
        if camera in view:
            pixels[index, view[camera].ids] = view[camera].pixels
    moves = [pixels[:, None, outer] - pixels[None, :, turn[outer]] for turn in board.turns]
    return np.linalg.norm(moves, axis=-1).max(axis=-1).min(axis=0)
