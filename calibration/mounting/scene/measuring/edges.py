"""Where range or reflectance jumps along a laser's ring, and the image edge that belongs to each jump."""

from dataclasses import dataclass

import cv2
import numpy as np

from calibration.calibration import Calibration
from calibration.geometry import transform_points
from calibration.mounting.scene.matches import EdgeMatches
from calibration.mounting.scene.measuring.disparities import sampled
from calibration.mounting.scene.measuring.shots import Shot
from calibration.mounting.scene.measuring.surfaces import FARTHEST_M, NEAREST_M
from calibration.mounting.scene.measuring.traffic import Traffic
from foundation.arrays import Floats, Integers

_JUMP_M, _JUMP_SHARE = 0.4, 0.04
_GAP_STEPS = 6  # with no return: the sky, not a dropout
_CONTRAST = 3.0  # a change of reflectance, in its usual ones
_CELL_RAD = np.radians([1.5, 2.5])  # jumps in one cell, of one kind and at one range, are matched together
_LEAST_JUMPS = 3
_RINGS_IN_A_CELL = 4  # at least
_STEP_RAD = np.radians(0.04)
_RUNNER_UP = 0.7
_FAINTEST = 1.5  # grey levels a pixel


@dataclass(frozen=True, eq=False)
class Jumps:
    """In the LiDAR's frame, each at its own instant, and sorted by cell."""

    points: Floats
    delays_s: Floats
    sides: Floats  # 1 or -1 where an object ends towards greater or smaller bearing; else 0
    brightening: Floats  # 1 or -1 where reflectance rises or falls towards greater bearing; else 0
    firsts: Integers  # where each cell starts
    step_rad: float  # between a ring's points


def jumps_of(shot: Shot, towards: Floats, within_rad: float, traffic: Traffic) -> Jumps | None:
    """Of the points within an angle of a direction. None unless the scan lists each ring's points in turn."""
    ranges = np.sqrt(np.einsum("ni,ni->n", shot.points, shot.points))
    order = np.flatnonzero((ranges > NEAREST_M) & (shot.points @ towards > ranges * np.cos(within_rad)))
    order = order[np.argsort(shot.rings[order], kind="stable")]
    if len(order) < 100:
        return None
    points, ranges, reflectance = shot.points[order], ranges[order], shot.reflectance[order]
    bearings = np.angle((points[:, 0] + 1j * points[:, 1]) * complex(towards[0], -towards[1]))
    step_rad = float(np.median(np.diff(bearings)))
    if not np.radians(0.02) < abs(step_rad) < np.radians(1):
        return None
    steps = np.append(np.diff(bearings) / step_rad, -np.inf)  # each is to the next point, as are the below
    steps[:-1][np.diff(shot.rings[order]) != 0] = -np.inf
    rise = np.append(np.diff(ranges), 0)
    solid = (steps > 0) & (steps < 2.5) & (np.abs(rise) < 0.08 + 0.012 * ranges)
    leap = np.maximum(_JUMP_M, _JUMP_SHARE * ranges)
    # A laser sits beside the axis, so the bearings of a near and a far point may even run backwards.
    close, gap = np.abs(steps) < 3.5, (steps > _GAP_STEPS) & (steps < 200)
    ends = np.roll(solid, 1) & np.roll(solid, 2) & ((close & (rise > leap)) | gap)
    begins = solid & np.roll(solid, -1) & np.roll((close & (-rise > leap)) | gap, 1)
    change = np.roll(reflectance, -1) + np.roll(reflectance, -2) - reflectance - np.roll(reflectance, 1)
    size = np.abs(change)
    marks = (
        solid
        & np.roll(solid, 1)
        & np.roll(solid, -1)
        & (size > np.roll(size, 1))
        & (size >= np.roll(size, -1))
    )
    marks &= size > _CONTRAST * max(float(np.mean(size)), 1e-3)
    places = [np.flatnonzero(each & (ranges < FARTHEST_M)) for each in (ends, begins, marks)]
    places = [each[~traffic.moved(points[each])] for each in places]
    kinds, chosen = np.repeat([1, -1, 0], [len(each) for each in places]), np.concatenate(places)
    sides, brightening = kinds * np.sign(step_rad), (kinds == 0) * np.sign(change[chosen] * step_rad)
    half_rad = np.where(kinds < 0, -0.5, 0.5) * step_rad
    between = points[chosen] + half_rad[:, None] * np.cross([0, 0, 1], points[chosen])
    between[kinds == 0] = (points[places[2]] + points[places[2] + 1]) / 2
    angles = np.column_stack([np.arctan2(between[:, 1], between[:, 0]), between[:, 2] / ranges[chosen]])
    rings_rad = np.ptp(points[:, 2] / ranges) / len(np.unique(shot.rings[order]))
    cell_rad = np.maximum(_CELL_RAD, [0, _RINGS_IN_A_CELL * rings_rad])
    cells = np.column_stack([angles / cell_rad, 4 * np.log(ranges[chosen]), 2 * sides + brightening])
    keys = np.rint(cells) @ [1e6, 1e4, 10, 1]
    _, cell_of, counts = np.unique(keys, return_inverse=True, return_counts=True)
    kept = np.flatnonzero(counts[cell_of] >= _LEAST_JUMPS)
    kept = kept[np.argsort(keys[kept], kind="stable")]
    firsts = np.flatnonzero(np.diff(keys[kept], prepend=np.inf))
    delays_s = shot.delays_s[order][chosen][kept].astype(float)
    jumps = Jumps(between[kept], delays_s, sides[kept], brightening[kept], firsts, abs(step_rad))
    return jumps if len(kept) else None


def matched_edges(
    at: Calibration, lidar: str, camera: str, shot: Shot, jumps: Jumps, reach_rad: float
) -> EdgeMatches:
    """Each cell slides along its rings, by up to `reach_rad`, to the one place where the image has its edge."""
    lens, T = at.cameras[camera], at.T(camera, lidar)
    velocities = shot.drift(at, lidar, jumps.points)
    centres = jumps.points + jumps.delays_s[:, None] * velocities
    points = centres + at.mounts[lidar].time_offset_s * velocities
    pixels = lens.project(transform_points(T, points))
    along = lens.project(transform_points(T, points + _STEP_RAD * np.cross([0, 0, 1], points))) - pixels
    shifts = np.arange(-(reach := round(reach_rad / _STEP_RAD)), reach + 1)
    places = np.nan_to_num(pixels[:, None] + shifts[:, None] * along[:, None], nan=-1).astype(np.float32)
    inside = np.all(
        (places[:, [0, -1]] > 2) & (places[:, [0, -1]] < np.subtract(lens.size_px, 3)), axis=(1, 2)
    )
    blur_px = max(lens.K[0, 0] * jumps.step_rad / 3, 0.8)
    smooth = cv2.GaussianBlur(shot.images[camera].astype(np.float32), (0, 0), blur_px)
    x, y = np.ascontiguousarray(np.moveaxis(places, -1, 0))
    gx, gy = (
        (sampled(smooth, x + dx, y + dy) - sampled(smooth, x - dx, y - dy)) / 2 for dx, dy in ((1, 0), (0, 1))
    )
    way = np.nan_to_num(along / np.linalg.norm(along, axis=1, keepdims=True))
    slope = gx * way[:, :1] + gy * way[:, 1:]
    # Paint is brighter in both sensors. An object may be brighter or darker than what is behind it.
    votes = np.where(jumps.sides[:, None] != 0, np.abs(slope), slope * jumps.brightening[:, None])
    votes /= np.abs(slope).max(axis=1, keepdims=True) + _FAINTEST

    def mean(values: np.ndarray) -> Floats:
        sums = np.add.reduceat(values, jumps.firsts, axis=0, dtype=float)
        return np.asarray((sums.T / np.diff(jumps.firsts, append=len(values))).T)

    best, shift, clear = _peaks(mean(votes))
    own = np.arange(len(gx)), np.repeat(best, np.diff(jumps.firsts, append=len(gx)))
    across = np.sqrt(mean(gx[own] ** 2 - gy[own] ** 2) + 1j * mean(2 * gx[own] * gy[own]))
    normals = np.column_stack([across.real, across.imag]) / (np.abs(across)[:, None] + 1e-9)
    kept = clear & (mean(inside) == 1) & (np.abs(np.sum(normals * mean(way), axis=1)) > 0.3)
    centre, velocity, normals = mean(centres)[kept], mean(velocities)[kept], normals[kept]
    found = (
        lens.project(transform_points(T, mean(points)[kept]))
        + (shift - reach)[kept, None] * mean(along)[kept]
    )
    planes = np.cross(lens.unproject(found), lens.unproject(found + normals[:, ::-1] * [-1, 1]))
    planes /= np.linalg.norm(planes, axis=1, keepdims=True)
    sigmas = np.full(len(planes), np.hypot(jumps.step_rad / 3, 0.5 / lens.K[0, 0]))
    swelling = mean(jumps.sides)[kept, None] * np.cross([0, 0, 1], centre)
    return EdgeMatches(sigmas, planes, centre, velocity, swelling)


def _peaks(profiles: Floats) -> tuple[Integers, Floats, np.ndarray]:
    """For each row: its highest place, whole and exact, and whether that stands alone."""
    rows, best = np.arange(len(profiles)), profiles[:, 1:-1].argmax(axis=1) + 1
    before, top, after = (profiles[rows, best + offset] for offset in (-1, 0, 1))
    padded = np.pad(profiles, ((0, 0), (1, 1)), constant_values=-1)
    others = np.where((profiles >= padded[:, :-2]) & (profiles >= padded[:, 2:]), profiles, 0)
    others[rows, best] = 0
    clear = (top > 0.45) & (top > before) & (top > after) & (others.max(axis=1) < _RUNNER_UP * top)
    return best, best + (after - before) / 2 / np.maximum(2 * top - before - after, 1e-9), clear
