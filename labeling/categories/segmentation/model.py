"""A user's Cityscapes segmentation network, from an ONNX file."""

import math
import threading
from typing import Any

import cv2
import numpy as np

from calibration.matching.network import ImageNetwork, Size
from foundation.arrays import Bytes, Pixels
from foundation.errors import InputError
from labeling.categories.segmentation.numbering import Ids, ids_at, whole_ids
from labeling.categories.settings import Location
from labeling.datasets.categories import CATEGORIES

# By the number of classes. Of 20, the void one may be the first or the last.
_KINDS = {19: ["cityscapes-train"], 20: ["cityscapes-train", "cityscapes-train+1"]}
_KINDS |= {34: ["cityscapes"], 35: ["cityscapes"]}
_MOST_PIXELS = 2048 * 1024  # Cityscapes' own size: no model has seen things larger
_ASPECT_SLACK = 0.25  # as a logarithm; a coarse output's sides are rounded


class SegmentationNetwork(ImageNetwork):
    """Threads may share one."""

    _IMAGES = 1
    _WANTED_INPUTS = "one image input of 1 x 3 x height x width, or 1 x height x width x 3"

    def __init__(self, path: Location, scaling: str, bgr: bool = False, kind: str | None = None) -> None:
        super().__init__(path, scaling)
        self._bgr, self._kind = bgr, kind
        self._kinds = _KINDS | ({len(CATEGORIES): ["ours"]} if kind == "ours" else {})
        self._one_at_a_time = threading.Lock()  # a run takes all cores, and can take gigabytes

    def ids(self, image: Pixels) -> Ids:
        """At the image's size."""
        height, width = image.shape[:2]
        shrink = min(math.sqrt(_MOST_PIXELS / (height * width)), 1)
        if self._bgr and image.ndim == 3:
            image = np.ascontiguousarray(image[..., ::-1])
        with self._one_at_a_time:
            outputs, given, padded = self._infer([image], (round(height * shrink), round(width * shrink)))
        name, planes = self._main_output(outputs, padded)
        # The output covers the padding too.
        canvas = round(width * padded[1] / given[1]), round(height * padded[0] / given[0])
        if len(planes) == 1:
            ids = whole_ids(planes[0], f"The output {name} of {self.path}")
            return Ids(ids_at(ids, canvas)[:height, :width])
        if np.isnan(planes).any():
            raise InputError(
                f"{self.path} gives NaN as {name}. Check --model-input, or export it as float32."
            )
        return Ids(_likeliest(planes, canvas)[:height, :width], self._kind_of(len(planes)))

    def _main_output(self, outputs: dict[str, Any], size: Size) -> tuple[str, Pixels]:
        """Scores rather than ids, as they enlarge better. Training leaves auxiliary heads beside the main one."""
        found = {
            name: planes for name, output in outputs.items() if (planes := _planes(output, size)) is not None
        }
        usable = [name for name, planes in found.items() if len(planes) in (1, *self._kinds)]
        if not usable:
            raise InputError(
                f"{self.path} gives {'; '.join(f'{n} of shape {np.shape(o)}' for n, o in outputs.items())}. "
                "Export a Cityscapes model, with scores of 1 x 19 x height x width (or 20, 34 or 35 classes), "
                "or with ids of 1 x height x width."
            )
        name = min(
            usable,
            key=lambda name: (
                "aux" in name.lower(),
                len(found[name]) == 1,
                -found[name][0].size,
                found[name].dtype.kind == "f",
            ),
        )
        return name, found[name]

    def _kind_of(self, classes: int) -> str | None:
        kinds = self._kinds[classes]
        if self._kind not in (None, *kinds):
            raise InputError(
                f"{self.path} has {classes} classes, which are not of the kind '{self._kind}'. "
                f"Give --category-ids {' or '.join(kinds)}, or leave it out."
            )
        return kinds[0] if len(kinds) == 1 else None


def _planes(output: Any, size: Size) -> Pixels | None:
    """As (classes, height, width). The two axes that have the input's proportions are the image's."""
    if not isinstance(output, np.ndarray) or output.dtype.kind not in "fiu":
        return None
    values = output.squeeze()
    if values.ndim not in (2, 3) or not values.size:
        return None

    def distortion(planes: Pixels) -> float:
        return abs(math.log(planes.shape[1] * size[1] / (planes.shape[2] * size[0])))

    planes = min([values[None]] if values.ndim == 2 else [values, values.transpose(2, 0, 1)], key=distortion)
    return planes if distortion(planes) <= _ASPECT_SLACK else None


def _likeliest(scores: Pixels, size_px: tuple[int, int]) -> Bytes:
    """Enlarged before they are compared, as in training, and one class at a time to spare memory."""
    ids, best = np.zeros(size_px[::-1], np.uint8), np.full(size_px[::-1], -np.inf, np.float32)
    for index, plane in enumerate(scores):
        enlarged = cv2.resize(np.nan_to_num(plane.astype(np.float32), neginf=-1e30), size_px)
        ids[enlarged > best] = index
        np.maximum(best, enlarged, out=best)
    return ids
