"""What the least-squares core cannot know of a scene's errors."""

import numpy as np
import scipy.linalg

from calibration.geometry import cross_matrices
from calibration.mounting.result import time_offset_block
from calibration.mounting.scene.evidence import SceneFit
from calibration.mounting.scene.fitting import CLOCK_LEASH_S, MOVES
from calibration.mounting.scene.observations import DepthAgreement, EdgeAgreement, RowAgreement
from calibration.solving.residuals.corners import place_block
from foundation.arrays import Floats

_CELLS = 8, 4  # across and down the view
_LEAST_IN_A_CELL = 12
_EDGE_WOBBLE_RAD = 0.15
_WOBBLE_UNDERSTATED = 1.5  # as a variance, since real patches are not planes with white noise
_MOST_GAIN = 100.0
_INLIER = 3.5
# What one frame set cannot know of its own errors, and several show. Single KITTI frames err by up to twice this.
_LONE_ERRORS = np.radians(0.08), 0.1


def misfit_rad(solved: SceneFit) -> float:
    """The RMS of what stays at one place in the image from frame to frame: the lenses' and lasers' own errors.

    No pose explains it, and about as much again may have passed for a pose.
    """
    squares = 0.0
    for kind in (RowAgreement, DepthAgreement):
        if each := next((each for each in solved.observations if isinstance(each, kind)), None):
            angles, rays = each.angles(solved.fit.unknowns)[each.seen], each.values["first"][:, each.seen]
            across, down = (
                np.argsort(np.argsort(side)) * count // len(side)
                for side, count in zip(rays, _CELLS, strict=False)
            )
            cells = [angles[across * _CELLS[1] + down == cell] for cell in range(np.prod(_CELLS))]
            # A median's variance is taken off, so that noise alone gives nothing.
            excess = [
                np.median(some) ** 2 - np.pi / 2 * robust_rms(some - np.median(some)) ** 2 / len(some)
                for some in cells
                if len(some) >= _LEAST_IN_A_CELL
            ]
            squares += max(float(np.mean(excess or [0])), 0)
    return float(np.sqrt(squares))


def robust_rms(values: Floats) -> float:
    """From the median, so that traffic and wrong matches do not count."""
    return 1.4826 * float(np.median(np.abs(values)))


def lidar_covariance(solved: SceneFit, lidar: str) -> Floats:
    """Of its turn, its shift and, if that was solved, its time offset.

    A noisy normal seems to hold the LiDAR along its own surface, but holds it only to where it was matched.
    In a corridor that is all there is. The share of such false information widens the covariance.
    """
    covariance = solved.fit.covariance(place_block(lidar), time_offset_block(lidar))
    whole, false = np.zeros((2, len(covariance), len(covariance)))
    for each, misses, noise in zip(solved.observations, solved.fit.misses, solved.fit.noises, strict=True):
        kept = each.seen & (np.abs(misses[0]) < _INLIER * noise)
        values = {name: column[..., kept].T for name, column in each.values.items()}
        if isinstance(each, DepthAgreement):
            normals, wobble = values["normals"], values["wobble"].clip(0, 0.5)
        elif isinstance(each, EdgeAgreement):
            normals = values["planes"] @ solved.calibration.T(*each.sensors)[:3, :3]
            wobble = np.full(len(normals), _EDGE_WOBBLE_RAD)
        else:
            continue
        centres = values["centres"]
        ranges = np.linalg.norm(centres, axis=1)
        shifts = np.broadcast_to(np.eye(3), (len(centres), 3, 3))
        moves = np.concatenate([cross_matrices(centres), shifts, values["velocities"][:, None]], axis=1)
        moves = moves[:, : len(covariance)] / (noise * values["sigmas"] * ranges)[:, None, None]
        seen = np.einsum("nij,nj->ni", moves, normals)
        if isinstance(each, DepthAgreement):
            unseen = moves - seen[..., None] * normals[:, None]
        else:
            unseen = moves @ np.cross(normals, centres / ranges[:, None])[..., None]
        unseen = unseen * wobble[:, None, None]
        whole += seen.T @ seen
        false += np.tensordot(unseen, unseen, ([0, 2], [0, 2]))
    believed = np.append(np.diag(MOVES), 1 / CLOCK_LEASH_S)[: len(covariance)] ** 2
    shares, directions = scipy.linalg.eigh(false, whole + np.diag(believed))
    gains = 1 / np.maximum(1 - _WOBBLE_UNDERSTATED * shares, 1 / _MOST_GAIN)
    gain = (directions * gains) @ np.linalg.inv(directions)
    lone = np.repeat([*_LONE_ERRORS, 0], [3, 3, 1])[: len(covariance)] / solved.frame_sets**2
    return np.asarray(solved.repeats * gain @ covariance @ gain.T + np.diag(lone**2))


def widest(covariance: Floats) -> float:
    """The standard deviation in the worst direction."""
    return float(np.sqrt(max(np.linalg.eigvalsh(covariance)[-1], 0)))
