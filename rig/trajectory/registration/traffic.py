"""In a tunnel or a cutting, all that faces along the road is traffic, and a fit to it would take its speed."""

import numpy as np

from rig.trajectory.registration.patches import Patches

# No vehicle is this far to the side, and few reach this far above a LiDAR on a roof.
_BESIDE_M, _ABOVE_M = 11.0, 0.3
# As shares of the patches. KITTI's narrowest sample street has twice the first and three times the second.
_MORE_THAN_TRAFFIC, _ENOUGH_LANDMARKS = 0.06, 0.01
_FACING = 0.15


def without_likely_traffic(patches: Patches) -> Patches:
    """Where little faces along the road, only what cannot be a vehicle may tell the speed."""
    level = patches.normals[:, :2]
    along, across = np.linalg.eigh(level.T @ level)[1].T
    facing = (level @ along) ** 2
    landmarks = (np.abs(patches.centres[:, :2] @ across) > _BESIDE_M) | (patches.centres[:, 2] > _ABOVE_M)
    if facing.sum() >= _MORE_THAN_TRAFFIC * len(patches) or facing @ landmarks >= _ENOUGH_LANDMARKS * len(
        patches
    ):
        return patches
    return patches.only(landmarks | (facing < _FACING**2))
