"""Calibrate a recording's cameras from its views of a board."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from calibration.boards.boards import Board, parse_board
from calibration.calibration import Calibration
from calibration.rectification import default_pair, rectification_of, rectified_pixels
from calibration.solving.models import models_named
from calibration.solving.solution import Solution, solve_cameras
from calibration.solving.trust import CameraEvidence, PairEvidence
from calibration.solving.views import Views, seen_by
from foundation.errors import Refusal
from foundation.progress import Progress, no_progress
from rig.jobs.board_search import search_for_board
from rig.recordings.damage import despite_damage
from rig.recordings.recording import Recording


@dataclass(frozen=True)
class CalibratedCameras:
    calibration: Calibration
    cameras: dict[str, CameraEvidence]
    pairs: list[PairEvidence]
    frames_searched: int
    boards_found: dict[str, int]  # by camera
    row_error_px: float | None  # RMS between the corners' rows in the rectified pair, if there is one
    notes: list[str]

    @property
    def summary(self) -> dict[str, Any]:
        """The evidence as JSON values, as the calibration file holds it."""
        return dict(self.calibration.evidence["cameras"])


@despite_damage
def calibrate_cameras(
    recording: Recording,
    board: Board | str,
    model: str = "auto",
    frames: str | None = None,
    cameras: Sequence[str] | None = None,
    progress: Progress = no_progress,
) -> CalibratedCameras:
    """Calibrate `cameras` (default: all) in the first one's frame. Raises `Refusal` if the views cannot."""
    board = parse_board(board) if isinstance(board, str) else board
    models = models_named(model)
    search = search_for_board(recording, board, frames, cameras, progress)
    solution = solve_cameras(search.views, board, search.sizes_px, models, progress)
    calibration, pair_notes = _with_rectification(_identified(solution, recording))
    row_error_px = _row_error_px(calibration, solution.views)
    notes = [*search.notes, *solution.notes, *pair_notes]
    summary = {
        "board": str(board),
        "frames_searched": search.frames_searched,
        "cameras": {
            name: {"boards_found": search.boards_found[name], **asdict(evidence)}
            for name, evidence in solution.evidence.items()
        },
        "pairs": [asdict(pair) for pair in solution.pairs],
        "row_error_px": row_error_px,
        "notes": notes,
    }
    return CalibratedCameras(
        replace(calibration, evidence={"cameras": summary}),
        solution.evidence,
        solution.pairs,
        search.frames_searched,
        search.boards_found,
        row_error_px,
        notes,
    )


def _identified(solution: Solution, recording: Recording) -> Calibration:
    streams = recording.cameras
    return Calibration(
        {
            name: replace(camera, serial=streams[name].serial, offset_px=streams[name].offset_px)
            for name, camera in solution.cameras.items()
        }
    )


def _with_rectification(calibration: Calibration) -> tuple[Calibration, list[str]]:
    if len(calibration.cameras) < 2:
        return calibration, []
    try:
        rectification = rectification_of(calibration, *default_pair(list(calibration.cameras)))
    except Refusal as refusal:  # a rig need not be a stereo pair
        return calibration, [str(refusal)]
    return replace(calibration, rectifications=(rectification,)), rectification.cautions


def _row_error_px(calibration: Calibration, views: Views) -> float | None:
    differences = []
    for rectification in calibration.rectifications:
        for view in seen_by(views, *rectification.pair).values():
            left, right = (
                rectified_pixels(calibration, side, view[side.camera].pixels) for side in rectification.views
            )
            left_ids, right_ids = (found.ids for found in view.values())
            _, in_left, in_right = np.intersect1d(left_ids, right_ids, return_indices=True)
            differences += (left[in_left, 1] - right[in_right, 1]).tolist()
    seen = np.array(differences)[np.isfinite(differences)]
    return float(np.sqrt(np.mean(seen**2))) if len(seen) else None
