"""Patches of chessboard: saddle points of the brightness, joined along the edges between them."""

from collections.abc import Iterator

import cv2
import numpy as np

from calibration.boards.finding.lattices import Patch
from calibration.boards.fitting.pyramid import Pyramid
from foundation.arrays import Bytes, Floats, Integers
from foundation.compiled import inlined, kernel

_X, _Y, _STRENGTH, _FIRST_EDGE, _SECOND_EDGE = 0, 1, 2, 3, 5
_FIRST_SIDE_PX = 400
_PATCHES_A_LEVEL = 8
_RIM_PX = 4
_WEAKEST_RESPONSE = 100  # that of a corner with about 8 grey levels of contrast
_MOST_CANDIDATES, _MOST_SADDLES = 60_000, 12_000
_LONGEST_EDGE_PX = 64.0  # longer ones are found in a smaller image
_LEAST_ALIGNMENT = 0.93  # the cosine between a saddle's edge and the way to its neighbour
_RING = np.array([(3, 0), (3, 1), (2, 2), (1, 3), (0, 3), (-1, 3), (-2, 2), (-3, 1)])
_RING_HARMONIC = np.array([(x * x - y * y, 2 * x * y) for x, y in _RING]) / (_RING**2).sum(axis=1)[:, None]
_WAYS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])


def chessboard_patches(pyramid: Pyramid) -> Iterator[Patch]:
    """Nodes and rough pixels, large patches first. The cell after node (0, 0) is dark; v is clockwise of u."""
    levels = pyramid.coarse_to_fine(_FIRST_SIDE_PX)
    coarser = range(levels[0] + 1, min(levels[0] + 3, len(pyramid.levels)))
    for level in [levels[0], *coarser, *levels[1:]]:
        patches = _fullest_patches(pyramid.levels[level])
        for nodes, pixels in sorted(patches, key=lambda patch: -np.ptp(patch[1], axis=0).prod()):
            yield nodes, pixels * 2**level


def _fullest_patches(image: Bytes) -> list[Patch]:
    smooth = np.asarray(cv2.GaussianBlur(image, (5, 5), 0), np.uint8)
    saddles = np.empty((_MOST_CANDIDATES, 7))
    saddles = saddles[: _find_saddles(smooth, np.zeros((3, image.shape[1]), np.int32), saddles)]
    if len(saddles) > _MOST_SADDLES:
        saddles = saddles[np.sort(np.argsort(-saddles[:, _STRENGTH])[:_MOST_SADDLES])]
    links = np.full((len(saddles), 4), -1)
    _link(smooth, saddles, links)
    patch, nodes = np.full(len(saddles), -1), np.zeros((len(saddles), 3), np.int64)
    _number(links, _in_cells(links), patch, nodes, np.empty(len(saddles), np.int64))
    sizes = np.bincount(patch[patch >= 0])
    patches = []
    for label in np.argsort(-sizes)[:_PATCHES_A_LEVEL]:
        members = np.flatnonzero(patch == label)
        _, first, counts = np.unique(nodes[members, :2] @ [1, 2**20], return_index=True, return_counts=True)
        members = members[first[counts == 1]]
        if len(members) >= 6:
            patches.append((nodes[members, :2], saddles[members, :2]))
    return patches


def _in_cells(links: Integers) -> Integers:
    """1 for each link that is a side of a closed cell. A link holds 4 x neighbour + the neighbour's way back."""
    ends = np.append(links.ravel(), -1)
    start = np.arange(links.size)
    closed = np.zeros(links.size, bool)
    for turn in (1, 3):
        at = start
        for _ in range(4):
            at = np.where(ends[at] < 0, -1, ends[at] // 4 * 4 + (ends[at] + turn) % 4)
        closed |= at == start
    return closed.reshape(links.shape).astype(np.int64)


@kernel
def _find_saddles(image: Bytes, responses: Integers, saddles: Floats) -> int:
    """Fill `saddles` in the order of rows, and give their count. Three rows of responses are kept."""
    count = 0
    for y in range(_RIM_PX - 1, image.shape[0] - _RIM_PX + 1):
        above, row, below, newest = image[y - 2], image[y], image[y + 2], responses[y % 3]
        for x in range(image.shape[1] - 4):
            centre = 2 * np.int32(row[x + 2])
            xx = np.int32(row[x]) + np.int32(row[x + 4]) - centre
            yy = np.int32(above[x + 2]) + np.int32(below[x + 2]) - centre
            xy = np.int32(above[x]) + np.int32(below[x + 4]) - np.int32(above[x + 4]) - np.int32(below[x])
            newest[x + 2] = xy * xy - 16 * xx * yy
        middle, oldest = responses[(y + 2) % 3], responses[(y + 1) % 3]
        for x in range(_RIM_PX, image.shape[1] - _RIM_PX if y > _RIM_PX else 0):
            peak = middle[np.uint32(x)]
            if peak < _WEAKEST_RESPONSE:
                continue
            before = max(middle[x - 1], oldest[x - 1], oldest[x], oldest[x + 1])
            after = max(middle[x + 1], newest[x - 1], newest[x], newest[x + 1])
            if (peak > before) & (peak >= after) and count < len(saddles):
                count += _describe(image, x, y - 1, saddles[count])
    return count


@inlined
def _describe(image: Bytes, x: int, y: int, saddle: Floats) -> int:
    """1 if a ring about the pixel goes light, dark, light, dark. Then `saddle` has its place and its edges."""
    cosine = sine = mean = odd = 0.0
    for k in range(8):
        one = np.float64(image[y + _RING[k, 1], x + _RING[k, 0]])
        other = np.float64(image[y - _RING[k, 1], x - _RING[k, 0]])
        cosine += (one + other) * _RING_HARMONIC[k, 0] / 8
        sine += (one + other) * _RING_HARMONIC[k, 1] / 8
        mean += (one + other) / 16
        odd += abs(one - other) / 8
    strength = np.sqrt(cosine**2 + sine**2)
    offset = mean - image[y, x]
    if strength < 2.5 or odd > 1.1 * strength or abs(offset) > 0.85 * strength:
        return 0
    # The edges are where the ring has the centre's shade, on either side of its lightest direction.
    lightest, half = np.arctan2(sine, cosine) / 2, np.arccos(-offset / strength) / 2
    saddle[_FIRST_EDGE], saddle[_FIRST_EDGE + 1] = np.cos(lightest + half), np.sin(lightest + half)
    saddle[_SECOND_EDGE], saddle[_SECOND_EDGE + 1] = -np.cos(lightest - half), -np.sin(lightest - half)
    gx = (np.float64(image[y, x + 1]) - np.float64(image[y, x - 1])) / 2
    gy = (np.float64(image[y + 1, x]) - np.float64(image[y - 1, x])) / 2
    # One Newton step. Blur is short of the ring, so the curvature at the centre is about twice the ring's.
    xx, yy, xy = (offset + cosine) / 3, (offset - cosine) / 3, sine / 3
    determinant = xx * yy - xy * xy
    saddle[_X] = x - min(max((yy * gx - xy * gy) / determinant, -0.7), 0.7)
    saddle[_Y] = y - min(max((xx * gy - xy * gx) / determinant, -0.7), 0.7)
    saddle[_STRENGTH] = strength
    return 1


@kernel
def _link(image: Bytes, saddles: Floats, links: Integers) -> None:
    """Join saddles that are each other's nearest along an edge. Ways 0 and 2 have dark on their clockwise side."""
    nearest = np.empty(links.shape)
    for a in range(len(saddles)):
        for way in range(4):
            nearest[a, way] = _LONGEST_EDGE_PX
    for a in range(len(saddles)):
        for b in range(a + 1, len(saddles)):
            dx, dy = saddles[b, _X] - saddles[a, _X], saddles[b, _Y] - saddles[a, _Y]
            if dy > _LONGEST_EDGE_PX:
                break
            if abs(dx) > _LONGEST_EDGE_PX:
                continue
            length = np.sqrt(dx * dx + dy * dy)
            weaker = min(saddles[a, _STRENGTH], saddles[b, _STRENGTH])
            if length < 3 or 4 * weaker < max(saddles[a, _STRENGTH], saddles[b, _STRENGTH]):
                continue
            out, back = (
                _way(saddles, a, dx / length, dy / length),
                _way(saddles, b, -dx / length, -dy / length),
            )
            if (
                out < 0
                or back < 0
                or (out + back) % 2 == 0
                or length > max(nearest[a, out], nearest[b, back])
            ):
                continue
            if _is_edge(image, saddles[a, _X], saddles[a, _Y], dx, dy, length, 1 - out % 2 * 2, weaker):
                if length < nearest[a, out]:
                    nearest[a, out], links[a, out] = length, 4 * b + back
                if length < nearest[b, back]:
                    nearest[b, back], links[b, back] = length, 4 * a + out
    for a in range(len(saddles)):
        for way in range(4):
            end = links[a, way]
            if end >= 0 and links[end // 4, end % 4] != 4 * a + way:
                links[a, way] = -1


@inlined
def _way(saddles: Floats, n: int, x: float, y: float) -> int:
    first = saddles[n, _FIRST_EDGE] * x + saddles[n, _FIRST_EDGE + 1] * y
    second = saddles[n, _SECOND_EDGE] * x + saddles[n, _SECOND_EDGE + 1] * y
    if max(abs(first), abs(second)) < _LEAST_ALIGNMENT:
        return -1
    return (0 if first > 0 else 2) if abs(first) > abs(second) else (1 if second > 0 else 3)


@inlined
def _is_edge(
    image: Bytes, x: float, y: float, dx: float, dy: float, length: float, sign: int, least: float
) -> bool:
    aside = min(max(0.15 * length, 1.5), 3.0) / length
    for k in range(3):
        along = 0.3 + 0.2 * k
        column, row = x + along * dx + 0.5, y + along * dy + 0.5
        light = np.float64(image[int(row - aside * dx), int(column + aside * dy)])
        dark = np.float64(image[int(row + aside * dx), int(column - aside * dy)])
        if sign * (light - dark) < 0.5 * least:
            return False
    return True


@kernel
def _number(links: Integers, usable: Integers, patch: Integers, nodes: Integers, queue: Integers) -> None:
    """Give each saddle a patch and a node (column, row, and which of its ways leads along +u)."""
    label = 0
    for seed in range(len(links)):
        if patch[seed] >= 0:
            continue
        patch[seed], queue[0], done, queued = label, seed, 0, 1
        while done < queued:
            a = queue[done]
            done += 1
            for way in range(4):
                b, back = links[a, way] // 4, links[a, way] % 4
                if usable[a, way] and patch[b] < 0:
                    heading = (way - nodes[a, 2]) % 4
                    nodes[b, 0], nodes[b, 1] = (
                        nodes[a, 0] + _WAYS[heading, 0],
                        nodes[a, 1] + _WAYS[heading, 1],
                    )
                    nodes[b, 2] = (back + 2 - heading) % 4
                    patch[b], queue[queued] = label, b
                    queued += 1
        label += 1
