"""Which cameras fill KITTI's four places, and how their images are rectified."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from calibration.calibration import Calibration, RectifiedView
from calibration.cameras import Camera
from calibration.geometry import invert, make_transform, rotation_angle
from calibration.rectification import Warp, default_pair, rectification_of
from foundation.arrays import Pixels
from foundation.errors import InputError
from rig.recordings.recording import FrameSet, Recording
from rig.sources.kitti.layout import CAMERA_NUMBERS

# A further camera joins the pair's image plane only if it looks much the same way.
_MOST_TURN = np.radians(20)
_PARALLEL = np.radians(0.01)


@dataclass(frozen=True)
class Place:
    """One of KITTI's four cameras. With no calibration it has only a source."""

    source: str
    real: Camera | None = None
    ideal: Camera | None = None  # of the images that are written
    warp: Warp | None = None

    def image(self, frame: FrameSet) -> Pixels:
        """8-bit grey or BGR, whichever the sensor is."""
        picture = frame.picture(self.source)
        if self.real is not None and picture.shape[1::-1] != self.real.size_px:
            found, calibrated = (f"{w} x {h}" for w, h in (picture.shape[1::-1], self.real.size_px))
            raise InputError(
                f"Frame {frame.number} of {self.source} is {found} pixels, and its calibration is for "
                f"{calibrated}. Give the calibration of these images with --calibration."
            )
        if self.warp is not None:
            picture = self.warp(picture)
        return picture if picture.dtype == np.uint8 else (picture >> 8).astype(np.uint8)


def place_cameras(
    recording: Recording, names: Sequence[str], calibration: Calibration | None
) -> dict[int, Place]:
    """By KITTI's number. The main pair is 2 and 3, and two more cameras may be 0 and 1."""
    if set(names) <= CAMERA_NUMBERS.keys():
        sources = {number: name for name, number in CAMERA_NUMBERS.items() if name in names}
    else:
        pair = default_pair(list(names)) if len(names) > 1 else ()
        sources = dict(zip(CAMERA_NUMBERS.values(), dict.fromkeys([*pair, *names]), strict=False))
    if calibration is None or not calibration.cameras or not sources:
        return {number: Place(name) for number, name in sources.items()}
    if recording.calibration is not None and recording.calibration.rectified:
        calibration = _for_rectified_images(recording, calibration, list(sources.values()))
    views = _views(calibration, list(sources.values()))
    return {number: _place(calibration, views[name]) for number, name in sources.items() if name in views}


def _for_rectified_images(
    recording: Recording, calibration: Calibration, names: Sequence[str]
) -> Calibration:
    cameras = [calibration.cameras[name] for name in names if name in calibration.cameras]
    if not calibration.rectified and any(
        camera.distortion.any()
        or rotation_angle(invert(cameras[0].T_rig_sensor) @ camera.T_rig_sensor) > _PARALLEL
        for camera in cameras
    ):
        raise InputError(
            f"The images of {recording.name} are rectified already, and the calibration is of distorted or "
            "turned cameras. Leave out --calibration to use the source's own."
        )
    return replace(calibration, rectified=True)


def _views(calibration: Calibration, names: Sequence[str]) -> dict[str, RectifiedView]:
    """KITTI's cameras all share one orientation: that of the first two, once rectified."""
    first = names[0]
    if len(names) > 1:
        views = {view.camera: view for view in rectification_of(calibration, first, names[1]).views}
    elif first in calibration.cameras:
        views = {first: _unturned_view(first, calibration.cameras[first])}
    else:
        known = ", ".join(calibration.cameras)
        raise InputError(f"The calibration has no camera '{first}'. Its cameras are: {known}.")
    for name in names[2:]:
        if name in calibration.cameras:
            R_rect_cam = views[first].R_rect_cam @ calibration.T(first, name)[:3, :3]
            if calibration.rectified and rotation_angle(R_rect_cam) <= _PARALLEL:
                views[name] = _unturned_view(name, calibration.cameras[name])
            elif not calibration.rectified and R_rect_cam[2, 2] > np.cos(_MOST_TURN):
                views[name] = replace(views[first], camera=name, R_rect_cam=R_rect_cam)
    return views


def _unturned_view(name: str, camera: Camera) -> RectifiedView:
    return RectifiedView(name, np.eye(3), camera.K @ np.eye(3, 4), camera.size_px)


def _place(calibration: Calibration, view: RectifiedView) -> Place:
    real = calibration.cameras[view.camera]
    T_rig_rect = real.T_rig_sensor @ make_transform(view.R_rect_cam.T, np.zeros(3))
    return Place(
        view.camera,
        real,
        Camera("opencv", view.size_px, view.K, np.zeros(5), T_rig_rect),
        Warp(calibration, view),
    )
