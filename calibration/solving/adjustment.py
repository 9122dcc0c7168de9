"""Adjusts cameras and board poses together, by Levenberg-Marquardt on OpenCV's projections.

OpenCV's own joint solvers take two cameras, or several of one model, and give no covariance.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from calibration.cameras import Camera
from calibration.geometry import invert, make_transform
from calibration.solving.models import LensModel, project_with_derivatives
from calibration.solving.views import Views
from foundation.arrays import Floats, Integers

_MOST_STEPS = 60
_SETTLED = 1e-6  # relative fall in the squared error
_POSE = 6  # a small rotation, then a shift


@dataclass(frozen=True)
class Estimate:
    cameras: dict[str, Camera]
    T_rig_board: dict[int, Floats]  # by frame number


@dataclass(frozen=True)
class Adjusted(Estimate):
    misses_px: dict[str, dict[int, Floats]]  # by camera and frame: projected less seen, (N, 2)
    lens_deviations: dict[str, Floats]  # of fx, fy, cx, cy and the free coefficients
    position_covariance: Floats  # (cameras, 3, cameras, 3), of their centres in the rig

    def rms_px(self, camera: str, frame: int | None = None) -> float:
        misses = self.misses_px[camera]
        return rms(np.concatenate(list(misses.values())) if frame is None else misses[frame])


def rms(misses_px: Floats) -> float:
    """Root mean squared 2-D distance, as OpenCV reports it."""
    return float(np.sqrt(2 * np.mean(misses_px**2)))


def adjust(start: Estimate, views: Views, corners: Floats, models: Mapping[str, LensModel]) -> Adjusted:
    """The nearest least-squares fit to `views`. The first camera keeps its place, and a camera that
    `models` does not name keeps its lens."""
    problem = _Problem(start, views, corners, models)
    cameras, poses = start.cameras, np.array([start.T_rig_board[frame] for frame in views])
    system, damping = problem.linearize(cameras, poses), 1e-4
    for _ in range(_MOST_STEPS):
        moved = problem.moved(cameras, poses, *system.step(damping))
        trial = problem.linearize(*moved)
        fall = (system.cost - trial.cost) / max(system.cost, 1e-30)
        if fall > 0:
            (cameras, poses), system = moved, trial
        if (abs(fall) < _SETTLED and damping < 1e-6) or damping > 1e6:
            break
        damping = max(damping / 10, 1e-12) if fall > -_SETTLED else damping * 30
    return problem.result(cameras, poses, system)


@dataclass(frozen=True)
class _NormalEquations:
    """In blocks, since a board pose is tied to the cameras but to no other pose."""

    cameras: Floats  # (C, C)
    coupling: Floats  # (views, 6, C)
    poses: Floats  # (views, 6, 6)
    camera_gradient: Floats
    pose_gradient: Floats
    misses_px: dict[str, Floats]

    @property
    def cost(self) -> float:
        total = sum(float(np.sum(misses**2)) for misses in self.misses_px.values())
        return total if np.isfinite(total) else np.inf

    def step(self, damping: float) -> tuple[Floats, Floats]:
        pose_inverses, carried, inverse = self._eliminate_poses(damping)
        camera_step = inverse @ (np.einsum("vpc,vp->c", carried, self.pose_gradient) - self.camera_gradient)
        return camera_step, -np.einsum(
            "vpq,vq->vp", pose_inverses, self.pose_gradient
        ) - carried @ camera_step

    def covariance(self) -> Floats:
        """Of the camera parameters, taking the misses as independent noise."""
        measured = sum(misses.size for misses in self.misses_px.values())
        spare = max(measured - self.camera_gradient.size - self.pose_gradient.size, 1)
        return self._eliminate_poses(1e-14)[2] * self.cost / spare

    def _eliminate_poses(self, damping: float) -> tuple[Floats, Floats, Floats]:
        damped = self.poses * (1 + damping * np.eye(_POSE)) + 1e-30 * np.eye(_POSE)
        pose_inverses = np.asarray(np.linalg.inv(damped), float)
        carried = pose_inverses @ self.coupling
        reduced = self.cameras - np.tensordot(self.coupling, carried, axes=([0, 1], [0, 1]))
        # Focal lengths and high coefficients differ in scale by many powers of ten.
        scale = np.sqrt(np.diag(self.cameras)) + 1e-30
        scales = np.outer(scale, scale)
        values, vectors = np.linalg.eigh(reduced / scales)
        return pose_inverses, carried, (vectors / (values.clip(0) + damping)) @ vectors.T / scales


@dataclass(frozen=True)
class _Sightings:
    """All that one camera saw, end to end, and where its parameters stand among the unknowns."""

    views: Integers
    starts: Integers  # where each view's corners begin, and where the last ends
    corners: Floats
    pixels: Floats
    lens: slice
    place: slice


class _Problem:
    def __init__(
        self, start: Estimate, views: Views, corners: Floats, models: Mapping[str, LensModel]
    ) -> None:
        self._frames = list(views)
        self._sightings: dict[str, _Sightings] = {}
        self._unknowns = 0
        for name in start.cameras:
            seen = {index: view[name] for index, view in enumerate(views.values()) if name in view}
            lens_end = self._unknowns + (4 + models[name].free if name in models else 0)
            place_end = lens_end + (_POSE if self._sightings else 0)
            self._sightings[name] = _Sightings(
                np.array(list(seen)),
                np.cumsum([0, *map(len, seen.values())]),
                np.concatenate([corners[found.ids] for found in seen.values()]),
                np.concatenate([found.pixels for found in seen.values()]),
                slice(self._unknowns, lens_end),
                slice(lens_end, place_end),
            )
            self._unknowns = place_end

    def linearize(self, cameras: dict[str, Camera], poses: Floats) -> _NormalEquations:
        size, count = self._unknowns, len(poses)
        system = _NormalEquations(
            np.zeros((size, size)),
            np.zeros((count, _POSE, size)),
            np.zeros((count, _POSE, _POSE)),
            np.zeros(size),
            np.zeros((count, _POSE)),
            {},
        )
        for name, seen in self._sightings.items():
            rows = _rows(cameras[name], poses, seen)
            system.misses_px[name] = rows[..., -1]
            blocks = np.split(rows.reshape(2 * len(rows), -1), 2 * seen.starts[1:-1])
            products = np.array([block.T @ block for block in blocks])
            own = slice(seen.lens.start, seen.place.stop)
            system.poses[seen.views] += products[:, :_POSE, :_POSE]
            system.pose_gradient[seen.views] += products[:, :_POSE, -1]
            system.coupling[seen.views, :, own] = products[:, :_POSE, _POSE:-1]
            system.cameras[own, own] = products[:, _POSE:-1, _POSE:-1].sum(axis=0)
            system.camera_gradient[own] = products[:, _POSE:-1, -1].sum(axis=0)
        return system

    def moved(
        self, cameras: dict[str, Camera], poses: Floats, camera_step: Floats, pose_steps: Floats
    ) -> tuple[dict[str, Camera], Floats]:
        return (
            {
                name: _moved_camera(cameras[name], camera_step[seen.lens], camera_step[seen.place])
                for name, seen in self._sightings.items()
            },
            poses @ _motions(pose_steps),
        )

    def result(self, cameras: dict[str, Camera], poses: Floats, system: _NormalEquations) -> Adjusted:
        covariance = system.covariance()
        to_positions = np.zeros((len(cameras), 3, self._unknowns))
        misses, deviations = {}, {}
        for index, (name, seen) in enumerate(self._sightings.items()):
            frames = [self._frames[view] for view in seen.views]
            misses[name] = dict(zip(frames, np.split(system.misses_px[name], seen.starts[1:-1]), strict=True))
            deviations[name] = np.sqrt(np.diag(covariance)[seen.lens])
            if index:
                to_positions[index, :, seen.place.stop - 3 : seen.place.stop] = cameras[name].T_rig_sensor[
                    :3, :3
                ]
        positions = np.tensordot(to_positions @ covariance, to_positions, axes=(2, 2))
        return Adjusted(cameras, dict(zip(self._frames, poses, strict=True)), misses, deviations, positions)


def _rows(camera: Camera, poses: Floats, seen: _Sightings) -> Floats:
    """(N, 2, ...): derivatives by the board's pose, the lens and the camera's place, then the miss."""
    T_cam_board = np.repeat(invert(camera.T_rig_sensor) @ poses[seen.views], np.diff(seen.starts), axis=0)
    points = np.einsum("nij,nj->ni", T_cam_board[:, :3, :3], seen.corners) + T_cam_board[:, :3, 3]
    pixels, by_point, by_lens = project_with_derivatives(camera, points)
    by_corner = by_point @ T_cam_board[:, :3, :3]
    columns = [np.cross(seen.corners[:, None], by_corner), by_corner]
    columns.append(by_lens[..., : seen.lens.stop - seen.lens.start])
    if seen.place.stop > seen.place.start:
        columns += [np.cross(by_point, points[:, None]), -by_point]
    return np.concatenate([*columns, (pixels - seen.pixels)[..., None]], axis=2)


def _moved_camera(camera: Camera, lens_step: Floats, place_step: Floats) -> Camera:
    K, distortion, T_rig_sensor = camera.K.copy(), camera.distortion.copy(), camera.T_rig_sensor
    if len(lens_step):
        K[[0, 1, 0, 1], [0, 1, 2, 2]] += lens_step[:4]
        distortion[: len(lens_step) - 4] += lens_step[4:]
    if len(place_step):
        T_rig_sensor = T_rig_sensor @ _motions(place_step[None])[0]
    return replace(camera, K=K, distortion=distortion, T_rig_sensor=T_rig_sensor)


def _motions(steps: Floats) -> Floats:
    return make_transform([cv2.Rodrigues(step[:3])[0] for step in steps], steps[:, 3:])
