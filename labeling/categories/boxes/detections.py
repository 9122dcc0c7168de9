"""A detector's boxes, whatever file they came from."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from foundation.errors import InputError
from labeling.categories.segmentation.maps import same_proportions
from labeling.datasets.categories import CATEGORIES
from labeling.evaluation.predictions.names import words

VEHICLE, HUMAN = THINGS = CATEGORIES.index("vehicle"), CATEGORIES.index("human")
# The classes of KITTI, COCO, Cityscapes, BDD100K and Waymo.
_NAMES = {
    (
        VEHICLE,
    ): "vehicle car van truck bus tram train trailer caravan motorcycle motorbike motor bicycle bike "
    "othervehicle",
    (HUMAN,): "human person people pedestrian personsitting otherperson rider",
    THINGS: "cyclist motorcyclist dontcare misc",
}
_CATEGORIES = {name: categories for categories, names in _NAMES.items() for name in names.split()}


@dataclass(frozen=True, slots=True)
class Box:
    edges_px: tuple[float, float, float, float]  # left, top, right and bottom, from the image's corner
    categories: tuple[int, ...]  # those that it may hold
    is_solid: bool = True  # it is one object, most of which is in view

    def window(self, margin: float = 0.0, least_px: float = 0.0) -> tuple[slice, slice]:
        """Its rows and columns, with a margin as a share of its sides."""
        left, top, right, bottom = self.edges_px
        across, down = (margin * side + least_px for side in (right - left, bottom - top))
        return _span(top - down, bottom + down), _span(left - across, right + across)


@dataclass
class Sighting:
    """What was detected in one image."""

    origin: str
    size_px: tuple[float, float] | None = None  # of the image that the detector saw, where the file says
    boxes: list[Box] = field(default_factory=list)
    others: Counter[str] = field(default_factory=Counter)  # the classes that are neither vehicle nor human

    def add(self, name: str, edges_px: Sequence[float], is_solid: bool = True) -> None:
        left, top, right, bottom = edges_px
        if not (all(abs(edge) < 1e6 for edge in edges_px) and left <= right and top <= bottom):
            raise InputError(
                f"The box from ({left:g}, {top:g}) to ({right:g}, {bottom:g}) has no size in pixels."
            )
        if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
            raise InputError(
                f"The box that ends at ({right:g}, {bottom:g}) is in shares of the image, not pixels."
            )
        if categories := _CATEGORIES.get("".join(words(name))):
            self.boxes.append(Box((left, top, right, bottom), categories, is_solid and len(categories) == 1))
        else:
            self.others[name[:40]] += 1

    def fitted(self, shape: tuple[int, ...]) -> list[Box]:
        """The boxes in the pixels of an image of that shape."""
        height, width = shape
        own_width, own_height = self.size_px or (width, height)
        if not same_proportions((own_height, own_width), shape):
            raise InputError(
                f"{self.origin} is for an image of {own_width:g} x {own_height:g}, and its frame's is {width} x "
                f"{height}. Run the detector on the dataset's left images."
            )
        if any(box.edges_px[0] > own_width or box.edges_px[1] > own_height for box in self.boxes):
            raise InputError(
                f"{self.origin} has a box outside its image of {own_width:g} x {own_height:g}. Run the detector "
                "on the dataset's left images, at their own size."
            )
        across, down = width / own_width, height / own_height
        return [
            replace(box, edges_px=(left * across, top * down, right * across, bottom * down))
            for box in self.boxes
            for left, top, right, bottom in [box.edges_px]
        ]


def _span(start: float, end: float) -> slice:
    return slice(max(math.floor(start), 0), max(math.ceil(end), 0))
