"""What a calibration says of each pair of cameras: its baseline, and how well it measures depth."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from calibration.geometry import invert, rotation_angle, transform_points
from calibration.least_squares.problem import POSE
from calibration.solving.adjustment import Adjusted
from calibration.solving.residuals.corners import lens_block, place_block
from calibration.solving.trust.projection import derivatives, pixel_grid
from calibration.solving.views import seen_by
from foundation.arrays import Floats

MATCHING_ERROR_PX = 0.25  # of a disparity
_RANGES_M = np.outer(10.0 ** np.arange(-3, 5), [1, 2, 5]).ravel()
_NEAREST_BASELINES = 4
_RANGES = 5
_LEAST_POINTS = 8


@dataclass(frozen=True)
class DepthError:
    """Standard deviations of a triangulated range, in the median over what both cameras see."""

    range_m: float
    calibration_m: float  # the same in every frame, so averaging does not remove it
    matching_m: float  # from MATCHING_ERROR_PX, for comparison


@dataclass(frozen=True)
class PairEvidence:
    cameras: tuple[str, str]
    shared_views: int
    baseline_m: float
    baseline_std_m: float
    rotation_deg: float
    rotation_std_deg: float  # about the least certain axis
    depth_errors: list[DepthError]


def pair_evidence(joint: Adjusted) -> Iterator[PairEvidence]:
    boards_m = np.median(np.linalg.norm(joint.points(next(iter(joint.cameras))), axis=1))
    for a, b in combinations(joint.cameras, 2):
        T_rig_a, T_rig_b = joint.cameras[a].T_rig_sensor, joint.cameras[b].T_rig_sensor
        offset = T_rig_b[:3, 3] - T_rig_a[:3, 3]
        baseline_m = float(np.linalg.norm(offset))
        covariance = covariance_of(joint, a, b)
        # How each camera's step turns and shifts b from a, along the rig's axes.
        apart = np.hstack(
            [
                np.pad(
                    sign * np.kron(np.eye(2), T[:3, :3]), [(0, 0), (0, len(joint.cameras[name].intrinsics))]
                )
                for sign, T, name in ((-1, T_rig_a, a), (1, T_rig_b, b))
            ]
        )
        relative, along = apart @ covariance @ apart.T, offset / max(baseline_m, 1e-30)
        shared = len(seen_by(joint.views, a, b))
        ranges_m = _RANGES_M[min(_NEAREST_BASELINES * baseline_m, boards_m) <= _RANGES_M][
            : _RANGES if shared else 0
        ]
        depths = (_depth_error(joint, a, b, covariance, float(range_m)) for range_m in ranges_m)
        yield PairEvidence(
            (a, b),
            shared,
            baseline_m,
            float(np.sqrt(along @ relative[3:, 3:] @ along)),
            float(np.degrees(rotation_angle(invert(T_rig_a) @ T_rig_b))),
            float(np.degrees(np.sqrt(np.linalg.eigvalsh(relative[:3, :3])[-1]))),
            [depth for depth in depths if depth is not None],
        )


def covariance_of(joint: Adjusted, *cameras: str) -> Floats:
    """Of each camera's step of place and then its intrinsics, with zeros for whatever was held."""
    blocks = [block(name) for name in cameras for block in (place_block, lens_block)]
    sizes = [size for name in cameras for size in (POSE, len(joint.cameras[name].intrinsics))]
    free = np.repeat([block in joint.fit.unknowns.shared for block in blocks], sizes)
    covariance = np.zeros((len(free), len(free)))
    covariance[np.ix_(free, free)] = joint.fit.covariance(*blocks)
    return covariance


def _depth_error(joint: Adjusted, a: str, b: str, covariance: Floats, range_m: float) -> DepthError | None:
    first, second = joint.cameras[a], joint.cameras[b]
    T_b_a = invert(second.T_rig_sensor) @ first.T_rig_sensor
    rays = first.unproject(pixel_grid(first.size_px, 16, 12))
    pixels = second.project(transform_points(T_b_a, rays * range_m))
    rays = rays[((pixels >= 0) & (pixels < second.size_px)).all(axis=1)]
    if len(rays) < _LEAST_POINTS:
        return None
    in_a, in_b = (
        derivatives(first, rays * range_m),
        derivatives(second, transform_points(T_b_a, rays * range_m)),
    )
    by_point = np.concatenate([in_a[..., 3:POSE], in_b[..., 3:POSE] @ T_b_a[:3, :3]], axis=1)
    by_pixels = rays[:, None] @ np.linalg.pinv(by_point)
    for slopes in (in_a, in_b):
        slopes[..., :POSE] *= -1  # a camera's step moves the points the other way
    by_cameras = np.concatenate([by_pixels[..., :2] @ in_a, by_pixels[..., 2:] @ in_b], axis=2)
    calibration_m = np.sqrt(np.median(by_cameras @ covariance @ by_cameras.mT))
    matching_m = np.median(np.linalg.norm(by_pixels, axis=2)) * MATCHING_ERROR_PX / np.sqrt(2)
    return DepthError(range_m, float(calibration_m), float(matching_m))
