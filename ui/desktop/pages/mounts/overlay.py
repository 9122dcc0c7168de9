"""A frame set's pictures with its deskewed scan over them. It runs off the interface thread."""

from dataclasses import replace

import cv2
import numpy as np

from calibration.calibration import Calibration
from calibration.mounting.scene.measuring.shots import Shot
from foundation.errors import StereorigError
from foundation.progress import no_progress
from rig.jobs.mounting.shots import read_shots
from rig.recordings.recording import MISSING, Recording
from ui.desktop.views.developing import Options, Picture, develop, dots_of

Pictures = dict[str, Picture | str]
_DIM = np.full((3, 3), 0.2)
_AROUND = range(-1, 3)  # frame sets whose scans tell the motion, if no IMU does


class Overlayer:
    """It keeps the last frame set that it read, so that a nudge only has to move the dots."""

    def __init__(self) -> None:
        self._read: tuple[Recording, object, Pictures, Shot | None] | None = None

    def pictures(
        self, recording: Recording, index: int, cameras: list[str], calibration: Calibration | None
    ) -> tuple[Pictures, str]:
        """With the reason if there are no dots."""
        placed = calibration.sensors if calibration else {}
        lidar = next((name for name in recording.lidars if name in placed), None)
        key = index, tuple(cameras), tuple(placed), calibration and tuple(calibration.cameras.values())
        if self._read is None or self._read[0] is not recording or self._read[1] != key:
            plain = develop(recording, index, Options(cameras, cloud=False)).pictures
            pictures = {name: _dimmed(each) for name, each in plain.items()}
            try:
                shot = _shot(recording, index, cameras, calibration, lidar) if calibration and lidar else None
            except StereorigError as error:
                return pictures, str(error)
            self._read = recording, key, pictures, shot
        pictures, shot = self._read[2:]
        if not recording.lidars:
            return pictures, "The source has no LiDAR."
        if calibration is None:
            return pictures, "Open a calibration to see the scan."
        if lidar is None:
            return pictures, "This calibration does not place the LiDAR."
        if shot is None:
            return pictures, "This frame set has no scan to lay over a calibrated camera."
        dotted: Pictures = {
            name: replace(
                picture, dots=dots_of(calibration.cameras[name], shot.in_camera(calibration, lidar, name))
            )
            for name, picture in pictures.items()
            if isinstance(picture, Picture) and name in calibration.cameras
        }
        return (
            pictures | dotted,
            "" if shot.motion or not recording.timed else "Not deskewed: right only at rest.",
        )


def _dimmed(picture: Picture | str) -> Picture | str:
    """In dark grey, so that all colour is the scan's."""
    if isinstance(picture, str):
        return picture
    return replace(
        picture, levels=[np.asarray(cv2.transform(each, _DIM), np.uint8) for each in picture.levels]
    )


def _shot(
    recording: Recording, index: int, cameras: list[str], calibration: Calibration, lidar: str
) -> Shot | None:
    members = recording.table.members
    known = [name for name in cameras if name in calibration.cameras and members[name][index] != MISSING]
    if not known or members[lidar][index] == MISSING:
        return None
    around = [
        index + step
        for step in _AROUND
        if 0 <= index + step < len(recording)
        and all(members[name][index + step] != MISSING for name in (known[0], lidar))
    ]
    shots = read_shots(recording, calibration, known[:1], lidar, around, len(around), no_progress)
    return next((each for each in shots if each.frame == recording.table.numbers[index]), None)
