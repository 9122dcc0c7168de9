"""Which of Cityscapes' numberings a segmentation uses. A wrong guess would swap categories unseen."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from foundation.arrays import Bytes, Pixels
from foundation.errors import InputError
from labeling.datasets.categories import ID_KINDS, LAST_ID, UNLABELLED, largest_id

_BY_ROAD = {ids[0][0]: kind for kind, ids in ID_KINDS.items() if kind != "ours"}


class Ids(NamedTuple):
    values: Bytes
    kind: str | None = None  # where the source itself tells


def whole_ids(values: Pixels, origin: str) -> Bytes:
    """Some tools give ids as floats, and void as -1."""
    if values.dtype == np.uint8:
        return values
    if not ((values == np.rint(values)) & (values >= -1) & (values <= UNLABELLED)).all():
        raise InputError(
            f"{origin} has values from {values.min():g} to {values.max():g} that are not all class ids. "
            "Give one whole number for each pixel, from 0 to 255."
        )
    return values.astype(np.int16).astype(np.uint8)


def ids_at(ids: Bytes, size_px: tuple[int, ...]) -> Bytes:
    """OpenCV's plain nearest neighbour would shift them by half a coarse pixel."""
    return np.asarray(cv2.resize(ids, size_px, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)


def numbering_of(samples: Iterable[Ids], origin: str) -> str:
    """The road lies ahead of a vehicle, and each numbering has another id for it."""
    ahead, largest = np.zeros(UNLABELLED, int), 0
    for values, kind in samples:
        if kind is not None:
            return kind
        ahead += np.bincount(ahead_of_the_vehicle(values).ravel(), minlength=UNLABELLED)[:UNLABELLED]
        largest = max(largest, largest_id(values))
    road = int(ahead.argmax())
    kind = _BY_ROAD.get(road)
    if kind is None or not ahead.any() or not LAST_ID["ours"] < largest <= LAST_ID[kind] + 1:
        raise InputError(
            f"The ids of {origin} end at {largest}, and the commonest ahead of the vehicle is {road}, which does "
            "not tell their numbering. Give --category-ids "
            f"{', '.join(f'{kind} if the road is {road}' for road, kind in _BY_ROAD.items())}, "
            "or ours if they are the six categories."
        )
    return kind


def ahead_of_the_vehicle(values: Bytes) -> Bytes:
    """The lower middle of a map, above any bonnet."""
    height, width = values.shape
    return values[height * 7 // 10 : height * 9 // 10 + 1, width // 3 : width * 2 // 3 + 1]
