"""The drives of a job: their names, and the sensors that label them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os.path import commonpath
from pathlib import Path

from calibration.calibration import Calibration, Rectification
from calibration.rectification import rectification_of
from foundation.errors import InputError
from labeling.datasets.writing.labels import check_pair
from rig.recordings.calibrations import calibration_for
from rig.recordings.recording import Recording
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
    cameras = [name for name in calibration.cameras if name in recording.cameras]
    if len(cameras) < 2:
        raise InputError(
            f"Labelling needs two cameras that both {recording.name} and the calibration name. The source has "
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
