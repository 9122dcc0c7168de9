"""The job behind `calibrate imu`: the IMU's mount and clock, from a drive."""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from calibration.calibration import Calibration, Mount
from calibration.geometry import invert
from calibration.mounting.imu.motions import Motions, Track, spans_among
from calibration.mounting.imu.solution import ImuEvidence, imu_evidence, solve_imu
from calibration.mounting.result import MountResult, notes_on_others
from foundation.arrays import Floats, Integers
from foundation.errors import InputError, Refusal
from foundation.progress import Progress, no_progress
from foundation.timescales import SECOND
from rig.recordings.calibrations import calibration_for
from rig.recordings.recording import Recording
from rig.recordings.selection import select_frames
from rig.trajectory import estimate_trajectory
from rig.trajectory.pose_files import read_poses

_LEAD_NS = 5 * SECOND  # of IMU samples on either side, which covers any lag that is searched
_WORST_MOTION_M = 0.1  # by the trajectory's own account, for a point at 20 m
_SAMPLES_AT_A_TIME = 5000  # finding a pose takes seven times the memory of keeping it
_HIGHEST_M = 20.0
_OTHER_AXES_DEG = 45.0


def calibrate_imu(
    recording: Recording,
    calibration: Calibration | None = None,
    *,
    trajectory: str | PathLike[str] | None = None,
    lidar_height_m: float | None = None,
    imu: str | None = None,
    lidar: str | None = None,
    frames: str | None = None,
    progress: Progress = no_progress,
) -> MountResult:
    """The IMU is placed against the LiDAR, which stays where `calibration`, by default the source's, has it.

    `trajectory` is a file of the LiDAR's poses, for a source without scans. `lidar_height_m` is how far the
    LiDAR is above the IMU, which a level road cannot show.
    """
    start, notes = calibration_for(recording, calibration)
    imu, lidar = imu_name(recording, imu), lidar or _default_lidar(recording, start)
    if start is None or not start.sensors:
        start = Calibration({lidar: Mount("lidar", np.eye(4))})
        notes.append(f"No calibration was given, so the rig's frame is that of '{lidar}'.")
    if lidar not in start.mounts or start.mounts[lidar].kind != "lidar":
        raise InputError(
            f"The calibration has no LiDAR '{lidar}' to place the IMU against. It has {', '.join(start.sensors)}. "
            "Run `stereorig calibrate lidar` first."
        )
    check_lidar_height(lidar_height_m)
    motions = gather_motions(recording, imu, lidar, frames, trajectory, progress)
    evidence = imu_evidence(motions, start, lidar_height_m)
    result = solve_imu(evidence, start)
    notes += notes_on_held(evidence, start, lidar_height_m)
    notes += notes_on_others(start, result.solved, [imu])
    if trajectory is not None and (change := result.change(imu)) and change.angle_deg > _OTHER_AXES_DEG:
        notes.append(
            f"'{imu}' has turned by {change.angle_deg:.0f}°. Check that the poses are on the LiDAR's axes: those of "
            "KITTI's odometry benchmark are a camera's."
        )
    return replace(result, notes=notes)


def check_lidar_height(lidar_height_m: float | None) -> None:
    if lidar_height_m is not None and not abs(lidar_height_m) < _HIGHEST_M:
        raise InputError(f"A height of {lidar_height_m:g} m cannot be. Give it in metres, such as 0.81.")


def notes_on_held(evidence: ImuEvidence, start: Calibration, lidar_height_m: float | None) -> Iterator[str]:
    imu, held = evidence.motions.imu, [each.name for each in evidence.undetermined]
    unknown = [name for name in held if name != "height" or lidar_height_m is None]
    if unknown and imu not in start.sensors:
        yield f"No value was given for {', '.join(unknown)}, so '{imu}' has that of '{evidence.motions.lidar}'."
    if lidar_height_m is not None and "height" not in held:
        yield "The drive shows the height, so the one given was not needed."


def gather_motions(
    recording: Recording,
    imu: str,
    lidar: str,
    frames: str | None = None,
    trajectory: str | PathLike[str] | None = None,
    progress: Progress = no_progress,
) -> Motions:
    """How each of the two moved. No calibration enters it."""
    indices, navigation = select_frames(recording, frames), recording.imus[imu]
    chosen_ns = recording.table.times_ns[indices]
    zero_ns = int(chosen_ns.min())
    sample_ns = np.unique(
        navigation.posed_between(zero_ns - _LEAD_NS, int(chosen_ns.max()) + _LEAD_NS)["time_ns"]
    )
    if len(sample_ns) < 2:
        raise Refusal(
            f"'{imu}' gave no position and attitude during {recording.name}. Let it initialize under open sky, "
            "and record again."
        )
    if trajectory is None:
        spans_ns, moves = _registered_motions(recording, lidar, indices, progress)
    else:
        spans_ns, moves = _motions_in_file(recording, Path(trajectory))
    order = np.argsort(recording.table.times_ns, kind="stable")
    sets_ns = recording.table.times_ns[order]
    nearest = order[np.searchsorted(sets_ns[:-1] + np.diff(sets_ns) // 2, spans_ns)]
    # Positions, not summed velocities: KITTI's velocities belong to a point 22 cm from its positions.
    parts_ns = np.array_split(sample_ns, len(sample_ns) // _SAMPLES_AT_A_TIME + 1)
    track = Track((sample_ns - zero_ns) / SECOND, np.concatenate(list(map(navigation.poses_at, parts_ns))))
    motions = Motions(
        lidar, imu, (spans_ns - zero_ns) / SECOND, moves, recording.table.numbers[nearest[:, 0]], track
    )
    return motions.only(np.flatnonzero(np.isin(nearest, indices).all(axis=1)))


def _registered_motions(
    recording: Recording, lidar: str, indices: list[int], progress: Progress
) -> tuple[Integers, Floats]:
    """From the scans alone and on their own clock, so that nothing of the IMU is in them."""
    if not recording.lidars:
        raise InputError(
            f"{recording.name} holds no LiDAR scans to compare the IMU with. Name a source that has them, or "
            "give the LiDAR's poses with --trajectory."
        )
    path = estimate_trajectory(
        recording, Calibration({}), indices, lidar=lidar, use_imu=False, progress=progress
    )
    spans_ns = _spans(path.scans_ns)
    spans_ns = spans_ns[[path.error_m(*span) < _WORST_MOTION_M for span in spans_ns]].reshape(-1, 2)
    return spans_ns, invert(path.T_world_lidar(spans_ns[:, 0])) @ path.T_world_lidar(spans_ns[:, 1])


def _motions_in_file(recording: Recording, path: Path) -> tuple[Integers, Floats]:
    times_ns, poses = read_poses(path, recording.table)
    sets_ns = recording.table.times_ns
    if times_ns[-1] < sets_ns.min() or times_ns[0] > sets_ns.max():
        raise InputError(
            f"{path} starts at {times_ns[0] / SECOND:.1f} s, and {recording.name} at {sets_ns.min() / SECOND:.1f} s. "
            "Give the poses of this drive, stamped in Unix seconds."
        )
    spans_ns = _spans(times_ns)
    starts, ends = np.searchsorted(times_ns, spans_ns.T)
    return spans_ns, invert(poses[starts]) @ poses[ends]


def _spans(times_ns: Integers) -> Integers:
    return times_ns[spans_among((times_ns - times_ns[0]) / SECOND)]


def imu_name(recording: Recording, wanted: str | None) -> str:
    if not recording.imus:
        raise InputError(f"{recording.name} holds no GPS/IMU. Name a source that has one.")
    if wanted is not None and wanted not in recording.imus:
        raise InputError(f"{recording.name} has no IMU '{wanted}'. It has {', '.join(recording.imus)}.")
    return wanted or next(iter(recording.imus))


def _default_lidar(recording: Recording, start: Calibration | None) -> str:
    return next(iter(recording.lidars), None) or (start and start.first_mount("lidar")) or "lidar"
