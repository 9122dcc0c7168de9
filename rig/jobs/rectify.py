"""Write a recording's stereo pair as rectified images."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import cv2

from calibration.calibration import Calibration, Rectification
from calibration.files import save_calibration
from calibration.rectification import Warp, default_pair, rectification_of, rectified_calibration
from foundation.arrays import Pixels
from foundation.errors import InputError
from foundation.outputs import new_folder
from foundation.progress import Progress, no_progress
from rig.jobs.board_search import check_cameras
from rig.jobs.cores import on_all_cores
from rig.recordings.damage import despite_damage
from rig.recordings.recording import MISSING, FrameSet, Recording
from rig.recordings.selection import select_frames

_CALIBRATION_FILE = "calibration.json"
_NOT_IN_A_FOLDER_NAME = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$')


@dataclass(frozen=True)
class RectifiedImages:
    folder: Path
    calibration: Calibration  # of the images written
    rectification: Rectification
    frames: list[int]
    warped: bool  # False if the images were rectified already
    notes: list[str]


@despite_damage
def rectify(
    recording: Recording,
    out: str | PathLike[str],
    calibration: Calibration | None = None,
    frames: str | None = None,
    pair: Sequence[str] | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> RectifiedImages:
    """Write `out/<camera>/<frame>.png` for the pair, and the calibration of those images."""
    calibration = _calibration_for(recording, calibration)
    names = _chosen_pair(recording, calibration, pair)
    rectification = rectification_of(calibration, *names)
    positions, notes = _paired_positions(recording, frames, names)
    for name in names:  # before the maps are made, which is slow for large images
        _checked_picture(recording, recording[positions[0]], name, calibration)
    warps = {view.camera: Warp(calibration, view) for view in rectification.views}
    result = rectified_calibration(calibration, rectification)

    with new_folder(Path(out), overwrite, recording.paths) as draft:

        def write(position: int) -> int:
            frame_set = recording[position]
            for name, warp in warps.items():
                picture = _checked_picture(recording, frame_set, name, calibration)
                # Encoded here and written by Python, since OpenCV cannot open every path on Windows.
                encoded = cv2.imencode(".png", warp(picture))[1]
                (draft / name / f"{frame_set.number:010d}.png").write_bytes(encoded.tobytes())
            return frame_set.number

        for name in names:
            (draft / name).mkdir()
        written = list(on_all_cores(write, positions, "Rectifying", progress))
        save_calibration(result, draft / _CALIBRATION_FILE)
    warped = any(warp.changes_pixels for warp in warps.values())
    return RectifiedImages(Path(out), result, rectification, written, warped, notes + rectification.cautions)


def _checked_picture(
    recording: Recording, frame_set: FrameSet, name: str, calibration: Calibration
) -> Pixels:
    stream, picture = recording.cameras[name], frame_set.picture(name)
    where = f"{recording.name}: frame {frame_set.number} of '{name}'"
    size_px = picture.shape[1], picture.shape[0]
    calibration.cameras[name].check_images(where, size_px, stream.serial, stream.offset_px)
    return picture


def _calibration_for(recording: Recording, given: Calibration | None) -> Calibration:
    check_cameras(recording, ())
    own = recording.calibration
    calibration = given or own
    if calibration is None:
        raise InputError(
            f"{recording.name} has no calibration of its own. Make one with `stereorig calibrate cameras`, "
            "and name it with --calibration."
        )
    if own is not None and own.rectified and not calibration.rectified:
        raise InputError(
            f"The images of {recording.name} are already rectified, but the calibration given is for raw "
            "ones and would warp them again. Leave out --calibration."
        )
    return calibration


def _chosen_pair(
    recording: Recording, calibration: Calibration, pair: Sequence[str] | None
) -> tuple[str, str]:
    if pair is None:
        known = [name for name in calibration.cameras if name in recording.cameras]
        if len(known) < 2:
            raise InputError(
                "Rectifying needs two cameras that the source and the calibration both name. The source has "
                f"{', '.join(recording.cameras)}; the calibration has "
                f"{', '.join(calibration.cameras) or 'none'}."
            )
        stored = (found.pair for found in calibration.rectifications if set(found.pair) <= set(known))
        pair = next(stored, default_pair(known))
    if len(pair) != 2:
        raise InputError(f"'{','.join(pair)}' is not a pair. Name two cameras, like --pair left,right.")
    check_cameras(recording, pair)
    for name in pair:
        if _NOT_IN_A_FOLDER_NAME.search(name) or name.lower() in ("", _CALIBRATION_FILE):
            raise InputError(f"The camera name '{name}' cannot name a folder. Use letters, digits, - and _.")
    return pair[0], pair[1]


def _paired_positions(
    recording: Recording, frames: str | None, pair: tuple[str, str]
) -> tuple[list[int], list[str]]:
    chosen = select_frames(recording, frames)
    left, right = (recording.table.members[name] for name in pair)
    paired = [position for position in chosen if MISSING not in (left[position], right[position])]
    if not paired:
        raise InputError(f"{recording.name}: none of the frames chosen has both '{pair[0]}' and '{pair[1]}'.")
    lacking = len(chosen) - len(paired)
    return paired, [f"Left out {lacking} of {len(chosen)} frames, for lack of one of the pair."] * bool(
        lacking
    )
