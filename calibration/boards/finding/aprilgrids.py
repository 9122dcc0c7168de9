"""Kalibr's AprilGrids. The small squares between the tags make every tag's corner a chessboard's corner."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from calibration.boards.finding.lattices import Lattice, spans_a_plane
from calibration.boards.finding.markers import Marked, read_markers
from calibration.boards.finding.saddles import chessboard_patches
from calibration.boards.finding.sightings import Detection, in_order
from calibration.boards.fitting.corners import Window
from calibration.boards.fitting.pyramid import Pyramid
from calibration.boards.kinds import APRILGRID_BORDER_BITS, APRILGRID_DICTIONARY, AprilGrid
from foundation.arrays import Floats, Integers

_LEAST_AGREEMENT = 0.8
_GAP_TOLERANCE = 0.02
_MIRROR = np.array([-1, 1])


def find_aprilgrid(pyramid: Pyramid, board: AprilGrid) -> list[Detection]:
    size, steps = np.array([board.columns, board.rows]), np.array([1, board.columns])
    for marked in tagged_lattices(pyramid, board.gap):
        stated = 2 * np.column_stack(np.divmod(marked.ids - board.first_tag, board.columns)[::-1])
        shifts, votes = np.unique(stated - marked.cells, axis=0, return_counts=True)
        shift = shifts[votes.argmax()]
        # A tag that fits the numbering but lies past the last row shows that the board is larger than stated.
        tags = (marked.cells + shift) // 2
        spills = ((tags < 0) | (tags >= size))[board.first_tag + tags @ steps == marked.ids].any()
        if spills or votes.max() < max(2, _LEAST_AGREEMENT * len(tags)):
            continue
        lattice = replace(marked.lattice, nodes=marked.lattice.nodes + shift)
        lattice = lattice.only(((lattice.nodes >= 0) & (lattice.nodes < 2 * size)).all(axis=1)).measured(
            pyramid
        )
        if spans_a_plane(lattice.nodes) and not abs(measured_gap(lattice) - board.gap) > _GAP_TOLERANCE:
            right, up = (lattice.nodes % 2).T
            return [
                in_order(4 * (lattice.nodes // 2 @ steps) + np.where(up, 3 - right, right), lattice.pixels)
            ]
    return []


def tagged_lattices(pyramid: Pyramid, gap: float) -> Iterator[Marked]:
    """Whatever has tags in it and looks like a grid with about this gap."""
    tag = 1 / (1 + gap)
    # A tag's border is a fifth of it wide, and its code begins only where both sides' borders end.
    window = Window(reach=0.8 * gap * tag, band=min(0.8 * gap, 0.18) * tag, probe=min(0.5 * gap, 0.12) * tag)
    for nodes, pixels in chessboard_patches(pyramid):
        # The dark cell after node (0, 0) is a tag or a small square. A wide gap makes them look alike.
        for start in [0, 1] if gap > 0.8 else [int(not _is_tag_first(nodes, pixels))]:
            lattice = Lattice(nodes + start, pixels, window, tag).checked(pyramid).grown(pyramid)
            if len(lattice) < 8:
                continue
            marked = read_markers(pyramid, lattice, APRILGRID_DICTIONARY, tag, APRILGRID_BORDER_BITS)
            if len(marked.ids):
                # Kalibr prints a tag upside down from the way OpenCV holds it, and its y runs up the print.
                mirrored = replace(lattice, nodes=marked.lattice.nodes * _MIRROR + np.array([1, 0]))
                yield replace(marked, lattice=mirrored, cells=marked.cells * _MIRROR)


def _is_tag_first(nodes: Integers, pixels: Floats) -> bool:
    """Whether the steps from even columns and rows are the longer ones."""
    where = {tuple(node): pixel for node, pixel in zip(nodes.tolist(), pixels, strict=True)}
    lead = 0.0
    for (i, j), pixel in where.items():
        for index, before, after in (i, (i - 1, j), (i + 1, j)), (j, (i, j - 1), (i, j + 1)):
            if before in where and after in where:
                lead += (-1) ** index * (np.hypot(*where[after] - pixel) - np.hypot(*where[before] - pixel))
    return bool(lead > 0)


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
