"""One pair of cameras over several frame sets: its rows, and its depth beside the LiDAR's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.calibration import Calibration
from calibration.geometry import rotation_angle, transform_points
from calibration.mounting.scene.fitting import HELD, TURNS, fit_sensors, step_between, stepped
from calibration.mounting.scene.matches import DepthMatches, RowMatches
from calibration.mounting.scene.measuring.corners import matched_corners
from calibration.mounting.scene.measuring.disparities import PatchMatcher, rough_at, rough_disparity
from calibration.mounting.scene.measuring.shots import Shot
from calibration.mounting.scene.measuring.surfaces import Surfaces
from calibration.mounting.scene.measuring.views import WORKING_PIXELS, WorkingPair, detail
from calibration.mounting.scene.observations import RowAgreement, nearness
from foundation.arrays import Floats, Floats32
from foundation.cores import each_with_progress
from foundation.progress import Progress

LEAST_MATCHES = 25  # in a frame set
_FIRST_LOOKS = 3
_PLAIN_YAW_RAD = np.radians(0.3)  # rows show yaw only faintly, so less than this is left to the LiDAR
_STEREO_FLOOR_PX = 0.1
_UNEVEN_SHARE = 0.5  # of a patch's roughness, which is shape or a laser's bias and does not average out
_FLAT_RAD = 0.05  # a normal that wobbles more belongs to a corner, a pole or foliage, and misleads
_STEEPEST = 0.6  # pixels of disparity for each pixel
_SAME_SURFACE_PX, _SAME_SURFACE_SHARE = 1.5, 0.03


@dataclass(frozen=True, eq=False)
class Look:
    """One frame set through a working pair."""

    view: int
    shot: Shot
    matcher: PatchMatcher
    rows: RowMatches
    rough: Floats32 | None


class MeasuredPair:
    def __init__(
        self,
        given: Calibration,
        pair: tuple[str, str],
        shots: Sequence[Shot],
        dense: bool,
        progress: Progress,
        turning: Sequence[str] = (),
    ) -> None:
        """`straight` is `given` with one of the pair turned until their rows agree, so that they can be matched."""
        self.pair = pair
        both = [(view, shot) for view, shot in enumerate(shots) if set(pair) <= shot.images.keys()]
        self.straight = _straightened(given, pair, evenly(both, _FIRST_LOOKS), turning or pair, progress)
        self.working = working = WorkingPair(self.straight, pair)
        self.looks: list[Look] = list(
            each_with_progress(lambda each: _look(working, each, dense), both, "Matching images", progress)
        )

    @property
    def deep_looks(self) -> list[Look]:
        """Those with a scan and a disparity map."""
        return [look for look in self.looks if look.rough is not None]

    def yawed(
        self, calibration: Calibration, lidar: str, looks: Sequence[Look], scans: Sequence[Surfaces]
    ) -> Calibration:
        """With the second camera turned until most disparities are those of a LiDAR that is well placed."""
        placed = [self.placed(calibration, lidar, *each) for each in zip(looks, scans, strict=True)]
        excess = np.concatenate([[0.0], *(each.rough - each.predicted for each in placed)])
        return stepped(
            calibration, self.pair[1], self.up(calibration) * -np.median(excess) / self.working.focal_px
        )

    def up(self, calibration: Calibration) -> Floats:
        """The axis of the pair's yaw, in the second camera's frame."""
        return calibration.T(*self.pair[::-1])[:3, :3] @ -self.working.R_view_first[1]

    def placed(self, calibration: Calibration, lidar: str, look: Look, surfaces: Surfaces) -> Placed:
        assert look.rough is not None
        velocities = look.shot.drift(calibration, lidar, surfaces.centres)
        centres = surfaces.centres + surfaces.delays_s[:, None] * velocities
        T = calibration.T(self.pair[0], lidar)
        points = transform_points(T, centres + calibration.mounts[lidar].time_offset_s * velocities)
        pixels, _ = self.working.pixels(points)
        rough = rough_at(look.rough, pixels)
        seen = np.flatnonzero(np.isfinite(rough) & self.working.inside(pixels, 8))
        # The working pair may be straightened a little wrongly, so disparity is predicted through the real cameras.
        in_second = transform_points(calibration.T(self.pair[1], self.pair[0]), points[seen])
        predicted = pixels[seen, 0] - self.working.second_columns(in_second)
        normals = surfaces.normals[seen] @ T[:3, :3].T
        return Placed(
            surfaces[seen],
            centres[seen],
            velocities[seen],
            points[seen],
            normals,
            pixels[seen],
            predicted,
            rough[seen],
        )

    def depths(self, calibration: Calibration, lidar: str, look: Look, surfaces: Surfaces) -> DepthMatches:
        """Match the images exactly where `calibration` puts each patch. It must be right to about a degree."""
        working, at = self.working, self.placed(calibration, lidar, look, surfaces)
        heights = np.einsum("ni,ni->n", at.normals, at.points)
        slopes = working.baseline_m * (at.normals @ working.R_view_first.T)[:, :2] / heights[:, None]
        tried = np.flatnonzero(at.agrees(2) & (np.abs(slopes).max(axis=1, initial=0) < _STEEPEST))
        pixels = np.rint(at.pixels[tried])
        found, sigmas_px = look.matcher.disparities(pixels, at.rough[tried], slopes[tried])
        good = np.isfinite(found)
        kept, pixels = tried[good], pixels[good]
        rays = working.rays(pixels, pixels - found[good, None] * [1, 0])
        ranges = np.linalg.norm(at.points[kept], axis=1)
        by_px = ranges**-1 / working.pixels(at.points[kept])[1]  # inverse range, for a pixel of disparity
        uneven = _UNEVEN_SHARE * at.surfaces.roughness[kept] / by_px
        px = np.sqrt(_STEREO_FLOOR_PX**2 + sigmas_px[good] ** 2 + uneven**2)
        px *= np.hypot(1, at.surfaces.wobble[kept].clip(0, 0.5) / _FLAT_RAD)
        normals = at.surfaces.normals[kept]
        swings = look.shot.swing(calibration, lidar, normals)
        return DepthMatches(
            np.abs(heights[kept]) * by_px * px,
            rays.first,
            rays.second,
            at.centres[kept],
            normals + at.surfaces.delays_s[kept, None] * swings,
            at.velocities[kept],
            swings,
            at.surfaces.wobble[kept],
            px / working.focal_px,
            2 * pixels / working.size_px - 1,
        )

    def samples(self, look: Look, count: int) -> tuple[Floats, Floats]:
        """Rays of both cameras (N, 3) from the rough disparities, evenly over the image."""
        assert look.rough is not None
        stride = max(int(np.sqrt(look.rough.size / count)), 1)
        grid = look.rough[stride // 2 :: stride, stride // 2 :: stride]
        rows, columns = np.nonzero(np.isfinite(grid))
        pixels = 2 * (stride // 2 + stride * np.column_stack([columns, rows])).astype(float)
        rays = self.working.rays(pixels, pixels - grid[rows, columns, None] * [1, 0])
        return rays.first, rays.second

    def nearness(self, calibration: Calibration, first: Floats, second: Floats) -> Floats:
        T = calibration.T(*self.pair)
        return nearness(first.T, T[:3, :3] @ second.T, T[:3, 3:])


@dataclass(frozen=True, eq=False)
class Placed:
    """Those patches of a scan that fall where the pair has a disparity."""

    surfaces: Surfaces
    centres: Floats  # in the LiDAR's frame, as `DepthMatches` has them
    velocities: Floats
    points: Floats  # in the first camera's frame, as are the normals
    normals: Floats
    pixels: Floats
    predicted: Floats
    rough: Floats

    def agrees(self, leeway: float = 1) -> np.ndarray:
        limit = np.hypot(_SAME_SURFACE_PX, _SAME_SURFACE_SHARE * self.predicted)
        return np.asarray(np.abs(self.rough - self.predicted) < leeway * limit)


def evenly[Item](items: Sequence[Item], most: int) -> list[Item]:
    """From the middles of equal parts."""
    count = min(len(items), most)
    return [items[(2 * part + 1) * len(items) // (2 * count)] for part in range(count)]


def _look(working: WorkingPair, numbered: tuple[int, Shot], dense: bool) -> Look:
    view, shot = numbered
    images = working.images(*(shot.images[name] for name in working.pair))
    details = [detail(each) for each in images]
    rays = matched_corners(working, images, details)
    across = np.sqrt(1 - (rays.first @ working.R_view_first[0]) ** 2)
    rows = RowMatches(across**2 / working.focal_px, rays.first, rays.second)
    matchable = dense and len(shot.points) > 0 and len(rays) >= LEAST_MATCHES
    return Look(
        view, shot, PatchMatcher(*details), rows, rough_disparity(working, *images) if matchable else None
    )


def _rows(calibration: Calibration, pair: tuple[str, str], looks: Sequence[Look]) -> RowAgreement | None:
    found = {look.view: look.rows for look in looks if len(look.rows) >= LEAST_MATCHES}
    return RowAgreement(calibration, pair, found) if found else None


def _straightened(
    given: Calibration,
    pair: tuple[str, str],
    shots: Sequence[tuple[int, Shot]],
    turning: Sequence[str],
    progress: Progress,
) -> Calibration:
    working = WorkingPair(given, pair, WORKING_PIXELS // 3)
    rows = _rows(
        given,
        pair,
        list(each_with_progress(lambda each: _look(working, each, False), shots, "Comparing rows", progress)),
    )
    if rows is None:
        return given
    fits = {name: fit_sensors(given, [rows], {name: TURNS}) for name in turning}
    name = min(fits, key=lambda each: fits[each][1].noises[0] * (0.9 if each == pair[1] else 1))
    straight, fit = fits[name]
    up = given.T(name, pair[0])[:3, :3] @ working.R_view_first[1]
    yaw = up @ step_between(given.sensors[name].T_rig_sensor, straight.sensors[name].T_rig_sensor)[:3]
    sigma = np.sqrt(up @ fit.covariance(*rows.blocks)[:3, :3] @ up)
    if abs(yaw) < max(_PLAIN_YAW_RAD, 3 * sigma):
        no_yaw = np.vstack([TURNS, np.append(up, np.zeros(3)) / HELD])
        straight = fit_sensors(given, [rows], {name: no_yaw})[0]
    # Rays that agree on nothing can send the fit anywhere.
    return straight if rotation_angle(straight.T(*pair) @ given.T(*pair[::-1])) < np.radians(15) else given
