"""What a user may choose about semantic labels."""

import math
from dataclasses import dataclass
from os import PathLike

from foundation.errors import InputError
from labeling.datasets.categories import ID_KINDS

Location = str | PathLike[str]


@dataclass(frozen=True)
class CategorySettings:
    model: Location | None = None  # a Cityscapes segmentation network, as ONNX
    maps: Location | None = None  # or what one gave: a folder, pattern or file, named like the frames
    model_input: str = "imagenet"
    bgr: bool = False  # the model takes blue first
    category_ids: str | None = None  # default: told from the model or from the road's id
    resize: bool = False  # stretch maps of other proportions than the images'
    boxes: Location | None = None  # a folder of KITTI label files, or COCO JSON
    box_index: Location | None = None  # the COCO file that names a list of results' images and categories
    min_score: float = 0.5
    subset: str | None = None  # default: the test frames
    allow_missing: bool = False  # leave out the frames that have no map

    def __post_init__(self) -> None:
        if (self.model is None) == (self.maps is None):
            raise InputError("Give either --model, a Cityscapes segmentation model, or --maps, its output.")
        if self.category_ids not in (None, *ID_KINDS):
            raise InputError(f"--category-ids is one of {', '.join(ID_KINDS)}, not '{self.category_ids}'.")
        if not math.isfinite(self.min_score):
            raise InputError(f"--min-score is a number such as 0.5, and not {self.min_score}.")
        if self.box_index is not None and self.boxes is None:
            raise InputError("--box-index only names what a list of results refers to. Give that as --boxes.")
