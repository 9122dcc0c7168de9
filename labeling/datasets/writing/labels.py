"""What the writers are given."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Literal

import numpy as np

from calibration.calibration import Calibration, Rectification
from calibration.rectification import rectification_of
from foundation.arrays import Bytes, Floats32, Mask, Pixels
from foundation.errors import InputError
from labeling.datasets.dataset import DEPTH_SCALE, Geometry
from labeling.datasets.disparity_files import beyond_png, encode_disparity
from rig.sources.images.png import encode_png

_LONGEST_NAME_BYTES = 200
_NOT_IN_A_NAME = re.compile(r"[^\w .+()\u0300-\u036f-]|^[. ]|[. ]$")

Split = Literal["train", "test"]
Files = Iterator[tuple[str, bytes]]
"""Paths within the dataset, with their contents."""


@dataclass(frozen=True)
class Drive:
    """One sequence. It goes whole into one split."""

    name: str
    calibration: Calibration  # raw or rectified: its main pair's rectified images are what is written
    frames: Sequence[int]  # the numbers of all that may be written
    split: Split | None = None
    times_ns: Sequence[int] | None = None  # of those frames, by which DrivingStereo's layout names them

    @property
    def pair(self) -> Rectification:
        return rectification_of(self.calibration, *self.calibration.main_pair())


@dataclass(frozen=True)
class Place:
    """Where a frame stands in its dataset."""

    drive: Drive
    position: int  # in the drive's frames
    index: int  # among the frames of all drives of its split
    alone: bool  # its drive is the dataset's only one
    disparity_scale: float


@dataclass(frozen=True)
class LabelledFrame:
    """A rectified pair, and maps of the images' size. NaN is unknown."""

    left: Pixels
    right: Pixels
    disparity: Floats32
    right_disparity: Floats32 | None = None
    rejected: Bytes | None = None  # the labeller's code for why a pixel has no label
    categories: Bytes | None = None  # places in CATEGORIES, or UNLABELLED
    foreground: Mask | None = None
    non_occluded: Mask | None = None

    def maps(self) -> dict[str, Pixels]:
        given = {each.name: getattr(self, each.name) for each in fields(self)}
        return {role: values for role, values in given.items() if values is not None}

    def encoded(self, folders: Mapping[str, str], geometry: Geometry, scale: float) -> Files:
        """For each role that has a folder and a map: the folder and a PNG. Left, right and disparity come first."""
        maps = self.maps()
        for role in (each for each in (*maps, "depth") if each in folders):
            folder = folders[role]
            if role == "depth":
                depth_m = geometry.depth_m(self.disparity)
                yield folder, encode_disparity(storable(depth_m, DEPTH_SCALE), ".png", DEPTH_SCALE)
            elif role.endswith("disparity"):
                yield folder, encode_disparity(maps[role], ".png", scale)
            else:
                yield folder, encode_png(mask_pixels(maps[role]) if maps[role].dtype == bool else maps[role])


@dataclass(frozen=True)
class Scene:
    """A still scene, whose pairs differ only in lighting. Maps have the left image's size."""

    pair: Rectification
    images: Iterable[tuple[Pixels, Pixels]]  # left and right; taken one pair at a time
    disparity: Floats32 | None = None
    right_disparity: Floats32 | None = None
    non_occluded: Mask | None = None
    right_non_occluded: Mask | None = None
    materials: Bytes | None = None
    extras: Mapping[str, bytes] = field(default_factory=dict)  # further files of the scene's folder, by name


def storable(values: Floats32, scale: float) -> Floats32:
    """What 16 bits cannot hold becomes unknown: wrapped or clipped, it would be a wrong label."""
    beyond = beyond_png(values, scale)
    return np.where(beyond, np.float32(np.nan), values) if beyond.any() else values


def mask_pixels(mask: Mask) -> Bytes:
    return mask * np.uint8(255)


def check_size(what: str, values: Pixels, size_px: tuple[int, int]) -> None:
    if values.shape[1::-1] != tuple(size_px):
        found, wanted = ("{} x {}".format(*size) for size in (values.shape[1::-1], size_px))
        raise InputError(f"{what} is {found}, and its calibration is for {wanted}. Rectify it with that one.")


def check_pair(what: str, pair: Rectification) -> None:
    if pair.axis or pair.baseline_m < 0:
        raise InputError(f"{what} needs positive disparities along rows. {' '.join(pair.cautions)}")


def check_folder_name(name: str, what: str) -> None:
    if not 0 < len(name.encode(errors="replace")) <= _LONGEST_NAME_BYTES or _NOT_IN_A_NAME.search(name):
        raise InputError(f"{name[:80]!r} cannot name a {what}'s folder. Use letters, digits, '-' and '_'.")


def as_folder_name(name: str) -> str:
    """The nearest that `check_folder_name` accepts."""
    return _NOT_IN_A_NAME.sub(
        "_", name.encode(errors="replace")[:_LONGEST_NAME_BYTES].decode(errors="ignore")
    )


def write_files(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    for name, content in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
