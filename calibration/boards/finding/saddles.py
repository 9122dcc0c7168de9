"""Patches of chessboard: saddle points of the brightness, joined along the edges between them."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.boards.finding.lattices import Patch
from calibration.boards.fitting.pyramid import Pyramid
from foundation.arrays import Bytes, Floats, Integers
from foundation.compiled import inlined, kernel

_X, _Y, _STRENGTH, _FIRST_EDGE, _SECOND_EDGE = 0, 1, 2, 3, 5
_FIRST_SIDE_PX = 400
_PATCHES_A_LEVEL = 8
_RIM_PX = 4
_WEAKEST_RESPONSE = 100  # that of a corner with about 8 grey levels of contrast
_STRONGEST_PIXELS, _ROWS_SAMPLED = 30_000, 48
_MOST_SADDLES = 20_000
_LEAST_PATCH = 6
_LONGEST_EDGE_PX = 64.0  # longer ones are found in a smaller image
_LEAST_ALIGNMENT = 0.93  # the cosine between a saddle's edge and the way to its neighbour
_RING = np.array([(3, 0), (3, 1), (2, 2), (1, 3), (0, 3), (-1, 3), (-2, 2), (-3, 1)])
_RING_HARMONIC = np.array([(x * x - y * y, 2 * x * y) for x, y in _RING]) / (_RING**2).sum(axis=1)[:, None]
_WAYS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])


def chessboard_patches(pyramid: Pyramid, least: int = _LEAST_PATCH, even: bool = False) -> Iterator[Patch]:
    """Large patches first. The cell after node (0, 0) is dark; v is clockwise of u.

    Texture gives the finest levels many small patches, so there they need `least` corners. If the cells are
    `even` in size, a long edge there would have been found in a coarser level, and is not looked for.
    """
    levels = pyramid.coarse_to_fine(_FIRST_SIDE_PX)
    coarser = range(levels[0] + 1, min(levels[0] + 3, len(pyramid.levels)))
    for level in [levels[0], *coarser, *levels[1:]]:
        fine = level < levels[0]
        longest_px = _LONGEST_EDGE_PX / 2 if fine and even else _LONGEST_EDGE_PX
        patches = _fullest_patches(pyramid.levels[level], longest_px, least if fine else _LEAST_PATCH)
        for nodes, pixels in sorted(patches, key=lambda patch: -np.ptp(patch[1], axis=0).prod()):
            yield nodes, pixels * 2**level


def _fullest_patches(image: Bytes, longest_px: float, least: int) -> list[Patch]:
    if min(image.shape) <= 2 * _RIM_PX:
        return []
    smooth = np.asarray(cv2.GaussianBlur(image, (5, 5), 0), np.uint8)
    saddles, responses = np.empty((_MOST_SADDLES, 7)), np.zeros((3, image.shape[1]), np.int32)
    saddles = saddles[: _find_saddles(smooth, _threshold(smooth), responses, saddles)]
    links = np.full((len(saddles), 4), -1)
    _link(smooth, saddles, longest_px, np.full(links.shape, longest_px), links)
    patch, nodes = np.full(len(saddles), -1), np.zeros((len(saddles), 3), np.int64)
    _number(links, patch, nodes, np.empty(len(saddles), np.int64))
    sizes = np.bincount(patch)
    large = np.flatnonzero(sizes >= least)
    patches = []
    for label in large[np.argsort(-sizes[large])[:_PATCHES_A_LEVEL]]:
        members = np.flatnonzero(patch == label)
        _, first, counts = np.unique(nodes[members, :2] @ [1, 2**20], return_index=True, return_counts=True)
        members = members[first[counts == 1]]
        if len(members) >= least:
            patches.append((nodes[members, :2], saddles[members, :2]))
    return patches


def _threshold(image: Bytes) -> int:
    """The response that only the strongest pixels reach, judged by some rows. It bounds the work on any texture."""
    rows = np.arange(2, len(image) - 2, max(len(image) // _ROWS_SAMPLED, 1))
    responses = np.zeros((len(rows), image.shape[1]), np.int32)
    _respond_in_rows(image, rows, responses)
    strong = responses[responses >= _WEAKEST_RESPONSE]
    spare = len(strong) - 1 - int(_STRONGEST_PIXELS * len(rows) / len(image))
    return int(np.partition(strong, spare)[spare]) if spare > 0 else _WEAKEST_RESPONSE


@kernel
def _respond_in_rows(image: Bytes, rows: Integers, responses: NDArray[np.int32]) -> None:
    for n in range(len(rows)):
        _respond(image, rows[n], responses[n])


@inlined
def _respond(image: Bytes, y: int, responses: NDArray[np.int32]) -> None:
    """Minus the determinant of the Hessian, along a row."""
    above, row, below = image[y - 2], image[y], image[y + 2]
    for x in range(image.shape[1] - 4):
        centre = 2 * np.int32(row[x + 2])
        xx = np.int32(row[x]) + np.int32(row[x + 4]) - centre
        yy = np.int32(above[x + 2]) + np.int32(below[x + 2]) - centre
        xy = np.int32(above[x]) + np.int32(below[x + 4]) - np.int32(above[x + 4]) - np.int32(below[x])
        responses[x + 2] = xy * xy - 16 * xx * yy


@kernel
def _find_saddles(image: Bytes, threshold: int, responses: NDArray[np.int32], saddles: Floats) -> int:
    """Fill `saddles` in the order of rows, and give their count. Three rows of responses are kept."""
    count = 0
    for y in range(_RIM_PX - 1, image.shape[0] - _RIM_PX + 1):
        newest, middle, oldest = responses[y % 3], responses[(y + 2) % 3], responses[(y + 1) % 3]
        _respond(image, y, newest)
        for x in range(_RIM_PX, image.shape[1] - _RIM_PX if y > _RIM_PX else 0):
            peak = middle[np.uint32(x)]
            if peak < threshold:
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
    if strength < 2.5 or odd > 0.9 * strength or abs(offset) > 0.85 * strength:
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
def _link(image: Bytes, saddles: Floats, longest_px: float, nearest: Floats, links: Integers) -> None:
    """Join saddles that are each other's nearest along an edge. Ways 0 and 2 have dark on their clockwise side."""
    for a in range(len(saddles)):
        for b in range(a + 1, len(saddles)):
            dx, dy = saddles[b, _X] - saddles[a, _X], saddles[b, _Y] - saddles[a, _Y]
            if dy > longest_px:
                break
            square = dx * dx + dy * dy
            weaker = min(saddles[a, _STRENGTH], saddles[b, _STRENGTH])
            alike = 4 * weaker >= max(saddles[a, _STRENGTH], saddles[b, _STRENGTH])
            aligned = min(_along(saddles, a, dx, dy), _along(saddles, b, dx, dy)) ** 2
            # One branch that is seldom taken costs less than several that cannot be foreseen.
            if not (
                (square >= 9) & (square <= longest_px**2) & alike & (aligned >= _LEAST_ALIGNMENT**2 * square)
            ):
                continue
            length = np.sqrt(square)
            out, back = _way(saddles, a, dx, dy), _way(saddles, b, -dx, -dy)
            if (out + back) % 2 == 0 or length > max(nearest[a, out], nearest[b, back]):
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
def _on_edges(saddles: Floats, n: int, x: float, y: float) -> tuple[float, float]:
    row = np.uint32(n)
    return (
        saddles[row, _FIRST_EDGE] * x + saddles[row, _FIRST_EDGE + 1] * y,
        saddles[row, _SECOND_EDGE] * x + saddles[row, _SECOND_EDGE + 1] * y,
    )


@inlined
def _along(saddles: Floats, n: int, x: float, y: float) -> float:
    first, second = _on_edges(saddles, n, x, y)
    return max(abs(first), abs(second))


@inlined
def _way(saddles: Floats, n: int, x: float, y: float) -> int:
    first, second = _on_edges(saddles, n, x, y)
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
def _number(links: Integers, patch: Integers, nodes: Integers, queue: Integers) -> None:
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
                if b >= 0 and patch[b] < 0 and (_closes(links, a, way, 1) or _closes(links, a, way, 3)):
                    heading = (way - nodes[a, 2]) % 4
                    nodes[b, 0], nodes[b, 1] = (
                        nodes[a, 0] + _WAYS[heading, 0],
                        nodes[a, 1] + _WAYS[heading, 1],
                    )
                    nodes[b, 2] = (back + 2 - heading) % 4
                    patch[b], queue[queued] = label, b
                    queued += 1
        label += 1


@inlined
def _closes(links: Integers, saddle: int, way: int, turn: int) -> bool:
    """Whether a link is a side of a cell. A link holds 4 x the neighbour + the neighbour's way back."""
    at, heading = saddle, way
    for _ in range(4):
        end = links[at, heading]
        if end < 0:
            return False
        at, heading = end // 4, (end + turn) % 4
    return at == saddle and heading == way
