"""Write a recording's stereo pair as rectified images."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from calibration.calibration import Calibration, Rectification, RectifiedView
from calibration.files import save_calibration
from calibration.rectification import Framing, Warp, rectification_of, rectified_calibration
from calibration.rectification.agreement import disagreement
from foundation.cores import each_with_progress
from foundation.errors import InputError
from foundation.names import check_sensor_name
from foundation.outputs import new_folder
from foundation.progress import Progress, no_progress
from rig.recordings.calibrations import calibration_for, checked_picture
from rig.recordings.damage import despite_damage
from rig.recordings.recording import MISSING, Recording
from rig.recordings.selection import check_cameras, select_frames
from rig.sources.images.png import encode_png

_CALIBRATION_FILE = "calibration.json"
_RAW_FILE = "raw_calibration.json"  # with the rectification that was used, to make the same images again
_SAYS_ITS_SIDE = re.compile("left|right", re.IGNORECASE)
_UNLIKE = 1.25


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
    framing: Framing | None = None,
) -> RectifiedImages:
    """Write `out/<camera>/<frame>.png` for the pair, and the calibration of those images.

    With no `framing`, the calibration's stored rectification is used, or else the default one.
    """
    check_cameras(recording, ())
    calibration, notes = calibration_for(recording, calibration)
    if calibration is None:
        raise InputError(
            f"{recording.name} has no calibration of its own. Make one with `stereorig calibrate cameras`, "
            "and name it with --calibration."
        )
    cameras = calibration.cameras
    names = _chosen_pair(recording, calibration, pair)
    rectification = rectification_of(calibration, *names, framing)
    if rectification.baseline_m < 0 and pair is None and not any(map(_SAYS_ITS_SIDE.search, names)):
        names = names[1], names[0]
        rectification = rectification_of(calibration, *names, framing)
    positions, lacking = _paired_positions(recording, frames, names)

    def warp_of(view: RectifiedView) -> Warp:
        checked_picture(
            recording, recording[positions[0]], view.camera, cameras[view.camera]
        )  # before the map is made
        return Warp(calibration, view)

    warps = dict(zip(names, each_with_progress(warp_of, rectification.views, "", no_progress), strict=True))
    warped = any(warp.changes_pixels for warp in warps.values())
    result = rectified_calibration(calibration, rectification)

    with new_folder(Path(out), overwrite, recording.paths) as draft:

        def write(position: int) -> int:
            frame_set = recording[position]
            pictures = [
                warps[name](checked_picture(recording, frame_set, name, cameras[name])) for name in names
            ]
            for name, picture in zip(names, pictures, strict=True):
                (draft / name / f"{frame_set.number:010d}.png").write_bytes(encode_png(picture))
            if position == positions[len(positions) // 2] and (
                fault := disagreement(rectification, pictures)
            ):
                notes.append(
                    f"In frame {frame_set.number}, {fault}. Check that the calibration is these cameras', that "
                    "they are not swapped, and that the images were not rectified before."
                )
            return frame_set.number

        for name in names:
            (draft / name).mkdir()
        written = list(each_with_progress(write, positions, "Rectifying", progress))
        save_calibration(result, draft / _CALIBRATION_FILE)
        if warped:
            others = (each for each in calibration.rectifications if set(each.pair) != set(names))
            save_calibration(replace(calibration, rectifications=(rectification, *others)), draft / _RAW_FILE)
    notes += lacking + rectification.cautions + _framing_notes(calibration, rectification, warps, framing)
    return RectifiedImages(Path(out), result, rectification, written, warped, notes)


def _framing_notes(
    calibration: Calibration, rectification: Rectification, warps: Mapping[str, Warp], framing: Framing | None
) -> list[str]:
    notes = [
        f"{warp.blank_share:.0%} of each image of '{name}' is black, where that camera does not see."
        for name, warp in warps.items()
        if warp.blank_share >= 0.01
    ]
    shorter, longer = sorted(calibration.cameras[name].K[0, 0] for name in rectification.pair)
    if rectification.is_unbalanced:
        notes.append("The images differ in size. Resize one to the other's size before matching.")
    elif framing is None and longer > _UNLIKE * shorter:
        notes.append(
            f"One camera resolves {longer / shorter:.1f} times the other's detail. --unbalanced keeps each one's own."
        )
    return notes


def _chosen_pair(
    recording: Recording, calibration: Calibration, pair: Sequence[str] | None
) -> tuple[str, str]:
    if pair is None:
        known = [name for name in calibration.cameras if name in recording.cameras]
        if len(known) < 2:
            raise InputError(
                "Rectifying needs two cameras that the source and the calibration both name. The source has "
                f"{', '.join(recording.cameras)}; the calibration has "
                f"{', '.join(calibration.cameras) or 'none'}. Name the whole pair's calibration, or "
                "rename its cameras with `stereorig convert --names`."
            )
        pair = calibration.main_pair(known)
    if len(pair) != 2:
        raise InputError(f"'{','.join(pair)}' is not a pair. Name two cameras, like --pair left,right.")
    check_cameras(recording, pair)
    return check_sensor_name(pair[0]), check_sensor_name(pair[1])  # they name folders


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
