"""The text that names a board, such as `chessboard:9x6:25mm`."""

import os
import re
from pathlib import Path

from calibration.boards.kinds import (
    APRILGRID_DICTIONARY,
    DICTIONARY_SIZES,
    AprilGrid,
    Charuco,
    Chessboard,
    CircleGrid,
)
from foundation.errors import InputError

Board = Chessboard | Charuco | AprilGrid | CircleGrid

MAX_CORNERS_A_SIDE = 100
_EXAMPLES = {
    "chessboard": "chessboard:9x6:25mm (inner corners across and down, then the side of a square)",
    "charuco": "charuco:8x11:24mm:18mm:4X4_1000 (squares across and down, square, marker, dictionary)",
    "aprilgrid": "aprilgrid:6x6:88mm:0.3 (tags across and down, a tag's side, the gap as a share of it)",
    "circles": "circles:5x6:10mm (discs across and down, then their pitch)",
    "acircles": "acircles:4x11:10mm (discs in a row, rows, then the distance between rows)",
}
_FIELD_COUNTS = {
    "chessboard": (2, 3),
    "charuco": (4,),
    "aprilgrid": (3, 4),
    "circles": (2,),
    "acircles": (2,),
}
_METRES = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254}
_COUNTS = re.compile(r"(\d{1,6})\s*[x×]\s*(\d{1,6})")
_NUMBER = r"(\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})"
_LENGTH = re.compile(_NUMBER + r"\s*(mm|cm|m|in)")


def parse_board(text: str | os.PathLike[str]) -> Board:
    """The board that `text` describes, or that the Kalibr target file at that path does."""
    name = os.fspath(text)
    if not isinstance(text, str) or name.lower().endswith((".yaml", ".yml")):
        from calibration.boards.kalibr_targets import target_as_text

        text = target_as_text(Path(name))
    kind, *fields = (field.strip() for field in text.removeprefix("\ufeff").lower().split(":"))
    if kind not in _EXAMPLES:
        raise InputError(
            f"'{name}' does not describe a board. Write it like {_EXAMPLES['chessboard']}, start it with "
            "charuco, aprilgrid, circles or acircles, or name a Kalibr target file (.yaml)."
        )
    counts = _COUNTS.fullmatch(fields[0]) if len(fields) in _FIELD_COUNTS[kind] else None
    if not counts:
        raise InputError(f"'{name}' does not describe a board. Write it like {_EXAMPLES[kind]}.")
    try:
        return _board(kind, int(counts[1]), int(counts[2]), fields[1:])
    except InputError as error:
        raise InputError(f"'{name}': {error}") from None


def _board(kind: str, columns: int, rows: int, fields: list[str]) -> Board:
    least = {"aprilgrid": 2, "acircles": 2}.get(kind, 3)
    if not all(least <= count <= MAX_CORNERS_A_SIDE for count in (columns, rows)):
        things = {"chessboard": "inner corners", "charuco": "squares", "aprilgrid": "tags"}.get(kind, "discs")
        raise InputError(f"this kind of board needs {least} to {MAX_CORNERS_A_SIDE} {things} each way.")
    size_m = _length(fields[0])
    if kind == "chessboard":
        height_m = _length(fields[-1])
        return Chessboard(columns, rows, size_m, None if height_m == size_m else height_m)
    if kind == "charuco":
        return _charuco(columns, rows, size_m, _length(fields[1]), fields[2].upper().removeprefix("DICT_"))
    if kind == "aprilgrid":
        return _aprilgrid(columns, rows, size_m, *fields[1:])
    if kind == "acircles" and (rows < 3 or columns * rows < 9):
        raise InputError("a staggered grid needs at least 3 rows and 9 discs.")
    return CircleGrid(columns, rows, size_m, staggered=kind == "acircles")


def _charuco(columns: int, rows: int, square_m: float, marker_m: float, dictionary: str) -> Charuco:
    if not 0.3 <= marker_m / square_m <= 0.95:
        raise InputError("the marker's side comes after the square's, and should be 30 to 95 % of it.")
    if dictionary not in DICTIONARY_SIZES:
        raise InputError(f"'{dictionary}' is not a dictionary. Choose from {', '.join(DICTIONARY_SIZES)}.")
    _check_markers(columns * rows // 2, dictionary)
    return Charuco(columns, rows, square_m, marker_m, dictionary)


def _aprilgrid(columns: int, rows: int, tag_m: float, gap: str, first_tag: str = "0") -> AprilGrid:
    if not re.fullmatch(_NUMBER, gap) or not 0.05 <= float(gap) <= 1:
        raise InputError(f"the gap is a share of a tag's side from 0.05 to 1, like 0.3, and not '{gap}'.")
    if not re.fullmatch(r"\d{1,6}", first_tag):
        raise InputError(f"the first tag's id is a whole number, like 0, and not '{first_tag}'.")
    _check_markers(int(first_tag) + columns * rows, APRILGRID_DICTIONARY)
    return AprilGrid(columns, rows, tag_m, float(gap), int(first_tag))


def _check_markers(count: int, dictionary: str) -> None:
    if count > DICTIONARY_SIZES[dictionary]:
        raise InputError(
            f"this board needs {count} markers, but {dictionary} has {DICTIONARY_SIZES[dictionary]}. "
            "Check the counts and the dictionary."
        )


def _length(field: str) -> float:
    length = _LENGTH.fullmatch(field)
    if not length:
        raise InputError(
            f"'{field}' is not a length. Write it with a decimal point and a unit (mm, cm, m or in), like 24.5mm."
        )
    length_m = round(float(length[1]) * _METRES[length[2]], 12)
    if not 1e-5 <= length_m <= 2:
        raise InputError(f"{field} is not between 0.01 mm and 2 m. Check the unit.")
    return length_m
