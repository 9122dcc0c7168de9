"""Places the cameras on one rig through the views they share, and makes their corner numbers agree."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from calibration.boards.boards import Board
from calibration.boards.detection import Detection
from calibration.geometry import invert, make_transform, nearest_rotation
from calibration.solving.adjustment import Estimate
from calibration.solving.intrinsics import LensFit
from calibration.solving.views import Views, seen_by
from foundation.arrays import Floats
from foundation.errors import Refusal

LEAST_SHARED_VIEWS = 2  # one alone cannot show which way up a board is, nor that two files belong together


def link_cameras(fits: Mapping[str, LensFit], views: Views, board: Board) -> tuple[Estimate, Views]:
    """A first estimate of the rig, and the views renumbered so that an id is one physical corner."""
    turns = _turn_transforms(board)
    T_cam_board = {name: fit.alone.T_rig_board for name, fit in fits.items()}
    T_rig_cam = {next(iter(fits)): np.eye(4)}
    while len(T_rig_cam) < len(fits):
        placed, new, frames = _strongest_link(views, list(T_rig_cam), list(fits))
        T_placed_board, T_new_board = (
            np.array([T_cam_board[name][frame] for frame in frames]) for name in (placed, new)
        )
        T_rig_cam[new] = T_rig_cam[placed] @ _relative_pose(T_placed_board, T_new_board, turns)

    T_rig_board, agreed = {}, {}
    for frame, view in views.items():
        estimates = {name: T_rig_cam[name] @ T_cam_board[name][frame] for name in view}
        T_rig_board[frame] = pose = next(iter(estimates.values()))
        agreed[frame] = {
            name: Detection(
                board.turns[_gap(pose @ turns, estimates[name]).argmin()][found.ids], found.pixels
            )
            for name, found in view.items()
        }
    cameras = {name: replace(fit.camera, T_rig_sensor=T_rig_cam[name]) for name, fit in fits.items()}
    return Estimate(cameras, T_rig_board), agreed


def _strongest_link(views: Views, placed: list[str], cameras: list[str]) -> tuple[str, str, list[int]]:
    others = [name for name in cameras if name not in placed]
    links = [(a, b, list(seen_by(views, a, b))) for a in placed for b in others]
    best = max(links, key=lambda link: len(link[2]))
    if len(best[2]) < LEAST_SHARED_VIEWS:
        raise Refusal(
            f"Nothing links {', '.join(others)} to {', '.join(placed)}: they share {len(best[2])} of the "
            f"{LEAST_SHARED_VIEWS} views needed. Hold the board where two cameras see all of it at once, "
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
    offers = (turned @ invert(T_b_board)[:, None]).reshape(-1, 4, 4)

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
