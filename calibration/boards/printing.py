"""A board as a PDF of vectors, to scale, with a caption and a ruler."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from matplotlib.transforms import Affine2D

from calibration.boards.boards import Board, parse_board
from calibration.boards.finding.markers import marker_bits
from calibration.boards.kinds import (
    APRILGRID_BORDER_BITS,
    APRILGRID_DICTIONARY,
    AprilGrid,
    Charuco,
    Chessboard,
)
from foundation.arrays import Floats
from foundation.errors import InputError
from foundation.outputs import new_file

PAPERS_MM = {
    "A4": (210.0, 297.0),
    "A3": (297.0, 420.0),
    "A2": (420.0, 594.0),
    "A1": (594.0, 841.0),
    "A0": (841.0, 1189.0),
    "letter": (215.9, 279.4),
    "tabloid": (279.4, 431.8),
}
OWN_SIZE = "fit"
MAX_PAGE_MM = 5080  # 200 inches, the most that PDF readers must open
_MM_PER_INCH = 25.4
_MARGIN_MM, _CAPTION_MM, _RULER_MM = 10.0, 12.0, 100
_LEAST_WIDTH_MM = 150.0  # for the caption
_DISC_OF_SPACING = 0.5


@dataclass(frozen=True)
class Print:
    board: Board
    paper: str
    page_mm: tuple[float, float]
    pattern_mm: tuple[float, float]


def print_board(
    board: Board | str, path: str | PathLike[str], paper: str | None = None, overwrite: bool = False
) -> Print:
    """Write the board on `paper`; by default on the smallest of A4 to A0 that holds it, or a page of its own size."""
    board, path = parse_board(board) if isinstance(board, str) else board, Path(path)
    if path.suffix.lower() != ".pdf":
        raise InputError(f"{path}: a board is written as a PDF. Give a name that ends in .pdf.")
    ink, period_mm = _ink(board)
    drawn = np.asarray(ink.vertices)[ink.codes != Outline.CLOSEPOLY]
    low, high = drawn.min(axis=0), drawn.max(axis=0)
    margin_mm = max(_MARGIN_MM, 0.4 * period_mm)
    needed = np.maximum(high - low + 2 * margin_mm + [0, _CAPTION_MM], [_LEAST_WIDTH_MM, 0])
    paper, page = _page(board, needed, paper)

    figure = Figure(figsize=(page[0] / _MM_PER_INCH, page[1] / _MM_PER_INCH))
    millimetres = Affine2D().scale(1 / _MM_PER_INCH) + figure.dpi_scale_trans
    centring = Affine2D().translate(*(page + np.array([0, _CAPTION_MM]) - low - high) / 2)
    # One path for all the ink, so that no seam shows between its parts.
    figure.add_artist(
        PathPatch(ink, transform=centring + millimetres, color="black", linewidth=0, snap=False)
    )
    figure.add_artist(PathPatch(_ruler(), transform=millimetres, color="black", linewidth=0, snap=False))
    figure.text(_MARGIN_MM, _MARGIN_MM + 4.5, str(board), transform=millimetres, size=8)
    advice = f"{_RULER_MM} mm, if printed at 100 %"
    figure.text(_MARGIN_MM + _RULER_MM + 2, _MARGIN_MM, advice, transform=millimetres, size=7)
    with new_file(path, overwrite) as draft:
        figure.savefig(draft, format="pdf", metadata={"Title": str(board), "CreationDate": None})
    return Print(board, paper, _rounded(page), _rounded(high - low))


def _page(board: Board, needed_mm: Floats, paper: str | None) -> tuple[str, Floats]:
    names = {name.lower(): name for name in [*PAPERS_MM, OWN_SIZE]}
    if paper is not None and paper.lower() not in names:
        raise InputError(f"'{paper}' is not a paper size. Choose from {', '.join(names.values())}.")
    size = f"{board} needs a page of {needed_mm[0]:.0f} x {needed_mm[1]:.0f} mm"
    for name in [names[paper.lower()]] if paper else ["A4", "A3", "A2", "A1", "A0", OWN_SIZE]:
        if name == OWN_SIZE:
            if needed_mm.max() > MAX_PAGE_MM:
                raise InputError(f"{size}, and a PDF's is at most {MAX_PAGE_MM} mm a side. Check the unit.")
            return name, np.ceil(needed_mm.round(6))
        for page in PAPERS_MM[name], PAPERS_MM[name][::-1]:
            if (needed_mm <= np.add(page, 1e-6)).all():
                return name, np.array(page)
    raise InputError(f"{size}, which is more than {paper}. Choose larger paper or a smaller board.")


def _ink(board: Board) -> tuple[Outline, float]:
    """The black shapes in millimetres with y up the page, and the pattern's period."""
    if isinstance(board, Chessboard):
        size = 1000 * np.array([board.square_m, -(board.height_m or board.square_m)])
        return _boxes(_dark_squares(board.columns + 1, board.rows + 1) * size, size), size[0]
    if isinstance(board, Charuco):
        size, marker_mm = 1000 * board.square_m * np.array([1, -1]), 1000 * board.marker_m
        squares = _boxes(_dark_squares(board.columns, board.rows) * size, size)
        middles = (board.marker_squares() + 0.5) * size
        markers = _markers(marker_bits(board.dictionary)[: len(middles)], 1, middles, marker_mm)
        return Outline.make_compound_path(squares, markers), size[0]
    if isinstance(board, AprilGrid):
        tag_mm, gap_mm = 1000 * board.tag_m, 1000 * board.tag_m * board.gap
        crossings = np.argwhere(np.ones((board.columns + 1, board.rows + 1))) * (tag_mm + gap_mm) - gap_mm
        middles = 1000 * board.corners[::4, :2] + tag_mm / 2
        # Kalibr prints a tag upside down from the way OpenCV holds it.
        bits = marker_bits(APRILGRID_DICTIONARY)[board.first_tag :][: len(middles), ::-1, ::-1]
        tags = _markers(bits, APRILGRID_BORDER_BITS, middles, tag_mm)
        return Outline.make_compound_path(_boxes(crossings, np.full(2, gap_mm)), tags), gap_mm
    spacing_mm = 1000 * board.pitch_m * (np.sqrt(2) if board.staggered else 1)
    discs = (Outline.circle((x, -y), _DISC_OF_SPACING * spacing_mm / 2) for x, y, _ in 1000 * board.corners)
    return Outline.make_compound_path(*discs), spacing_mm


def _dark_squares(columns: int, rows: int) -> Floats:
    return np.argwhere(np.indices((columns, rows)).sum(axis=0) % 2 == 0).astype(np.float64)


def _markers(bits: Floats, border: int, middles: Floats, side_mm: float) -> Outline:
    cells = np.pad(bits, ((0, 0), (border, border), (border, border)))
    marker, row, column = np.nonzero(cells == 0)
    size = side_mm / cells.shape[1] * np.array([1, -1])
    return _boxes(middles[marker] + (np.column_stack([column, row]) - cells.shape[1] / 2) * size, size)


def _ruler() -> Outline:
    start = np.array([_MARGIN_MM, _MARGIN_MM])
    ticks = start + np.arange(0, _RULER_MM + 1, 10)[:, None] * np.array([1, 0]) - [0.1, 0]
    return Outline.make_compound_path(
        _boxes(start[None], np.array([_RULER_MM, 0.2])), _boxes(ticks, np.array([0.2, 2.5]))
    )


def _boxes(origins: Floats, size: Floats) -> Outline:
    return Outline.make_compound_path_from_polys(
        origins[:, None] + np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    )


def _rounded(size_mm: Floats) -> tuple[float, float]:
    return round(float(size_mm[0]), 3), round(float(size_mm[1]), 3)
