"""Which cameras fill KITTI's four places, and how their images are rectified."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.calibration import Calibration
from calibration.cameras import Camera
from calibration.formats.tools.kitti.writing import common_views, numbered_cameras
from calibration.rectification import Warp, ideal_camera
from foundation.arrays import Pixels
from rig.recordings.calibrations import checked_picture
from rig.recordings.recording import FrameSet, Recording


@dataclass(frozen=True)
class Place:
    """One of KITTI's four cameras. With no calibration it has only a source."""

    source: str
    real: Camera | None = None
    ideal: Camera | None = None  # of the images that are written
    warp: Warp | None = None

    def image(self, recording: Recording, frame: FrameSet) -> Pixels:
        """8-bit grey or BGR, whichever the sensor is."""
        if self.real is None or self.warp is None:
            picture = frame.picture(self.source)
        else:
            picture = self.warp(checked_picture(recording, frame, self.source, self.real))
        return picture if picture.dtype == np.uint8 else (picture >> 8).astype(np.uint8)


def place_cameras(names: Sequence[str], calibration: Calibration | None) -> dict[int, Place]:
    """By KITTI's number."""
    sources = numbered_cameras(names, calibration)
    if calibration is None or not calibration.cameras or not sources:
        return {number: Place(name) for number, name in sources.items()}
    places = {
        name: Place(name, calibration.cameras[name], ideal_camera(calibration, view), Warp(calibration, view))
        for name, view in common_views(calibration, list(sources.values())).items()
    }
    return {number: places[name] for number, name in sources.items() if name in places}
