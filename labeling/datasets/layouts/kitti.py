"""KITTI stereo 2012 and 2015."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from calibration.formats.parsing.documents import read_document
from calibration.formats.parsing.lines import Lines, number_lines
from calibration.formats.tools.kitti.names import CAM_TO_CAM
from calibration.formats.writing import calibration_texts
from foundation.arrays import Pixels
from labeling.datasets.dataset import Dataset, Frame, Geometry, files_by_stem
from labeling.datasets.disparity_files import KITTI_SCALE, encode_disparity
from labeling.datasets.folders import IMAGE_SUFFIXES, Entries, by_stem, entries
from labeling.datasets.writing.labels import Drive, Files, LabelledFrame, Place
from rig.recordings.pixels import to_grey
from rig.sources.images.png import encode_png

_STEM = re.compile(r"\d+_10")  # _11 is the following frame, which has no disparity
_OUR_FOLDERS = {role: role for role in ("depth", "right_disparity", "rejected", "categories")}


@dataclass(frozen=True)
class Kitti:
    NAME: str
    colour: tuple[str, str]
    grey: tuple[str, ...]
    disparity: str
    non_occluded: str
    calibration: str

    @property
    def _folders(self) -> dict[str, str]:
        left, right = self.colour
        own = {"left": left, "right": right, "disparity": self.disparity, "foreground": "obj_map"}
        return own | _OUR_FOLDERS

    def is_root(self, folder: Path, listed: Entries) -> bool:
        has_pair = any(pair and set(pair) <= listed.keys() for pair in (self.colour, self.grey))
        return has_pair or self.disparity in listed or self.non_occluded in listed

    def read(self, root: Path) -> Iterator[Dataset]:
        listed = entries(root)
        folders = self._folders | {"non_occluded_disparity": self.non_occluded, "cityscapes": "semantic"}
        notes: tuple[str, ...] = ()
        if self.grey and self.colour[0] not in listed:
            folders["left"], folders["right"] = self.grey
        if self.disparity not in listed and self.non_occluded in listed:
            folders["disparity"] = self.non_occluded
            notes = (f"{root} has no {self.disparity}, so 'all' pixels are only the non-occluded ones.",)
        listings = {role: by_stem(listed.get(name), IMAGE_SUFFIXES) for role, name in folders.items()}
        calibrations = by_stem(listed.get(self.calibration), (".txt",))
        listings["calibration"] = {f"{scene}_10": path for scene, path in calibrations.items()}
        frames = [
            Frame("", stem, files, KITTI_SCALE, _geometry)
            for stem, files in files_by_stem(listings).items()
            if _STEM.fullmatch(stem)
        ]
        yield Dataset(self.NAME, root.name, root, frames, notes=notes)

    def frame_name(self, place: Place) -> str:
        return f"{place.index:06d}_10"

    def drive_files(self, drive: Drive, alone: bool) -> Files:
        """None: every frame has a calibration file of its own."""
        return iter(())

    def frame_files(self, place: Place, frame: LabelledFrame) -> Files:
        root, stem = "testing" if place.drive.split == "test" else "training", self.frame_name(place)
        # As in KITTI's own, a pixel is occluded where its match falls outside the right image.
        visible = frame.disparity <= np.arange(frame.disparity.shape[1], dtype=np.float32)
        visible &= True if frame.non_occluded is None else frame.non_occluded
        objects: Pixels | None = None if frame.foreground is None else frame.foreground.astype(np.uint8)
        contents = [
            *replace(frame, foreground=objects).encoded(
                self._folders, Geometry.of(place.drive.pair), KITTI_SCALE
            ),
            (self.non_occluded, encode_disparity(np.where(visible, frame.disparity, np.nan), ".png")),
        ]
        for folder, image in zip(self.grey, (frame.left, frame.right), strict=False):
            contents.append((folder, encode_png(to_grey(image, None, None))))
        yield from ((f"{root}/{folder}/{stem}.png", content) for folder, content in contents)
        yield f"{root}/{self.calibration}/{place.index:06d}.txt", self._calibration_text(place.drive).encode()

    def _calibration_text(self, drive: Drive) -> str:
        if not self.grey:
            return calibration_texts(drive.calibration, "kitti").texts[CAM_TO_CAM]
        left, right = (view.P for view in drive.pair.views)
        return number_lines(P0=left, P1=right, P2=left, P3=right)


def _geometry(path: Path) -> Geometry:
    lines = Lines(read_document(path))
    keys = ("P_rect_02", "P_rect_03") if "P_rect_02" in lines else ("P2", "P3")
    left, right = (lines.intrinsics(key, 4) for key in keys)
    # Both projections carry an offset, as they start from the grey camera.
    return Geometry(float(left[0, 0]), float((left - right)[0, 3] / left[0, 0]), float((right - left)[0, 2]))


KITTI_2015 = Kitti("kitti2015", ("image_2", "image_3"), (), "disp_occ_0", "disp_noc_0", "calib_cam_to_cam")
KITTI_2012 = Kitti(
    "kitti2012", ("colored_0", "colored_1"), ("image_0", "image_1"), "disp_occ", "disp_noc", "calib"
)
