"""Laying a LiDAR's scans on a pair's rough depth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.spatial import KDTree

from calibration.calibration import Calibration
from calibration.cameras import border_pixels
from calibration.geometry import transform_points
from calibration.mounting.scene.fitting import HELD, MOVES, TURNS, fit_sensors
from calibration.mounting.scene.matches import DepthMatches
from calibration.mounting.scene.measuring.pairs import Look, MeasuredPair, evenly
from calibration.mounting.scene.measuring.surfaces import Surfaces, surfaces_of
from calibration.mounting.scene.observations import DepthAgreement
from calibration.mounting.scene.placing.first_guess import guesses
from foundation.arrays import Floats
from foundation.cores import each_with_progress
from foundation.progress import Progress

# Shares of the upright surfaces at which the two depths agree. Right poses give 0.7 to 0.95, wrong ones under 0.3.
CONVINCING, PLAUSIBLE = 0.65, 0.45
_LOOKS, _SAMPLES = 6, 900
_SLACKS_RAD = np.radians([4, 3, 2, 1.5, 1, 0.7, 0.5, 0.3, 0.2])
_SPARE_RAD = np.radians(8)
_ROUGH_PX = 0.7
_FARTHEST_M = 45.0
_LEAST_POINTS = 30
_FLAT_RAD = 0.1  # the wobble of a normal, beyond which its patch is foliage or a corner


@dataclass(frozen=True, eq=False)
class Alignment:
    calibration: Calibration
    agreement: float
    searched: bool  # True if the start was of no use, or there was none


class Scans:
    """Each look's patches on the side that the cameras face, made once."""

    def __init__(self, measured: MeasuredPair, lidar: str, progress: Progress) -> None:
        self._camera, self._lidar, self._progress = measured.pair[0], lidar, progress
        camera = measured.straight.cameras[self._camera]
        widest = np.nanmin(np.append(camera.unproject(border_pixels(camera.size_px))[:, 2], 1))
        self.within_rad = float(np.arccos(max(widest, 0.3))) + _SPARE_RAD
        self._made: dict[int, tuple[Floats, Surfaces]] = {}

    def of(self, calibration: Calibration, looks: Sequence[Look]) -> list[Surfaces]:
        ahead = calibration.T(self._lidar, self._camera)[:3, 2]

        def make(look: Look) -> Surfaces:
            if look.view not in self._made or self._made[look.view][0] @ ahead < np.cos(_SPARE_RAD):
                shot = look.shot
                self._made[look.view] = ahead, surfaces_of(shot.points, shot.delays_s, ahead, self.within_rad)
            return self._made[look.view][1]

        return list(each_with_progress(make, looks, "Finding surfaces", self._progress))


def align(
    measured: MeasuredPair, scans: Scans, start: Calibration, lidar: str, most_guesses: int
) -> Alignment | None:
    """None if no frame set has both kinds of depth. `start` need not have the LiDAR."""
    looks = evenly(measured.deep_looks, _LOOKS)
    best = None
    most = most_guesses + 2 * (lidar in start.sensors) if looks else 0
    for near, searched in islice(_candidates(measured, looks, scans, start, lidar), most):
        agreement = upright_agreement(measured, looks, scans.of(near, looks), near, lidar)
        # Among many poses tried, one will fit a plain scene a little better than the right one does.
        if best is None or agreement > best.agreement + (0.2 if searched and not best.searched else 0.05):
            best = Alignment(near, agreement, searched)
        if best.agreement >= CONVINCING:
            break
    return best


def upright_agreement(
    measured: MeasuredPair, looks: Sequence[Look], scans: Sequence[Surfaces], at: Calibration, lidar: str
) -> float:
    """The ground is left out, since it fits itself under any yaw. With nothing else in view, it is 0."""
    placed = [measured.placed(at, lidar, look, each) for look, each in zip(looks, scans, strict=True)]
    normals = np.concatenate([each.normals for each in placed])
    if len(normals) < _LEAST_POINTS:
        return 0.0
    tried = normals[:: len(normals) // 100 + 1]
    ground = tried[(normals @ tried.T > 0.95).sum(axis=0).argmax()]
    flat = np.concatenate([each.surfaces.wobble for each in placed]) < _FLAT_RAD
    agrees = np.concatenate([each.agrees() for each in placed])[flat & (normals @ ground < 0.7)]
    return float(agrees.sum() / max(len(agrees), _LEAST_POINTS))


def _candidates(
    measured: MeasuredPair, looks: Sequence[Look], scans: Scans, start: Calibration, lidar: str
) -> Iterator[tuple[Calibration, bool]]:
    """The cheapest first, each with whether it came from a search."""
    if lidar in start.sensors:
        yield measured.yawed(start, lidar, looks, scans.of(start, looks)), False
        yield _pulled_in(measured, looks, scans.of(start, looks), start, lidar), False
    seen = []
    for look in looks:
        first, second = measured.samples(look, 6 * _SAMPLES)
        seen.append(first / measured.nearness(start, first, second).clip(1e-3)[:, None])
    for T_camera_lidar in guesses(seen, [look.shot.points[::3].astype(float) for look in looks]):
        guess = start.with_mount(
            lidar, "lidar", start.sensors[measured.pair[0]].T_rig_sensor @ T_camera_lidar
        )
        yield _pulled_in(measured, looks, scans.of(guess, looks), guess, lidar), True


def _pulled_in(
    measured: MeasuredPair, looks: Sequence[Look], scans: Sequence[Surfaces], start: Calibration, lidar: str
) -> Calibration:
    """Each stereo point is drawn to the nearest patch, with less and less slack."""
    second = measured.pair[1]
    clouds = {
        look.view: _Cloud(measured, look, surfaces, start, lidar)
        for look, surfaces in zip(looks, scans, strict=True)
        if len(surfaces)
    }
    up = measured.up(start)
    only_yaw = TURNS.copy()
    only_yaw[:3, :3] += (np.eye(3) - np.outer(up, up)) / HELD
    at = start
    for slack_rad in _SLACKS_RAD:
        found = {view: cloud.nearest(at, slack_rad) for view, cloud in clouds.items()}
        if sum(len(each) for each in found.values()) < _LEAST_POINTS:
            break
        depths = DepthAgreement(at, (*measured.pair, lidar), found)
        depths.least_noise = 0.4
        # While the LiDAR is far off, the pair's yaw would bend the scene to meet it.
        free = {lidar: MOVES} | ({second: only_yaw} if slack_rad < np.radians(1.6) else {})
        at = fit_sensors(at, [depths], free, believed=start, most_steps=1, nuisances=False)[0]
    return at


class _Cloud:
    def __init__(self, measured: MeasuredPair, look: Look, surfaces: Surfaces, at: Calibration, lidar: str):
        self._measured, self._surfaces, self._lidar = measured, surfaces, lidar
        self._rays = measured.samples(look, _SAMPLES)
        self._velocities = look.shot.drift(at, lidar, surfaces.centres)
        self._centres = surfaces.centres + surfaces.delays_s[:, None] * self._velocities
        self._tree = KDTree(self._centres + at.mounts[lidar].time_offset_s * self._velocities)
        self._highest = (self._centres[:, 2] / np.linalg.norm(self._centres, axis=1)).max()

    def nearest(self, at: Calibration, slack_rad: float) -> DepthMatches:
        working, (first, second) = self._measured.working, self._rays
        near = self._measured.nearness(at, first, second)
        ranges = 1 / near.clip(1 / _FARTHEST_M)
        points = transform_points(at.T(self._lidar, working.pair[0]), first * ranges[:, None])
        distances, patches = map(np.asarray, self._tree.query(points))
        vague = _ROUGH_PX / (working.focal_px * working.baseline_m)
        kept = (near > 1 / _FARTHEST_M) & (points[:, 2] < self._highest * np.linalg.norm(points, axis=1))
        kept &= distances < 0.3 + (0.02 + 3 * slack_rad + 2 * vague * ranges) * ranges
        patches = patches[kept].astype(np.int64)
        centres, surfaces = self._centres[patches], self._surfaces[patches]
        heights = np.einsum("ni,ni->n", centres, surfaces.normals)
        sigmas = np.hypot(slack_rad, heights * np.hypot(vague, surfaces.roughness))
        sigmas = np.hypot(sigmas, surfaces.wobble.clip(0, 1) * distances[kept] * near[kept])
        velocities = self._velocities[patches]
        return DepthMatches(
            sigmas,
            first[kept],
            second[kept],
            centres,
            surfaces.normals,
            velocities,
            0 * velocities,
            surfaces.wobble,
            sigmas,
            np.zeros((len(sigmas), 2)),
        )
