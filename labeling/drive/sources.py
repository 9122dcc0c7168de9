"""The drives of a job: their names, and the sensors that label them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from os.path import commonpath
from pathlib import Path

import numpy as np

from calibration.calibration import Calibration, Rectification
from calibration.rectification import rectification_of
from foundation.errors import DamagedItem, InputError
from labeling.datasets.writing.labels import check_pair
from rig.jobs.mounting.shots import cameras_in_both
from rig.recordings.calibrations import calibration_for
from rig.recordings.recording import MISSING, FrameTable, Recording
from rig.recordings.selection import check_cameras
from rig.trajectory.estimation import lidar_name


@dataclass(frozen=True)
class Sensors:
    """What labels one drive."""

    calibration: Calibration  # whose only rectification is `pair`
    pair: Rectification
    lidar: str

    @property
    def names(self) -> tuple[str, ...]:
        return *self.pair.pair, self.lidar


def sensors_of(recording: Recording, given: Calibration | None) -> tuple[Sensors, list[str]]:
    """With notes on how the calibration was applied."""
    check_cameras(recording, ())
    lidar = lidar_name(recording)
    calibration, notes = calibration_for(recording, given)
    if calibration is None:
        raise InputError(
            f"{recording.name} has no calibration of its own. Make one with `stereorig calibrate cameras` and "
            "`stereorig calibrate lidar`, and name it with --calibration."
        )
    cameras = cameras_in_both(recording, calibration)
    if len(cameras) < 2:
        raise InputError(
            f"Labelling needs two cameras that {recording.name} has and the calibration places. The source has "
            f"{', '.join(recording.cameras)}; the calibration has {', '.join(calibration.cameras) or 'none'}."
        )
    lidar = next((name for name in recording.lidars if name in calibration.mounts), lidar)
    if lidar not in calibration.mounts:
        raise InputError(
            f"The calibration does not place the LiDAR '{lidar}' of {recording.name}. Add it with "
            "`stereorig calibrate lidar`."
        )
    pair = rectification_of(calibration, *calibration.main_pair(cameras))
    check_pair(recording.name, pair)
    return Sensors(replace(calibration, rectifications=(pair,)), pair, lidar), notes


def narrowed(recording: Recording, sensors: Sensors) -> Recording:
    """With only the pair's cameras and the left one's instants, since a third camera may keep its own time.

    A file that cannot be read counts as damaged, and so costs a frame and not a day's job.
    """
    table, pair = recording.table, sensors.pair.pair
    cameras = {name: recording.cameras[name] for name in pair}
    members = {name: table.members[name] for name in (*pair, *recording.lidars)}
    times_ns, shown = table.times_ns.copy(), np.flatnonzero(members[pair[0]] != MISSING)
    times_ns[shown] = cameras[pair[0]].times_ns[members[pair[0]][shown]]
    return replace(
        recording,
        table=FrameTable(table.numbers, times_ns, members),
        cameras={name: replace(each, read=_forgiving(each.read)) for name, each in cameras.items()},
        lidars={name: replace(each, read=_forgiving(each.read)) for name, each in recording.lidars.items()},
    )


def _forgiving[Item](read: Callable[[int], Item]) -> Callable[[int], Item]:
    def forgiving(index: int) -> Item:
        try:
            return read(index)
        except InputError as error:
            raise DamagedItem(str(error)) from None

    return forgiving


def drive_names(recordings: Sequence[Recording]) -> list[str]:
    """Each one's file or folder name, with those of the folders above as far as it takes to tell them apart."""
    paths = [_place(each) for each in recordings]
    parts = [(*path.parts[1:-1], path.stem if path.is_file() else path.name) for path in paths]
    for depth in range(1, max(map(len, parts)) + 1):
        names = [re.sub(r"[^\w-]+", "_", "_".join(each[-depth:]))[-60:] for each in parts]
        if len({name.casefold() for name in names}) == len(names):
            return names
    raise InputError("The same drive is named twice. Give each once.")


def _place(recording: Recording) -> Path:
    if not recording.paths:
        return Path("/drive")
    if recording.format == "loose files":
        return Path(commonpath([path.resolve().parent for path in recording.paths]), "drive")
    return recording.paths[0].resolve()
