"""Saying what an image shows when the stated board is not found in it.

An image does not show how large a print is, so the text to try keeps the stated board's length.
"""

from dataclasses import replace

import numpy as np

from calibration.boards.boards import Board
from calibration.boards.finding.aprilgrids import measured_gap, tagged_lattices
from calibration.boards.finding.charuco import find_charuco, marked_lattices
from calibration.boards.finding.chessboards import chessboard_lattices
from calibration.boards.finding.circles import disc_ids, disc_lattices
from calibration.boards.finding.lattices import Lattice
from calibration.boards.finding.markers import Marked, marker_patches
from calibration.boards.fitting.local_maps import mapped
from calibration.boards.fitting.pyramid import Pyramid
from calibration.boards.kinds import DICTIONARY_SIZES, AprilGrid, Charuco, Chessboard, CircleGrid
from foundation.arrays import Integers, Pixels

# The smaller dictionaries of a family are the first markers of its largest.
_FAMILIES = [name for name in DICTIONARY_SIZES if not name[0].isdigit() or name.endswith("_1000")]
_USUAL_MARKERS = (0.75, 0.6, 0.5, 0.85)
_MARKER_ERROR = 0.06  # of a measured marker, as a share of a square: bloom eats into it
_MOST_PIXELS = 4_000_000
_USUAL_GAP = 0.3
_LEAST_POINTS = 9
_LEAST_MARKERS = 4


def what_is_there(image: Pixels, board: Board) -> str | None:
    """A phrase that names the board in view and the text to try, or None if there seems to be none."""
    pyramid = Pyramid(image)
    if phrase := _chessboard(pyramid, board, least_share=0.95):
        return phrase
    both = pyramid, pyramid.inverted()
    looks = (look(shown, board) for look in (_aprilgrid, _charuco, _circles) for shown in both)
    # A chessboard with gaps comes last, as the spaces between discs make one too.
    return next(filter(None, looks), None) or _chessboard(pyramid, board, least_share=0.5)


def _chessboard(pyramid: Pyramid, stated: Board, least_share: float) -> str | None:
    lattice = max(chessboard_lattices(pyramid), key=_area_px, default=None)
    if lattice is None or not _is_plain(pyramid, lattice):
        return None
    sizes = sorted((np.ptp(lattice.nodes, axis=0) + 1).tolist())
    if sizes[0] < 3 or len(lattice) < max(_LEAST_POINTS, least_share * sizes[0] * sizes[1]):
        return None
    columns, rows = sizes if stated.columns < stated.rows else sizes[::-1]
    phrase = f"a chessboard of {columns} x {rows} inner corners"
    if isinstance(stated, Chessboard) and (columns, rows) == (stated.columns, stated.rows):
        return f"{phrase}, of which {len(lattice)} are clear"
    beyond = mapped(lattice.maps(lattice.places(lattice.nodes)), np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]))
    advice = (
        "try" if pyramid.contains(beyond).all() else "it runs to the image's edge; if that is all of it, try"
    )
    return f"{phrase} ({advice} {Chessboard(columns, rows, _length_m(stated))})"


def _area_px(lattice: Lattice) -> float:
    return float(np.ptp(lattice.pixels, axis=0).prod())


def _is_plain(pyramid: Pyramid, lattice: Lattice) -> bool:
    """Whether the cells are of one shade each, where a coded board's have markers in them."""
    maps = lattice.maps(lattice.middles(lattice.nodes))
    shades = pyramid.shades(mapped(maps, np.mgrid[-2:3, -2:3].reshape(2, -1).T / 8))
    return bool(np.quantile(shades.std(axis=1), 0.7) < 0.5 * shades.mean(axis=1).std())


def _charuco(pyramid: Pyramid, stated: Board) -> str | None:
    # Every dictionary costs a search, so a large image is searched at half its size.
    reduced = Pyramid(
        next((level for level in pyramid.levels if level.size <= _MOST_PIXELS), pyramid.levels[-1])
    )
    options = [(marked, family) for family in _FAMILIES if (marked := _coded_lattice(reduced, family))]
    if not options:
        return None
    marked, dictionary = max(options, key=lambda option: option[0].clearness)
    phrase = f"ChArUco markers of dictionary {dictionary.removesuffix('_1000')}"
    length_m, marker = _length_m(stated), _marker_share(reduced, marked)
    columns, agree = _row_length(marked.cells, 2 * marked.ids, slack=1)
    rows = max(int(np.ptp(marked.cells[agree, 1])) + 1, 3)
    marker_m = float(f"{marker * length_m:.2g}")
    if isinstance(stated, Charuco) and abs(stated.marker_m / length_m - marker) < _MARKER_ERROR:
        marker_m = stated.marker_m
    board = Charuco(columns, rows, length_m, marker_m, dictionary)
    for option in board, replace(board, rows=rows + 1):
        if columns * option.rows // 2 <= DICTIONARY_SIZES[dictionary] and find_charuco(pyramid, option):
            return f"{phrase} on {columns} x {option.rows} or more squares (try {option})"
    return phrase


def _coded_lattice(pyramid: Pyramid, dictionary: str) -> Marked | None:
    """A lattice whose ids run along its rows, as those read with the wrong dictionary do not."""
    for marker in _USUAL_MARKERS:
        patches = list(marker_patches(pyramid, dictionary, marker))
        if len(patches) < 2 and not any(len(nodes) > 4 for nodes, _ in patches):
            break
        for marked in marked_lattices(pyramid, patches, dictionary, marker):
            least = max(_LEAST_MARKERS, len(marked.ids) / 2)
            if (
                len(marked.ids) >= least
                and len(_row_length(marked.cells, 2 * marked.ids, slack=1)[1]) >= least
            ):
                return marked
    return None


def _marker_share(pyramid: Pyramid, marked: Marked) -> float:
    """A marker's side as a share of a square's: where the shade falls fastest on the way in from a cell's edge."""
    maps = marked.lattice.maps(marked.lattice.middles(marked.cells))
    halves = np.linspace(0.48, 0.15, 67)
    ways = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
    shades = pyramid.shades(mapped(maps, (halves[:, None, None] * ways).reshape(-1, 2)))
    profile = shades.reshape(len(maps), len(halves), 4).mean(axis=(0, 2))
    return float(2 * halves[2 + (profile[:-4] - profile[4:]).argmax()])


def _aprilgrid(pyramid: Pyramid, stated: Board) -> str | None:
    gaps = {_USUAL_GAP, stated.gap} if isinstance(stated, AprilGrid) else {_USUAL_GAP}
    options = (marked for gap in gaps for marked in tagged_lattices(pyramid, gap))
    marked = max(options, key=lambda option: len(option.ids), default=None)
    if marked is None or len(marked.ids) < _LEAST_MARKERS:
        return None
    columns, agree = _row_length(marked.cells // 2, marked.ids, slack=0)
    gap = measured_gap(marked.lattice)
    if len(agree) < _LEAST_MARKERS or not 0.05 <= gap <= 1:
        return None
    lowest, highest = int(marked.ids[agree].min()), int(marked.ids[agree].max())
    whole = len(agree) == highest - lowest + 1 and len(agree) % columns == 0
    first = lowest if whole and lowest % columns else 0
    board = AprilGrid(
        columns, max((highest - first) // columns + 1, 2), _length_m(stated), round(gap, 2), first
    )
    return (
        f"an AprilGrid with {columns} tags in a row, of which {lowest} to {highest} are in view (try {board})"
    )


def _row_length(cells: Integers, numbers: Integers, slack: int) -> tuple[int, Integers]:
    """How much `numbers` rise from row to row, and which of them rise so."""
    lengths = np.arange(2, 101)
    offsets = numbers - cells[:, 0] - lengths[:, None] * cells[:, 1]
    agree = np.abs(offsets - np.median(offsets, axis=1, keepdims=True)) <= slack
    best = int(agree.sum(axis=1).argmax())
    return int(lengths[best]), np.flatnonzero(agree[best])


def _circles(pyramid: Pyramid, stated: Board) -> str | None:
    discs = max(disc_lattices(pyramid), key=lambda option: len(option.nodes), default=None)
    if discs is None or len(discs.nodes) < _LEAST_POINTS:
        return None
    boards = []
    for staggered in False, True:
        for places, _ in discs.layouts(staggered):
            width, rows = (places.max(axis=0) + 1).tolist()
            boards.append(
                CircleGrid((width + 1) // 2 if staggered else width, rows, _length_m(stated), staggered)
            )
    boards.sort(
        key=lambda board: (len(board.corners), (board.columns < board.rows) != (stated.columns < stated.rows))
    )
    board = next((board for board in boards if board.rows >= 3 and disc_ids(discs, board) is not None), None)
    if board is None or len(discs.nodes) < 0.8 * len(board.corners):
        return None
    return f"a {'staggered ' * board.staggered}grid of {board.columns} x {board.rows} circles (try {board})"


def _length_m(board: Board) -> float:
    if isinstance(board, AprilGrid):
        return board.tag_m
    return board.pitch_m if isinstance(board, CircleGrid) else board.square_m
