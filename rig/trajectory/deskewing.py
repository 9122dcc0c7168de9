"""Moving each point by the pose of its own instant."""

import numpy as np

from foundation.arrays import Floats, Floats32
from foundation.compiled import kernel

_POSES_A_SCAN = 17  # 6 ms apart, between which a car's motion is straight to 0.1 mm


def sweep_instants(offsets_s: Floats32) -> Floats:
    """When, after a scan's stamp, `moved` needs poses."""
    first_s, last_s = (float(offsets_s.min()), float(offsets_s.max())) if len(offsets_s) else (0.0, 0.0)
    return np.linspace(first_s, max(last_s, first_s + 1e-6), _POSES_A_SCAN)


def moved(points: Floats32, offsets_s: Floats32, instants_s: Floats, poses: Floats) -> Floats32:
    """Points (N, 3), each transformed by `poses` as blended for its offset among the even `instants_s`."""
    result = np.empty((len(points), 3), np.float32)
    rows = poses[:, :3].reshape(-1, 12)
    _move(
        np.ascontiguousarray(points, np.float32),
        ((offsets_s - float(instants_s[0])) / float(instants_s[1] - instants_s[0])).astype(np.float32),
        np.hstack([rows[:-1], np.diff(rows, axis=0)]).astype(np.float32),
        result,
    )
    return result


@kernel
def _move(points: Floats32, places: Floats32, poses: Floats32, result: Floats32) -> None:
    for i in range(len(points)):
        k = min(max(int(places[i]), 0), len(poses) - 1)
        share = places[i] - np.float32(k)
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        for axis in range(3):
            j = 4 * axis
            start = poses[k, j] * x + poses[k, j + 1] * y + poses[k, j + 2] * z + poses[k, j + 3]
            change = poses[k, j + 12] * x + poses[k, j + 13] * y + poses[k, j + 14] * z + poses[k, j + 15]
            result[i, axis] = start + share * change
