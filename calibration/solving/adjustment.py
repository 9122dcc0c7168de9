"""Adjusts cameras, board poses and the board's shape together."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calibration.boards.detection import Detection
from calibration.cameras import Camera
from calibration.geometry import invert, transform_points
from calibration.least_squares.problem import Belief, NearZero, Unknowns
from calibration.least_squares.solver import SETTLED, Fit, solve
from calibration.solving.models import folds_inside_image
from calibration.solving.residuals.corners import (
    BoardCorners,
    camera_at,
    lens_block,
    place_block,
    shape_block,
)
from calibration.solving.residuals.lens_beliefs import continuation, modest_terms
from calibration.solving.residuals.shape import BoardShape
from calibration.solving.views import Shot, Views, seen_by
from foundation.arrays import Floats

ROUGHLY = 0.5  # a fall in chi-square that cannot change which of two fits is better
_CONTINUATION_SPREADS = (0.03, 0.01, 0.003, 0.001)
_MOST_COST_OF_UNFOLDING = 1.1  # in RMS


@dataclass(frozen=True, eq=False)
class Estimate:
    cameras: dict[str, Camera]
    T_rig_board: dict[Shot, Floats]
    shape: BoardShape


@dataclass(frozen=True, eq=False)
class Adjusted(Estimate):
    views: Views
    fit: Fit
    sightings: list[BoardCorners]
    continued: tuple[str, ...] = ()  # the cameras that had to be kept from folding

    @cached_property
    def misses_px(self) -> dict[str, dict[Shot, Floats]]:
        """By camera and shot: projected less seen, (N, 2), in the order of the detection."""
        shots = list(self.views)
        misses: dict[str, dict[Shot, Floats]] = {}
        for sighting, missed in zip(self.sightings, self.fit.misses, strict=True):
            for group, view in enumerate(sighting.views):
                ids = self.views[shots[view]][sighting.name].ids
                misses.setdefault(sighting.name, {})[shots[view]] = missed[:, group, ids].T
        return {name: dict(sorted(each.items())) for name, each in misses.items()}

    def rms_px(self, camera: str) -> float:
        return rms(np.concatenate(list(self.misses_px[camera].values())))

    def noise_px(self, camera: str) -> float:
        """The standard deviation of a corner's x or y in a usual view."""
        pairs = zip(self.sightings, self.fit.noises, strict=True)
        return float(np.median([noise for sighting, noise in pairs if sighting.name == camera]))

    @property
    def facing(self) -> float:
        """1 if the board's z points away from the cameras, as a chessboard's does, or -1 if towards them."""
        shot, view = next(iter(self.views.items()))
        T_cam_board = invert(self.cameras[next(iter(view))].T_rig_sensor) @ self.T_rig_board[shot]
        return float(np.sign(T_cam_board[:3, 2] @ T_cam_board[:3, 3]))

    def points(self, camera: str) -> Floats:
        """(N, 3): every corner that the camera saw, in its own frame."""
        T_cam_rig, corners = invert(self.cameras[camera].T_rig_sensor), self.shape.nominal.T
        return np.concatenate(
            [
                transform_points(T_cam_rig @ self.T_rig_board[shot], corners[view[camera].ids])
                for shot, view in seen_by(self.views, camera).items()
            ]
        )


def rms(misses_px: Floats) -> float:
    """Root mean squared 2-D distance, as OpenCV reports it."""
    return float(np.sqrt(2 * np.mean(misses_px**2)))


def typical_px(misses_px: Floats) -> float:
    """The median distance."""
    return float(np.sqrt(np.sort((misses_px**2).sum(axis=1))[len(misses_px) // 2]))


def adjust(
    start: Estimate,
    views: Views,
    held: Collection[str] = (),
    beliefs: Sequence[Belief] = (),
    settled: float = SETTLED,
) -> Adjusted:
    """The nearest robust fit to `views`. The first camera keeps its place, and those `held` their lenses."""
    names = [name for name in start.cameras if any(name in view for view in views.values())]
    unknown: dict[Hashable, Floats] = {
        place_block(name): start.cameras[name].T_rig_sensor for name in names[1:]
    }
    beliefs = list(beliefs)
    for name in names:
        if name not in held:
            unknown[lens_block(name)] = start.cameras[name].intrinsics
            beliefs.append(modest_terms(name, start.cameras[name]))
    for sheet in _sheets(views) if len(start.shape.terms) else ():
        unknown[shape_block(sheet)] = start.shape.of_sheet(sheet)
        beliefs.append(NearZero(shape_block(sheet), start.shape.spreads_m))
    return _solved(start, views, unknown, beliefs, settled, robust=True)


def covariance_at(estimate: Estimate, views: Views, held: Collection[str]) -> Adjusted:
    """`estimate` unmoved, with the uncertainty that `views` leave in it."""
    return adjust(estimate, views, held, settled=np.inf)


def adjust_poses(start: Estimate, views: Views, robust: bool) -> Adjusted:
    """Moves the boards alone, as when scoring views that a fit did not see."""
    return _solved(start, views, {}, (), ROUGHLY, robust)


def adjust_unfolded(start: Estimate, views: Views, held: Collection[str] = ()) -> Adjusted:
    """`adjust`, steering any lens that would fold. One is left folded if its own views insist on it."""
    free = best = adjust(start, views, held)
    spreads: dict[str, float] = {}
    for spread in _CONTINUATION_SPREADS:
        folded = [
            name for name in free.misses_px if name not in held and folds_inside_image(best.cameras[name])
        ]
        if not folded:
            break
        spreads |= dict.fromkeys(folded, spread)
        beliefs = [
            continuation(name, free.cameras[name], _widest_seen(free, name), spreads[name])
            for name in spreads
        ]
        steered = adjust(best, views, held, beliefs)
        if any(
            steered.rms_px(name) > _MOST_COST_OF_UNFOLDING * free.rms_px(name) + 0.002 for name in spreads
        ):
            break
        best = replace(steered, continued=tuple(spreads))
    return best


def _widest_seen(adjusted: Adjusted, camera: str) -> float:
    x, y, z = adjusted.points(camera).T
    return float(np.arctan2(np.hypot(x, y), z).max())


def _sheets(views: Views) -> list[int]:
    return sorted({shot.sheet for shot in views})


def _solved(
    start: Estimate,
    views: Views,
    unknown: dict[Hashable, Floats],
    beliefs: Sequence[Belief],
    settled: float,
    robust: bool,
) -> Adjusted:
    grouped: dict[tuple[str, int], dict[int, Detection]] = {}
    for index, (shot, view) in enumerate(views.items()):
        for name, found in view.items():
            grouped.setdefault((name, shot.sheet), {})[index] = found
    sightings = [
        BoardCorners(name, start.cameras[name], start.shape, found) for (name, _), found in grouped.items()
    ]
    poses = np.array([start.T_rig_board[shot] for shot in views])
    fit = solve(Unknowns(unknown, poses), sightings, beliefs, robust, settled)
    at = fit.unknowns
    amounts = {
        sheet: at.shared.get(shape_block(sheet), start.shape.of_sheet(sheet)) for sheet in _sheets(views)
    }
    return Adjusted(
        {name: camera_at(at, name, camera) for name, camera in start.cameras.items()},
        dict(zip(views, at.views, strict=True)),
        replace(start.shape, amounts_m=amounts),
        views,
        fit,
        sightings,
    )
