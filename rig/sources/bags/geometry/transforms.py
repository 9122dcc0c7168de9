"""The tree of frames on /tf_static."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from calibration.geometry import make_transform
from foundation.arrays import Floats
from rig.sources.bags.containers.container import Channel, Data
from rig.sources.bags.parsing import parse
from rig.sources.bags.storage import Bag, Place
from rig.sources.bags.topics import Topic


def rotations_of(quaternions: Floats) -> Floats:
    """(N, 3, 3) from x, y, z, w. NaN where one is far from unit length, as when a driver leaves it zero."""
    rotations = np.full((len(quaternions), 3, 3), np.nan)
    valid = np.abs(np.linalg.norm(quaternions.clip(-2, 2), axis=1) - 1) < 0.1
    if valid.any():
        rotations[valid] = Rotation.from_quat(quaternions[valid]).as_matrix()
    return rotations


def numbers_of(transform: Any) -> list[float]:
    q, t = transform.rotation, transform.translation
    return [q.x, q.y, q.z, q.w, t.x, t.y, t.z]


def transforms_of(rows: Floats) -> Floats:
    """(N, 4, 4) from rows of `numbers_of`."""
    return make_transform(rotations_of(rows[:, :4]), rows[:, 4:])


class StaticTransforms(Topic):
    def __init__(self, bag: Bag, channel: Channel) -> None:
        super().__init__(bag, channel)
        self.parents: dict[str, tuple[str, Floats]] = {}  # by child, with T_parent_child

    def take(self, place: Place, data: Data) -> None:
        for stamped in parse(self.channel, data).transforms:
            (T_parent_child,) = transforms_of(np.array([numbers_of(stamped.transform)]))
            if (np.abs(T_parent_child) < 1e9).all():
                self.parents[stamped.child_frame_id.lstrip("/")] = (
                    stamped.header.frame_id.lstrip("/"),
                    T_parent_child,
                )


def locate(parents: dict[str, tuple[str, Floats]], frame: str) -> tuple[str, Floats] | None:
    """The root of the frame's tree and T_root_frame, or None if it is in no tree."""
    if not frame or (frame not in parents and all(parent != frame for parent, _ in parents.values())):
        return None
    T_root_frame = np.eye(4)
    for _ in range(len(parents) + 1):
        if frame not in parents:
            return frame, T_root_frame
        frame, T_parent_child = parents[frame]
        T_root_frame = T_parent_child @ T_root_frame
    return None  # the frames form a loop
