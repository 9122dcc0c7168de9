"""Categories drawn on their images, to judge a model by eye."""

from collections.abc import Sequence

import cv2
import numpy as np

from calibration.matching.pairs import eight_bits
from foundation.arrays import Bytes, Pixels
from labeling.categories.boxes.detections import Box
from labeling.categories.segmentation.maps import PALETTE
from labeling.datasets.categories import CATEGORIES, UNLABELLED
from rig.recordings.pixels import to_colour

_WIDTH_PX, _COLUMNS, _LEGEND_PX = 800, 2, 32
_WHITE = 255, 255, 255
# Cityscapes' road, vegetation, fence, motorcycle, person and traffic sign, as BGR. Unlabelled is black.
_COLOURS = np.zeros((256, 3), np.uint8)
_COLOURS[: len(CATEGORIES)] = [PALETTE[label][::-1] for label in (7, 21, 13, 32, 24, 20)]


def tile(image: Pixels | None, categories: Bytes, boxes: Sequence[Box]) -> Bytes:
    drawn: Pixels = _COLOURS[categories]
    if image is not None:
        drawn = cv2.addWeighted(drawn, 0.55, to_colour(eight_bits(image), None, None), 0.45, 0)
    scale = _WIDTH_PX / categories.shape[1]
    drawn = cv2.resize(drawn, (_WIDTH_PX, max(round(len(drawn) * scale), 1)), interpolation=cv2.INTER_AREA)
    for box in boxes:
        left, top, right, bottom = (round(edge * scale) for edge in box.edges_px)
        cv2.rectangle(drawn, (left, top), (right, bottom), _WHITE)
    return np.asarray(drawn, np.uint8)


def sheet(tiles: Sequence[Bytes]) -> Bytes:
    """The tiles under a legend."""
    columns, height = min(len(tiles), _COLUMNS), max(map(len, tiles))
    page = np.zeros((_LEGEND_PX + -(-len(tiles) // columns) * height, columns * _WIDTH_PX, 3), np.uint8)
    for at, (index, name) in enumerate([*enumerate(CATEGORIES), (UNLABELLED, "no label")]):
        x = 8 + 113 * at
        page[8:24, x : x + 16] = _COLOURS[index]
        cv2.rectangle(page, (x, 8), (x + 16, 24), _WHITE)
        cv2.putText(page, name, (x + 22, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.42, _WHITE, 1, cv2.LINE_AA)
    for at, each in enumerate(tiles):
        top, left = _LEGEND_PX + at // columns * height, at % columns * _WIDTH_PX
        page[top : top + len(each), left : left + _WIDTH_PX] = each
    return page
