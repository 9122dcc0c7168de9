"""From a frame set to what the views draw. It runs off the interface thread, for live and replayed sets alike."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np

from calibration.calibration import Calibration, Rectification
from calibration.cameras import Camera
from calibration.rectification import Warp, rectification_of, rectified_calibration
from foundation.arrays import Floats, Floats32, Pixels
from foundation.errors import InputError, StereorigError
from rig.recordings.recording import FrameSet, Recording
from ui.desktop.views.aids import histogram, mark_clipping, mark_edges, turbo
from ui.desktop.views.depth import USUAL_BASELINE_M, depth_map, shades

SMALLEST_LEVEL_PX = 1000
_NEAREST_M = 0.3


@dataclass(frozen=True)
class Options:
    cameras: Sequence[str] | None = None
    calibration: Calibration | None = None
    rectified: bool = False
    lidar: bool = False
    clipping: bool = False
    focus: bool = False
    cloud: bool = True
    depth: bool = False  # in place of the pair's second picture


@dataclass(frozen=True)
class Picture:
    levels: list[Pixels]  # BGR at full size, then halved and halved again
    values: Pixels  # what the pointer reads out
    histogram: Floats = field(default_factory=lambda: np.zeros((3, 0)))
    clipped: float = 0.0  # the share of white pixels
    dots: tuple[Floats32, Pixels] | None = None  # pixels and colours, the farthest first
    rectified: bool = False
    unit: str = ""  # of `values`

    @property
    def size_px(self) -> tuple[int, int]:
        return self.levels[0].shape[1], self.levels[0].shape[0]


@dataclass(frozen=True)
class Moment:
    frame_set: FrameSet
    pictures: dict[str, Picture | str]  # or else why there is none
    points: Floats32 | None
    problem: str  # why an option could not be followed


def develop(recording: Recording, index: int, options: Options) -> Moment:
    frame_set, calibration, points, problem = recording[index], options.calibration, None, ""
    warps: dict[str, Warp] = {}
    pair, names = None, options.cameras or list(recording.cameras)
    try:
        if (options.cloud or options.lidar) and (scan := frame_set.scan) is not None:
            points = np.ascontiguousarray(scan.points)
        if (options.rectified or options.depth) and calibration:
            calibration, pair, warps = _rectified(calibration, tuple(recording.cameras))
            names = pair.pair if options.depth else names
    except StereorigError as error:
        problem = str(error)
    pictures: dict[str, Picture | str] = {}
    baseline_m = abs(pair.baseline_m) if pair and options.depth else USUAL_BASELINE_M
    for name in names:
        try:
            if name not in frame_set.images:
                raise InputError("No image in this frame set")
            colour, stream = frame_set.colour(name), recording.cameras[name]
            if (
                (options.lidar or name in warps)
                and options.calibration
                and name in options.calibration.cameras
            ):
                size_px = colour.shape[1], colour.shape[0]
                options.calibration.cameras[name].check_images(name, size_px, stream.serial, stream.offset_px)
        except StereorigError as error:
            pictures[name] = str(error)
            continue
        placing = calibration if name in warps else options.calibration
        lidar = next(iter(recording.lidars), "")
        dots = None
        if options.lidar and placing and points is not None:
            dots = _dots(placing, name, lidar, points, baseline_m)
        pictures[name] = _picture(colour, frame_set.images[name], warps.get(name), dots, options)
    if pair and options.depth:
        left, right = pictures[pair.left.camera], pictures.pop(pair.right.camera)
        pictures[f"depth of {pair.left.camera}"] = _depth_picture(left, right, pair)
    return Moment(frame_set, pictures, points, problem)


def halvings(colour: Pixels) -> list[Pixels]:
    levels = [colour]
    while (last := levels[-1]).shape[1] > SMALLEST_LEVEL_PX and len(last) > 2:
        even = last[: len(last) // 2 * 2, : last.shape[1] // 2 * 2]
        levels.append(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return levels


def _picture(
    colour: Pixels, raw: Pixels, warp: Warp | None, dots: tuple[Floats32, Pixels] | None, options: Options
) -> Picture:
    counts, clipped = histogram(colour)
    values = colour = warp(colour) if warp else colour
    if options.focus:
        colour = mark_edges(colour)
    if options.clipping:
        colour = mark_clipping(colour, values)
    return Picture(
        halvings(colour), values if warp else raw, counts, clipped, dots, bool(warp) and not options.depth
    )


def _depth_picture(left: Picture | str, right: Picture | str, pair: Rectification) -> Picture | str:
    if isinstance(left, str) or isinstance(right, str):
        return "Depth needs both images"
    colours, depth_m = depth_map(left.values, right.values, pair)
    return Picture(halvings(colours), depth_m, dots=left.dots, unit=" m")


@lru_cache(2)
def _rectified(
    calibration: Calibration, cameras: tuple[str, ...]
) -> tuple[Calibration, Rectification, dict[str, Warp]]:
    known = [name for name in cameras if name in calibration.cameras]
    if len(known) < 2:
        raise InputError("The calibration does not hold two of these cameras, so nothing is rectified.")
    rectification = rectification_of(calibration, *calibration.main_pair(known))
    warps = {view.camera: Warp(calibration, view) for view in rectification.views}
    return rectified_calibration(calibration, rectification), rectification, warps


def _dots(
    calibration: Calibration, camera: str, lidar: str, points: Floats32, baseline_m: float
) -> tuple[Floats32, Pixels] | None:
    if camera not in calibration.cameras or lidar not in calibration.sensors:
        return None
    T_camera_lidar = calibration.T(camera, lidar).astype(np.float32)
    ahead = points[points @ T_camera_lidar[2, :3] > _NEAREST_M - T_camera_lidar[2, 3]]
    return dots_of(
        calibration.cameras[camera], ahead @ T_camera_lidar[:3, :3].T + T_camera_lidar[:3, 3], baseline_m
    )


def dots_of(
    camera: Camera, points: Floats | Floats32, baseline_m: float = USUAL_BASELINE_M
) -> tuple[Floats32, Pixels]:
    """For `Picture.dots`, from points in the camera's frame."""
    seen = points[points[:, 2] > _NEAREST_M]
    pixels = camera.project(seen).astype(np.float32)
    (x, y), (width, height) = pixels.T, camera.size_px
    inside = np.flatnonzero((x >= 0) & (x < width) & (y >= 0) & (y < height))
    nearness = shades(seen[inside, 2].astype(np.float32), baseline_m)
    order = np.argsort(nearness, kind="stable")
    return pixels[inside[order]], turbo()[nearness[order]]
