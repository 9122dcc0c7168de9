"""The job behind `verify`: does a calibration still hold on a recording?"""

from collections.abc import Sequence
from dataclasses import replace

from calibration.calibration import Calibration
from calibration.mounting.scene.gathering import QUICK, gather_evidence
from calibration.mounting.scene.judging.verification import Verification, cannot_tell, judge
from foundation.errors import InputError
from foundation.progress import Progress, no_progress
from rig.jobs.mounting.shots import cameras_in_both, pairs_among, read_shots, sets_with
from rig.recordings.calibrations import calibration_for
from rig.recordings.recording import Recording
from rig.recordings.selection import check_cameras
from rig.trajectory.estimation import lidar_name

__all__ = ["Verification", "verify_calibration"]
_MOST_SHOTS = 8


def verify_calibration(
    recording: Recording,
    calibration: Calibration | None = None,
    frames: str | None = None,
    cameras: Sequence[str] | None = None,
    lidar: str | None = None,
    progress: Progress = no_progress,
) -> Verification:
    """Judge `calibration` (default: the source's) on a few frame sets spread over `frames` (default: all).

    It covers `cameras` (default: all that both have) and `lidar` (default: the first that both have).
    """
    given, notes = calibration_for(recording, _as_for_source(recording, calibration))
    if given is None:
        raise InputError(f"{recording.name} has no calibration of its own. Name one with --calibration.")
    check_cameras(recording, cameras or ())
    names, lidar = (
        list(dict.fromkeys(cameras or cameras_in_both(recording, given))),
        _lidar(recording, given, lidar),
    )
    if absent := [name for name in names if name not in given.cameras]:
        raise InputError(f"The calibration has no camera '{absent[0]}'. It has {', '.join(given.cameras)}.")
    if len(names) < 2:
        lack = "--cameras names only one" if cameras else f"{recording.name} has none"
        reason = f"It takes a calibrated stereo pair, and {lack}."
        return cannot_tell([*(names or recording.cameras), *filter(None, [lidar])], reason)
    pairs = pairs_among(given, names)
    used = list(dict.fromkeys(name for pair in pairs for name in pair))
    if unused := [name for name in recording.streams if name not in (*used, lidar, *recording.imus)]:
        reasons = (name + " (the calibration lacks it)" * (name not in given.sensors) for name in unused)
        notes.append(f"Not verified: {', '.join(reasons)}.")
    candidates = sets_with(recording, [*pairs[0], *filter(None, [lidar])], frames)
    shots = read_shots(recording, given, used, lidar, candidates, _MOST_SHOTS, progress)
    evidence = gather_evidence(given, shots, pairs, lidar, QUICK, progress)
    verification = judge(evidence, given)
    return replace(verification, notes=[*notes, *verification.notes])


def _as_for_source(recording: Recording, given: Calibration | None) -> Calibration | None:
    """Ideal cameras that are not quite parallel are no raw calibration: they are what is to be found out."""
    own = recording.calibration
    if given and own and own.rectified and not any(each.distortion.any() for each in given.cameras.values()):
        return replace(given, rectified=True)
    return given


def _lidar(recording: Recording, given: Calibration, wanted: str | None) -> str | None:
    placed = [name for name, mount in given.mounts.items() if mount.kind == "lidar"]
    if wanted is None:
        return next(
            (name for name, stream in recording.lidars.items() if len(stream) and name in placed), None
        )
    if lidar_name(recording, wanted) not in placed:
        raise InputError(f"The calibration has no LiDAR '{wanted}'. Run `stereorig calibrate lidar`.")
    return wanted
