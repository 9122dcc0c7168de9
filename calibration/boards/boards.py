"""Boards, and the text that names one, such as `chessboard:9x6:25mm`."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foundation.arrays import Floats, Integers
from foundation.errors import InputError

MAX_CORNERS_A_SIDE = 100
_EXAMPLE = "chessboard:9x6:25mm (inner corners across and down, then the side of a square)"
_OTHER_KINDS = ("charuco", "aprilgrid", "circles", "acircles")
_METRES = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254}
_COUNTS = re.compile(r"(\d{1,6})\s*[x×]\s*(\d{1,6})")
_LENGTH = re.compile(r"(\d+\.?\d*|\.\d+)\s*(mm|cm|m|in)")


@dataclass(frozen=True)
class Chessboard:
    columns: int  # of inner corners
    rows: int
    square_m: float

    def __str__(self) -> str:
        return f"chessboard:{self.columns}x{self.rows}:{self.square_m * 1000:.10g}mm"

    @cached_property
    def corners(self) -> Floats:
        """(N, 3), row by row from the origin: x along a row, y down the rows, z into the board."""
        y, x = np.mgrid[: self.rows, : self.columns]
        return np.stack([x.ravel(), y.ravel(), np.zeros(x.size)], axis=1) * self.square_m

    @cached_property
    def turns(self) -> list[Integers]:
        """Each numbering of the corners that a turn of the board in its plane gives; first the unturned."""
        grid = np.arange(self.rows * self.columns).reshape(self.rows, self.columns)
        quarters = range(4) if self.rows == self.columns else (0, 2)
        return [np.rot90(grid, quarter).ravel() for quarter in quarters]


Board = Chessboard


def parse_board(text: str) -> Board:
    """The board that `text` describes."""
    kind, *fields = (field.strip() for field in text.lower().split(":"))
    if kind in _OTHER_KINDS or text.lower().endswith((".yaml", ".yml")):
        what = f"Boards of kind {kind}" if kind in _OTHER_KINDS else "Kalibr target files"
        raise InputError(f"{what} are not supported yet. Use a chessboard, written like {_EXAMPLE}.")
    counts = _COUNTS.fullmatch(fields[0]) if kind == "chessboard" and len(fields) == 2 else None
    if not counts:
        raise InputError(f"'{text}' does not describe a board. Write it like {_EXAMPLE}.")
    columns, rows = int(counts[1]), int(counts[2])
    if not all(3 <= count <= MAX_CORNERS_A_SIDE for count in (columns, rows)):
        raise InputError(f"'{text}': a chessboard needs 3 to {MAX_CORNERS_A_SIDE} inner corners each way.")
    length = _LENGTH.fullmatch(fields[1])
    if not length:
        raise InputError(
            f"'{text}': '{fields[1]}' is not a length. Write the square's side with a decimal point and "
            "a unit (mm, cm, m or in), like 24.5mm."
        )
    square_m = float(length[1]) * _METRES[length[2]]
    if not 1e-5 <= square_m <= 2:
        raise InputError(f"'{text}': a square's side should be from 0.01 mm to 2 m. Check the unit.")
    return Chessboard(columns, rows, square_m)
