"""Place a recording's LiDAR among its cameras from an ordinary drive, with no board."""

from dataclasses import replace

from calibration.calibration import Calibration
from calibration.mounting.result import MountResult
from calibration.mounting.scene.evidence import SceneEvidence
from calibration.mounting.scene.gathering import THOROUGH, gather_evidence
from calibration.mounting.scene.solution import solve_lidar
from foundation.errors import InputError
from foundation.progress import Progress, no_progress
from rig.jobs.mounting.shots import cameras_in_both, main_pair, pairs_among, read_shots, sets_with
from rig.recordings.calibrations import calibration_for
from rig.recordings.recording import Recording
from rig.trajectory.estimation import lidar_name

_MOST_SHOTS = 40


def calibrate_lidar_from_scene(
    recording: Recording,
    calibration: Calibration | None = None,
    lidar: str | None = None,
    frames: str | None = None,
    progress: Progress = no_progress,
) -> MountResult:
    """`calibration` (default: the source's) with the pose and clock of `lidar` (default: the first) found anew.

    It must have a stereo pair, and need not have the LiDAR.
    """
    given, notes = calibration_for(recording, calibration)
    if given is None:
        raise InputError(
            f"{recording.name} has no calibration of its cameras. Run `stereorig calibrate cameras`, and give its "
            "result with --calibration."
        )
    evidence = gather_scene_evidence(recording, given, lidar, frames, progress)
    result = solve_lidar(evidence, given)
    return replace(result, notes=[*notes, *result.notes])


def gather_scene_evidence(
    recording: Recording,
    calibration: Calibration,
    lidar: str | None = None,
    frames: str | None = None,
    progress: Progress = no_progress,
    all_cameras: bool = False,
) -> SceneEvidence:
    """For the least-squares core: start from its `near`, and add its `observations()` with their `nuisances`."""
    lidar = lidar_name(recording, lidar)
    if (pair := main_pair(recording, calibration)) is None:
        raise InputError(
            f"Without a board, a LiDAR is placed against a calibrated stereo pair, and {recording.name} has none. "
            "Give the pair's calibration with --calibration, or use --board."
        )
    candidates = sets_with(recording, [*pair, lidar], frames)
    pairs = pairs_among(calibration, cameras_in_both(recording, calibration)) if all_cameras else [pair]
    cameras = list(dict.fromkeys(name for each in pairs for name in each))
    shots = read_shots(recording, calibration, cameras, lidar, candidates, _MOST_SHOTS, progress)
    return gather_evidence(calibration, shots, pairs, lidar, THOROUGH, progress)
