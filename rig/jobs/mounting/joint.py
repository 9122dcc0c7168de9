"""The job behind `calibrate joint`: the cameras' turns, the LiDAR, the IMU and their clocks, solved together."""

from dataclasses import replace

import numpy as np

from calibration.boards.boards import Board
from calibration.calibration import Calibration
from calibration.mounting.imu.motions import Motions
from calibration.mounting.imu.solution import LEAST_MOTIONS, doubts_of, imu_evidence
from calibration.mounting.joint.outcome import JointEvidence, solve_jointly
from calibration.mounting.result import MountResult
from calibration.mounting.scene.judging.verification import why_no_lidar
from calibration.mounting.scene.solution import HOW_TO_DRIVE, refuse_faults, skew_notes
from foundation.errors import InputError, Refusal
from foundation.progress import Progress, no_progress
from rig.jobs.mounting.board_poses import gather_board_poses
from rig.jobs.mounting.imu import check_lidar_height, gather_motions, imu_name, notes_on_held
from rig.jobs.mounting.lidar_board import placed_by_board
from rig.jobs.mounting.lidar_scene import gather_scene_evidence
from rig.jobs.mounting.shots import main_pair
from rig.recordings.calibrations import calibration_for
from rig.recordings.damage import despite_damage
from rig.recordings.recording import Recording
from rig.recordings.streams import Scan
from rig.trajectory.estimation import lidar_name


@despite_damage
def calibrate_jointly(
    recording: Recording,
    calibration: Calibration | None = None,
    *,
    board: Board | str | None = None,
    board_recording: Recording | None = None,
    lidar_height_m: float | None = None,
    lidar: str | None = None,
    imu: str | None = None,
    frames: str | None = None,
    progress: Progress = no_progress,
) -> MountResult:
    """`calibration` (default: the source's) gives the lenses and the cameras' centres, which are held.

    The poses of `board` are in `board_recording`, or else in the drive. With them no calibration is needed.
    """
    if board_recording is not None and board is None:
        raise InputError("Say which board --board-source shows, with --board.")
    lidar = lidar_name(recording, lidar)
    imu = imu_name(recording, imu) if imu or recording.imus else None
    given, notes = calibration_for(recording, calibration)
    check_lidar_height(lidar_height_m)
    if board is not None:
        poses_in, among = (recording, frames) if board_recording is None else (board_recording, None)
        evidence = _with_board(poses_in, board, given, lidar, among, progress)
    elif given is not None:
        evidence = JointEvidence(given, given, lidar)
    else:
        raise InputError(
            f"{recording.name} has no calibration of its cameras. Give one with --calibration, or poses of a "
            "board with --board and --board-source."
        )
    evidence = replace(evidence, notes=[*notes, *evidence.notes])
    motions = None
    if imu:
        try:
            motions = gather_motions(recording, imu, lidar, frames, progress=progress)
        except Refusal as refusal:
            evidence = _noting(evidence, f"'{imu}' was not solved. {refusal}")
    evidence = _with_scene(evidence, recording, motions, frames, progress)
    if motions is not None:
        evidence = _with_motions(evidence, motions, lidar_height_m)
    return solve_jointly(evidence, progress)


def _with_board(
    recording: Recording,
    board: Board | str,
    given: Calibration | None,
    lidar: str,
    frames: str | None,
    progress: Progress,
) -> JointEvidence:
    poses = gather_board_poses(recording, board, given, lidar, frames, progress=progress, turning=True)
    placement, near = placed_by_board(poses)
    near = replace(near, sensors=near.sensors | placement.evidence.seen.cameras, rectifications=())
    return JointEvidence(poses.calibration, near, lidar, board=placement, notes=poses.notes)


def _with_scene(
    evidence: JointEvidence,
    recording: Recording,
    motions: Motions | None,
    frames: str | None,
    progress: Progress,
) -> JointEvidence:
    """A board's poses can do without it."""
    start, board, lidar = evidence.near, evidence.board, evidence.lidar
    if board and main_pair(recording, start) is None:
        return _noting(evidence, "The scene was not used, since that takes a stereo pair.")
    if motions is not None and len(motions) >= LEAST_MOTIONS:
        # The IMU's mount is yet to be found, so the scans must be deskewed by their own motion.
        start = replace(
            start, sensors={name: each for name, each in start.sensors.items() if name != motions.imu}
        )
    if board and board.allows_for_bias:
        recording = _with_true_ranges(recording, lidar, board.range_bias_m)
    scene = gather_scene_evidence(recording, start, lidar, frames, progress, all_cameras=True)
    if scene.placed_lidar is None:
        reason = f"{why_no_lidar(scene)} {HOW_TO_DRIVE}"
        if board is None:
            raise Refusal(f"'{lidar}' could not be placed. {reason}")
        return _noting(evidence, f"The scene was not used. {reason}")
    solved = scene.solve(start)
    refuse_faults(scene, start, solved)
    evidence = _noting(evidence, *skew_notes(scene))
    placed = replace(solved.calibration.mounts[lidar], time_offset_s=start.time_offset_s(lidar))
    near = replace(evidence.near, sensors={**evidence.near.sensors, lidar: placed})
    return replace(evidence, scene=scene, near=evidence.near if board else near)


def _with_motions(evidence: JointEvidence, motions: Motions, lidar_height_m: float | None) -> JointEvidence:
    try:
        found = imu_evidence(motions, evidence.near, lidar_height_m)
    except Refusal as refusal:
        return _noting(evidence, f"'{motions.imu}' was not solved. {refusal}")
    if doubts := list(doubts_of(found, found.fitted())):
        return _noting(evidence, " ".join([f"'{motions.imu}' was not solved.", *doubts]))
    notes = notes_on_held(found, evidence.near, lidar_height_m)
    return _noting(replace(evidence, motion=found, near=found.guess), *notes)


def _with_true_ranges(recording: Recording, lidar: str, bias_m: float) -> Recording:
    """The scene has no unknown for a bias, and would take it for a shift."""
    stream = recording.lidars[lidar]

    def read(index: int) -> Scan:
        scan = stream.read(index)
        ranges_m = np.linalg.norm(scan.points, axis=1, keepdims=True).clip(0.1)
        return replace(scan, points=scan.points * (1 - np.float32(bias_m) / ranges_m))

    return replace(recording, lidars={**recording.lidars, lidar: replace(stream, read=read)})


def _noting(evidence: JointEvidence, *notes: str) -> JointEvidence:
    return replace(evidence, notes=[*evidence.notes, *notes])
