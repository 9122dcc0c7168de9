"""Write a calibration, or a recording's own, in any tool's format."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from calibration.calibration import Calibration
from calibration.formats.facts import Facts, Size
from calibration.formats.parsing.documents import NoCalibration
from calibration.formats.reading import Reading, of_images, read_calibration
from calibration.formats.refit import DEFAULT_MAX_ERROR_PX, Refit
from calibration.formats.writing import calibration_texts
from foundation.errors import InputError
from foundation.names import check_sensor_name
from foundation.outputs import new_file, new_folder
from rig.sources.kitti.layout import drives_in
from rig.sources.opening import Location, open_recording


@dataclass(frozen=True)
class Conversion:
    calibration: Calibration  # as it was read and chosen, before any refit
    source_format: str
    files: list[Path]
    refits: dict[str, Refit]
    notes: list[str]


def convert_calibration(
    source: Calibration | Location | Sequence[Location],
    out: Location,
    format: str = "stereorig",
    *,
    size_px: Size | Mapping[str, Size] | None = None,
    unit: str | None = None,
    model: str | None = None,
    images: str | None = None,
    cameras: Sequence[str] | None = None,
    names: Sequence[str] | None = None,
    max_error_px: float = DEFAULT_MAX_ERROR_PX,
    overwrite: bool = False,
) -> Conversion:
    """`out` becomes a file or a folder, as the format has it. `cameras` chooses, and `names` then renames."""
    if not 0 <= max_error_px < float("inf"):
        raise InputError(f"--max-error is {max_error_px:g}. Give a number of pixels, such as 0.5.")
    reading = _read(source, Facts(size_px, unit, model, images))
    calibration = of_images(_renamed(_chosen(reading.calibration, cameras), names), images)
    target = Path(out)
    written = calibration_texts(calibration, format, target.suffix.lower(), max_error_px)
    with (new_folder if written.is_folder else new_file)(target, overwrite, reading.paths) as draft:
        for name, text in written.texts.items():
            (draft / name if written.is_folder else draft).write_text(text, encoding="utf-8", newline="\n")
    files = [target / name for name in written.texts] if written.is_folder else [target]
    notes = reading.notes + written.notes + reading.calibration.doubts
    return Conversion(calibration, reading.format, files, written.refits, notes)


def _read(source: Calibration | Location | Sequence[Location], facts: Facts) -> Reading:
    if isinstance(source, Calibration):
        return Reading(source, "stereorig", (), [])
    paths = [Path(each) for each in ([source] if isinstance(source, str | os.PathLike) else source)]
    if not paths:
        raise InputError("No calibration was given. Name its file or folder.")
    # A KITTI drive may hold its calibration files, but only the drive knows which images they are for.
    if len(paths) == 1 and paths[0].is_dir() and drives_in(paths[0], depth=0):
        return _of_recording(paths[0])
    try:
        return read_calibration(paths, facts)
    except NoCalibration as error:
        if len(paths) > 1:
            raise
        return _of_recording(paths[0], f"{error} As a recording: ")


def _of_recording(path: Path, preface: str = "") -> Reading:
    try:
        recording = open_recording(path)
    except InputError as error:
        raise InputError(f"{preface}{error}") from None
    with recording:
        if recording.calibration is None:
            raise InputError(
                f"{recording.name} has no calibration of its own. {' '.join([*recording.notes, 'Make one'])} "
                "with `stereorig calibrate cameras`."
            )
        return Reading(recording.calibration, recording.format, recording.paths, list(recording.notes))


def _chosen(calibration: Calibration, cameras: Sequence[str] | None) -> Calibration:
    if cameras is None:
        return calibration
    if unknown := [name for name in cameras or [""] if name not in calibration.cameras]:
        known = ", ".join(calibration.cameras) or "none"
        raise InputError(f"The calibration has no camera '{unknown[0]}'. Its cameras are: {known}.")
    sensors = {
        name: calibration.sensors[name] for name in [*cameras, *calibration.mounts, *calibration.projectors]
    }
    kept = tuple(each for each in calibration.rectifications if set(each.pair) <= set(cameras))
    return replace(calibration, sensors=sensors, rectifications=kept).from_first()


def _renamed(calibration: Calibration, names: Sequence[str] | None) -> Calibration:
    if names is None:
        return calibration
    if all("=" in name for name in names):
        new = {old.strip(): name.strip() for old, _, name in (each.rpartition("=") for each in names)}
    elif len(names) == len(calibration.cameras):
        new = dict(zip(calibration.cameras, names, strict=True))
    else:
        raise InputError(
            f"--names needs one name for each of {', '.join(calibration.cameras)}, in that order, or pairs "
            "like OLD=NEW."
        )
    if unknown := new.keys() - calibration.sensors.keys():
        raise InputError(
            f"The calibration has no sensor '{min(unknown)}'. It has {', '.join(calibration.sensors)}."
        )
    return calibration.renamed({old: check_sensor_name(name) for old, name in new.items()})
