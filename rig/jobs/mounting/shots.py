"""Reading the frame sets that a calibration without a board works on, each with the rig's motion."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from calibration.calibration import Calibration
from calibration.mounting.scene.evidence import Pair
from calibration.mounting.scene.fitting import step_between
from calibration.mounting.scene.measuring.pairs import evenly
from calibration.mounting.scene.measuring.shots import Motion, Shot
from foundation.arrays import Floats, Floats32, Pixels
from foundation.cores import each_with_progress
from foundation.errors import DamagedItem, InputError
from foundation.progress import Progress
from foundation.timescales import MILLISECOND, SECOND
from rig.recordings.pixels import to_grey
from rig.recordings.recording import MISSING, Recording
from rig.recordings.selection import select_frames
from rig.recordings.streams import LidarStream

_AROUND_NS = np.array([-20, 20]) * MILLISECOND  # over which a velocity is taken
_SIDE_BY_SIDE = np.cos(np.radians(25))
_NEIGHBOURLY_S = 0.25  # over which a steady motion still lays one scan on another
_RUN = 4  # frame sets in a row, where only the scans can tell the motion


def main_pair(recording: Recording, calibration: Calibration) -> tuple[str, str] | None:
    names = cameras_in_both(recording, calibration)
    return calibration.main_pair(names) if len(names) > 1 else None


def pairs_among(given: Calibration, names: list[str]) -> list[Pair]:
    """The main pair, then each camera that looks the same way with the farther of those two."""
    main = given.main_pair(names)
    pairs = [main]
    for name in names:
        partner = max(main, key=lambda each: float(np.linalg.norm(given.T(each, name)[:3, 3])))
        T = given.T(partner, name)
        if name not in main and T[2, 2] > _SIDE_BY_SIDE and abs(T[2, 3]) < np.linalg.norm(T[:2, 3]) / 2:
            pairs.append((partner, name))
    return pairs


def cameras_in_both(recording: Recording, calibration: Calibration) -> list[str]:
    unplaced = calibration.unplaced
    return [
        name for name in calibration.cameras if len(recording.cameras.get(name, ())) and name not in unplaced
    ]


def sets_with(recording: Recording, sensors: Sequence[str], frames: str | None) -> list[int]:
    chosen = np.array(select_frames(recording, frames))
    for name in sensors:
        chosen = chosen[recording.table.members[name][chosen] != MISSING]
        if not len(chosen):
            raise InputError(
                f"No frame set of {recording.name}{f' among {frames}' if frames else ''} has all of "
                f"{', '.join(sensors)}. `stereorig info` shows what it holds."
            )
    return list(chosen.tolist())


def read_shots(
    recording: Recording,
    calibration: Calibration,
    cameras: Sequence[str],
    lidar: str | None,
    candidates: Sequence[int],
    most: int,
    progress: Progress,
) -> list[Shot]:
    """Up to `most` of the frame sets at `candidates`, which all have the first camera. Damaged ones are left out."""
    indices = evenly(candidates, most)
    motions = {index: _by_navigation(recording, calibration, index) for index in indices} if lidar else {}
    if lidar and recording.timed and sum(each is not None for each in motions.values()) <= len(indices) / 2:
        runs = evenly([candidates[i : i + _RUN] for i in range(0, len(candidates), _RUN)], -(-most // _RUN))
        indices = [index for run in runs for index in run]
        motions = _by_scans(recording, lidar, indices, progress)
    if any(motions.values()):
        indices = [index for index in indices if motions[index]]

    def read(index: int) -> Shot | None:
        try:
            return _shot(recording, calibration, cameras, lidar, index, motions.get(index))
        except DamagedItem:
            return None

    return [shot for shot in each_with_progress(read, indices, "Reading frames", progress) if shot]


def _shot(
    recording: Recording,
    calibration: Calibration,
    cameras: Sequence[str],
    lidar: str | None,
    index: int,
    motion: Motion | None,
) -> Shot:
    frame_set = recording[index]
    images = {
        name: _grey(frame_set.images[name], recording.cameras[name].bayer)
        for name in cameras
        if name in frame_set.images
    }
    for name, image in images.items():
        where, stream = f"{recording.name}: frame {frame_set.number} of '{name}'", recording.cameras[name]
        size_px = image.shape[1], image.shape[0]
        calibration.cameras[name].check_images(where, size_px, stream.serial, stream.offset_px)
    if lidar is None:
        none = np.zeros(0, np.float32)
        return Shot(frame_set.number, images, np.zeros((0, 3), np.float32), none, none, np.zeros(0, np.int16))
    scan = frame_set.scans[lidar]
    image_ns = recording.cameras[cameras[0]].times_ns[recording.table.members[cameras[0]][index]]
    delays_s = scan.offsets_s + np.float32((scan.time_ns - int(image_ns)) / SECOND * recording.timed)
    member = int(recording.table.members[lidar][index])
    neighbours = list(_neighbours(recording.lidars[lidar], member)) if motion else []
    reflectance = scan.intensity / scan.full_intensity
    points = np.ascontiguousarray(scan.points)  # a view would keep all eight of the decoder's columns
    return Shot(frame_set.number, images, points, delays_s, reflectance, scan.rings, motion, neighbours)


def _grey(pixels: Pixels, bayer: str | None) -> Pixels:
    """The top eight of the bits that are in use, so that a dark image of many bits keeps its texture."""
    return to_grey(pixels, bayer, max(int(np.quantile(pixels[::7, ::7], 0.999)).bit_length(), 8))


def _neighbours(stream: LidarStream, member: int) -> Iterator[tuple[float, Floats32]]:
    for other in (member - 1, member + 1):
        if 0 <= other < len(stream):
            later_s = int(stream.times_ns[other] - stream.times_ns[member]) / SECOND
            with suppress(DamagedItem):
                if abs(later_s) < _NEIGHBOURLY_S:
                    yield later_s, np.ascontiguousarray(stream.read(other).points)


def _by_navigation(recording: Recording, calibration: Calibration, index: int) -> Motion | None:
    from rig.trajectory.inertial import reckoned_poses

    imu = next((name for name in recording.imus if name in calibration.mounts), None)
    if imu is None or not recording.timed:
        return None
    stamp_ns = int(recording.table.times_ns[index]) - round(calibration.mounts[imu].time_offset_s * SECOND)
    return _motion(imu, reckoned_poses(recording.imus[imu], stamp_ns + _AROUND_NS))


def _by_scans(
    recording: Recording, lidar: str, indices: Sequence[int], progress: Progress
) -> dict[int, Motion | None]:
    """Only these scans are registered, since a whole drive's would take minutes."""
    from rig.trajectory import estimate_trajectory

    stream, members = recording.lidars[lidar], recording.table.members[lidar][list(indices)]
    times_ns = stream.times_ns[members]
    # Images may be sparser than the scans, and a motion takes several in a row.
    lonely = members[(np.abs(members[:, None] - members) < _RUN).sum(axis=1) < _RUN]
    used = np.union1d(members, (lonely[:, None] + [-1, 1]).clip(0, len(stream) - 1))
    few = replace(
        stream,
        times_ns=stream.times_ns[used],
        starts_ns=stream.starts_ns[used],
        ends_ns=stream.ends_ns[used],
        read=lambda place: stream.read(int(used[place])),
    )
    alone = replace(recording, lidars={lidar: few}, calibration=None)
    trajectory = estimate_trajectory(alone, use_imu=False, progress=progress)
    registered = set(trajectory.scans_ns[trajectory.overlaps > 0].tolist())
    return {
        index: _motion(lidar, trajectory.T_world_lidar(time_ns + _AROUND_NS))
        if time_ns in registered
        else None
        for index, time_ns in zip(indices, times_ns.tolist(), strict=True)
    }


def _motion(sensor: str, poses: Floats) -> Motion | None:
    if not np.isfinite(poses).all():
        return None
    rates = (step_between(*poses) - step_between(*poses[::-1])) / 2 / (np.ptp(_AROUND_NS) / SECOND)
    return Motion(sensor, rates[:3], rates[3:])
