"""Calibrate a recording's cameras from its views of a board."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from calibration.boards.boards import Board, parse_board
from calibration.calibration import Calibration, Rectification
from calibration.cameras import Camera, Projector
from calibration.geometry import invert, make_transform
from calibration.rectification import Framing, default_pair, rectification_of, rectified_pixels
from calibration.solving.adjustment import Adjusted
from calibration.solving.models import models_named
from calibration.solving.solution import Solution, solve_cameras
from calibration.solving.trust.evidence import CameraEvidence, verdict
from calibration.solving.trust.pairs import PairEvidence, covariance_of
from calibration.solving.trust.projection import implied_rotation
from calibration.solving.views import Views, choose_views, seen_by
from foundation.arrays import Floats
from foundation.errors import InputError, Refusal
from foundation.progress import Progress, no_progress
from rig.jobs.board_search import BoardSearch, search_for_board
from rig.recordings.calibrations import calibration_for
from rig.recordings.damage import despite_damage
from rig.recordings.recording import Recording

_MOST_CAMERAS_IN_ONE_COVARIANCE = 8  # it grows as the square, and the file has a limit
_LEAST_SHOWN = 0.5  # of the corners that an uncropped rectified pair shows


@dataclass(frozen=True)
class CalibratedCameras:
    calibration: Calibration
    solution: Solution
    frames_searched: int
    boards_found: dict[str, int]  # frames, by camera
    row_error_px: float | None  # RMS between the corners' rows in the rectified pair, if there is one
    notes: list[str]
    evidence_key: str = "cameras"

    @property
    def cameras(self) -> dict[str, CameraEvidence]:
        return self.solution.evidence

    @property
    def pairs(self) -> list[PairEvidence]:
        return self.solution.pairs

    @property
    def sound(self) -> bool:
        return not any(evidence.doubts for evidence in self.cameras.values())

    @property
    def verdict(self) -> str:
        return verdict(self.cameras)

    @property
    def summary(self) -> dict[str, Any]:
        """The evidence as JSON values, as the calibration file holds it."""
        return dict(self.calibration.evidence[self.evidence_key])


@despite_damage
def calibrate_cameras(
    recording: Recording,
    board: Board | str,
    model: str = "auto",
    frames: str | None = None,
    cameras: Sequence[str] | None = None,
    progress: Progress = no_progress,
    calibration: Calibration | None = None,
    hold_intrinsics: bool = False,
) -> CalibratedCameras:
    """Calibrate `cameras` (default: all) in the first one's frame. Raises `Refusal` if the views cannot.

    The other sensors of `calibration` are kept, and with `hold_intrinsics` so are its lenses. Holding takes
    the source's own calibration if none is given.
    """
    board = parse_board(board) if isinstance(board, str) else board
    models = models_named(model)
    start, name_notes = (
        calibration_for(recording, calibration) if calibration or hold_intrinsics else (None, [])
    )
    if hold_intrinsics and start is None:
        raise InputError(
            f"{recording.name} has no calibration whose lenses could be held. Give --calibration."
        )
    search = search_for_board(recording, board, frames, cameras, progress)
    known = known_cameras(recording, search, start) if start else {}
    views = choose_views(search.views, board, search.sizes_px, search.blurs_px)
    solution = solve_cameras(
        views, board, search.sizes_px, models, known if hold_intrinsics else {}, progress=progress
    )
    return conclude(recording, board, search, solution, start, name_notes)


def conclude(
    recording: Recording,
    board: Board,
    search: BoardSearch,
    solution: Solution,
    start: Calibration | None,
    name_notes: Sequence[str],
) -> CalibratedCameras:
    """From a solution to a calibration. What the solver took for a camera and the recording lacks is a projector."""
    found, kept_notes = _with_other_sensors(_identified(solution, recording), solution.joint, start)
    cameras = [name for name in solution.cameras if name in recording.cameras]
    found, pair_notes = _with_rectification(found, cameras, solution.joint.views)
    notes = [*name_notes, *search.notes, *solution.notes, *kept_notes, *pair_notes]
    row_error_px = _row_error_px(found, solution.joint.views)
    result = CalibratedCameras(
        found, solution, search.frames_searched, search.boards_found, row_error_px, notes
    )
    return replace(result, calibration=replace(found, evidence={"cameras": _summary(result, board)}))


def known_cameras(recording: Recording, search: BoardSearch, start: Calibration) -> dict[str, Camera]:
    known = {name: start.cameras[name] for name in search.sizes_px if name in start.cameras}
    if not known:
        raise InputError(
            f"The calibration to start from has none of the cameras {', '.join(search.sizes_px)}. It has "
            f"{', '.join(start.cameras) or 'none'}. Give the cameras the same names."
        )
    for name, camera in known.items():
        stream = recording.cameras[name]
        camera.check_images(
            f"{recording.name}: '{name}'", search.sizes_px[name], stream.serial, stream.offset_px
        )
    return known


def _identified(solution: Solution, recording: Recording) -> Calibration:
    streams = recording.cameras
    return Calibration(
        {
            name: replace(
                camera,
                serial=streams[name].serial or camera.serial,
                offset_px=streams[name].offset_px or camera.offset_px,
            )
            if name in streams
            else Projector.like(camera)
            for name, camera in solution.cameras.items()
        }
    )


def _with_other_sensors(
    found: Calibration, joint: Adjusted, start: Calibration | None
) -> tuple[Calibration, list[str]]:
    """They stay where they were in the images of the first camera that both calibrations have."""
    others = [name for name in start.sensors if name not in found.sensors] if start else []
    if start is None or not others:
        return found, []
    anchor = next(name for name in found.cameras if name in start.cameras)
    new, old = found.cameras[anchor], start.cameras[anchor]
    R_new_old = implied_rotation(new, old, new.project(joint.points(anchor)))
    T_found_start = new.T_rig_sensor @ make_transform(R_new_old, np.zeros(3)) @ invert(old.T_rig_sensor)
    kept = {
        name: replace(start.sensors[name], T_rig_sensor=T_found_start @ start.sensors[name].T_rig_sensor)
        for name in others
    }
    note = f"Kept {', '.join(others)} as before, relative to '{anchor}'. That holds only if '{anchor}' has not moved."
    return Calibration(found.sensors | kept), [note]


def _with_rectification(
    calibration: Calibration, cameras: list[str], views: Views
) -> tuple[Calibration, list[str]]:
    """The default crop is what both cameras see far away. Cameras turned inwards may lose their subject to it."""
    if len(cameras) < 2:
        return calibration, []
    pair = default_pair(cameras)
    try:
        whole = rectification_of(calibration, *pair, Framing(crop="none"))
    except (Refusal, InputError) as error:  # a rig need not be a stereo pair
        return calibration, [str(error)]
    with suppress(Refusal, InputError):
        cropped = rectification_of(calibration, *pair)
        shown, possible = (_corners_shown(calibration, each, views) for each in (cropped, whole))
        if shown >= _LEAST_SHOWN * possible:
            return replace(calibration, rectifications=(cropped,)), cropped.cautions
    note = (
        f"What '{pair[0]}' and '{pair[1]}' both see far away leaves out most of where the board was, so they "
        "are rectified with --crop none."
    )
    return replace(calibration, rectifications=(whole,)), [*whole.cautions, note]


def _rectified_corners(calibration: Calibration, rectification: Rectification, views: Views) -> Floats:
    """(2, N, 2): each corner that both cameras saw, in the left and the right rectified image."""
    shared = [np.empty((2, 0, 2))]
    for view in seen_by(views, *rectification.pair).values():
        left, right = view.values()
        _, in_left, in_right = np.intersect1d(left.ids, right.ids, return_indices=True)
        shared.append(np.array([left.pixels[in_left], right.pixels[in_right]]))
    sides = zip(rectification.views, np.concatenate(shared, axis=1), strict=True)
    return np.array([rectified_pixels(calibration, side, pixels) for side, pixels in sides])


def _corners_shown(calibration: Calibration, rectification: Rectification, views: Views) -> int:
    pixels = _rectified_corners(calibration, rectification, views)
    return int(((pixels >= 0) & (pixels < rectification.left.size_px)).all(axis=(0, 2)).sum())


def _row_error_px(calibration: Calibration, views: Views) -> float | None:
    if not calibration.rectifications:
        return None
    left, right = _rectified_corners(calibration, calibration.rectifications[0], views)[..., 1]
    gaps = (left - right)[np.isfinite(left - right)]
    return float(np.sqrt(np.mean(gaps**2))) if len(gaps) else None


def _summary(result: CalibratedCameras, board: Board) -> dict[str, Any]:
    joint, names = result.solution.joint, list(result.cameras)
    groups = [names] if len(names) <= _MOST_CAMERAS_IN_ONE_COVARIANCE else [[name] for name in names]
    return {
        "sound": result.sound,
        "verdict": result.verdict,
        "board": str(board),
        "frames_searched": result.frames_searched,
        "cameras": {
            name: {"boards_found": result.boards_found[name], **asdict(evidence)}
            for name, evidence in result.cameras.items()
        },
        "pairs": [asdict(pair) for pair in result.pairs],
        "row_error_px": result.row_error_px,
        "board_shape": {
            "model": joint.shape.name,
            "height_m": joint.shape.height_m,
            "misprint_m": round(joint.shape.misprint_m, 9),
        },
        "widening": joint.fit.widening,
        "covariances": [
            {"cameras": group, "matrix": covariance_of(joint, *group).tolist()} for group in groups
        ],
        "notes": result.notes,
    }
