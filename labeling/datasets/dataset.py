"""A dataset of any layout: frames that know their files, and read them when asked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from calibration.calibration import Calibration, Rectification
from calibration.rectification import rectification_of
from foundation.arrays import Floats32, Mask, Pixels
from foundation.errors import InputError
from labeling.datasets.disparity_files import KITTI_SCALE, read_disparity, read_stored
from rig.sources.images.files import read_image

DEPTH_SCALE = 256.0
MATERIAL_CLASSES = 4


@dataclass(frozen=True)
class Geometry:
    """What turns the left image's disparity into depth."""

    focal_px: float
    baseline_m: float
    offset_px: float = 0.0  # Middlebury's doffs
    width_px: int | None = None  # of the images that the figures are for, where the file says

    @classmethod
    def of(cls, pair: Rectification) -> Geometry:
        return cls(float(pair.left.K[0, 0]), pair.baseline_m, pair.disparity_offset_px, pair.left.size_px[0])

    @classmethod
    def of_main_pair(cls, calibration: Calibration, origin: Path) -> Geometry:
        if len(calibration.cameras) < 2:
            raise InputError(f"{origin} has no pair of cameras. Put the dataset's own calibration there.")
        return cls.of(rectification_of(calibration, *calibration.main_pair()))

    def scaled(self, factor: float) -> Geometry:
        width_px = None if self.width_px is None else round(self.width_px * factor)
        return Geometry(self.focal_px * factor, self.baseline_m, self.offset_px * factor, width_px)

    def depth_m(self, disparity: Floats32) -> Floats32:
        with np.errstate(divide="ignore"):
            return np.float32(self.focal_px * self.baseline_m) / (disparity + np.float32(self.offset_px))


@dataclass(frozen=True, slots=True)
class Frame:
    """One pair. A method gives None for what the dataset lacks."""

    group: str  # the scene or drive, where the stem alone does not tell frames apart
    stem: str
    files: Mapping[str, str]
    """By role: left, right, disparity, right_disparity, depth, non_occluded (a mask) or non_occluded_disparity,
    foreground, materials, categories or cityscapes, and calibration."""
    disparity_scale: float = KITTI_SCALE
    read_geometry: Callable[[Path], Geometry] | None = None

    @property
    def name(self) -> str:
        return "/".join(filter(None, (self.group, self.stem)))

    def images(self) -> tuple[Pixels, Pixels]:
        """Left and right, grey or BGR. An unbalanced pair's differ in size."""
        return read_image(self._needed("left")), read_image(self._needed("right"))

    def disparity(self) -> Floats32:
        """The left image's, in its pixels, with NaN where unknown."""
        return self._read_disparity(self._needed("disparity"))

    def right_disparity(self) -> Floats32 | None:
        path = self.files.get("right_disparity")
        return self._read_disparity(Path(path)) if path else None

    def depth_m(self) -> Floats32 | None:
        """The stored depth map, or else the depth that disparity and calibration give."""
        if "depth" in self.files:
            return read_disparity(self.files["depth"], DEPTH_SCALE)
        if (geometry := self.geometry()) is None:
            return None
        disparity = self.disparity()
        return geometry.scaled(disparity.shape[1] / (geometry.width_px or disparity.shape[1])).depth_m(
            disparity
        )

    def geometry(self) -> Geometry | None:
        if self.read_geometry is None or "calibration" not in self.files:
            return None
        geometry = self.read_geometry(Path(self.files["calibration"]))
        if not (geometry.focal_px > 0 and geometry.baseline_m > 0):
            raise InputError(
                f"{self.files['calibration']} gives a focal length of {geometry.focal_px:g} px and a baseline "
                f"of {geometry.baseline_m:g} m. Both must be above zero. Copy it again, or take it out."
            )
        return geometry

    def non_occluded(self) -> Mask | None:
        if path := self.files.get("non_occluded_disparity"):
            return read_stored(Path(path)) > 0
        if (mask := self.ids("non_occluded")) is None:
            return None
        # Middlebury's 128 is occluded, also where it was scaled to 16 bits. Booleans are saved as 0 and 1.
        return (mask > (128 * 257 if mask.max() > 255 else 128)) | (mask == 1)

    def foreground(self) -> Mask | None:
        objects = self.ids("foreground")
        return None if objects is None else objects > 0

    def materials(self) -> Pixels | None:
        """Booster's classes, from 0 (opaque) to 3 (glass, mirror)."""
        classes = self.ids("materials")
        if classes is not None and classes.max() >= MATERIAL_CLASSES:
            raise InputError(
                f"{self.files['materials']} holds the value {classes.max()}, and material classes are 0 to 3. "
                "Save it with those values, or take it out."
            )
        return classes

    def ids(self, role: str) -> Pixels | None:
        return read_ids(Path(self.files[role])) if role in self.files else None

    def _needed(self, role: str) -> Path:
        if role not in self.files:
            beside = next(iter(self.files.values()))
            raise InputError(f"{beside} comes with no {role} file. Unpack the rest of the dataset beside it.")
        return Path(self.files[role])

    def _read_disparity(self, path: Path) -> Floats32:
        disparity = read_disparity(path, self.disparity_scale)
        if path.suffix.lower() == ".npy":  # Booster's are valid where above 0
            disparity[disparity <= 0] = np.nan
        return disparity


@dataclass(frozen=True)
class Dataset:
    """The frames of one subset, which share a size class and an encoding."""

    layout: str
    subset: str  # such as training, test-half, trainingQ or train-balanced
    folder: Path
    frames: Sequence[Frame] = field(repr=False)
    prediction_scale: float = KITTI_SCALE  # what a submitted PNG's values are divided by
    notes: tuple[str, ...] = ()

    @property
    def labelled(self) -> list[Frame]:
        return [frame for frame in self.frames if "disparity" in frame.files]


def read_ids(path: Path) -> Pixels:
    """A mask or a map of whole numbers."""
    ids = read_image(path)
    if ids.ndim == 3 and (ids[..., 1:] != ids[..., :1]).any():
        raise InputError(f"{path} is in colour, where one id for each pixel belongs. Save it as a grey PNG.")
    return ids if ids.ndim == 2 else np.ascontiguousarray(ids[..., 0])


def files_by_stem(listings: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, str]]:
    """From each role's files by stem, to each frame's by role. A frame has a left image or a disparity."""
    stems = sorted({*listings.get("left", ()), *listings.get("disparity", ())})
    return {stem: {role: files[stem] for role, files in listings.items() if stem in files} for stem in stems}
