"""COCO's JSON: a file of images, categories and annotations, or a list of results that refers to one."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from foundation.errors import InputError
from labeling.categories.boxes.detections import Sighting
from rig.sources.contents import parsing_text

_Side = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_LIMIT_BYTES = 2**28


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: _Side | None = None
    height: _Side | None = None


class _Category(BaseModel):
    id: int | str
    name: str


class _Index(BaseModel):
    images: list[_Image]
    categories: list[_Category]


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: tuple[float, float, float, float]
    score: Annotated[float, Field(allow_inf_nan=False)] | None = None
    iscrowd: bool | None = None


class _Document(_Index):
    annotations: list[_Annotation]


def read_coco(path: Path, index_path: Path | None, min_score: float) -> dict[str, Sighting]:
    """By the image's file name. An image with no box is one in which nothing was detected."""
    index = None
    if index_path is not None:
        with parsing_text(index_path, "COCO's images and categories", _LIMIT_BYTES) as text:
            index = _parsed(_Index, text)
    with parsing_text(path, "COCO detections", _LIMIT_BYTES) as text:
        if not text.lstrip().startswith("["):
            document = _parsed(_Document, text)
            return _sightings(path, document, document.annotations, min_score)
        results = _parsed(list[_Annotation], text)
        if index is not None:
            return _sightings(path, index, results, min_score)
    # Tools disagree on whether a car is 2 or 3.
    raise InputError(
        f"{path} is a list of results, which gives images and classes only as numbers. Give --box-index, the "
        "COCO file whose images and categories it refers to."
    )


def _parsed[Parsed](kind: type[Parsed], text: str) -> Parsed:
    try:
        return TypeAdapter(kind).validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, first['loc'])) or 'The file'}: {first['msg']}.") from None


def _sightings(
    path: Path, index: _Index, annotations: list[_Annotation], min_score: float
) -> dict[str, Sighting]:
    names = {str(category.id): category.name for category in index.categories}
    by_id, by_name = {}, {}
    for image in index.images:
        size_px = (image.width, image.height) if image.width and image.height else None
        sighting = Sighting(f"{image.file_name} of {path}", size_px)
        by_id[str(image.id)] = by_name[image.file_name.replace("\\", "/")] = sighting
    if not len(by_id) == len(by_name) == len(index.images) or len(names) < len(index.categories):
        raise InputError("Two of the images or categories have the same id or file name.")
    for each in annotations:
        for key, value, known in (("image", each.image_id, by_id), ("category", each.category_id, names)):
            if str(value) not in known:
                raise InputError(f"A box has the {key}_id {value}, and no {key} has that id.")
        if each.score is None or each.score >= min_score:
            left, top, width, height = each.bbox
            edges_px = left, top, left + width, top + height
            by_id[str(each.image_id)].add(names[str(each.category_id)], edges_px, not each.iscrowd)
    return by_name
