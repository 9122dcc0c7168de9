"""DrivingStereo's six categories, and the id maps that give them."""

import numpy as np

from foundation.arrays import Bytes, Pixels
from foundation.errors import InputError

CATEGORIES = ("ground", "nature", "construction", "vehicle", "human", "others")
"""Our own maps hold a category's place in this list."""
UNLABELLED = 255

# The ids of each category. Cityscapes' object and sky groups are "others", and its void group is unlabelled.
ID_KINDS = {
    "ours": [[index] for index in range(len(CATEGORIES))],
    "cityscapes": [
        [7, 8, 9, 10],
        [21, 22],
        [*range(11, 17)],
        [*range(26, 34)],
        [24, 25],
        [17, 18, 19, 20, 23],
    ],
    "cityscapes-train": [[0, 1], [8, 9], [2, 3, 4], [*range(13, 19)], [11, 12], [5, 6, 7, 10]],
}
# Some models put a void class before the 19.
ID_KINDS["cityscapes-train+1"] = [[each + 1 for each in ids] for ids in ID_KINDS["cityscapes-train"]]
LAST_ID = {kind: max(map(max, groups)) for kind, groups in ID_KINDS.items()}
_VOID_AFTER_THE_LAST = "cityscapes-train", "cityscapes"  # a twentieth class, and the licence plate


def largest_id(ids: Pixels) -> int:
    return int((ids * (ids != UNLABELLED)).max())


def to_categories(ids: Pixels, kind: str, origin: str) -> Bytes:
    if (largest := largest_id(ids)) > LAST_ID[kind] + (kind in _VOID_AFTER_THE_LAST):
        raise InputError(
            f"{origin} holds the id {largest}, and ids of the kind '{kind}' end at {LAST_ID[kind]}. "
            f"Say with --category-ids which it holds: {', '.join(ID_KINDS)}."
        )
    table = np.full(256, UNLABELLED, np.uint8)
    for category, members in enumerate(ID_KINDS[kind]):
        table[members] = category
    return table.take(ids)
