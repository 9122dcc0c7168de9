"""A lattice of corners that is grown outwards from a few, for as long as the fit confirms more."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from calibration.boards.boards import MAX_CORNERS_A_SIDE
from calibration.boards.fitting.corners import Window, exact_corners, rough_corners
from calibration.boards.fitting.local_maps import local_maps, narrowest_px
from calibration.boards.fitting.pyramid import Pyramid
from foundation.arrays import Floats, Integers, Mask

Patch = tuple[Integers, Floats]
"""Nodes to grow a lattice from, and roughly where they are seen."""

REACHING_STIFFNESS = 0.003
_TRIES = 3
_SMALLEST_BAND_PX = 0.7
# Where a thin margin meets a dark background, the rim of a board has corners with an asymmetry of about 0.25.
_MOST_EXTRA_ASYMMETRY = 0.17


@dataclass(frozen=True, eq=False)
class Lattice:
    """Corners `nodes` (N, 2), by column and row, seen at `pixels`. The cell after node (0, 0) is dark."""

    nodes: Integers
    pixels: Floats
    window: Window
    tag: float | None = (
        None  # on an AprilGrid two nodes share a period, and this much of it lies between them
    )
    usual_asymmetry: float | None = None  # that which noise gives the first corners

    def __len__(self) -> int:
        return len(self.nodes)

    def places(self, nodes: Integers) -> Floats:
        return nodes.astype(np.float64) if self.tag is None else nodes // 2 + nodes % 2 * self.tag

    def middles(self, cells: Integers) -> Floats:
        """The places at the middle of the cells after these nodes."""
        return (self.places(cells) + self.places(cells + 1)) / 2

    def maps(self, at: Floats) -> Floats:
        return local_maps(self.places(self.nodes), self.pixels, at, REACHING_STIFFNESS)

    def only(self, kept: Mask) -> Lattice:
        return replace(self, nodes=self.nodes[kept], pixels=self.pixels[kept])

    def covers(self, pixel: Floats) -> bool:
        outline = cv2.convexHull(self.pixels.astype(np.float32))
        return cv2.pointPolygonTest(outline, pixel.tolist(), False) >= 0

    def confirmed(self, pyramid: Pyramid, nodes: Integers, maps: Floats) -> Lattice:
        """Those of `nodes` that are found where `maps` expect them."""
        seen = pyramid.contains(maps[:, 0]) & (narrowest_px(maps) * self.window.band > _SMALLEST_BAND_PX)
        pixels, asymmetry = rough_corners(pyramid, maps[seen], _signs(nodes[seen]), self.window)
        usual, fitted = self.usual_asymmetry, np.sort(asymmetry[np.isfinite(asymmetry)])
        if usual is None and len(fitted):
            usual = fitted[(len(fitted) - 1) // 2]
        good = asymmetry < np.hypot(usual or 0, _MOST_EXTRA_ASYMMETRY)
        return replace(self, nodes=nodes[seen][good], pixels=pixels[good], usual_asymmetry=usual)

    def checked(self, pyramid: Pyramid) -> Lattice:
        """Those of its own corners that the fit confirms."""
        maps = self.maps(self.places(self.nodes))
        maps[:, 0] = self.pixels
        return self.confirmed(pyramid, self.nodes, maps)

    def grown(self, pyramid: Pyramid) -> Lattice:
        lattice = self
        tried: Counter[tuple[int, ...]] = Counter()
        while len(lattice) >= 4 and np.ptp(lattice.nodes) <= 4 * MAX_CORNERS_A_SIDE:
            nodes = frontier(lattice.nodes, tried)
            if not len(nodes):
                break
            new = lattice.confirmed(pyramid, nodes, lattice.maps(lattice.places(nodes)))
            lattice = replace(
                lattice,
                nodes=np.vstack([lattice.nodes, new.nodes]),
                pixels=np.vstack([lattice.pixels, new.pixels]),
            )
        return lattice

    def measured(self, pyramid: Pyramid) -> Lattice:
        """The corners at their exact pixels, without those that the full fit does not confirm."""
        pixels, good = exact_corners(
            pyramid, self.places(self.nodes), self.pixels, _signs(self.nodes), self.window
        )
        return replace(self, pixels=pixels).only(good)


def lattices(
    pyramid: Pyramid, patches: Iterable[Patch], window: Window, done: Sequence[Lattice] = ()
) -> Iterator[Lattice]:
    """The lattices that grow from these patches, outside those that are `done` by then."""
    grown: list[Lattice] = []
    for nodes, pixels in patches:
        middle = pixels.mean(axis=0)
        before = [len(old) for old in grown if old.covers(middle)]
        # A poor patch may grow badly, so each place gets a few tries, and more with patches that are nearly whole.
        if len(before) >= _TRIES and len(nodes) < 0.8 * max(before):
            continue
        if any(lattice.covers(middle) for lattice in done):
            continue
        lattice = Lattice(nodes, pixels, window).checked(pyramid).grown(pyramid)
        if len(lattice) >= 6:
            grown.append(lattice)
            yield lattice


def frontier(nodes: Integers, tried: Counter[tuple[int, ...]]) -> Integers:
    """The nodes beside two or more known ones. One is tried again when it has gained a neighbour."""
    origin = nodes.min(axis=0) - 1
    known = np.zeros(np.ptp(nodes, axis=0) + 3, np.uint8)
    known[tuple((nodes - origin).T)] = 1
    counts = cv2.boxFilter(known, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    beside = (counts >= 2) & (known == 0)
    fresh = []
    for node, count in zip((np.argwhere(beside) + origin).tolist(), counts[beside].tolist(), strict=True):
        if count > tried[tuple(node)]:
            tried[tuple(node)] = count
            fresh.append(node)
    return np.array(fresh, np.int64).reshape(-1, 2)


def spans_a_plane(nodes: Integers) -> bool:
    """Whether enough points lie off any one line to fix a pose with some to spare."""
    if len(nodes) < 6:
        return False
    lines = nodes @ np.array([[1, 0, 1, 1], [0, 1, 1, -1]])
    return all(np.bincount(line - line.min()).max() <= len(nodes) - 2 for line in lines.T)


def _signs(nodes: Integers) -> Floats:
    return np.where(nodes.sum(axis=1) % 2, -1.0, 1.0)
