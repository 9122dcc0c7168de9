"""Corners and views that do not belong: misread, blurred, or not taken at one instant."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from calibration.boards.boards import Board
from calibration.solving.adjustment import Adjusted, typical_px
from calibration.solving.views import Shot, Views, fixes_a_pose, frames_of, seen_by
from foundation.errors import Refusal

_VIEW_RATIO, _VIEW_FLOOR_PX = 5, 1.0  # to the median view's error
_CORNER_RATIO, _CORNER_FLOOR_PX = 5, 0.25  # to the median corner's, which is six standard deviations
_MOST_OUT_OF_STEP = 0.25  # of a pair's views
_KNOCK = 3  # views in a row at either end that disagree show a camera that moved, not a stray file
_PAIRING_ADVICE = (
    "Check that files with one number were taken together, that the board was still unless the cameras "
    "share a trigger, that no camera moved, zoomed or refocused, and that none mirrors its image."
)


@dataclass(frozen=True)
class RejectedCorner:
    frame: int
    sheet: int
    corner: int
    pixel: tuple[float, float]
    error_px: float


def misread_views(alone: Adjusted, camera: str) -> list[Shot]:
    """Views that fit far worse than the rest: a blurred or misread board."""
    errors = {shot: typical_px(misses) for shot, misses in alone.misses_px[camera].items()}
    limit = max(_VIEW_RATIO * float(np.median(list(errors.values()))), _VIEW_FLOOR_PX)
    return [shot for shot, error in errors.items() if error > limit]


def disagreeing_views(joint: Adjusted, alone: Mapping[str, Adjusted], gone: list[Shot]) -> list[Shot]:
    """The few views that fit far worse on one rig than in each camera alone.

    Too many are refused, counting those already `gone`.
    """
    errors = {
        shot: np.array(
            [[typical_px(fit.misses_px[name][shot]) for fit in (joint, alone[name])] for name in view]
        )
        for shot, view in joint.views.items()
        if len(view) > 1
    }
    blamed = [shot for shot, each in errors.items() if (each[:, 0] > 3 * each[:, 1] + 0.5).any()]
    for pair in combinations(joint.cameras, 2):
        shared = frames_of(seen_by(joint.views, *pair))
        bad = np.isin(shared, frames_of(blamed))
        if len(shared) >= 2 * _KNOCK and (bad[:_KNOCK].all() or bad[-_KNOCK:].all()):
            raise _disagreement(blamed, len(errors))
    if len(gone + blamed) > _MOST_OUT_OF_STEP * (len(gone) + len(errors)):
        raise _disagreement(gone + blamed, len(gone) + len(errors))
    # A shift common to many views, as from cameras out of step, stands out in none of them.
    others = [each.max(axis=0) for shot, each in errors.items() if shot not in blamed]
    together, apart = np.mean(others, axis=0) if others else (0, 0)
    if not blamed and together > 2 * apart + 0.1:
        raise Refusal(
            f"The cameras disagree about where the board is: by {together:.2f} px together, against "
            f"{apart:.2f} alone. {_PAIRING_ADVICE}"
        )
    return blamed


def without_stray_corners(joint: Adjusted, board: Board) -> tuple[Views, dict[str, list[RejectedCorner]]]:
    kept: Views = {shot: dict(view) for shot, view in joint.views.items()}
    rejected: dict[str, list[RejectedCorner]] = {name: [] for name in joint.cameras}
    for name, by_shot in joint.misses_px.items():
        usual = typical_px(np.concatenate(list(by_shot.values())))
        for shot, misses in by_shot.items():
            found, distances = kept[shot][name], np.linalg.norm(misses, axis=1)
            stray = distances > max(_CORNER_RATIO * max(usual, typical_px(misses)), _CORNER_FLOOR_PX)
            rest = replace(found, ids=found.ids[~stray], pixels=found.pixels[~stray])
            if stray.any() and fixes_a_pose(rest, board):
                kept[shot][name] = rest
                rejected[name] += [
                    RejectedCorner(*shot, int(corner), (float(x), float(y)), float(distance))
                    for corner, (x, y), distance in zip(
                        found.ids[stray], found.pixels[stray], distances[stray], strict=True
                    )
                ]
    return kept, rejected


def _disagreement(blamed: list[Shot], shared: int) -> Refusal:
    others = " If the other frames are right, choose them with --frames." * (len(blamed) < shared)
    return Refusal(
        f"The cameras disagree about where the board is in {len(blamed)} of {shared} shared views "
        f"({frames_text(frames_of(blamed))}). {_PAIRING_ADVICE}{others}"
    )


def frames_text(frames: list[int], most: int = 12) -> str:
    more = f" and {len(frames) - most} more" if len(frames) > most else ""
    return f"frame{'s' * (len(frames) > 1)} {', '.join(map(str, frames[:most]))}{more}"
