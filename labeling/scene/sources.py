"""One scene's input: its name, its pairs of cameras, and which frame sets show what."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os.path import commonpath
from pathlib import Path

import cv2
import numpy as np

from calibration.calibration import Calibration, Rectification, RectifiedView
from calibration.matching.pairs import LARGEST_SIDE_PX, MOST_PIXELS, SMALLEST_SIDE_PX
from calibration.rectification import Framing, Warp, rectification_of
from foundation.arrays import Pixels
from foundation.cores import each_with_progress
from foundation.errors import InputError, Refusal, StereorigError
from foundation.progress import Progress
from labeling.datasets.writing.labels import as_folder_name, check_folder_name, check_pair
from labeling.scene.matching.brightness import Words, rectified_brightness
from labeling.scene.matching.signatures import room_for
from labeling.scene.settings import MOST_PAIRS
from rig.recordings.calibrations import calibration_for, checked_picture
from rig.recordings.pixels import to_colour
from rig.recordings.recording import MISSING, FrameSet, Recording
from rig.recordings.scenes import scene_shots
from rig.recordings.selection import check_cameras, select_frames


@dataclass(frozen=True)
class SceneSource:
    name: str
    recording: Recording
    calibration: Calibration  # whose rectifications are the balanced pair, then any unbalanced one
    textured: Sequence[int]  # positions in the recording
    passive: dict[str, int]  # by lighting
    notes: list[str]

    @property
    def pair(self) -> Rectification:
        return self.calibration.rectifications[0]

    def picture(self, frame_set: FrameSet, camera: str) -> Pixels:
        return checked_picture(self.recording, frame_set, camera, self.calibration.cameras[camera])

    def rectified(self, pair: Rectification, positions: Sequence[int]) -> Iterator[tuple[Pixels, Pixels]]:
        """8-bit BGR."""
        warps = {view.camera: Warp(self.calibration, view) for view in pair.views}
        for position in positions:
            left, right = (warp(self.colour(position, camera)) for camera, warp in warps.items())
            yield left, right

    def colour(self, position: int, camera: str) -> Pixels:
        return to_colour(self.picture(self.recording[position], camera), None, None)


class Reader:
    """Reads each textured image once. Where there are no passive shots, their mean has to stand in for one."""

    def __init__(self, source: SceneSource, progress: Progress) -> None:
        self._source, self._progress = source, progress
        self._means: dict[str, Pixels] = {}

    def brightness(self, view: RectifiedView) -> Words:
        """(pairs, height, width), rectified."""
        source, stream = self._source, self._source.recording.cameras[view.camera]
        warp = Warp(source.calibration, view)
        stack = room_for((len(source.textured), *view.size_px[::-1]), np.uint16)

        def read(pair: int) -> Pixels:
            frame_set = source.recording[source.textured[pair]]
            picture = source.picture(frame_set, view.camera)
            pixels, bits = (frame_set.images[view.camera], stream.bits) if stream.bayer else (picture, None)
            rectified_brightness(pixels, warp, 2 ** (bits or 8 * pixels.itemsize) - 1, stack[pair])
            return picture

        self._take(
            view.camera,
            each_with_progress(read, range(len(stack)), f"Reading '{view.camera}'", self._progress),
        )
        return stack

    def shots(self, pair: Rectification) -> Iterator[tuple[Pixels, Pixels]]:
        """The dataset's images, rectified."""
        if self._source.passive:
            yield from self._source.rectified(pair, list(self._source.passive.values()))
        else:
            left, right = (
                Warp(self._source.calibration, view)(self._mean(view.camera)) for view in pair.views
            )
            yield left, right

    def _mean(self, camera: str) -> Pixels:
        if camera not in self._means:
            self._take(camera, (self._source.colour(each, camera) for each in self._source.textured))
        return self._means[camera]

    def _take(self, camera: str, pictures: Iterator[Pixels]) -> None:
        total = None
        for picture in pictures:
            if not self._source.passive:
                colour = to_colour(picture, None, None)
                total = colour.astype(np.uint16) if total is None else np.add(total, colour, out=total)
        if total is not None:
            self._means[camera] = cv2.convertScaleAbs(total, alpha=1 / len(self._source.textured))


def scene_source(
    recording: Recording, given: Calibration | None, name: str | None, frames: str | None, verify: bool
) -> SceneSource:
    """Everything that can be checked before the long work is checked here."""
    check_cameras(recording, ())
    shots = scene_shots(recording)
    if shots.is_capture and shots.mode != "scene":
        other = "stereorig rectify" if shots.unlabelled else "stereorig calibrate projector"
        raise InputError(
            f"{recording.name} was captured without textures to label from. It is for `{other}`."
        )
    if shots.problems and verify:
        raise Refusal(
            f"The labels of {recording.name} would not fit its passive shots. {' '.join(shots.problems)} "
            "Capture the scene again, or pass --no-verify."
        )
    name = scene_name(recording) if name is None else name
    check_folder_name(name, "scene")
    calibration, notes = calibration_for(recording, given)
    if calibration is None:
        raise InputError(
            f"{recording.name} has no calibration of its own. Make one with `stereorig calibrate cameras`, and "
            "name it with --calibration."
        )
    balanced = _balanced(recording, calibration)
    wanted = [at for at in select_frames(recording, frames) if not shots.is_capture or at in shots.textured]
    textured = _seen_by(recording, wanted, balanced.pair)
    if not 2 <= len(textured) <= MOST_PAIRS:
        advice = (
            "Choose some with --frames" if textured[2:] else "Capture more, or use `stereorig match` for one"
        )
        raise InputError(
            f"{recording.name} has {len(textured)} textured pair{'s' * (len(textured) != 1)}, and labelling takes "
            f"2 to {MOST_PAIRS}. {advice}."
        )
    notes += shots.problems
    if recording.journal:
        notes += [
            f"Captured although the check failed: {each}" for each in recording.journal.manifest.overridden
        ]
    if shots.is_capture and not shots.finished:
        notes.append(
            "The capture was cut off, so nothing checked that the scene kept still during its textures."
        )
    if wanted != textured:
        notes.append(f"Frame sets that lack an image were left out: {len(wanted) - len(textured)}.")
    if not shots.passive:
        notes.append("There are no passive shots, so im0.png is the mean of the textured ones.")
    shown = list(shots.passive.values()) or textured
    pairs = balanced, *_unbalanced(recording, calibration, balanced, shown, notes)
    source = SceneSource(
        name, recording, replace(calibration, rectifications=pairs), textured, dict(shots.passive), notes
    )
    for camera in dict.fromkeys(camera for pair in pairs for camera in pair.pair):
        source.picture(recording[shown[0]], camera)
    return source


def scene_name(recording: Recording) -> str:
    """The capture's, or that of the file or folder. Of loose files, that of the folder which holds them all."""
    if not (name := scene_shots(recording).name) and recording.paths:
        path = Path(commonpath([each.resolve() for each in recording.paths]))
        name = path.stem if path.is_file() else path.name
    return as_folder_name(name) or "scene"


def _seen_by(recording: Recording, positions: Sequence[int], cameras: Sequence[str]) -> list[int]:
    return [at for at in positions if all(recording.table.members[each][at] != MISSING for each in cameras)]


def _balanced(recording: Recording, calibration: Calibration) -> Rectification:
    cameras = [name for name in calibration.cameras if name in recording.cameras]
    if len(cameras) < 2:
        raise InputError(
            f"Labelling needs two cameras that both {recording.name} and the calibration name. The source has "
            f"{', '.join(recording.cameras)}; the calibration has {', '.join(calibration.cameras) or 'none'}."
        )
    names = ("left", "right") if {"left", "right"} <= {*cameras} else calibration.main_pair(cameras)
    pair = rectification_of(calibration, *names)
    if pair.is_unbalanced or abs(pair.disparity_offset_px) > 0.01:
        if calibration.rectified:
            raise InputError(
                f"The images of {recording.name} were rectified to two sizes or principal points, and Booster's "
                "labels are for a pair that shares both. Label from the raw images."
            )
        pair = rectification_of(calibration, *names, Framing())
    check_pair(recording.name, pair)
    width, height = pair.left.size_px
    if not (
        2 * SMALLEST_SIDE_PX <= min(width, height) <= max(width, height) <= LARGEST_SIDE_PX
        and width * height <= MOST_PIXELS
    ):
        raise InputError(
            f"The rectified images would be {width} x {height}. Labelling takes {2 * SMALLEST_SIDE_PX} to "
            f"{LARGEST_SIDE_PX:,} pixels a side, and {MOST_PIXELS // 10**6} megapixels at most."
        )
    return pair


def _unbalanced(
    recording: Recording,
    calibration: Calibration,
    balanced: Rectification,
    shown: Sequence[int],
    notes: list[str],
) -> list[Rectification]:
    """The left camera with a third, if there is one that will do."""
    left = balanced.left.camera
    for third in (name for name in recording.cameras if name not in balanced.pair):
        try:
            pair = rectification_of(calibration, left, third)
            if not pair.is_unbalanced or abs(pair.disparity_offset_px) > 0.01:
                pair = rectification_of(calibration, left, third, Framing(unbalanced=True))
            check_pair("The pair", pair)
            if pair.right.size_px[0] >= 0.95 * pair.left.size_px[0]:
                raise InputError(f"Its images are not smaller than those of '{left}'.")
            if len(_seen_by(recording, shown, [third])) < len(shown):
                raise InputError("Some of its images are missing.")
        except StereorigError as error:
            notes.append(f"No unbalanced pair was made with '{third}'. {error}")
        else:
            return [pair]
    return []
