"""KITTI's object labels: a text file for each image, with a line for each object."""

import math
from pathlib import Path

from foundation.errors import InputError
from labeling.categories.boxes.detections import Sighting
from rig.sources.contents import parsing_text

_NUMBERS = 14  # truncation, occlusion, angle, four edges and seven of the 3D box; a detector adds its score
_LARGELY_OCCLUDED = 2
_LIMIT_BYTES = 2**20


def read_kitti_labels(path: Path, min_score: float) -> Sighting:
    sighting = Sighting(str(path))
    with parsing_text(path, "KITTI object labels", _LIMIT_BYTES) as text:
        for number, line in enumerate(text.splitlines(), 1):
            if fields := line.partition("#")[0].split():
                try:
                    _add(sighting, fields, min_score)
                except InputError as error:
                    raise InputError(f"Line {number}: {error}") from None
    return sighting


def _add(sighting: Sighting, fields: list[str], min_score: float) -> None:
    name, *rest = fields
    try:
        values = [float(each) for each in rest]
    except ValueError:
        values = []
    if not name[0].isalpha() or len(values) not in (_NUMBERS, _NUMBERS + 1) or any(map(math.isnan, values)):
        raise InputError(
            f"'{' '.join(fields)[:60]}' is not a class such as Car and {_NUMBERS} numbers with decimal points, "
            f"or {_NUMBERS + 1} with a score."
        )
    if all(score >= min_score for score in values[_NUMBERS:]):
        sighting.add(name, values[3:7], is_solid=values[1] != _LARGELY_OCCLUDED)
