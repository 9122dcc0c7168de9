"""Booster, balanced and unbalanced. A root is one scene's folder."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from calibration.formats.parsing.documents import read_document
from calibration.formats.parsing.entries import Entry
from calibration.formats.parsing.syntax import parse_xml
from foundation.errors import InputError
from labeling.datasets.dataset import MATERIAL_CLASSES, Dataset, Frame, Geometry
from labeling.datasets.disparity_files import encode_disparity
from labeling.datasets.folders import IMAGE_SUFFIXES, Entries, by_stem, entries, named
from labeling.datasets.writing.labels import Files, Scene, Split, mask_pixels
from rig.sources.images.png import encode_png

NAME = "booster"
SUBMISSION_SCALE = 64.0
_KINDS = ("balanced", "unbalanced")


def is_root(folder: Path, listed: Entries) -> bool:
    return "disp_00.npy" in listed or (
        "camera_00" in listed and bool({"camera_01", "camera_02"} & listed.keys())
    )


def read(root: Path) -> Iterator[Dataset]:
    listed = entries(root)
    kind, split = root.parent.name.lower(), root.parent.parent.name.lower()
    if kind not in _KINDS:
        kind = _KINDS["camera_01" in listed and "camera_02" not in listed]
    other = "02" if kind == "balanced" else "01"
    shared = named(
        listed,
        disparity=("disp_00.npy",),
        right_disparity=(f"disp_{other}.npy",),
        non_occluded=("mask_00.png",) if kind == "balanced" else (),  # occlusion does not carry over
        materials=("mask_cat.png",) if kind == "balanced" else ("warped_mask_cat.png", "mask_cat.png"),
        calibration=(f"calib_00-{other}.xml",),
    )
    left, right = (by_stem(listed.get(f"camera_{number}"), IMAGE_SUFFIXES) for number in ("00", other))
    pairs = {
        stem: {"left": path} | ({"right": right[stem]} if stem in right else {})
        for stem, path in left.items()
    }
    frames = [
        Frame(root.name, stem, files | shared, read_geometry=_geometry)
        for stem, files in (pairs or {"": {}}).items()
    ]
    subset = f"{split}-{kind}" if split in ("train", "val", "test") else kind
    yield Dataset(NAME, subset, root.parent, frames, SUBMISSION_SCALE)


def _geometry(path: Path) -> Geometry:
    storage = Entry(parse_xml(read_document(path).text, str(path)), str(path))
    baseline = storage["baselineLR"]
    baseline_mm = baseline.shaped(1).flat()[0] if isinstance(baseline.value, dict) else baseline.numbers()
    # As the authors' code takes depth: with no offset between the principal points.
    return Geometry(float(storage["proj_matL"].shaped(3, 4).flat()[0]), float(baseline_mm) / 1000)


def scene_folder(name: str, scene: Scene, split: Split | None) -> str:
    return f"{split or '.'}/{_KINDS[scene.pair.is_unbalanced]}/{name}"


def image_names(scene: Scene, index: int) -> tuple[str, str]:
    return f"camera_00/im{index}.png", f"camera_{'01' if scene.pair.is_unbalanced else '02'}/im{index}.png"


def scene_files(scene: Scene) -> Files:
    unbalanced = scene.pair.is_unbalanced
    other = "01" if unbalanced else "02"
    if abs(offset_px := scene.pair.disparity_offset_px) > 0.01:
        raise InputError(
            f"The pair's principal points differ by {offset_px:.2f} px, and Booster's readers take depth with no "
            "such offset. Rectify the raw images again, or write Middlebury's layout."
        )
    if scene.materials is not None and scene.materials.max() >= MATERIAL_CLASSES:
        raise InputError(f"Material classes are 0 to 3, and the scene has {scene.materials.max()}.")
    for index, pair in enumerate(scene.images):
        yield from zip(image_names(scene, index), map(encode_png, pair), strict=True)
    views = (
        ("00", scene.disparity, scene.non_occluded),
        (other, scene.right_disparity, scene.right_non_occluded),
    )
    for number, disparity, non_occluded in views:
        if disparity is not None:
            known = np.isfinite(disparity) & (disparity > 0)
            yield f"disp_{number}.npy", encode_disparity(np.where(known, disparity, 0), ".npy")
        if non_occluded is not None:
            yield f"mask_{number}.png", encode_png(mask_pixels(non_occluded))
    if scene.materials is not None:
        yield f"{'warped_' * unbalanced}mask_cat.png", encode_png(scene.materials.astype(np.uint8))
    yield f"calib_00-{other}.xml", _calibration_text(scene).encode()


def _calibration_text(scene: Scene) -> str:
    storage = cv2.FileStorage(".xml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for side, view in zip("LR", scene.pair.views, strict=True):
        storage.write(f"mtx{side}", np.ascontiguousarray(view.K))
        storage.write(f"proj_mat{side}", view.P * [1, 1, 1, 1000])  # lengths are millimetres
    storage.write("baselineLR", scene.pair.baseline_m * 1000)
    return storage.releaseAndGetString()
