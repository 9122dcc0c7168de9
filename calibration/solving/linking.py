"""Places the cameras on one rig through the views they share, and makes their corner numbers agree."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import permutations, product

import numpy as np

from calibration.boards.boards import Board
from calibration.geometry import invert, make_transform, nearest_rotation
from calibration.solving.adjustment import Estimate
from calibration.solving.residuals.shape import BoardShape
from calibration.solving.views import Views, seen_by
from foundation.arrays import Floats
from foundation.errors import Refusal

LEAST_SHARED_VIEWS = 2  # one alone cannot show which way up a board is, nor that two files belong together
_MOST_OFFERS = 24


def link_cameras(
    alone: Mapping[str, Estimate], views: Views, board: Board, shape: BoardShape
) -> tuple[Estimate, Views]:
    """A first estimate of the rig, and the views renumbered so that an id is one physical corner."""
    turns = _turn_transforms(board)
    T_cam_board = {name: fit.T_rig_board for name, fit in alone.items()}
    shared = Counter(pair for view in views.values() for pair in permutations(view, 2))
    T_rig_cam = {next(iter(alone)): np.eye(4)}
    while len(T_rig_cam) < len(alone):
        placed, new = _strongest_link(shared, list(T_rig_cam), list(alone))
        shots = list(seen_by(views, placed, new))
        T_placed_board, T_new_board = (
            np.array([T_cam_board[name][shot] for shot in shots]) for name in (placed, new)
        )
        T_rig_cam[new] = T_rig_cam[placed] @ _relative_pose(T_placed_board, T_new_board, turns)

    T_rig_board, agreed = {}, {}
    for shot, view in views.items():
        estimates = {name: T_rig_cam[name] @ T_cam_board[name][shot] for name in view}
        T_rig_board[shot] = pose = estimates[max(view, key=lambda name: len(view[name]))]
        agreed[shot] = {
            name: replace(found, ids=board.turns[_gap(pose @ turns, estimates[name]).argmin()][found.ids])
            for name, found in view.items()
        }
    cameras = {name: fit.cameras[name].changed(T_rig_sensor=T_rig_cam[name]) for name, fit in alone.items()}
    return Estimate(cameras, T_rig_board, shape), agreed


def _strongest_link(
    shared: Counter[tuple[str, str]], placed: list[str], cameras: list[str]
) -> tuple[str, str]:
    others = [name for name in cameras if name not in placed]
    best = max(product(placed, others), key=lambda pair: shared[pair])
    if shared[best] < LEAST_SHARED_VIEWS:
        raise Refusal(
            f"Nothing links {', '.join(others)} to {', '.join(placed)}: they share {shared[best]} of the "
            f"{LEAST_SHARED_VIEWS} views needed. Hold the board where two cameras see it at once, "
            "in several poses."
        )
    return best


def _turn_transforms(board: Board) -> Floats:
    """For each of the board's turns, the transform that takes corner i to corner turn[i]."""
    middle = board.corners.mean(axis=0)
    centred = board.corners - middle
    rotations = np.array([nearest_rotation(centred[turn].T @ centred) for turn in board.turns])
    return make_transform(rotations, middle - rotations @ middle)


def _relative_pose(T_a_board: Floats, T_b_board: Floats, turns: Floats) -> Floats:
    """T_a_b on which most views agree. Each view offers one for every turn of the board."""
    turned = T_a_board[:, None] @ turns
    offers = (turned @ invert(T_b_board)[:, None])[:: len(turned) // _MOST_OFFERS + 1].reshape(-1, 4, 4)

    def gaps(T_a_b: Floats) -> Floats:
        return _gap(turned, (T_a_b @ T_b_board)[:, None]).min(axis=1)

    # The root keeps a few mis-paired views from outvoting the rest.
    return min(offers, key=lambda offer: float(np.sqrt(gaps(offer)).sum()))


def _gap(first: Floats, second: Floats) -> Floats:
    """How unlike two board poses are: about the angle between them, plus their distance over their range."""
    difference = first - second
    turn = np.linalg.norm(difference[..., :3, :3], axis=(-2, -1)) / np.sqrt(2)
    reach = np.linalg.norm(first[..., :3, 3], axis=-1) + np.linalg.norm(second[..., :3, 3], axis=-1)
    return turn + 2 * np.linalg.norm(difference[..., :3, 3], axis=-1) / reach
