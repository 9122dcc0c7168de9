"""A LiDAR's poses as another tool's odometry wrote them."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from calibration.geometry import make_transform
from foundation.arrays import Floats, Integers, Mask
from foundation.errors import InputError
from foundation.timescales import SECOND
from rig.recordings.recording import FrameTable
from rig.sources.contents import parsing_text

_KITTI_COLUMNS, _TUM_COLUMNS = 12, 8
_FARTHEST = 9e9  # metres, or the seconds that an instant can hold


def read_poses(path: Path, table: FrameTable) -> tuple[Integers, Floats]:
    """Instants and T_world_lidar, from KITTI's lines of 3 x 4, one for each frame set, or TUM's stamped ones."""
    with parsing_text(path, "a LiDAR trajectory") as text:
        rows = _numbers(text)
        if rows.shape[1] == _TUM_COLUMNS:
            times_ns, sizes = (
                np.rint(rows[:, 0] * SECOND).astype(np.int64),
                np.linalg.norm(rows[:, 4:], axis=1),
            )
            _check(np.abs(sizes - 1) < 0.01, "does not end in a unit quaternion")
            rotations, places_m = Rotation.from_quat(rows[:, 4:]), rows[:, 1:4]
        else:
            if len(rows) > len(table.times_ns):
                raise InputError(
                    f"It has {len(rows)} poses, and the source only {len(table.times_ns)} frames."
                )
            R, places_m = rows.reshape(-1, 3, 4)[..., :3], rows[:, 3::4]
            square = np.abs(R.mT @ R - np.eye(3)).max(axis=(1, 2)) < 0.01
            _check(square & (np.linalg.det(R) > 0), "holds no rotation")
            times_ns, rotations = table.times_ns[: len(rows)], Rotation.from_matrix(R)
        _check(np.append(True, np.diff(times_ns) > 0), "is not later than the one before")
        return times_ns, make_transform(rotations.as_matrix(), places_m)


def _numbers(text: str) -> Floats:
    lines = [
        words for line in text.splitlines() if (words := line.partition("#")[0].replace(",", " ").split())
    ]
    if not lines or len(lines[0]) not in (_KITTI_COLUMNS, _TUM_COLUMNS):
        raise InputError(
            f"Its first line has {len(lines[0]) if lines else 0} values, where a 3 x 4 matrix has {_KITTI_COLUMNS} "
            f"and 'time x y z qx qy qz qw' has {_TUM_COLUMNS}."
        )
    _check(
        np.array([len(words) == len(lines[0]) for words in lines]), f"does not have {len(lines[0])} values"
    )
    try:
        rows = np.array(lines, float)
    except ValueError as error:
        raise InputError(f"A value is not a number ({str(error)[:80]}).") from None
    _check((np.abs(rows) < _FARTHEST).all(axis=1), "has a value that is not finite, or is too large")
    return rows


def _check(good: Mask, fault: str) -> None:
    if not good.all():
        raise InputError(f"Pose {good.argmin() + 1} {fault}.")
