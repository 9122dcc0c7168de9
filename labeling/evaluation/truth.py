"""All that is known of a frame: its disparity, masks, categories and geometry."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from foundation.arrays import Bytes, Floats32, Pixels
from foundation.errors import InputError
from labeling.datasets.categories import LAST_ID, UNLABELLED, largest_id, to_categories
from labeling.datasets.dataset import Frame, Geometry, read_ids
from labeling.evaluation.predictions.reading import nearest, resized
from labeling.evaluation.scoring.tally import Truth
from labeling.evaluation.settings import EvaluationSettings

_SAMPLED_MAPS = 20
_ASPECT_SLACK = 0.01
_MOST_GEOMETRIES = 256


class TruthReader:
    """Threads may share one."""

    def __init__(self, settings: EvaluationSettings) -> None:
        self._settings = settings
        self._geometries: dict[str, Geometry | None] = {}  # a sequence's frames share one file

    def read(self, frame: Frame, category_ids: str | None) -> Truth:
        frame = replace(frame, disparity_scale=self._settings.truth_scale or frame.disparity_scale)
        disparity = frame.disparity()
        masks = {
            "non_occluded": frame.non_occluded(),
            "foreground": frame.foreground(),
            "materials": frame.materials(),
        }
        for role, mask in masks.items():
            if mask is not None and mask.shape != disparity.shape:
                raise _misfit(frame.files.get(role) or frame.files["non_occluded_disparity"], mask, disparity)
        non_occluded, foreground, materials = masks.values()
        categories = _categories(frame, category_ids, disparity)
        return Truth.of(
            disparity, non_occluded, foreground, materials, categories, self._geometry(frame, disparity)
        )

    def _geometry(self, frame: Frame, disparity: Floats32) -> Geometry | None:
        if self._settings.focal_px and self._settings.baseline_m:
            return Geometry(self._settings.focal_px, self._settings.baseline_m)
        if (path := frame.files.get("calibration")) is None:
            return _geometry_from_depth(frame, disparity)
        if (geometry := self._geometries.get(path)) is None:
            if len(self._geometries) >= _MOST_GEOMETRIES:
                self._geometries.clear()
            geometry = self._geometries[path] = frame.geometry()
        if geometry is None or not geometry.width_px:
            return geometry
        return geometry.scaled(disparity.shape[1] / geometry.width_px)


def quartered(truth: Truth) -> Truth:
    """As Booster does it: nearest neighbour, with disparities divided by 4."""
    height, width = truth.disparity.shape
    shape = max(height // 4, 1), max(width // 4, 1)
    geometry = truth.geometry and truth.geometry.scaled(shape[1] / width)
    return Truth(
        resized(truth.disparity, shape),
        nearest(truth.zones, shape),
        nearest(truth.categories, shape),
        geometry,
    )


def _geometry_from_depth(frame: Frame, disparity: Floats32) -> Geometry | None:
    """Only the product of focal length and baseline matters, and a depth map gives it."""
    depth_m = frame.depth_m()
    if depth_m is None or depth_m.shape != disparity.shape:
        return None
    products = (depth_m * disparity).ravel()
    products = products[np.isfinite(products)]
    return Geometry(float(np.median(products[:: products.size // 1000 | 1])), 1.0) if products.size else None


def _categories(frame: Frame, category_ids: str | None, disparity: Floats32) -> Bytes | None:
    role = next((role for role in ("categories", "cityscapes") if role in frame.files), None)
    if role is None:
        return None
    path = frame.files[role]
    ids = read_ids(Path(path))
    down, across = np.divide(ids.shape, disparity.shape)
    if abs(down / across - 1) > _ASPECT_SLACK:
        raise _misfit(path, ids, disparity)
    kind = category_ids or ("ours" if role == "categories" else "cityscapes")
    return to_categories(nearest(ids, disparity.shape), kind, path)


def _misfit(path: str, values: Pixels, disparity: Floats32) -> InputError:
    found, wanted = ("{1} x {0}".format(*each.shape) for each in (values, disparity))
    return InputError(
        f"{path} is {found}, and its frame's disparity is {wanted}. Replace it, or take it out."
    )


def kind_of_ids(files: Mapping[int, str], given: str) -> str:
    """Cityscapes has two numberings. They are told apart by the files' names or by an id that only one has."""
    paths = [Path(path) for path in files.values()]
    name = paths[0].name.lower()
    if "trainid" in name or "labelid" in name:
        return "cityscapes-train" if "trainid" in name else "cityscapes"
    largest, has_void = 0, False
    for path in paths[:: len(paths) // _SAMPLED_MAPS + 1]:
        ids = read_ids(path)
        largest, has_void = max(largest, largest_id(ids)), has_void or bool((ids == UNLABELLED).any())
    if largest <= LAST_ID["ours"]:
        return "ours"
    if largest > LAST_ID["cityscapes-train"] + 1:  # which some models give to what is void
        return "cityscapes"
    if has_void and largest <= LAST_ID["cityscapes-train"]:
        return "cityscapes-train"
    raise InputError(
        f"The ids in {given} end at {largest}, which fits both of Cityscapes' numberings. Give --category-ids "
        "cityscapes-train if the road is 0, or --category-ids cityscapes if it is 7."
    )
