"""ChArUco boards: a lattice is grown from one marker, and all the markers in it say where on the print it lies."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from calibration.boards.finding.lattices import Lattice, spans_a_plane
from calibration.boards.finding.markers import UNIT_SQUARE, UNREAD, marker_bits, read_markers, seed_markers
from calibration.boards.finding.sightings import Detection, in_order
from calibration.boards.fitting.corners import Window
from calibration.boards.fitting.local_maps import local_maps, mapped
from calibration.boards.fitting.pyramid import Pyramid
from calibration.boards.kinds import Charuco
from foundation.arrays import Floats, Integers

_SEED_SQUARE = np.array([1, 0])  # a light one
_SIDES = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
_LEAST_MARKERS = 3
_LEAST_AGREEMENT = 0.75


@dataclass(frozen=True, eq=False)
class Patch:
    """A lattice, and the markers read in it: `ids[i]` is in the cell after node `squares[i]`."""

    lattice: Lattice
    squares: Integers
    ids: Integers
    seed_id: int


def find_charuco(pyramid: Pyramid, board: Charuco) -> list[Detection]:
    sheets: dict[int, Detection] = {}
    placed: list[Lattice] = []
    for patch in charuco_patches(pyramid, board.dictionary, board.marker_m / board.square_m, placed):
        placing = _placing(pyramid, patch, board)
        if placing is None:
            continue
        shift, sheet = placing
        placed.append(patch.lattice)
        nodes = patch.lattice.nodes + shift
        inner = ((nodes > 0) & (nodes < [board.columns, board.rows])).all(axis=1)
        measured = patch.lattice.only(inner).measured(pyramid)
        if spans_a_plane(measured.nodes) and len(measured) > len(sheets.get(sheet, ())):
            sheets[sheet] = in_order(
                (measured.nodes + shift - 1) @ [1, board.columns - 1], measured.pixels, sheet
            )
    return [sheets[sheet] for sheet in sorted(sheets)]


def charuco_patches(pyramid: Pyramid, dictionary: str, marker: float, done: list[Lattice]) -> Iterator[Patch]:
    """Patches of a board whose markers are this share of a square, outside the lattices that are `done`."""
    margin, bit = (1 - marker) / 2, marker / (marker_bits(dictionary).shape[1] + 2)
    # The two markers beside a corner have the same margin and border, so these belong to the symmetry.
    window = Window(reach=0.85, band=min(margin + 0.6 * bit, 0.25), probe=0.6 * margin)
    nodes = _SEED_SQUARE + UNIT_SQUARE
    for seeds in seed_markers(pyramid, dictionary):
        tried: list[Lattice] = []
        for seed_id, outline in seeds:
            if any(lattice.covers(outline.mean(axis=0)) for lattice in done + tried):
                continue
            maps = local_maps(_SEED_SQUARE + margin + marker * UNIT_SQUARE, outline, nodes.astype(float), 1.0)
            lattice = Lattice(nodes, maps[:, 0], window).confirmed(pyramid, nodes, maps).grown(pyramid)
            if len(lattice) < 6:
                continue
            squares = np.unique((lattice.nodes[:, None] - UNIT_SQUARE).reshape(-1, 2), axis=0)
            squares = squares[squares.sum(axis=1) % 2 == 1]
            ids = read_markers(pyramid, lattice.maps(squares + 0.5), dictionary, 1, (marker, marker))
            if (ids[(squares == _SEED_SQUARE).all(axis=1)] == seed_id).any():
                tried.append(lattice)
                yield Patch(lattice, squares[ids != UNREAD], ids[ids != UNREAD], seed_id)


def _placing(pyramid: Pyramid, patch: Patch, board: Charuco) -> tuple[Integers, int] | None:
    """What to add to the lattice's nodes to get the print's, and the print's first id. None unless certain."""
    size, steps = np.array([board.columns, board.rows]), np.array([1, board.columns])
    homes = np.unique(np.vstack([board.marker_squares(), board.marker_squares(legacy=True)]), axis=0)
    firsts = patch.seed_id - homes @ steps // 2
    shifts = homes - _SEED_SQUARE
    squares = patch.squares + shifts[:, None]
    agree = firsts[:, None] + squares @ steps // 2 == patch.ids
    votes = agree.sum(axis=1)
    if votes.max() < max(_LEAST_MARKERS, _LEAST_AGREEMENT * len(patch.ids)):
        return None
    spills = (agree & ((squares < 0) | (squares >= size)).any(axis=2)).any(axis=1)
    options = np.flatnonzero((votes == votes.max()) & ~spills & (firsts >= 0))
    if not len(options):
        return None
    # A part of a print that does not begin at 0 may fit in several places. All give the same shape.
    first = 0 if (firsts[options] == 0).any() else firsts[options].max()
    options = options[firsts[options] == first]
    if len(options) > 1:
        beyond = _paper_beside(pyramid, patch) + shifts[options, None]
        misplaced = ((beyond >= 0) & (beyond < size)).all(axis=2).sum(axis=1)
        options = options[misplaced < misplaced.min() + 2]
    return (shifts[options[0]], int(first)) if len(options) == 1 else None


def _paper_beside(pyramid: Pyramid, patch: Patch) -> Integers:
    """The squares beside a marker that would be dark on the board, but are light: they are past its rim."""
    maps = patch.lattice.maps(patch.squares + 0.5)
    depth = patch.lattice.window.probe
    outside = mapped(maps, _SIDES * (0.5 + 2 * depth))
    margins: Floats = pyramid.shades(mapped(maps, _SIDES * (0.5 - depth)))
    light = (pyramid.shades(outside) > 0.85 * margins) & pyramid.contains(outside)
    return (patch.squares[:, None] + _SIDES)[light]
