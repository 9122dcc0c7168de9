"""OpenCV's FileStorage in YAML, XML and JSON. Keys are each program's choice, so shapes and words are read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from calibration.calibration import Calibration, Rectification, RectifiedView
from calibration.cameras import Camera
from calibration.formats.facts import METRES_PER_UNIT, Facts, Size, missing
from calibration.formats.naming import camera_names
from calibration.formats.parsing.documents import Document
from calibration.formats.parsing.entries import Entry, image_size, is_projection, projection, rotation
from calibration.formats.parsing.syntax import parse_json, parse_xml, parse_yaml
from calibration.formats.tools.camera_info import named_lens
from calibration.geometry import invert, make_transform
from calibration.rectification import fits_cameras
from foundation.arrays import Floats
from foundation.errors import InputError

# Each matches a key in lower case, less its punctuation and the word that says which camera it is for.
_NOT_THE_CAMERAS = re.compile(r".*(new|rect|optimal|undist|std|err|homog).*|[hefqr]")
_DISTORTION = re.compile(
    r"(camera|cam|lens)?(d|dc|kc|dist(ortion)?(co(ef+|eff?icient)s?|params?|parameters|matrix|vector)?)"
)
_SIZE = re.compile(r"(image|img|im|frame|camera|cam)?(size|shape|resolution|dim|dims|dimensions)")
_WIDTH, _HEIGHT = (
    re.compile(f"(image|img|im|frame|camera|cam)?({word})") for word in ("width|w", "height|h")
)
_MODEL = re.compile(r"(distortion|lens)?model")
_FISHEYE_FLAG = re.compile(r"(is|use)?fisheye(model)?")
# These match a whole key.
_ROTATION = re.compile(r"(stereo)?(r|om|rmat|rot|ro[tr]ation)(matrix|mat|vector)?(lr)?")
_TRANSLATION = re.compile(r"(stereo)?(t|tvec|trans|translation)(matrix|mat|vector)?(lr)?")
_VIEWS = [
    (re.compile(f"(r|rect|rectification)({side})"), re.compile(f"(p|proj|projmat|projection)({side})"))
    for side in ("1|l|left", "2|r|right")
]
_SIDES = {
    "l": "left",
    "left": "left",
    "r": "right",
    "right": "right",
    "proj": "projector",
    "projector": "projector",
}
_MOST_KEYS = 2000


class _Item(NamedTuple):
    key: str  # lower case, without punctuation
    side: str  # left, right, projector, a number or nothing
    meaning: str  # the key less its side
    entry: Entry


class _Storage:
    """The keys of one or more files, such as a stereo sample's intrinsics.yml and extrinsics.yml."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self.origin = " with ".join(document.origin for document in documents)
        self.items = [item for each in documents for item in _items(Entry(_parse(each), each.origin), "", 2)]

    def whole(self, pattern: re.Pattern[str] | str) -> Entry | None:
        return self._only([item for item in self.items if re.fullmatch(pattern, item.key)])

    def of(self, side: str, pattern: re.Pattern[str], or_shared: bool = True) -> Entry | None:
        """A camera's own entry, or else the one that names no camera."""
        found = self._only(
            [item for item in self.items if item.side == side and pattern.fullmatch(item.meaning)]
        )
        return self.of("", pattern) if found is None and side and or_shared else found

    def camera_matrices(self) -> dict[str, Floats]:
        """By side, the left or lowest first."""
        found = [
            item for item in self.items if not _NOT_THE_CAMERAS.fullmatch(item.meaning) and _is_K(item.entry)
        ]
        sides = sorted({item.side for item in found})
        # A damaged matrix is not recognised as one, and its camera would vanish.
        for item in self.items:
            if sides and item.side not in ("", *sides) and _DISTORTION.fullmatch(item.meaning):
                raise InputError(
                    f"{self.origin} has the distortion '{item.key}', but no sound camera matrix for that camera. "
                    "Correct it, or have its program write it again."
                )
        entries = {side: self._only([item for item in found if item.side == side]) for side in sides}
        return {side: entry.flat().reshape(3, 3) for side, entry in entries.items() if entry}

    def _only(self, items: list[_Item]) -> Entry | None:
        if other := next((item for item in items if item.entry.value != items[0].entry.value), None):
            raise InputError(
                f"{self.origin} has both '{items[0].key}' and '{other.key}', which say different things. "
                "Name the files of one calibration, or remove a key."
            )
        return items[0].entry if items else None


def _parse(document: Document) -> Any:
    parse = {"<": parse_xml, "{": parse_json}.get(document.text.lstrip()[:1], parse_yaml)
    text = re.sub(r"(?m)^[ \t]*//.*$", "", document.text) if parse is parse_json else document.text
    return parse(text, document.origin)


def _items(table: Entry, prefix: str, depth: int) -> Iterator[_Item]:
    if len(table.table()) > _MOST_KEYS:
        table.expected(f"a table of at most {_MOST_KEYS} keys")
    for key, value in table.table().items():
        if isinstance(value, dict) and "data" not in value:
            yield from _items(table[key], f"{prefix}{key}_", depth - 1) if depth else ()
            continue
        spaced = re.sub(r"(?i)^([kmd])([lr])$", r"\1_\2", (prefix + key)[:200])
        words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+", spaced)]
        word = next((word for word in words if len(words) > 1 and (word in _SIDES or word.isdigit())), "")
        meaning = "".join(other for other in words if other != word)
        yield _Item("".join(words), _SIDES.get(word, word), meaning, table[key])


def _is_K(entry: Entry) -> bool:
    try:
        K = entry.flat()
    except InputError:
        return False
    return K.size == 9 and is_projection(K.reshape(3, 3)) and K[0] > 2


def read_opencv(documents: Sequence[Document], facts: Facts) -> Calibration:
    storage = _Storage(documents)
    matrices = storage.camera_matrices()
    if not 1 <= len(matrices) <= 2:
        raise InputError(
            f"{storage.origin} holds {len(matrices)} camera matrices, where one or two belong, each written "
            "row by row as [fx, 0, cx, 0, fy, cy, 0, 0, 1]. Name the file with the intrinsics too."
        )
    names = _names(storage, list(matrices))
    if names[1:] == ["projector"] and not (
        isinstance(facts.size_px, Mapping) and facts.given_size("projector")
    ):
        facts.notes.append(
            "Left out the projector, whose size and unit of length the file does not state. To read it as a "
            "second camera, give --size projector=WIDTHxHEIGHT and --unit."
        )
        names = names[:1]
    cameras = {
        name: _camera(storage, side, name, K, facts)
        for name, (side, K) in zip(names, matrices.items(), strict=False)
    }
    R, T = storage.whole(_ROTATION), storage.whole(_TRANSLATION)
    if len(cameras) == 1 or (R is None and T is None):
        return Calibration(dict(cameras))
    if R is None or T is None:
        raise InputError(f"{storage.origin} has only one of the pair's R and T. Add the other.")
    stated = storage.whole("(length)?units?")
    unit = stated.choice(*METRES_PER_UNIT) if stated else facts.unit
    if unit is None:
        length = np.linalg.norm(T.flat())
        raise missing(storage.origin, f"the unit of its baseline, {length:.4g}", "--unit mm, cm, m or in")
    turn = cv2.Rodrigues(R.flat())[0] if R.flat().size == 3 else rotation(R, R.shaped(3, 3).numbers(3, 3))
    T_second_first = make_transform(turn, T.shaped(3).flat() * METRES_PER_UNIT[unit])
    cameras[names[1]] = replace(cameras[names[1]], T_rig_sensor=invert(T_second_first))
    return _with_rectification(storage, Calibration(dict(cameras)), METRES_PER_UNIT[unit], facts.notes)


def _names(storage: _Storage, sides: list[str]) -> list[str]:
    usual = ["camera", "projector"] if sides[1:] == ["projector"] else ["left", "right"]
    if len(sides) == 1:
        usual = [sides[0] if sides[0].isalpha() else "camera"]
    stated = (storage.of(side, re.compile("cameraname")) for side in sides)
    return camera_names([str(entry.value) if entry else "" for entry in stated], usual)


def _camera(storage: _Storage, side: str, name: str, K: Floats, facts: Facts) -> Camera:
    entry = storage.of(side, _DISTORTION, or_shared=False)
    if entry is None:
        raise InputError(
            f"{storage.origin} has no distortion for '{name}'. Name its key like distortion_coefficients, D1 "
            "or dist_left, with zeros if there is none."
        )
    coefficients = entry.flat()
    if len(coefficients) not in (4, 5, 8, 12, 14):
        entry.expected("4, 5, 8, 12 or 14 numbers")
    if coefficients[12:].any():
        raise InputError(
            f"{storage.origin} has OpenCV's tilted-sensor model, which stereorig lacks. Calibrate without "
            "CALIB_TILTED_MODEL."
        )
    stated, flag = storage.of(side, _MODEL), storage.of(side, _FISHEYE_FLAG)
    lens = facts.model if len(coefficients) == 4 else "opencv"
    if stated:
        lens = "opencv" if str(stated.value).lower() == "pinhole" else str(stated.value)
    elif flag:
        lens = "fisheye" if str(flag.value).lower() in ("1", "1.0", "true") else "opencv"
    if lens is None:
        raise missing(storage.origin, "whose four coefficients it holds", "--model opencv or --model fisheye")
    try:
        model, distortion = named_lens(lens, coefficients)
    except InputError as error:
        raise InputError(f"{storage.origin} {error}. OpenCV's pinhole and fisheye models are.") from None
    return Camera(model, _size(storage, side, name, K, facts), K, distortion[: len(coefficients)], np.eye(4))


def _size(storage: _Storage, side: str, name: str, K: Floats, facts: Facts) -> Size:
    """Programs write width and height in either order, and the principal point tells which."""

    def miss(size: Size) -> float:
        return float(np.hypot(*(K[:2, 2] - np.divide(size, 2))))

    shared = side != "projector"
    width, height, pair = (storage.of(side, key, shared) for key in (_WIDTH, _HEIGHT, _SIZE))
    if width and height:
        size = image_size(width.holding([width.value, height.value]))
    elif pair and isinstance(pair.value, list | dict) and len(pair.flat()) in (2, 3):  # a shape has channels
        stated = image_size(pair.holding(pair.flat()[:2].tolist()))
        size, other = sorted([stated, stated[::-1]], key=miss)
        if (given := facts.given_size(name)) in (size, other):
            size = given
        elif size != other and miss(size) > 0.6 * miss(other):
            raise missing(
                storage.origin, f"which of {size[0]} and {size[1]} is the width", "--size WIDTHxHEIGHT"
            )
    else:
        size = facts.size(name, storage.origin)
    if miss(size[::-1]) < 0.25 * miss(size) and miss(size) > 0.1 * max(size):
        raise InputError(
            f"{storage.origin}: '{name}' has its principal point at ({K[0, 2]:.0f}, {K[1, 2]:.0f}), which suits "
            f"{size[1]} x {size[0]} pixels and not {size[0]} x {size[1]}. Exchange the width and the height."
        )
    return size


def _with_rectification(
    storage: _Storage, calibration: Calibration, metres: float, notes: list[str]
) -> Calibration:
    """What `stereoRectify` gave, if the file kept it."""
    views = []
    first = next(iter(calibration.cameras.values()))
    for side, name, keys in zip("12", calibration.cameras, _VIEWS, strict=True):
        R, P = map(storage.whole, keys)
        if R is None or P is None:
            return calibration
        size = storage.of(side, re.compile("rectifiedsize"))
        views.append(
            RectifiedView(
                name,
                rotation(R, R.shaped(3, 3).numbers(3, 3)),
                projection(P.shaped(3, 4), 4) * [1, 1, 1, metres],
                image_size(size.shaped(2)) if size else first.size_px,
            )
        )
    stated = Rectification(*views)
    if not fits_cameras(calibration, stated):
        notes.append("Left out the file's rectification, which does not match its R and T.")
        return calibration
    if all(view.leaves_unchanged(calibration.cameras[view.camera]) for view in views):
        return replace(calibration, rectified=True)
    return replace(calibration, rectifications=(stated,))
