"""Rigid transforms. `T_a_b` is 4 x 4 and takes points from frame b to frame a."""

import numpy as np
from numpy.typing import ArrayLike

from foundation.arrays import Floats


def make_transform(R: ArrayLike, t: ArrayLike) -> Floats:
    """From rotations (..., 3, 3) and translations (..., 3)."""
    rotation = np.asarray(R, float)
    T = np.zeros((*rotation.shape[:-2], 4, 4))
    T[..., :3, :3] = rotation
    T[..., :3, 3] = np.reshape(t, (*rotation.shape[:-2], 3))
    T[..., 3, 3] = 1
    return T


def invert(T: Floats) -> Floats:
    """T_b_a from T_a_b, for one transform or a stack."""
    R = np.swapaxes(T[..., :3, :3], -1, -2)
    return make_transform(R, -R @ T[..., :3, 3:])


def transform_points(T: Floats, points: ArrayLike) -> Floats:
    """Points (N, 3) in frame b, taken to frame a by T_a_b."""
    return np.asarray(points) @ T[:3, :3].T + T[:3, 3]


def rotation_angle(R: Floats) -> float:
    """How far a rotation (or a transform) turns, in radians."""
    # The trace alone would lose half the digits of a small angle.
    twice_sine = np.linalg.norm([R[2, 1] - R[1, 2], R[0, 2] - R[2, 0], R[1, 0] - R[0, 1]])
    return float(np.arctan2(twice_sine, np.trace(R[:3, :3]) - 1))


def nearest_rotation(matrix: Floats) -> Floats:
    """The rotation closest to a 3 x 3 matrix. Given a sum of rotations, it is their mean."""
    U, _, Vt = np.linalg.svd(matrix)
    return U @ np.diag([1, 1, np.linalg.det(U @ Vt)]) @ Vt


def cross_matrices(vectors: Floats) -> Floats:
    """(..., 3, 3) from (..., 3), such that `cross_matrices(a) @ b` is a x b."""
    matrices = np.zeros((*vectors.shape, 3))
    matrices[..., [2, 0, 1], [1, 2, 0]] = vectors
    return matrices - matrices.mT


def motions(steps: Floats) -> Floats:
    """Transforms (..., 4, 4) from steps (..., 6): a rotation vector, then a shift."""
    turn = cross_matrices(steps[..., :3])
    half_turns = np.linalg.norm(steps[..., :3], axis=-1)[..., None, None] / np.pi
    R = np.eye(3) + np.sinc(half_turns) * turn + np.sinc(half_turns / 2) ** 2 / 2 * (turn @ turn)
    return make_transform(R, steps[..., 3:])


def steps_of(T: Floats) -> Floats:
    """The inverse of `motions`, for turns of less than half a circle."""
    twice_sines = T[..., [2, 0, 1], [1, 2, 0]] - T[..., [1, 2, 0], [2, 0, 1]]
    angles = np.arctan2(np.linalg.norm(twice_sines, axis=-1), T[..., 0, 0] + T[..., 1, 1] + T[..., 2, 2] - 1)
    return np.concatenate([twice_sines / (2 * np.sinc(angles / np.pi))[..., None], T[..., :3, 3]], axis=-1)


def adjoint(T_a_b: Floats) -> Floats:
    """(..., 6, 6): turns a small step of `motions` in frame b into the same motion in frame a."""
    R = T_a_b[..., :3, :3]
    matrix = np.zeros((*R.shape[:-2], 6, 6))
    matrix[..., :3, :3] = matrix[..., 3:, 3:] = R
    matrix[..., 3:, :3] = cross_matrices(T_a_b[..., :3, 3]) @ R
    return matrix
