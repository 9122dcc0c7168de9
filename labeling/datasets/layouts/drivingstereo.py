"""DrivingStereo at half and full size. People unpack it in many ways, so folders are known by their words."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np

from calibration.calibration import Calibration
from calibration.files import load_calibration
from calibration.formats.writing import calibration_texts
from calibration.rectification import rectification_of
from foundation.arrays import Floats32, Pixels
from foundation.timescales import MILLISECOND, SECOND
from labeling.datasets.dataset import Dataset, Frame, Geometry, files_by_stem
from labeling.datasets.folders import IMAGE_SUFFIXES, Entries, entries, walk
from labeling.datasets.writing.labels import Drive, Files, LabelledFrame, Place
from rig.recordings.pixels import to_colour
from rig.sources.images.files import read_image

NAME = "drivingstereo"
SCALES = {"half": 256.0, "full": 128.0}  # so that a point has the same stored number at both sizes
_FOLDERS = {
    "right_disparity": "right-disparity-map",  # before the one whose name it contains
    "left": "left-image",
    "right": "right-image",
    "disparity": "disparity-map",
    "depth": "depth-map",
    "rejected": "rejected-map",
    "categories": "category-map",
}
_SPLIT = re.compile(r"(?<![a-z])(train|test|sunny|cloudy|foggy|rainy)")
_SIZE = re.compile(r"(half|full)-(?:size|image)")
_BETWEEN_WIDTHS_PX = 1300  # half size is 879 or 881 wide
_JPEG_QUALITY = 95


def _words(path: str) -> str:
    return re.sub("[_ ]", "-", path.lower())


def _role(path: str) -> str | None:
    return next((role for role, folder in _FOLDERS.items() if folder in _words(path)), None)


def is_root(folder: Path, listed: Entries) -> bool:
    splits = (entries(each) for name, each in listed.items() if _SPLIT.fullmatch(name))
    return any(_role(name) and each.is_dir() for level in (listed, *splits) for name, each in level.items())


def read(root: Path) -> Iterator[Dataset]:
    subsets: dict[tuple[str, str], dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    calibrations: dict[str, dict[str, str]] = defaultdict(dict)  # by sequence, then size
    for folder, listed in _own_folders(root):
        words = _words(_without_sequence(folder.relative_to(root), listed).as_posix())
        sizes, role = _SIZE.findall(words), _role(words)
        suffixes = (".txt",) if role is None else IMAGE_SUFFIXES if role in ("left", "right") else (".png",)
        files = {
            each.name.rpartition(".")[0]: each.path
            for name, each in listed.items()
            if name.endswith(suffixes)
        }
        if role is None:
            for sequence, path in files.items():
                calibrations[sequence][sizes[-1] if sizes else "half"] = path
        elif files:
            split = (_SPLIT.findall(words) or _SPLIT.findall(_words(root.name)) or [""])[-1]
            size = sizes[-1] if sizes else "half" if split == "train" else _size_of(min(files.values()))
            subsets[split, size][role] |= files
    for (split, size), listings in sorted(subsets.items()):
        frames = []
        for stem, files in files_by_stem(listings).items():
            # Either size's file will do, as it says which size it is for.
            if choices := calibrations.get(stem.rpartition("_")[0]):
                files["calibration"] = choices.get(size) or min(choices.values())
            frames.append(Frame("", stem, files, SCALES[size], _geometry))
        yield Dataset(NAME, f"{split}-{size}".lstrip("-"), root, frames, SCALES[size])


def _without_sequence(folder: Path, listed: Entries) -> Path:
    """A sequence's own name, such as rainy-test, says nothing of the split, the size or the role."""
    is_sequence = any(name.startswith(f"{folder.name.lower()}_") for name in listed)
    return folder.parent if is_sequence and _role(str(folder.parent)) else folder


def _own_folders(root: Path) -> Iterator[tuple[Path, Entries]]:
    """Results that are kept in the dataset's folder may mirror its names, and are no part of it."""
    for name, each in sorted(entries(root).items()):
        if _role(name) or _SPLIT.fullmatch(name) or "calib" in name:
            yield from walk(Path(each))


def category_map_beside(file: Path) -> Path:
    """From the path of a left image or a disparity map within the root, however that was unpacked."""
    folder = re.sub("left[-_ ]image|disparity[-_ ]map", _FOLDERS["categories"], str(file.parent), flags=re.I)
    return Path(folder, f"{file.stem}.png")


def _size_of(path: str) -> str:
    return "full" if read_image(Path(path)).shape[1] > _BETWEEN_WIDTHS_PX else "half"


def _geometry(path: Path) -> Geometry:
    return Geometry.of_main_pair(load_calibration(path, images="rectified"), path)


def sequence_name(drive: Drive) -> str:
    """Loaders take what stands before a stem's underscore as its sequence."""
    return drive.name.replace("_", "-")


def frame_name(place: Place) -> str:
    drive = place.drive
    if drive.times_ns is None:
        return f"{sequence_name(drive)}_{drive.frames[place.position]:010d}"
    seconds, rest_ns = divmod(drive.times_ns[place.position], SECOND)
    instant = f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d-%H-%M-%S}-{rest_ns // MILLISECOND:03d}"
    return f"{sequence_name(drive)}_{instant}"


def drive_files(drive: Drive, alone: bool) -> Files:
    for size in SCALES:
        (text,) = calibration_texts(_calibration_at(drive, size), NAME).texts.values()
        yield f"{drive.split or 'test'}-calib/{size}-image-calib/{sequence_name(drive)}.txt", text.encode()


def frame_files(place: Place, frame: LabelledFrame) -> Files:
    drive, stem = place.drive, frame_name(place)
    height, width = frame.disparity.shape
    full = {role: values[: height // 2 * 2, : width // 2 * 2] for role, values in frame.maps().items()}
    half = {role: _halved(role, values, full["disparity"]) for role, values in full.items()}
    for size, maps in (("full", full), ("half", half)):
        folders = {role: f"{_folder(role, drive.split, size)}/{sequence_name(drive)}" for role in _FOLDERS}
        for role in ("left", "right") if size == "half" else ():
            jpeg = cv2.imencode(
                ".jpg", to_colour(maps[role], None, None), [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
            )
            yield f"{folders.pop(role)}/{stem}.jpg", jpeg[1].tobytes()
        geometry = Geometry.of(rectification_of(_calibration_at(drive, size), "left", "right"))
        for folder, content in LabelledFrame(**maps).encoded(folders, geometry, SCALES[size]):
            yield f"{folder}/{stem}.png", content


def _folder(role: str, split: str | None, size: str) -> str:
    name = _FOLDERS[role]
    if split == "train":  # the published training set has no full size, so that lies beside it
        return f"train-{name}" if size == "half" else f"train-{name}-full-size"
    return f"test-{name}/{name}-{size}-size"


def _calibration_at(drive: Drive, size: str) -> Calibration:
    """An odd last row or column is cut off, so that full size is exactly double.

    Unlike the published half-size files, every number here is for the half-size images.
    """
    cameras = {}
    for view in drive.pair.views:
        width, height = (side // 2 for side in view.size_px)
        even = replace(view, size_px=(2 * width, 2 * height))
        sized = even.resized((width, height)) if size == "half" else even
        cameras[view.camera] = replace(
            drive.calibration.cameras[view.camera], K=sized.K, size_px=sized.size_px
        )
    return Calibration(dict(cameras), rectified=True)


def _halved(role: str, values: Pixels, disparity: Floats32) -> Pixels:
    if role in ("left", "right"):
        return cv2.resize(values, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if role.endswith("disparity"):
        return _nearest(values) / 2
    # A mask follows the pixel whose label was kept.
    nearest, halved = _nearest(disparity), values[::2, ::2]
    for candidate, own in zip(_quarters(disparity), _quarters(values), strict=True):
        halved = np.where(candidate == nearest, own, halved)
    return halved


def _nearest(disparity: Floats32) -> Floats32:
    """Of four pixels the nearest point wins, so that each label is still one measurement."""
    a, b, c, d = _quarters(disparity)
    return np.fmax(np.fmax(a, b), np.fmax(c, d))


def _quarters(values: Pixels) -> list[Pixels]:
    return [values[row::2, column::2] for row in (0, 1) for column in (0, 1)]
