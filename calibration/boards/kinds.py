"""The kinds of board, and where their points lie.

Every board has `corners`, (N, 3) in metres with z = 0; `turns`, the numberings of them that a detection may be
confused between, the unturned first; and `centres`, true if the points are the centroids of imaged discs.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from foundation.arrays import Floats, Integers

# OpenCV's dictionaries, and how many markers each holds.
DICTIONARY_SIZES = {
    **{f"{bits}X{bits}_{count}": count for bits in (4, 5, 6, 7) for count in (50, 100, 250, 1000)},
    "ARUCO_ORIGINAL": 1024,
    "ARUCO_MIP_36H12": 250,
    "APRILTAG_16H5": 30,
    "APRILTAG_25H9": 35,
    "APRILTAG_36H10": 2320,
    "APRILTAG_36H11": 587,
}
APRILGRID_DICTIONARY, APRILGRID_BORDER_BITS = "APRILTAG_36H11", 2


@dataclass(frozen=True)
class Chessboard:
    """Corners run row by row: x along a row, y down the rows, z into the board."""

    columns: int  # of inner corners
    rows: int
    square_m: float
    height_m: float | None = None  # of a square that is not square, as a Kalibr target file allows
    centres: ClassVar[bool] = False

    def __str__(self) -> str:
        height = "" if self.height_m is None else f":{_millimetres(self.height_m)}"
        return f"chessboard:{self.columns}x{self.rows}:{_millimetres(self.square_m)}{height}"

    @cached_property
    def corners(self) -> Floats:
        return _lattice(self.columns, self.rows) * [self.square_m, self.height_m or self.square_m, 0]

    @cached_property
    def turns(self) -> list[Integers]:
        """The turns that leave every square its colour."""
        grid = np.arange(self.rows * self.columns).reshape(self.rows, self.columns)
        if (self.rows + self.columns) % 2:
            return [grid.ravel()]
        quarters = range(4) if self.rows == self.columns and self.rows % 2 == 0 else (0, 2)
        return [np.rot90(grid, quarter).ravel() for quarter in quarters]


@dataclass(frozen=True)
class Charuco:
    """Inner corners run row by row, as OpenCV numbers and places them: the origin is an outer corner."""

    columns: int  # of squares
    rows: int
    square_m: float
    marker_m: float
    dictionary: str
    centres: ClassVar[bool] = False

    def __str__(self) -> str:
        sizes = f"{_millimetres(self.square_m)}:{_millimetres(self.marker_m)}"
        return f"charuco:{self.columns}x{self.rows}:{sizes}:{self.dictionary}"

    @cached_property
    def corners(self) -> Floats:
        return (_lattice(self.columns - 1, self.rows - 1) + np.array([1, 1, 0])) * self.square_m

    @cached_property
    def turns(self) -> list[Integers]:
        return [np.arange(len(self.corners))]

    def marker_squares(self, legacy: bool = False) -> Integers:
        """(column, row) of each marker. Before OpenCV 4.6, an even count of rows began with a white square."""
        squares = _lattice(self.columns, self.rows)[:, :2].astype(np.int64)
        return squares[squares.sum(axis=1) % 2 != (legacy and self.rows % 2 == 0)]


@dataclass(frozen=True)
class AprilGrid:
    """Corner 4 t + k is tag t's k-th, anticlockwise from its lower left. As in Kalibr, y runs up the print."""

    columns: int  # of tags
    rows: int
    tag_m: float
    gap: float  # between tags, as a share of a tag's side
    first_tag: int = 0
    centres: ClassVar[bool] = False

    def __str__(self) -> str:
        first = f":{self.first_tag}" if self.first_tag else ""
        return f"aprilgrid:{self.columns}x{self.rows}:{_millimetres(self.tag_m)}:{self.gap:.10g}{first}"

    @cached_property
    def corners(self) -> Floats:
        origins = _lattice(self.columns, self.rows) * (1 + self.gap)
        around = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
        return (origins[:, None] + around).reshape(-1, 3) * self.tag_m

    @cached_property
    def turns(self) -> list[Integers]:
        return [np.arange(len(self.corners))]


@dataclass(frozen=True)
class CircleGrid:
    """Discs run row by row. As in OpenCV, a staggered grid has `pitch_m` between rows and twice that along them."""

    columns: int  # of discs in a row
    rows: int
    pitch_m: float
    staggered: bool = False
    centres: ClassVar[bool] = True

    def __str__(self) -> str:
        return f"{'a' * self.staggered}circles:{self.columns}x{self.rows}:{_millimetres(self.pitch_m)}"

    @cached_property
    def places(self) -> Integers:
        """(N, 2) in pitches."""
        x, y, _ = _lattice(self.columns, self.rows).astype(np.int64).T
        return np.stack([2 * x + y % 2 if self.staggered else x, y], axis=1)

    @cached_property
    def corners(self) -> Floats:
        return np.pad(self.places, ((0, 0), (0, 1))).astype(np.float64) * self.pitch_m

    @cached_property
    def turns(self) -> list[Integers]:
        numbers = {tuple(place): number for number, place in enumerate(self.places.tolist())}
        places, turns = self.places, []
        for _ in range(4):
            turned = [numbers.get(tuple(place), -1) for place in (places - places.min(axis=0)).tolist()]
            if min(turned) >= 0:
                turns.append(np.array(turned))
            places = places[:, ::-1] * np.array([-1, 1])
        return turns


def _lattice(columns: int, rows: int) -> Floats:
    y, x = np.mgrid[:rows, :columns]
    return np.stack([x.ravel(), y.ravel(), np.zeros(x.size)], axis=1)


def _millimetres(length_m: float) -> str:
    return f"{length_m * 1000:.10g}mm"
