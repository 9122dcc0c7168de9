"""Calibrate projectors from their Gray codes on a board. To the solver each is one more camera."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from calibration.boards.boards import Board, parse_board
from calibration.boards.detection import Detection
from calibration.calibration import Calibration
from calibration.projectors.decoding import DecodedCorners, decode_corners
from calibration.solving.models import MODELS
from calibration.solving.solution import solve_cameras
from calibration.solving.trust.checks import LEAST_VIEWS
from calibration.solving.views import Shot, Views, fixes_a_pose, seen_by
from drivers.projector.patterns import gray_codes
from foundation.arrays import Pixels
from foundation.cores import each_with_progress
from foundation.errors import InputError, Refusal
from foundation.names import check_sensor_name
from foundation.progress import Progress, no_progress
from rig.jobs.board_search import BoardSearch, search_for_board
from rig.jobs.calibrate_cameras import CalibratedCameras, conclude, known_cameras
from rig.recordings.calibrations import calibration_for
from rig.recordings.recording import Recording
from rig.recordings.scenes import CodedPose, scene_shots

_MODELS = [model for model in MODELS if model.family == "opencv"]
_WHITE = -2  # its place among a pose's pictures; black follows
_LARGEST_PX = 16384
_AGREEING_PX = 1.0


def calibrate_projectors(
    recording: Recording,
    board: Board | str,
    calibration: Calibration | None = None,
    size_px: tuple[int, int] | None = None,
    name: str = "projector",
    cameras: Sequence[str] | None = None,
    progress: Progress = no_progress,
) -> CalibratedCameras:
    """The cameras of `calibration`, or of the source's own, stay as they are. With neither, they are solved too.

    `size_px` and `name` are for loose pictures of one projector's codes, pose after pose in OpenCV's order.
    """
    board = parse_board(board) if isinstance(board, str) else board
    if board.centres:
        raise InputError("No code can be read on a black disc. Use a chessboard, ChArUco board or AprilGrid.")
    poses = _coded_poses(recording, size_px, name)
    start, notes = calibration_for(recording, calibration)
    if start:
        cameras = cameras or [camera for camera in recording.cameras if camera in start.cameras]
    whites = ",".join(str(recording[pose.sets[_WHITE]].number) for pose in poses)
    search = search_for_board(recording, board, whites, cameras, progress, in_every_camera=False)
    held = known_cameras(recording, search, start) if start else {}
    search = _with_projectors(recording, board, poses, search, progress)
    solution = solve_cameras(search.views, board, search.sizes_px, _MODELS, held, progress=progress)
    result = conclude(recording, board, search, solution, None, notes)
    return _added_to(start, result) if start else result


def _coded_poses(recording: Recording, size_px: tuple[int, int] | None, name: str) -> Sequence[CodedPose]:
    if (shots := scene_shots(recording)).is_capture:
        if not shots.poses:
            raise InputError(
                f"{recording.name} holds no Gray codes. Take them with `stereorig capture --codes`."
            )
        return shots.poses
    if size_px is None or not 1 < min(size_px) <= max(size_px) <= _LARGEST_PX:
        raise InputError(
            f"{recording.name} does not say how large the projector's image is. Give that, of 2 to "
            f"{_LARGEST_PX} px a side, as in --size 1024x768."
        )
    if check_sensor_name(name) in recording.cameras:
        raise InputError(f"'{name}' is one of the cameras. Give the projector another --name.")
    count = len(gray_codes(size_px))
    if len(recording) % count or not recording.complete.all():
        raise InputError(
            f"{recording.name} has {recording.complete.sum()} whole frame sets, but each pose of a {size_px[0]} x "
            f"{size_px[1]} projector has {count}: column bits and their inverses, row bits likewise, white, "
            "black. Check --size, and that no file is missing."
        )
    starts = range(0, len(recording), count)
    return [CodedPose(at // count, name, size_px, tuple(range(at, at + count))) for at in starts]


def _with_projectors(
    recording: Recording, board: Board, poses: Sequence[CodedPose], search: BoardSearch, progress: Progress
) -> BoardSearch:
    """Its views are numbered by pose."""

    def decode(pose: CodedPose) -> Views:
        views: Views = {}
        for shot, seen in search.views.items():
            if shot.frame == recording[pose.sets[_WHITE]].number:
                decoded = [_decoded(recording, pose, camera, found) for camera, found in seen.items()]
                corners = _merged(decoded, board)
                lit = {pose.projector: corners} if fixes_a_pose(corners, board) else {}
                views[Shot(pose.number, shot.sheet)] = seen | lit
        return views

    views: Views = {}
    for found in each_with_progress(decode, poses, "Decoding", progress):
        for shot, seen in found.items():
            views[shot] = seen | views.get(shot, {})
    sizes_px = {pose.projector: pose.size_px for pose in poses}
    notes = [_readability(name, poses, views) for name in sizes_px]
    count = len({pose.number for pose in poses})
    return BoardSearch(views, {}, search.sizes_px | sizes_px, count, [*search.notes, *filter(None, notes)])


def _decoded(recording: Recording, pose: CodedPose, camera: str, found: Detection) -> DecodedCorners:
    def grey(position: int) -> Pixels:
        picture = recording[position].picture(camera)
        return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) if picture.ndim == 3 else picture

    *codes, white, black = pose.sets
    return decode_corners(found, grey(white), grey(black), map(grey, codes), pose.size_px)


def _merged(decoded: Sequence[DecodedCorners], board: Board) -> Detection:
    """The weighted mean over the cameras, which may number a symmetric board from different ends."""
    sums, weights = np.zeros((len(board.corners), 2)), np.zeros(len(board.corners))
    for each in sorted(decoded, key=lambda each: -len(each.corners)):
        for ids in (turn[each.corners.ids] for turn in board.turns):
            shared = weights[ids] > 0
            gaps = each.corners.pixels[shared] - sums[ids[shared]] / weights[ids[shared], None]
            if not weights.any() or (shared.any() and np.median(np.abs(gaps)) < _AGREEING_PX):
                sums[ids] += each.corners.pixels / each.variances[:, None]
                weights[ids] += 1 / each.variances
                break
    ids = np.flatnonzero(weights)
    return Detection(ids, sums[ids] / weights[ids, None], decoded[0].corners.sheet)


def _readability(projector: str, poses: Sequence[CodedPose], views: Views) -> str:
    read = {shot.frame for shot in seen_by(views, projector)}
    taken = {pose.number for pose in poses if pose.projector == projector}
    text = f"The codes of '{projector}' could be read on the board in {len(read)} of {len(taken)} poses."
    if len(read) < LEAST_VIEWS:
        advice = "Check the pictures' order, that its light covers the board in focus, and that white is not clipped."
        raise Refusal(f"{text} It needs {LEAST_VIEWS}, and 10 are better. {advice * (read != taken)}".strip())
    return text * (read != taken)


def _added_to(start: Calibration, result: CalibratedCameras) -> CalibratedCameras:
    """A few poses of a board are no reason to move cameras whose labels may already exist."""
    found = result.calibration
    anchor = next(name for name in found.cameras if name in start.cameras)
    if taken := [name for name in found.projectors if name in start.sensors and name not in start.projectors]:
        raise InputError(
            f"The calibration's '{taken[0]}' is not a projector. Give the projector another name."
        )
    placed = {
        name: projector.changed(T_rig_sensor=start.sensors[anchor].T_rig_sensor @ found.T(anchor, name))
        for name, projector in found.projectors.items()
    }
    evidence = {**start.evidence, "projectors": result.summary}
    calibration = replace(start, sensors=start.sensors | placed, evidence=evidence)
    return replace(result, calibration=calibration, row_error_px=None, evidence_key="projectors")
