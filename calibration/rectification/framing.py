"""How much of the rectified plane the images show, and at how many pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.calibration import RectifiedView
from calibration.formats.parsing.entries import MAX_PIXELS, MAX_SIDE_PX
from calibration.rectification.overlap import Overlap, Turned, Window, enclosing_window
from foundation.arrays import Floats
from foundation.errors import InputError

CROPS = ("fill", "valid", "none")
TURNS = ("auto", "never", "always")
_MOST_ENLARGEMENT = 1.25  # past it, keeping a camera's size would only spread its pixels thin
_SMALLEST_SIDE_PX = 8


@dataclass(frozen=True)
class Framing:
    """`crop` is `fill` (the camera's own size, filled), `valid` (the largest filled area) or `none`.

    `turn` is `auto` (a vertical pair goes on its side), `never` (its columns agree) or `always` (a swapped
    pair also goes upside down, so that disparities are positive).
    """

    crop: str = "fill"
    size_px: tuple[int, int] | None = None  # of the left image
    focal_px: float | None = None  # of the left image
    unbalanced: bool = False  # each image at its own camera's resolution
    turn: str = "auto"

    def __post_init__(self) -> None:
        for option, value, allowed in (("crop", self.crop, CROPS), ("turn", self.turn, TURNS)):
            if value not in allowed:
                raise InputError(f"--{option} is one of {', '.join(allowed)}, not '{value}'.")
        if self.focal_px is not None and not 1 <= self.focal_px <= 1e6:
            raise InputError(f"--focal is {self.focal_px:g}. Give a focal length in pixels, such as 1000.")
        if self.size_px is not None:
            _checked_size(np.array(self.size_px, float))


def framed_views(cameras: Sequence[Turned], framing: Framing) -> list[RectifiedView]:
    """Both show the same window, so that a point at infinity has no disparity. P's last column is left zero."""
    leader = cameras[0]
    if framing.unbalanced and framing.size_px is None and framing.focal_px is None:
        leader = min(cameras, key=lambda each: each.size_px[0] / each.focal_px)  # the narrower keeps its size
    centre, size_px, focal_px = _frame(cameras, leader, framing)
    cx, cy = (size_px - 1) / 2 - focal_px * centre
    P = np.array([[focal_px, 0, cx, 0], [0, focal_px, cy, 0], [0, 0, 1, 0]])
    views = [RectifiedView(each.name, each.R_rect_cam, P, _checked_size(size_px)) for each in cameras]
    if not framing.unbalanced:
        return views
    sizes = (_checked_size(np.round(size_px * each.focal_px / leader.focal_px)) for each in cameras)
    return [view.resized(size) for view, size in zip(views, sizes, strict=True)]


def _frame(cameras: Sequence[Turned], leader: Turned, framing: Framing) -> tuple[Floats, Floats, float]:
    """The window's centre, and the leader's image size and focal length."""
    size_px = None if framing.size_px is None else np.array(framing.size_px)
    focal_px = framing.focal_px or leader.focal_px
    if framing.crop == "none":
        window = enclosing_window(cameras)
        if size_px is None:
            return window.centre, np.ceil(2 * window.half_size * focal_px) + 1, focal_px
        return window.centre, size_px, framing.focal_px or _spanning(window, size_px).min()
    overlap = Overlap(cameras)
    if size_px is not None or (framing.crop == "fill" and framing.focal_px is None):
        wanted_px = leader.size_px if size_px is None else size_px
        window = overlap.largest_window(np.divide(*(np.maximum(wanted_px, 2) - 1)))
        filling_px = _spanning(window, wanted_px).max()
        if size_px is not None or filling_px <= _MOST_ENLARGEMENT * focal_px:
            return window.centre, wanted_px, framing.focal_px or filling_px
    window = overlap.largest_window()
    return window.centre, np.floor(2 * window.half_size * focal_px) + 1, focal_px


def _spanning(window: Window, size_px: Floats) -> Floats:
    """The focal lengths at which the image is as wide as the window, and as high."""
    return (size_px - 1) / (2 * window.half_size)


def _checked_size(size_px: Floats) -> tuple[int, int]:
    if not (
        size_px.min() >= _SMALLEST_SIDE_PX and size_px.max() <= MAX_SIDE_PX and size_px.prod() <= MAX_PIXELS
    ):
        raise InputError(
            f"A rectified image would be {size_px[0]:.0f} x {size_px[1]:.0f} pixels. Its sides may be "
            f"{_SMALLEST_SIDE_PX} to {MAX_SIDE_PX}, up to {MAX_PIXELS // 10**6} megapixels. Change --size or --focal."
        )
    return int(size_px[0]), int(size_px[1])
