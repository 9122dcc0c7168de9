"""A smooth path of poses: a uniform cubic B-spline."""

from dataclasses import dataclass

import numpy as np

from foundation.arrays import Floats, Integers

# A car's body sways at up to 2 Hz. Closer knots could mimic a distortion that every scan shares.
KNOT_S = 0.1
_BASIS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


@dataclass(frozen=True, eq=False)
class Spline:
    """Times are seconds from its start. Control pose i weighs most at (i - 1) knots."""

    controls: Floats  # (K, 4, 4)

    @staticmethod
    def control_times_s(duration_s: float) -> Floats:
        return np.arange(-1, int(duration_s / KNOT_S) + 3, dtype=float) * KNOT_S

    def blend(self, times_s: Floats) -> tuple[Integers, Floats]:
        """The four controls that bear on each time, and their weights."""
        knots = times_s / KNOT_S
        first = np.floor(knots).astype(np.int64).clip(0, len(self.controls) - 4)
        return first[..., None] + np.arange(4), (knots - first)[..., None] ** np.arange(4) @ _BASIS

    def at(self, times_s: Floats) -> Floats:
        controls, weights = self.blend(times_s)
        poses = np.einsum("...k,...kij->...ij", weights, self.controls[controls])
        R = poses[..., :3, :3]
        for _ in range(3):  # a blend of rotations is slightly shrunk, which Newton's iteration undoes
            R = R @ (1.5 * np.eye(3) - 0.5 * R.mT @ R)
        poses[..., :3, :3], poses[..., 3, 3] = R, 1
        return poses
