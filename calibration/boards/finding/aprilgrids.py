"""Kalibr's AprilGrids. The small squares between the tags make every tag's corner a chessboard's corner."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from calibration.boards.finding.lattices import Lattice, spans_a_plane
from calibration.boards.finding.markers import UNREAD, read_markers
from calibration.boards.finding.saddles import chessboard_patches
from calibration.boards.finding.sightings import Detection, in_order
from calibration.boards.fitting.corners import Window
from calibration.boards.fitting.pyramid import Pyramid
from calibration.boards.kinds import APRILGRID_BORDER_BITS, APRILGRID_DICTIONARY, AprilGrid
from foundation.arrays import Floats, Integers

_LEAST_AGREEMENT = 0.8
_GAP_TOLERANCE = 0.02
_UPRIGHT = np.array([[1, 0], [0, -1]])  # y runs up the print, so it is anticlockwise of x in the image
_QUARTER_TURN = np.array([[0, 1], [-1, 0]])


@dataclass(frozen=True, eq=False)
class Patch:
    """A lattice along the board's axes, and the tags read in it: `ids[i]` begins at node 2 x `cells[i]`."""

    lattice: Lattice
    cells: Integers
    ids: Integers


def find_aprilgrid(pyramid: Pyramid, board: AprilGrid) -> list[Detection]:
    size, steps = np.array([board.columns, board.rows]), np.array([1, board.columns])
    for patch in aprilgrid_patches(pyramid, board.gap):
        cells = np.column_stack(np.divmod(patch.ids - board.first_tag, board.columns)[::-1])
        shifts, votes = np.unique(cells - patch.cells, axis=0, return_counts=True)
        shift = shifts[votes.argmax()]
        # A tag that fits the layout but lies past the last row shows that the board is larger than stated.
        agree = board.first_tag + (patch.cells + shift) @ steps == patch.ids
        spills = ((patch.cells + shift < 0) | (patch.cells + shift >= size))[agree].any()
        if spills or votes.max() < max(2, _LEAST_AGREEMENT * len(cells)):
            continue
        lattice = replace(patch.lattice, nodes=patch.lattice.nodes + 2 * shift)
        lattice = lattice.only(((lattice.nodes >= 0) & (lattice.nodes < 2 * size)).all(axis=1)).measured(
            pyramid
        )
        if spans_a_plane(lattice.nodes) and not abs(measured_gap(lattice) - board.gap) > _GAP_TOLERANCE:
            right, up = (lattice.nodes % 2).T
            return [
                in_order(4 * (lattice.nodes // 2 @ steps) + np.where(up, 3 - right, right), lattice.pixels)
            ]
    return []


def aprilgrid_patches(pyramid: Pyramid, gap: float) -> Iterator[Patch]:
    """Whatever has tags in it and looks like a grid with about this gap."""
    tag = 1 / (1 + gap)
    # A tag's border is a fifth of it wide, and its code begins only where both sides' borders end.
    window = Window(reach=0.8 * gap * tag, band=min(0.8 * gap, 0.18) * tag, probe=min(0.5 * gap, 0.12) * tag)
    for nodes, pixels in chessboard_patches(pyramid):
        # The dark cell after node (0, 0) is a tag or a small square, and the tags may lie any way up.
        starts = [0] if _is_tag_first(nodes, pixels) else [1]
        for start in starts if gap < 0.8 else [0, 1]:
            lattice = Lattice(nodes + start, pixels, window, tag).checked(pyramid).grown(pyramid)
            if len(lattice) >= 8:
                patch = max(
                    (_read(pyramid, lattice, turn) for turn in range(4)), key=lambda read: len(read.ids)
                )
                if len(patch.ids):
                    yield patch


def _is_tag_first(nodes: Integers, pixels: Floats) -> bool:
    """Whether the steps from even columns and rows are the longer ones."""
    where = {tuple(node): pixel for node, pixel in zip(nodes.tolist(), pixels, strict=True)}
    lead = 0.0
    for (i, j), pixel in where.items():
        for index, before, after in (i, (i - 1, j), (i + 1, j)), (j, (i, j - 1), (i, j + 1)):
            if before in where and after in where:
                lead += (-1) ** index * (np.hypot(*where[after] - pixel) - np.hypot(*where[before] - pixel))
    return bool(lead > 0)


def _read(pyramid: Pyramid, lattice: Lattice, turn: int) -> Patch:
    """The tags, if the board is turned by this many quarters. Nodes are turned about the middle of a tag."""
    axes = np.linalg.matrix_power(_QUARTER_TURN, turn) @ _UPRIGHT
    lattice = replace(lattice, nodes=((2 * lattice.nodes - 1) @ axes + 1) // 2)
    cells, tag = np.unique(lattice.nodes // 2, axis=0), lattice.tag or 1.0
    # Kalibr prints a tag upside down from the way OpenCV holds it.
    maps = lattice.maps(cells + tag / 2)
    ids = read_markers(pyramid, maps, APRILGRID_DICTIONARY, APRILGRID_BORDER_BITS, (-tag, tag))
    return Patch(lattice, cells[ids != UNREAD], ids[ids != UNREAD])


def measured_gap(lattice: Lattice) -> float:
    """The gap that the corners show, by the cross-ratio of two tags' corners in a line. NaN without such a line."""
    pixels = np.full((*np.ptp(lattice.nodes, axis=0) + 6, 2), np.nan)
    pixels[tuple((lattice.nodes - lattice.nodes.min(axis=0) // 2 * 2).T)] = lattice.pixels
    ratios = []
    for lines in (pixels, pixels.swapaxes(0, 1)):
        a, b, c, d = (lines[k : len(lines) - 3 + k : 2] for k in range(4))
        ab, cd, ac, bd = (np.linalg.norm(side, axis=2) for side in (b - a, d - c, c - a, d - b))
        ratios.append((ac * bd / (ab * cd)).ravel())
    known = np.concatenate(ratios)
    known = known[np.isfinite(known)]
    return float(np.sqrt(np.median(known)) - 1) if len(known) else np.nan
