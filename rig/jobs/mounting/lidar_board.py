"""Place a recording's LiDAR among its cameras, from still poses of a board."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from calibration.boards.boards import Board
from calibration.calibration import Calibration
from calibration.geometry import invert, rotation_angle, transform_points
from calibration.mounting.board.evidence import BoardEvidence
from calibration.mounting.board.placing import Placement, covariance_from_cameras, place
from calibration.mounting.board.residuals import plate_block
from calibration.mounting.board.scale import check_scale
from calibration.mounting.board.scores import residuals
from calibration.mounting.board.search import HOW_TO_POSE
from calibration.mounting.result import MountResult, Overlay, SolvedSensor, notes_on_others
from foundation.errors import Refusal
from foundation.progress import Progress, no_progress
from rig.jobs.mounting.board_poses import BoardPoses, gather_board_poses
from rig.recordings.damage import despite_damage
from rig.recordings.recording import Recording

_GOOD_POSES = 8
_OVERLAYS = 3
# Halves of 95 % intervals, in degrees and metres.
_WORTH_IMPROVING = 0.2, 0.01
_DOUBTFUL = 1.5, 0.08
_USELESS = 4.0, 0.2


@despite_damage
def calibrate_lidar_with_board(
    recording: Recording,
    board: Board | str,
    calibration: Calibration | None = None,
    lidar: str | None = None,
    frames: str | None = None,
    progress: Progress = no_progress,
) -> MountResult:
    """`calibration` (default: the source's) with `lidar` (default: the first) placed anew.

    Its cameras are held. If there are none, they are calibrated from the same views.
    """
    poses = gather_board_poses(recording, board, calibration, lidar, frames, progress)
    progress("Placing the LiDAR", 0, 2)
    placement, solved = placed_by_board(poses)
    progress("Placing the LiDAR", 1, 2)
    evidence, sensor = placement.evidence, placement.sensor
    name, earlier = evidence.lidar, poses.calibration.mounts.get(evidence.lidar)
    scale_notes, scale_doubts = check_scale(placement)
    result = MountResult(
        "lidar_board",
        solved,
        poses.calibration,
        {name: sensor},
        residuals(evidence, earlier.T_rig_sensor if earlier else None),
        facts=list(_facts(poses, placement)),
        notes=[
            *poses.notes,
            *_notes(placement),
            *scale_notes,
            *notes_on_others(poses.calibration, solved, [name]),
        ],
        advice=[HOW_TO_POSE] * (len(evidence.ranges) < _GOOD_POSES or sensor.exceeds(*_WORTH_IMPROVING)),
        doubts=[*scale_doubts, *_doubts(evidence, sensor)],
        details=_details(poses, placement),
        overlays=list(_overlays(poses, solved)),
    )
    progress("Placing the LiDAR", 2, 2)
    return result


def placed_by_board(poses: BoardPoses) -> tuple[Placement, Calibration]:
    placement = place(poses.evidence)
    evidence, start = placement.evidence, poses.calibration
    if poses.camera_fit is not None:
        placement = replace(placement, from_cameras=covariance_from_cameras(evidence, poses.camera_fit))
    name, sensor = evidence.lidar, placement.sensor
    if sensor.exceeds(*_USELESS):
        raise Refusal(f"The poses leave {sensor.looseness(name)}. {HOW_TO_POSE}")
    return placement, start.with_mount(name, "lidar", evidence.T_rig_lidar)


def _doubts(evidence: BoardEvidence, sensor: SolvedSensor) -> Iterator[str]:
    if sensor.exceeds(*_DOUBTFUL):
        yield f"The poses leave {sensor.looseness(evidence.lidar)}."
    if len(evidence.ranges) < 4:
        yield f"{len(evidence.ranges)} poses are too few to check one another."


def _frames(evidence: BoardEvidence) -> list[int]:
    return [shot.frame for shot in evidence.seen.views]


def _facts(poses: BoardPoses, placement: Placement) -> Iterator[str]:
    evidence = placement.evidence
    yield (
        f"Used {len(evidence.ranges)} of {len(evidence.seen.views)} poses: the plate's edges show in "
        f"{len(evidence.edges)}, and the squares' reflectance in {len(evidence.squares)}."
    )
    if evidence.edges:
        yield "The LiDAR sees a plate of {:.0f} x {:.0f} mm.".format(
            *(1000 * each for each in _plate_m(evidence))
        )
    use = (
        "The pose allows for that, but the scans are not corrected."
        if placement.allows_for_bias
        else "That is not told apart from a shift, so the pose is for the ranges as they are."
    )
    yield (
        f"Ranges read {1000 * abs(placement.range_bias_m):.1f} ± {1000 * placement.range_bias_95_m:.1f} mm "
        f"{'long' if placement.range_bias_m > 0 else 'short'}. {use}"
    )
    yield (
        "The intervals take the cameras' calibration as exact."
        if poses.camera_fit is None
        else "The cameras were calibrated from the same views, and the intervals include their uncertainty."
    )


def _plate_m(evidence: BoardEvidence) -> list[float]:
    margins_m = evidence.unknowns.shared[plate_block(evidence.lidar)][:2]
    return [2 * float(half) for half in evidence.sheet.halves_m + margins_m]


def _notes(placement: Placement) -> Iterator[str]:
    evidence, frames = placement.evidence, _frames(placement.evidence)
    for reason in dict.fromkeys(evidence.rejected.values()):
        numbers = sorted(frames[view] for view, each in evidence.rejected.items() if each == reason)
        yield f"Left out frame{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}: {reason}."
    if placement.other_reading is not None:
        apart = invert(evidence.T_rig_lidar) @ placement.other_reading
        yield (
            f"The edges and squares alone would put '{evidence.lidar}' {np.degrees(rotation_angle(apart)):.2f}° "
            f"and {1000 * np.linalg.norm(apart[:3, 3]):.0f} mm from here, against its ranges. The intervals reach "
            "both. The laser table, the lens or the square's size may be a little off."
        )


def _details(poses: BoardPoses, placement: Placement) -> dict[str, object]:
    evidence, frames = placement.evidence, _frames(placement.evidence)
    return {
        "board": str(poses.board),
        "frames_used": [frames[view] for view in evidence.ranges],
        "frames_rejected": {frames[view]: reason for view, reason in sorted(evidence.rejected.items())},
        "plate_m": _plate_m(evidence) if evidence.edges else None,
        "range_bias_m": placement.range_bias_m,
        "range_bias_95_m": placement.range_bias_95_m,
        "allows_for_range_bias": placement.allows_for_bias,
    }


def _overlays(poses: BoardPoses, solved: Calibration) -> Iterator[Overlay]:
    evidence, shots = poses.evidence, list(poses.evidence.seen.views.items())
    used, name = list(evidence.ranges), evidence.lidar
    for view in used[:: -(-len(used) // _OVERLAYS)]:
        shot, sightings = shots[view]
        camera = next(each for each in solved.cameras if each in sightings)
        after, before = (
            transform_points(each.T(camera, name), poses.scans[view].points) if name in each.sensors else None
            for each in (solved, poses.calibration)
        )
        assert after is not None
        yield Overlay(shot.frame, camera, after, before, sightings[camera].pixels)
