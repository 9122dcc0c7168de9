"""Where calibrated cameras see the board, and how large it is known to be."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from calibration.boards.boards import Board
from calibration.boards.detection import Detection
from calibration.boards.kinds import Charuco, Chessboard
from calibration.cameras import Camera
from calibration.least_squares.problem import Belief, NearGiven
from calibration.mounting.scene.fitting import TURNS
from calibration.solving.adjustment import Adjusted, Estimate, adjust, adjust_poses, typical_px
from calibration.solving.guesses import board_poses
from calibration.solving.residuals.corners import place_block
from calibration.solving.residuals.shape import board_shape
from calibration.solving.views import Views
from foundation.arrays import Floats
from foundation.errors import Refusal

_MOST_ERROR = 0.001  # of the image's diagonal


@dataclass(frozen=True, eq=False)
class Print:
    """The printed rectangle, in the board's frame. The plate beneath it is at least as large."""

    middle: Floats  # (3,)
    halves_m: Floats  # (2,)
    squares_m: Floats | None  # (2,), if it is a plain chessboard

    @classmethod
    def of(cls, board: Board) -> Print:
        low, high = board.corners.min(axis=0), board.corners.max(axis=0)
        border = np.zeros(2)
        if isinstance(board, Charuco):
            border = np.full(2, board.square_m)
        if isinstance(board, Chessboard):
            border = np.array([board.square_m, board.height_m or board.square_m])
        return cls(
            (low + high) / 2, (high - low)[:2] / 2 + border, border if isinstance(board, Chessboard) else None
        )

    @property
    def radius_m(self) -> float:
        return float(np.hypot(*self.halves_m))


def boards_seen(cameras: Mapping[str, Camera], views: Views, board: Board) -> Adjusted:
    """Each view's T_rig_board, with the cameras held. A symmetric board is taken the same way up in all."""
    poses, numbered = {}, {}
    upright = None
    for shot, view in views.items():
        pose, agreed = None, {}
        for name, found in sorted(view.items(), key=lambda item: -len(item[1])):
            if turned := _nearest_turn(cameras[name], found, board, upright if pose is None else pose):
                agreed[name] = turned[0]
                pose = turned[1] if pose is None else pose
        if pose is not None:
            poses[shot], numbered[shot] = pose, agreed
            upright = pose if upright is None else upright
    if not poses:
        raise Refusal("The board lies where the calibrated lenses see nothing. Check --calibration.")
    return adjust_poses(Estimate(dict(cameras), poses, board_shape("flat", board.corners)), numbered, True)


def with_cameras_turned(seen: Adjusted) -> Adjusted:
    """The same boards, once the cameras after the first have turned to agree on them."""
    names = [name for name in seen.cameras if name in seen.misses_px]
    turned = adjust(seen, seen.views, names, only_turning(seen.cameras, names[1:]))
    return adjust_poses(turned, seen.views, True)


def only_turning(cameras: Mapping[str, Camera], names: Iterable[str]) -> list[Belief]:
    return [NearGiven(place_block(name), cameras[name].T_rig_sensor, TURNS) for name in names]


def check_cameras(seen: Adjusted, turned: Adjusted) -> list[str]:
    """Refuses a calibration that does not fit the boards, and gives notes on one that hardly does."""
    notes = []
    for name, camera in ((name, seen.cameras[name]) for name in seen.misses_px):
        error_px, least_px = (
            typical_px(np.concatenate(list(each.misses_px[name].values()))) for each in (seen, turned)
        )
        limit_px = _MOST_ERROR * np.hypot(*camera.size_px)
        missing = f"The calibration of '{name}' misses the board's corners by {error_px:.1f} px."
        knocked = f"{missing} The cameras have turned against each other, which `stereorig calibrate joint` corrects."
        if least_px > limit_px:
            raise Refusal(
                f"{missing} Check its lens model and the size in --board, or calibrate the cameras again."
            )
        if error_px > limit_px:
            raise Refusal(knocked)
        if error_px > max(2 * least_px, limit_px / 8):
            notes = [knocked]
    return notes


def _nearest_turn(
    camera: Camera, found: Detection, board: Board, T_rig_like: Floats | None
) -> tuple[Detection, Floats] | None:
    numberings = [replace(found, ids=turn[found.ids]) for turn in board.turns]
    poses = camera.T_rig_sensor @ board_poses(camera, numberings, board.corners)
    if not np.isfinite(poses).all():
        return None
    best = (
        0 if T_rig_like is None else int(np.sum(poses[:, :3, :3] * T_rig_like[:3, :3], axis=(1, 2)).argmax())
    )
    return numberings[best], poses[best]
