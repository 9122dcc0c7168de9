"""The first guess: the one rigid transform that puts a patch of each scan where the cameras see the board.

Clutter stands still or moves in its own way, so it does not fit more than a pose or two.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import least_squares

from calibration.geometry import make_transform, motions
from calibration.mounting.board.finding.patches import MOST_APART_M, Patches
from calibration.mounting.board.poses import Print
from foundation.arrays import Floats, Integers

LEAST_POSES = 3
_TILT = np.radians(12)  # by how much a patch's normal may differ from the board's
_DEPTH_M = 0.12
_MOST_GUESSES_A_PAIR = 40
_REFINED = 12


def first_guesses(T_rig_board: Floats, patches: Sequence[Patches], sheet: Print) -> list[Floats]:
    """T_rig_lidar that fit `LEAST_POSES` or more, best first and all different."""
    poses = _Poses(T_rig_board, patches, sheet)
    offers = [poses.offers(a, b) for a, b in combinations(range(len(patches)), 2)]
    guesses = np.concatenate([np.zeros((0, 4, 4)), *offers])
    guesses = guesses[np.linalg.norm(guesses[:, :3, 3], axis=1) < 1.5 * MOST_APART_M]
    scores = np.array([poses.agreement(each)[0] for each in guesses])
    refined = [poses.refined(guesses[index]) for index in np.argsort(-scores)[:_REFINED]]
    distinct: list[Floats] = []
    for guess in sorted(refined, key=lambda each: -poses.agreement(each)[0]):
        if len(poses.agreement(guess)[1]) >= LEAST_POSES and all(
            np.abs(guess - each).max() > 0.1 for each in distinct
        ):
            distinct.append(guess)
    return distinct


class _Poses:
    def __init__(self, T_rig_board: Floats, patches: Sequence[Patches], sheet: Print) -> None:
        self._centres, self._normals = centres_and_normals(T_rig_board, sheet)
        # A patch's centre is off where the LiDAR sees only a part of the plate, or the print is off centre.
        self._slide_m = 0.8 * max(sheet.radius_m, 0.25)
        most = max(1, *(len(each.centres) for each in patches))
        self._patch_centres, self._patch_normals = np.full((2, len(patches), most, 3), np.nan)
        for view, each in enumerate(patches):
            self._patch_centres[view, : len(each.centres)] = each.centres
            self._patch_normals[view, : len(each.centres)] = each.normals

    def offers(self, a: int, b: int) -> Floats:
        """Transforms from the pairs of patches that stand to each other as the two boards do."""
        gap, n_a, n_b = self._centres[b] - self._centres[a], self._normals[a], self._normals[b]
        gaps = self._patch_centres[b][None] - self._patch_centres[a][:, None]
        m_a, m_b = self._patch_normals[a], self._patch_normals[b]
        tolerance_m = self._slide_m + _TILT * np.linalg.norm(gap) / 2
        differences = [
            (np.arccos((m_a @ m_b.T).clip(-1, 1)) - np.arccos(np.clip(n_a @ n_b, -1, 1))) / _TILT,
            (np.linalg.norm(gaps, axis=2) - np.linalg.norm(gap)) / self._slide_m,
            (np.sum(gaps * m_a[:, None], axis=2) - gap @ n_a) / tolerance_m,
            (np.sum(gaps * m_b[None], axis=2) - gap @ n_b) / tolerance_m,
        ]
        unlike = np.nan_to_num(np.square(differences).sum(axis=0), nan=np.inf)
        likest = np.argsort(unlike, axis=None)[: min(_MOST_GUESSES_A_PAIR, int(np.sum(unlike < 1)))]
        i, j = np.unravel_index(likest, unlike.shape)
        weight = (_TILT / 4 / (self._slide_m / 3)) ** 2
        U, _, Vt = np.linalg.svd(
            n_a[:, None] * m_a[i, None]
            + n_b[:, None] * m_b[j, None]
            + weight * gap[:, None] * gaps[i, j, None]
        )
        U[:, :, 2] *= np.linalg.det(U @ Vt)[:, None]
        middles = self._patch_centres[a][i] + gaps[i, j] / 2
        return make_transform(U @ Vt, self._centres[a] + gap / 2 - (U @ Vt @ middles[..., None])[..., 0])

    def agreement(self, T_rig_lidar: Floats) -> tuple[float, Integers, Integers]:
        """A score of up to 1 a pose; the poses that have a patch where the board is; and those patches."""
        R, t = T_rig_lidar[:3, :3], T_rig_lidar[:3, 3]
        normals = (self._normals @ R)[:, :, None]
        offsets = self._patch_centres - ((self._centres - t) @ R)[:, None]
        unlike = (
            2 * (1 - (self._patch_normals @ normals)[..., 0]) / _TILT**2
            + ((offsets @ normals)[..., 0] / _DEPTH_M) ** 2
            + (offsets**2).sum(axis=2) / self._slide_m**2
        )
        unlike[np.isnan(unlike)] = np.inf
        least = unlike.min(axis=1)
        views = np.flatnonzero(least < 2)
        return float(np.sum(1 / (1 + least[views]))), views, unlike.argmin(axis=1)[views]

    def refined(self, T_rig_lidar: Floats) -> Floats:
        for _ in range(3):
            _, views, chosen = self.agreement(T_rig_lidar)
            if len(views) >= 2:
                step = least_squares(
                    self._misses, np.zeros(6), loss="soft_l1", ftol=1e-3, args=(T_rig_lidar, views, chosen)
                ).x
                T_rig_lidar = T_rig_lidar @ motions(step)
        return T_rig_lidar

    def _misses(self, step: Floats, T_rig_lidar: Floats, views: Integers, chosen: Integers) -> Floats:
        """In rough standard deviations: a patch says well where its plane is, and poorly where it ends."""
        T = T_rig_lidar @ motions(step)
        offsets = self._patch_centres[views, chosen] @ T[:3, :3].T + T[:3, 3] - self._centres[views]
        tilts = self._patch_normals[views, chosen] @ T[:3, :3].T - self._normals[views]
        depths = np.sum(offsets * self._normals[views], axis=1)
        return np.concatenate([depths / 0.01, tilts.ravel() / 0.02, offsets.ravel() / (0.2 * self._slide_m)])


def centres_and_normals(T_rig_board: Floats, sheet: Print) -> tuple[Floats, Floats]:
    """Of each pose, in the rig. A normal points out of the printed side."""
    centres, normals = T_rig_board[:, :3, :3] @ sheet.middle + T_rig_board[:, :3, 3], T_rig_board[:, :3, 2]
    return centres, -normals * np.sign(np.sum(centres * normals, axis=1, keepdims=True))
