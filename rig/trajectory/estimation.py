"""From a recording to its trajectory, a stretch at a time."""

import hashlib
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from os import PathLike
from pathlib import Path

import numpy as np

from calibration.calibration import Calibration
from foundation.arrays import Floats, Integers
from foundation.cores import each_with_progress
from foundation.errors import DamagedItem, InputError
from foundation.outputs import new_file
from foundation.progress import Progress, no_progress
from foundation.timescales import MILLISECOND, SECOND
from rig.recordings.recording import Recording
from rig.recordings.streams import LidarStream
from rig.trajectory.inertial import Inertial
from rig.trajectory.registration.adjustment import adjust
from rig.trajectory.registration.first_steps import first_poses
from rig.trajectory.registration.patches import Patches, flat_patches
from rig.trajectory.registration.traffic import without_likely_traffic
from rig.trajectory.spline import Spline
from rig.trajectory.trajectory import Piece, Trajectory

STRETCH_NS = 6400 * MILLISECOND
LONGEST_GAP_NS = 1500 * MILLISECOND  # between scans that are still registered to one another
_SHARED_SCANS = 5  # that a stretch borrows from each neighbour, so that its ends are as good as its middle
# Before a run's first scan and after its last: a whole sweep, and a camera's lag.
_REACH_NS = 160 * MILLISECOND
_METHOD = b"3"  # changes when a cached piece would no longer be what this code finds


@dataclass(frozen=True)
class _Stretch:
    """It depends on the recording's stamps alone, and so does not move with the frames that were asked for."""

    own: Integers  # scans, as indices into the stream
    used: Integers
    from_ns: int
    to_ns: int


def estimate_trajectory(
    recording: Recording,
    calibration: Calibration | None = None,
    indices: Sequence[int] | None = None,
    *,
    lidar: str | None = None,
    use_imu: bool = True,
    cache: str | PathLike[str] | None = None,
    progress: Progress = no_progress,
) -> Trajectory:
    """The LiDAR's path through the frame sets at `indices`, by default all, and through their neighbours.

    The GPS/IMU helps if `calibration`, by default the recording's own, places both it and the LiDAR.
    `cache` is a folder outside the source, which any number of runs and processes may share.
    """
    name = lidar_name(recording, lidar)
    stream, calibration = recording.lidars[name], calibration or recording.calibration
    cache = None if cache is None else Path(cache)
    if cache and any(cache.resolve().is_relative_to(path.resolve()) for path in recording.paths):
        raise InputError(f"{cache} lies inside the source {recording.name}. Write the outputs elsewhere.")
    inertial = Inertial.of(recording, calibration, name) if use_imu else None
    stretches = _stretches(stream.times_ns)
    if indices is not None:
        stretches = _needed(stretches, recording.table.times_ns[np.asarray(indices, np.int64)])
    pieces = list(
        each_with_progress(
            lambda each: _piece(stream, each, inertial, cache), stretches, "Registering scans", progress
        )
    )
    anchors = [inertial.T_world_lidar(int(piece.scans_ns[0])) if inertial else None for piece in pieces]
    mount = calibration.mounts.get(name) if calibration else None
    return Trajectory(pieces, anchors, round(mount.time_offset_s * SECOND) if mount else 0)


def lidar_name(recording: Recording, wanted: str | None = None) -> str:
    names = [name for name, stream in recording.lidars.items() if len(stream)]
    if not names:
        raise InputError(f"{recording.name} holds no LiDAR scans. Name a source that has them.")
    if wanted is not None and wanted not in names:
        raise InputError(f"{recording.name} has no scans of '{wanted}'. It has {', '.join(names)}.")
    return wanted or names[0]


def _stretches(times_ns: Integers) -> list[_Stretch]:
    _, order = np.unique(times_ns, return_index=True)
    stretches = []
    for run in np.split(order, np.flatnonzero(np.diff(times_ns[order]) > LONGEST_GAP_NS) + 1):
        run_ns = times_ns[run]
        cuts = (np.flatnonzero(np.diff((run_ns - run_ns[0]) // STRETCH_NS)) + 1).tolist()
        limits_ns = [run_ns[0] - _REACH_NS, *run_ns[cuts], run_ns[-1] + _REACH_NS]
        for (start, end), span_ns in zip(pairwise([0, *cuts, len(run)]), pairwise(limits_ns), strict=True):
            used = run[max(start - _SHARED_SCANS, 0) : end + _SHARED_SCANS]
            stretches.append(_Stretch(run[start:end], used, int(span_ns[0]), int(span_ns[1])))
    return stretches


def _needed(stretches: list[_Stretch], wanted_ns: Integers) -> list[_Stretch]:
    """Those near a wanted instant. There is always one, so that a trajectory can say that it knows nothing."""
    wanted_ns = np.sort(wanted_ns)
    limits_ns = np.array([(each.from_ns - _REACH_NS, each.to_ns + _REACH_NS) for each in stretches])
    firsts, lasts = np.searchsorted(wanted_ns, limits_ns.T)
    return [stretches[index] for index in np.flatnonzero(lasts > firsts)] or stretches[:1]


def _piece(stream: LidarStream, stretch: _Stretch, inertial: Inertial | None, cache: Path | None) -> Piece:
    used_ns = stream.times_ns[stretch.used]
    zero_ns = int(used_ns[0]) - _REACH_NS
    scans_s = (used_ns - zero_ns) / SECOND
    knots_s = Spline.control_times_s(scans_s[-1] + _REACH_NS / SECOND)
    asked_ns = np.append(used_ns, zero_ns + np.rint(knots_s * SECOND).astype(np.int64))
    reckoned = inertial.reckoned(asked_ns) if inertial else np.full((len(asked_ns), 4, 4), np.nan)
    first = _patches(stream, int(stretch.used[0]))
    # The first scan's patches stand for the points, which another laser table would change.
    key = hashlib.sha256(_METHOD + used_ns.tobytes() + reckoned.tobytes() + first.centres.tobytes())
    path = cache / f"{key.hexdigest()[:24]}.npz" if cache else None
    if not path or not (found := _load(path)):
        patches = [first, *(_patches(stream, index) for index in stretch.used[1:].tolist())]
        start = first_poses(patches, scans_s, reckoned[: len(used_ns)], knots_s)
        found = adjust(Spline(start), patches, scans_s, reckoned[len(used_ns) :])
        if path:
            with new_file(path, overwrite=True) as draft:
                np.savez(draft, *found)
    controls, sigmas, overlaps = found
    own = np.isin(stretch.used, stretch.own)
    return Piece(
        Spline(controls), zero_ns, stretch.from_ns, stretch.to_ns, used_ns[own], sigmas[own], overlaps[own]
    )


def _patches(stream: LidarStream, index: int) -> Patches:
    try:
        scan = stream.read(index)
    except DamagedItem:  # bridged like a missing scan
        return flat_patches(np.zeros((0, 3), np.float32), np.zeros(0, np.float32))
    return without_likely_traffic(flat_patches(scan.points, scan.offsets_s))


def _load(path: Path) -> tuple[Floats, Floats, Floats] | None:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            return arrays["arr_0"], arrays["arr_1"], arrays["arr_2"]
    except OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile:  # absent or damaged: solved again
        return None
