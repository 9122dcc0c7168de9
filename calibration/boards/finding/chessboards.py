"""Chessboards: a patch found in a reduced image is grown to the board's rim, and then measured."""

from collections.abc import Iterator

import numpy as np

from calibration.boards.finding.lattices import Lattice, lattices
from calibration.boards.finding.saddles import chessboard_patches
from calibration.boards.finding.sightings import Detection, in_order
from calibration.boards.fitting.corners import Window
from calibration.boards.fitting.pyramid import Pyramid
from calibration.boards.kinds import Chessboard
from foundation.arrays import Integers

_WINDOW = Window(reach=0.75, band=0.25, probe=0.25)
_ENOUGH_TO_GROW = 16
_LEAST_SHARE = 0.7  # of the corners; the rest may be under a finger, a glint or the image's edge


def find_chessboard(pyramid: Pyramid, board: Chessboard) -> list[Detection]:
    """The board, if every one of its rows and columns is seen and no more than those."""
    stated = np.sort([board.columns, board.rows])
    for lattice in chessboard_lattices(pyramid, min(max(len(board.corners) // 3, 6), _ENOUGH_TO_GROW)):
        spare = np.sort(np.ptp(lattice.nodes, axis=0) + 1) - stated
        if spare.min() < 0 or spare.max() > 2:
            continue
        measured = lattice.measured(pyramid)
        if spare.any():  # the full fit sees through false corners on a thin, blurred margin
            lattice = measured = _trimmed(measured)
        if len(measured) >= _LEAST_SHARE * len(board.corners):
            size = np.ptp(lattice.nodes, axis=0) + 1
            if (np.sort(size) == stated).all():
                return [in_order(_ids(measured, lattice.nodes.min(axis=0), size, board), measured.pixels)]
    return []


def chessboard_lattices(pyramid: Pyramid, least: int = 6) -> Iterator[Lattice]:
    """Whatever looks like a chessboard, of any size. Large ones come first."""
    found = lattices(pyramid, chessboard_patches(pyramid, least, even=True), _WINDOW)
    return (lattice for lattice in map(_trimmed, found) if len(lattice) >= 6)


def _trimmed(lattice: Lattice) -> Lattice:
    """Without nearly empty outer lines, which are where something behind the board happens to touch it."""
    while len(lattice):
        outer = np.hstack(
            [lattice.nodes == lattice.nodes.min(axis=0), lattice.nodes == lattice.nodes.max(axis=0)]
        )
        lengths = np.tile(np.ptp(lattice.nodes, axis=0)[::-1] + 1, 2)
        stray = np.asarray(outer[:, outer.sum(axis=0) <= np.maximum(lengths // 5, 1)].any(axis=1))
        if not stray.any():
            break
        lattice = lattice.only(~stray)
    return lattice


def _ids(lattice: Lattice, origin: Integers, size: Integers, board: Chessboard) -> Integers:
    """Seen from the front, with a dark first square if a turn gives one, and else as upright as can be."""
    nodes, light_first = lattice.nodes - origin, origin.sum() % 2
    steps = np.linalg.lstsq(np.column_stack([nodes, np.ones(len(nodes))]), lattice.pixels)[0][:2]
    options = []
    for _ in range(4):
        if tuple(size) == (board.columns, board.rows):
            heading = steps[0] / np.hypot(*steps[0])
            options.append((light_first, -heading[0], nodes @ [1, board.columns]))
        # A quarter turn: the last column becomes the first row.
        nodes = np.column_stack([nodes[:, 1], size[0] - 1 - nodes[:, 0]])
        light_first, size, steps = (light_first + size[0]) % 2, size[::-1], np.array([steps[1], -steps[0]])
    return min(options, key=lambda option: option[:2])[2]
