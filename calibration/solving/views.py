"""Views of a board, and choosing a good few from many."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from calibration.boards.boards import Board
from calibration.boards.detection import Detection
from foundation.arrays import Floats, Pixels


class Shot(NamedTuple):
    """One board in one frame, which has a pose of its own."""

    frame: int
    sheet: int = 0


Views = dict[Shot, dict[str, Detection]]
"""What each camera that saw the board saw of it."""

LEAST_CORNERS = 6
_VIEWS_A_CAMERA = 40
_LEAST_BUDGET = 100
_SAME_VIEW = 0.002  # of the image's diagonal: a board that moved less stood still
_VIDEO_MOTION = 0.05  # of the diagonal a frame: with more, these are separate photographs
_STILL_PX = 1.0  # a frame
_BLUR_SAMPLES = 6


def seen_by(views: Views, *cameras: str) -> Views:
    """The views that all of `cameras` share, without the other cameras."""
    return {
        shot: {name: view[name] for name in cameras}
        for shot, view in views.items()
        if all(name in view for name in cameras)
    }


def frames_of(shots: Views | list[Shot]) -> list[int]:
    return sorted({shot.frame for shot in shots})


def fixes_a_pose(found: Detection, board: Board) -> bool:
    """Whether enough corners were seen, with at least two of them off any one line."""
    if len(found) < LEAST_CORNERS:
        return False
    places = board.corners[found.ids, :2]
    spreads = np.linalg.svd(places - places.mean(axis=0), full_matrices=False)
    return bool(
        spreads.S[1] > 0.05 * spreads.S[0] and (spreads.U**2).sum(axis=1).max() + 1 / len(found) < 0.99
    )


def blur_px(picture: Pixels, found: Detection) -> float:
    """The width of the board's edges, along whichever image axis has the wider: contrast over steepness."""
    widths = []
    for pixel in found.pixels[:: len(found) // _BLUR_SAMPLES + 1]:
        spacing = np.partition(np.linalg.norm(found.pixels - pixel, axis=1), 1)[1]
        reach = int(np.clip(spacing / 2, 5, 64))
        x, y = pixel.astype(int).clip(0)
        patch = picture[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
        grey = (patch[..., 1] if patch.ndim == 3 else patch).astype(np.float32)
        if min(grey.shape) > 2:
            steepness = min(np.abs(grey[2:] - grey[:-2]).max(), np.abs(grey[:, 2:] - grey[:, :-2]).max()) / 2
            widths.append(np.ptp(grey) / max(steepness, 1e-6))
    return float(np.median(widths)) if widths else np.nan


def parts(views: Views, count: int) -> list[Views]:
    """Views dealt in turn, as the even and the odd ones are, such that each camera has a share of each part."""
    hands: list[Views] = [{} for _ in range(count)]
    tallies: list[Counter[str]] = [Counter() for _ in range(count)]
    for shot, view in views.items():
        poorest = min(range(count), key=lambda hand: sum(tallies[hand][name] for name in view))
        hands[poorest][shot] = view
        tallies[poorest].update(view.keys())
    return [hand for hand in hands if hand]


def choose_views(
    views: Views,
    board: Board,
    sizes_px: Mapping[str, tuple[int, int]],
    blurs_px: Mapping[tuple[Shot, str], float],
) -> Views:
    """Sharp and still views, each the least like those chosen before it.

    A still board counts once: its repeats would shrink the uncertainty and add no knowledge.
    """
    shots = list(views)
    diagonals = np.hypot(*np.array(list(sizes_px.values())).T)
    outlines = np.array([_outlines(views, name, board) for name in sizes_px]) / diagonals[:, None, None, None]
    blurs = np.array([[blurs_px.get((shot, name), np.nan) for shot in shots] for name in sizes_px])
    merits = _sharpness(blurs) * _stillness(shots, outlines, diagonals)
    # Pairs count beside single cameras, so that the views which link cameras are the first to be kept.
    first, second = np.triu_indices(len(sizes_px))
    seen = np.isfinite(outlines[:, :, 0, 0])
    novelty = (seen[first] & seen[second]).astype(float)
    chosen: list[int] = []
    while len(chosen) < max(_LEAST_BUDGET, _VIEWS_A_CAMERA * len(sizes_px)) and novelty.any():
        chosen.append(int((novelty.sum(axis=0) * merits).argmax()))
        moves = _moves(outlines, outlines[:, chosen[-1], None])
        novelty = np.fmin(novelty, np.maximum(moves[first], moves[second]))
        novelty[novelty < _SAME_VIEW] = 0
    return {shots[index]: views[shots[index]] for index in sorted(chosen)}


def novelty(
    view: dict[str, Detection], views: Views, board: Board, sizes_px: Mapping[str, tuple[int, int]]
) -> float:
    """How far a view is from the nearest of `views`, in image diagonals; 1 if none is of the same cameras."""
    every = {Shot(-1): view, **seen_by(views, *view)}
    outlines = np.array([_outlines(every, name, board) / np.hypot(*sizes_px[name]) for name in view])
    return float(np.fmin.reduce(_moves(outlines[:, 1:], outlines[:, :1]).max(axis=0), initial=1.0))


def _outlines(views: Views, camera: str, board: Board) -> Floats:
    """(V, 4, 2): the board's outer corners in turn, even those out of view. NaN where it was not seen."""
    (left, top, _), (right, bottom, _) = board.corners.min(axis=0), board.corners.max(axis=0)
    outer = np.array([[[left, top], [right, top], [right, bottom], [left, bottom]]])
    outlines = np.full((len(views), 4, 2), np.nan)
    for index, view in enumerate(views.values()):
        if camera in view:
            homography = cv2.findHomography(board.corners[view[camera].ids, :2], view[camera].pixels)[0]
            if homography is not None:
                outlines[index] = cv2.perspectiveTransform(outer, homography)[0]
    return outlines


def _moves(first: Floats, second: Floats) -> Floats:
    """How far apart outlines (..., 4, 2) are, whichever corner each begins with."""
    gaps = np.array([first - np.roll(second, turn, axis=-2) for turn in range(4)])
    return np.sqrt((gaps**2).sum(axis=-1).max(axis=-1).min(axis=0))


def _sharpness(blurs: Floats) -> Floats:
    """For each view: 1 if it is as sharp as most are in every camera, and falling fast with more blur."""
    ratios = [row / np.nanmedian(row) for row in blurs if np.isfinite(row).any()]
    return np.fmax.reduce([np.ones(blurs.shape[1]), *ratios]) ** -3.0


def _stillness(shots: list[Shot], outlines: Floats, diagonals: Floats) -> Floats:
    """For each view: less the faster the board moved, which matters to rolling shutters and loose triggers."""
    frames, sheets = np.array(shots).T
    order = np.lexsort([frames, sheets])
    gaps = np.where(np.diff(sheets[order]) == 0, np.diff(frames[order]), np.nan)
    steps = _moves(outlines[:, order[1:]], outlines[:, order[:-1]]) / gaps
    if not np.isfinite(steps).any() or np.nanmedian(steps) > _VIDEO_MOTION:
        return np.ones(len(shots))
    steps_px = np.pad(np.fmax.reduce(steps * diagonals[:, None]), 1, constant_values=np.nan)
    usual_px = max(float(np.nanmedian(steps_px)), _STILL_PX)
    speeds_px = np.nan_to_num(np.fmax(steps_px[:-1], steps_px[1:]), nan=usual_px)
    return (1 / (1 + (speeds_px / usual_px) ** 2))[np.argsort(order)]
