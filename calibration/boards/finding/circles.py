"""Circle grids: dark ellipses are joined into a lattice, whose shape must be the board's."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np

from calibration.boards.finding.lattices import REACHING_STIFFNESS, frontier
from calibration.boards.finding.sightings import Detection, in_order
from calibration.boards.fitting.discs import disc_centroids
from calibration.boards.fitting.local_maps import cross, local_maps
from calibration.boards.fitting.pyramid import Pyramid
from calibration.boards.kinds import CircleGrid
from foundation.arrays import Bytes, Floats, Integers, Mask

_FIRST_SIDE_PX = 150
_THRESHOLD_WINDOW_PX = 51
_LEAST_AREA_PX = 12
_MOST_BLOBS, _MOST_SEEDS = 12_000, 12
_LEAST_SHARE = 0.8
# A lattice may be grown along any two of its short steps. These take one such pair to another.
_BASES = np.array([m for m in product((0, 1, -1), repeat=4) if abs(m[0] * m[3] - m[1] * m[2]) == 1]).reshape(
    -1, 2, 2
)


@dataclass(frozen=True, eq=False)
class Discs:
    """A lattice of discs. `axes` (N, 2, 2) take a unit circle to their outlines; v is clockwise of u."""

    nodes: Integers
    centres: Floats
    axes: Floats

    def layouts(self, staggered: bool) -> Iterator[tuple[Integers, bool]]:
        """Each way to read the nodes as places on a board, in pitches, and whether it is from behind."""
        for basis in _BASES:
            places = self.nodes @ basis @ ([[1, 1], [-1, 1]] if staggered else [[1, 0], [0, 1]])
            yield places - places.min(axis=0), bool(cross(*basis) < 0)


def find_circles(pyramid: Pyramid, board: CircleGrid) -> list[Detection]:
    """The grid, if every one of its rows and columns is seen and no more than those."""
    found = []
    for discs in disc_lattices(pyramid):
        ids = disc_ids(discs, board) if len(discs.nodes) >= _LEAST_SHARE * len(board.corners) else None
        if ids is None:
            continue
        steps = local_maps(discs.nodes.astype(float), discs.centres, discs.nodes.astype(float))[:, 1:3]
        pitch = np.median(np.sqrt(np.abs(np.linalg.det(steps) / np.linalg.det(discs.axes))))
        centroids, good = disc_centroids(pyramid, discs.centres, discs.axes, float(pitch) - 2)
        if good.sum() >= _LEAST_SHARE * len(board.corners):
            radius_m = float(board.pitch_m * np.sqrt(1 + board.staggered) / pitch)
            found.append(replace(in_order(ids[good], centroids[good]), radius_m=radius_m))
        if good.sum() == len(board.corners):
            break
    return sorted(found, key=len)[-1:]


def disc_lattices(pyramid: Pyramid) -> Iterator[Discs]:
    levels = pyramid.coarse_to_fine(_FIRST_SIDE_PX)
    black = float(pyramid.levels[levels[0]].min())  # glare, or a thermal camera, lifts it far above zero
    for level in levels:
        centres, axes = (part * 2**level for part in _ellipses(pyramid.levels[level], black))
        if len(centres) < 9:
            continue
        sizes = np.sqrt(np.linalg.det(axes))
        unused = np.ones(len(centres), bool)
        cells = (_first_cell(seed, centres, axes, sizes) for seed in np.argsort(-sizes) if unused[seed])
        for _, members in zip(range(_MOST_SEEDS), filter(None, cells), strict=False):
            nodes, members = _grown(members, centres, sizes)
            unused[members] = False
            if len(members) >= 8:
                yield Discs(nodes, centres[members], axes[members])


def _ellipses(image: Bytes, black: float) -> tuple[Floats, Floats]:
    """Centres and axes of the dark blobs that are close to ellipses, the largest first."""
    smooth = cv2.GaussianBlur(image, (3, 3), 0)
    around = cv2.blur(image, (_THRESHOLD_WINDOW_PX, _THRESHOLD_WINDOW_PX))
    dark = cv2.compare(smooth, cv2.addWeighted(around, 0.88, around, 0, 0.12 * black - 2), cv2.CMP_LT)
    blobs = []
    for outline in cv2.findContours(dark, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        # A hole's outline runs the other way, and so has a positive area.
        if len(outline) >= 10 and -cv2.contourArea(outline, oriented=True) >= _LEAST_AREA_PX:
            m = cv2.moments(outline)
            blobs.append((m["m00"], m["m10"], m["m01"], m["mu20"], m["mu11"], m["mu11"], m["mu02"]))
    table = np.array(sorted(blobs, reverse=True)[:_MOST_BLOBS]).reshape(-1, 7)
    areas, moments = table[:, 0], table[:, 1:] / table[:, :1]
    variances, directions = np.linalg.eigh(moments[:, 2:].reshape(-1, 2, 2))
    radii = 2 * np.sqrt(variances.clip(1e-9))
    # No shape fills the ellipse of its own moments as well as an ellipse; a square fills 0.955 of it.
    oval = (areas > (0.98 - 1 / areas) * np.pi * radii.prod(axis=1)) & (radii[:, 1] < 5 * radii[:, 0])
    axes = directions * (radii[:, None] + 0.5) @ directions.swapaxes(1, 2)
    return moments[oval, :2], axes[oval]


def _first_cell(seed: int, centres: Floats, axes: Floats, sizes: Floats) -> list[int]:
    """Four like blobs in a parallelogram, clockwise from `seed`, or none."""
    # Distances in units of the seed's own ellipse are those on the board, however it is tilted.
    offsets = (centres - centres[seed]) @ np.linalg.inv(axes[seed])
    distances = np.where(_alike(sizes, sizes[seed]), np.hypot(*offsets.T), np.inf)
    near = [n for n in np.argsort(distances)[1:5].tolist() if distances[n] < 25]
    for a, b in product(near, repeat=2):
        lengths = distances[[a, b]]
        if cross(offsets[a], offsets[b]) > 0.85 * lengths.prod() and lengths.max() < 1.3 * distances[near[0]]:
            misses = np.hypot(*(offsets - offsets[a] - offsets[b]).T)
            if misses.min() < 0.25 * lengths.min() and np.isfinite(distances[misses.argmin()]):
                return [seed, a, int(misses.argmin()), b]
    return []


def _grown(members: list[int], centres: Floats, sizes: Floats) -> tuple[Integers, list[int]]:
    nodes = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    tried: Counter[tuple[int, ...]] = Counter()
    while len(new := frontier(nodes, tried)):
        maps = local_maps(nodes.astype(float), centres[members], new.astype(float), REACHING_STIFFNESS)
        for node, (pixel, across, down) in zip(new, maps[:, :3], strict=True):
            offsets = centres - pixel
            misses = np.hypot(cross(offsets, down), cross(offsets, across))
            blob, neighbour = int(misses.argmin()), members[np.abs(nodes - node).sum(axis=1).argmin()]
            close = misses[blob] < 0.3 * abs(cross(across, down))
            if close and blob not in members and _alike(sizes[blob], sizes[neighbour]):
                nodes, members = np.vstack([nodes, node]), [*members, blob]
    return nodes, members


def _alike(sizes: Floats, size: Floats) -> Mask:
    return np.abs(np.log(sizes / size)) < 0.55


def disc_ids(discs: Discs, board: CircleGrid) -> Integers | None:
    """Seen from the front if the layout allows, and as upright as can be."""
    numbers = np.full(board.places.max(axis=0) + 1, -1)
    numbers[tuple(board.places.T)] = np.arange(len(board.places))
    options = []
    for places, from_behind in discs.layouts(board.staggered):
        if tuple(places.max(axis=0) + 1) == numbers.shape and (ids := numbers[tuple(places.T)]).min() >= 0:
            across = np.linalg.lstsq(np.column_stack([places, np.ones(len(ids))]), discs.centres)[0][0]
            options.append((from_behind, -across[0] / np.hypot(*across), ids))
    return min(options, key=lambda option: option[:2])[2] if options else None
