"""ChArUco boards: the corners are found as a chessboard's, and the markers say where on the print they lie."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from calibration.boards.finding.lattices import Lattice, Patch, lattices, spans_a_plane
from calibration.boards.finding.markers import Marked, marker_bits, marker_patches, read_markers
from calibration.boards.finding.saddles import chessboard_patches
from calibration.boards.finding.sightings import Detection, in_order
from calibration.boards.fitting.corners import Window
from calibration.boards.fitting.local_maps import mapped
from calibration.boards.fitting.pyramid import Pyramid
from calibration.boards.kinds import Charuco
from foundation.arrays import Integers

_SIDES = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
_LEAST_MARKERS = 3
_LEAST_AGREEMENT = 0.7


def find_charuco(pyramid: Pyramid, board: Charuco) -> list[Detection]:
    marker = board.marker_m / board.square_m
    sheets: dict[int, Detection] = {}
    placed: list[Lattice] = []
    # Markers that are too small or too blurred to stand apart leave the corners looking like a chessboard's.
    patches = chain(marker_patches(pyramid, board.dictionary, marker), chessboard_patches(pyramid))
    for marked in marked_lattices(pyramid, patches, board.dictionary, marker, placed):
        placing = _placing(pyramid, marked, board)
        if placing is None:
            continue
        shift, sheet = placing
        placed.append(marked.lattice)
        nodes = marked.lattice.nodes + shift
        inner = np.asarray(((nodes > 0) & (nodes < [board.columns, board.rows])).all(axis=1))
        measured = marked.lattice.only(inner).measured(pyramid)
        if spans_a_plane(measured.nodes) and len(measured) > len(sheets.get(sheet, ())):
            sheets[sheet] = in_order(
                (measured.nodes + shift - 1) @ [1, board.columns - 1], measured.pixels, sheet
            )
    return [sheets[sheet] for sheet in sorted(sheets)]


def marked_lattices(
    pyramid: Pyramid, patches: Iterable[Patch], dictionary: str, marker: float, done: Sequence[Lattice] = ()
) -> Iterator[Marked]:
    """Whatever looks like a board whose markers are this share of a square, outside what is `done` by then."""
    margin, bit = (1 - marker) / 2, marker / (marker_bits(dictionary).shape[1] + 2)
    # The two markers beside a corner have the same margin and border, so these belong to the symmetry.
    window = Window(reach=0.85, band=min(margin + 0.6 * bit, 0.25), probe=0.6 * margin)
    for lattice in lattices(pyramid, patches, window, done):
        yield read_markers(pyramid, lattice, dictionary, marker, 1)


def _placing(pyramid: Pyramid, marked: Marked, board: Charuco) -> tuple[Integers, int] | None:
    """What to add to the lattice's nodes to get the print's, and the print's first id. None unless certain."""
    if len(marked.ids) < _LEAST_MARKERS:
        return None
    size, steps = np.array([board.columns, board.rows]), np.array([1, board.columns])
    # In either layout a marker's number is half its square's, so the right ones agree on this to within 1.
    offsets = 2 * marked.ids - marked.cells @ steps
    anchor = (np.abs(offsets[:, None] - offsets) <= 1).sum(axis=1).argmax()
    homes = np.unique(np.vstack([board.marker_squares(), board.marker_squares(legacy=True)]), axis=0)
    firsts, shifts = marked.ids[anchor] - homes @ steps // 2, homes - marked.cells[anchor]
    squares = marked.cells + shifts[:, None]
    agree = firsts[:, None] + squares @ steps // 2 == marked.ids
    votes = agree.sum(axis=1)
    if votes.max() < max(_LEAST_MARKERS, _LEAST_AGREEMENT * len(marked.ids)):
        return None
    spills = (agree & ((squares < 0) | (squares >= size)).any(axis=2)).any(axis=1)
    options = np.flatnonzero((votes == votes.max()) & ~spills & (firsts >= 0))
    if not len(options):
        return None
    # A part of a print that does not begin at 0 may fit in several places. All give the same shape.
    first = 0 if (firsts[options] == 0).any() else firsts[options].max()
    options = options[firsts[options] == first]
    # With odd columns the two layouts differ only by a shift of one column, which a side of the board settles.
    if len(options) > 1:
        beyond = _paper_beside(pyramid, marked) + shifts[options, None]
        misplaced = ((beyond >= 0) & (beyond < size)).all(axis=2).sum(axis=1)
        options = options[misplaced < misplaced.min() + 2]
    return (shifts[options[0]], int(first)) if len(options) == 1 else None


def _paper_beside(pyramid: Pyramid, marked: Marked) -> Integers:
    """The squares beside a marker that would be dark on the board, but are light: they are past its rim."""
    maps = marked.lattice.maps(marked.lattice.middles(marked.cells))
    depth = marked.lattice.window.probe
    outside = mapped(maps, _SIDES * (0.5 + 2 * depth))
    margins = pyramid.shades(mapped(maps, _SIDES * (0.5 - depth)))
    light = (pyramid.shades(outside) > 0.85 * margins) & pyramid.contains(outside)
    return (marked.cells[:, None] + _SIDES)[light]
