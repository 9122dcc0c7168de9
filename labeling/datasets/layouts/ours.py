"""Our own layout of drive labels: {left,right,disparity,depth}/0000000059.png and two JSON files."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from calibration.files import calibration_to_json, load_calibration
from foundation.errors import InputError
from labeling.datasets.dataset import Dataset, Frame, Geometry, files_by_stem
from labeling.datasets.folders import IMAGE_SUFFIXES, Entries, by_stem, entries, named
from labeling.datasets.writing.labels import Drive, Files, LabelledFrame, Place
from rig.sources.contents import parsing_text

NAME = "stereorig"
MANIFEST = "dataset.json"
WORK_FOLDER = ".unfinished"
VERSION = 1
_CALIBRATION = "calibration.json"
_ROLES = ("left", "right", "disparity", "depth", "right_disparity", "rejected", "categories")
_FOLDERS = {role: role for role in (*_ROLES, "foreground", "non_occluded")}
_NEAREST_M = 2.5  # a LiDAR on a roof sees nothing nearer


class DriveEntry(BaseModel):
    name: Annotated[str, Field(pattern=r"^[^./\\][^/\\]*$")]
    split: Annotated[str, Field(pattern=r"^\w+$")] | None = None


class Manifest(BaseModel, extra="allow"):
    """dataset.json, which we put into a dataset of any layout."""

    version: int = VERSION
    layout: str = NAME
    disparity_scale: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    complete: bool = True
    fingerprint: str = ""  # of everything that decides the files, so that only the same job resumes
    drives: list[DriveEntry] = []


def read_manifest(path: Path) -> Manifest:
    with parsing_text(path, "a dataset's description") as text:
        try:
            content = json.loads(text)
            if (
                isinstance(content, dict)
                and isinstance(version := content.get("version"), int)
                and version > VERSION
            ):
                raise InputError(f"It has version {version}, which needs a newer stereorig.")
            return Manifest.model_validate(content)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{'.'.join(map(str, first['loc'])) or 'The file'}: {first['msg']}.") from None
        except ValueError, RecursionError:
            raise InputError("It is not JSON.") from None


def is_root(folder: Path, listed: Entries) -> bool:
    if MANIFEST not in listed:
        return False
    if "disparity" in listed:
        return True
    splits = (entries(listed.get(split)) for split in ("train", "test"))
    drives = [*listed.values(), *(drive for split in splits for drive in split.values())]
    return any(each.is_dir() and Path(each.path, _CALIBRATION).is_file() for each in drives)


def read(root: Path) -> Iterator[Dataset]:
    manifest = read_manifest(Path(entries(root)[MANIFEST]))
    alone = len(manifest.drives) < 2
    for drive in manifest.drives or [DriveEntry(name="drive")]:
        listed = entries(root / _drive_folder(drive.name, drive.split, alone))
        listings = {role: by_stem(listed.get(name), IMAGE_SUFFIXES) for role, name in _FOLDERS.items()}
        shared = named(listed, calibration=(_CALIBRATION,))
        frames = [
            Frame("" if alone else drive.name, stem, files | shared, manifest.disparity_scale, _geometry)
            for stem, files in files_by_stem(listings).items()
            if stem.isdecimal()
        ]
        yield Dataset(NAME, drive.split or "all", root, frames, manifest.disparity_scale)


def _geometry(path: Path) -> Geometry:
    return Geometry.of_main_pair(load_calibration(path), path)


def _drive_folder(name: str, split: str | None, alone: bool) -> str:
    return "." if alone else f"{split or '.'}/{name}"


def finest_scale(drive: Drive) -> float:
    """The largest power of two up to 256 at which the nearest point that can be labelled fits in 16 bits."""
    geometry, scale = Geometry.of(drive.pair), 256.0
    largest_px = min(geometry.focal_px * geometry.baseline_m / _NEAREST_M, drive.pair.left.size_px[0])
    while largest_px * scale > 65_535:
        scale /= 2
    return scale


def frame_name(place: Place) -> str:
    stem = f"{place.drive.frames[place.position]:010d}"
    return stem if place.alone else f"{place.drive.name}/{stem}"


def drive_files(drive: Drive, alone: bool) -> Files:
    folder = _drive_folder(drive.name, drive.split, alone)
    yield f"{folder}/{_CALIBRATION}", calibration_to_json(drive.calibration).encode()


def frame_files(place: Place, frame: LabelledFrame) -> Files:
    drive, stem = place.drive, frame_name(place).rpartition("/")[2]
    for folder, content in frame.encoded(_FOLDERS, Geometry.of(drive.pair), place.disparity_scale):
        yield f"{_drive_folder(drive.name, drive.split, place.alone)}/{folder}/{stem}.png", content
