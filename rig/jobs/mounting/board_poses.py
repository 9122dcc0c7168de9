"""Gathering a recording's poses of a board, as its cameras and one LiDAR see them."""

from dataclasses import dataclass

import numpy as np

from calibration.boards.boards import Board, parse_board
from calibration.calibration import Calibration
from calibration.mounting.board.evidence import BoardEvidence
from calibration.mounting.board.finding.rays import Sweep
from calibration.mounting.board.poses import Print, boards_seen, check_cameras, with_cameras_turned
from calibration.mounting.board.search import board_evidence
from calibration.solving.adjustment import Adjusted
from calibration.solving.views import Shot, Views, choose_views
from foundation.cores import each_with_progress
from foundation.errors import InputError, Refusal
from foundation.progress import Progress, no_progress
from rig.jobs.board_search import search_for_board
from rig.jobs.calibrate_cameras import calibrate_cameras, known_cameras
from rig.recordings.calibrations import calibration_for
from rig.recordings.recording import MISSING, Recording
from rig.trajectory.estimation import lidar_name

MOST_POSES = 40
MOST_POINTS = 1_000_000  # of a scan; 128 beams give 262,144 a turn
_FARTHEST_M = 1000.0


@dataclass(frozen=True, eq=False)
class BoardPoses:
    board: Board
    calibration: Calibration  # the one started from, or the cameras that these views gave
    evidence: BoardEvidence  # with its `unknowns`, `observations()` and `beliefs`
    scans: list[Sweep]  # by view
    camera_fit: Adjusted | None  # if the cameras were calibrated here
    notes: list[str]


def gather_board_poses(
    recording: Recording,
    board: Board | str,
    calibration: Calibration | None = None,
    lidar: str | None = None,
    frames: str | None = None,
    progress: Progress = no_progress,
    turning: bool = False,
) -> BoardPoses:
    """Finds the board in images and scans. Raises `Refusal` if too few or too like poses agree.

    With `turning`, the cameras of `evidence.seen` have turned to agree on the board.
    """
    board = parse_board(board) if isinstance(board, str) else board
    lidar = lidar_name(recording, lidar)
    start, notes = _start(recording, calibration)
    camera_fit = None
    if start is None:
        made = calibrate_cameras(recording, board, frames=frames, progress=progress)
        start, camera_fit, views = made.calibration, made.solution.joint, made.solution.joint.views
        notes += [*made.notes, *([] if made.sound else [made.verdict])]
    else:
        views, more = _views_of_known_cameras(recording, board, start, frames, progress)
        notes += more
    positions = {int(number): at for at, number in enumerate(recording.table.numbers)}
    members = recording.table.members[lidar]
    shots = [shot for shot in views if members[positions[shot.frame]] != MISSING]
    if not shots:
        raise Refusal(
            f"{recording.name}: no frame that shows the board has a scan of '{lidar}'. Check the pairing."
        )
    chosen = [shots[i] for i in np.linspace(0, len(shots) - 1, min(len(shots), MOST_POSES), dtype=int)]
    seen = boards_seen(start.cameras, {shot: views[shot] for shot in chosen}, board)
    turned = with_cameras_turned(seen)
    seen = turned if turning else seen
    notes += check_cameras(seen, turned)

    def read(shot: Shot) -> Sweep:
        scan = recording[positions[shot.frame]].scans[lidar]
        if len(scan) > MOST_POINTS:
            raise InputError(
                f"{recording.name}: frame {shot.frame} of '{lidar}' has {len(scan):,} points, and the limit is "
                f"{MOST_POINTS:,}. Give single scans."
            )
        kept = np.abs(scan.points).max(axis=1, initial=0) < _FARTHEST_M
        return Sweep.of(scan.points[kept], scan.intensity[kept], scan.rings[kept].astype(np.int64))

    scans = list(each_with_progress(read, list(seen.views), "Reading the scans", progress))
    hint = start.mounts[lidar].T_rig_sensor if lidar in start.mounts else None
    evidence = board_evidence(lidar, seen, Print.of(board), scans, hint, progress)
    return BoardPoses(board, start, evidence, scans, camera_fit, notes)


def _start(recording: Recording, given: Calibration | None) -> tuple[Calibration | None, list[str]]:
    """Under the recording's names. None if it has no camera, so that nothing ties it to these views."""
    notes = []
    if given and len(given.cameras) == len(recording.cameras) == 1:
        (old,), (new,) = given.cameras, recording.cameras
        if old != new:
            given = given.renamed({old: new})
            notes.append(f"The calibration's '{old}' is taken as '{new}', its only camera.")
    start, more = calibration_for(recording, given)
    if start is not None and not start.cameras:
        return None, ["The calibration to start from has no camera, so it was not used."]
    return start, notes + more


def _views_of_known_cameras(
    recording: Recording, board: Board, start: Calibration, frames: str | None, progress: Progress
) -> tuple[Views, list[str]]:
    placed = [name for name in start.cameras if name not in start.unplaced]
    names = [name for name in placed if name in recording.cameras] or list(recording.cameras)
    if unknown := [name for name in names if name not in placed]:
        raise InputError(f"The calibration does not place '{unknown[0]}'. It places {', '.join(placed)}.")
    search = search_for_board(recording, board, frames, names, progress, in_every_camera=False)
    known_cameras(recording, search, start)  # refuses images that the calibration is not for
    return choose_views(search.views, board, search.sizes_px, search.blurs_px), search.notes
