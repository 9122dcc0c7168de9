"""Where the sensors sit, from stereo projections and /tf_static. One whose place is unknown is left out."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from calibration.calibration import Calibration, Mount
from calibration.cameras import Camera
from calibration.formats.tools.camera_info import Described, describe, stated_rectification
from calibration.geometry import invert, make_transform, rotation_angle
from calibration.rectification import default_pair
from foundation.arrays import Floats
from foundation.errors import InputError
from rig.sources.bags.geometry.camera_info import InfoTopic, info_of
from rig.sources.bags.geometry.transforms import locate
from rig.sources.bags.naming import folder_of, is_rectified, stem_of
from rig.sources.bags.sensors.images import BagCamera

Parents = dict[str, tuple[str, Floats]]
Group = dict[str, Floats]  # sensors whose places are known against each other, in some common frame
# A drawing differs from a calibration by less; a frame that is not the optical one, by 90°.
_AGREED_M, _AGREED_RAD = 0.03, np.radians(5)


class Mounted(NamedTuple):
    kind: Literal["lidar", "imu"]
    frame_id: str


def bag_calibration(
    cameras: Mapping[str, BagCamera],
    mounts: Mapping[str, Mounted],
    infos: Sequence[InfoTopic],
    parents: Parents,
) -> tuple[Calibration | None, list[str]]:
    notes: list[str] = []
    described = _describe_all(cameras, infos, notes)
    if not described:
        return None, notes
    stereo = _stereo_groups(described, cameras)
    frames = {name: camera.topic.frame_id for name, camera in cameras.items()}
    trees = _join_by_frames(stereo, frames, mounts, parents, notes)
    places = max(trees, key=lambda tree: len(tree.keys() & described.keys()))
    sensors: dict[str, Camera | Mount] = {}
    for name, each in described.items():
        if name in places:
            T_cam_image = make_transform(each.R_rect_cam.T if each.rectified else np.eye(3), np.zeros(3))
            sensors[name] = replace(each.camera, T_rig_sensor=places[name] @ T_cam_image)
    sensors |= {name: Mount(mount.kind, places[name]) for name, mount in mounts.items() if name in places}
    if unplaced := [name for name in [*described, *mounts] if name not in places]:
        notes.append(
            f"The bag's calibration leaves out {', '.join(unplaced)}: neither camera_info nor /tf_static "
            f"gives a position against {next(iter(sensors))}."
        )
    paired = [group for group in stereo if len(group) > 1 and group.keys() <= places.keys()]
    # Cameras that were rectified one by one do not share their rows.
    rectified = any(group.keys() == places.keys() & described.keys() for group in paired)
    rectified = rectified and all(described[name].rectified for name in places if name in described)
    stored = [
        stated_rectification(described, *default_pair(list(group))) for group in paired if not rectified
    ]
    return Calibration(sensors, rectified, tuple(filter(None, stored))).from_first(), notes


def _describe_all(
    cameras: Mapping[str, BagCamera], infos: Sequence[InfoTopic], notes: list[str]
) -> dict[str, Described]:
    described = {}
    for name, camera in cameras.items():
        topic = camera.topic.name
        own = [info for info in infos if stem_of(info.name) == stem_of(topic)]
        if sum(folder_of(other.topic.name) == folder_of(topic) for other in cameras.values()) == 1:
            own += [info for info in infos if stem_of(info.name) == folder_of(topic)]
        if own:
            try:
                described[name] = describe(info_of(own[0].info), camera.size_px, is_rectified(topic))
            except InputError as error:
                notes.append(f"The bag's calibration leaves out {name}: {own[0].name} {error}.")
    return described


def _stereo_groups(described: Mapping[str, Described], cameras: Mapping[str, BagCamera]) -> list[Group]:
    """Cameras that were rectified together have the same focal length and rows, and different places."""
    alike: dict[Hashable, Group] = defaultdict(dict)
    for name, each in described.items():
        if each.P is None:
            alike[name][name] = np.eye(4)
        else:
            alike[tuple(each.P[[0, 1, 1], [0, 1, 2]].round(3))][name] = each.T_rect_cam
    groups: list[Group] = []
    for group in alike.values():
        by_head: dict[str, Group] = defaultdict(dict)  # a simulator gives all its cameras the same lens
        for name, T_rect_cam in group.items():
            head = re.sub(r"left|right|\d+$", "", "/".join(stem_of(cameras[name].topic.name)))
            by_head["" if _are_apart(group) else head][name] = T_rect_cam
        for part in by_head.values():
            groups += [part] if _are_apart(part) else [{name: np.eye(4)} for name in part]
    return groups


def _are_apart(group: Group) -> bool:
    return all(np.linalg.norm((a - b)[:3, 3]) > 1e-6 for a, b in combinations(group.values(), 2))


def _join_by_frames(
    stereo: Sequence[Group],
    frames: Mapping[str, str],
    mounts: Mapping[str, Mounted],
    parents: Parents,
    notes: list[str],
) -> list[Group]:
    # By ROS's convention both cameras of a pair may carry the first one's frame. Any other sharing of a
    # camera's frame means that nobody set it.
    firsts = [min(group, key=lambda name: np.linalg.norm(group[name][:3, 3])) for group in stereo]
    users = Counter([*(frames[first] for first in firsts), *(mount.frame_id for mount in mounts.values())])
    trees: dict[Hashable, Group] = defaultdict(dict)
    for number, (group, first) in enumerate(zip(stereo, firsts, strict=True)):
        found = locate(parents, frames[first]) if users[frames[first]] == 1 else None
        root, T_root_first = found or (number, np.eye(4))
        placed = {name: T_root_first @ invert(group[first]) @ T for name, T in group.items()}
        others = (name for name in group if frames[name] != frames[first])
        if found and any(_contradicts(locate(parents, frames[name]), root, placed[name]) for name in others):
            notes.append(
                f"/tf_static and camera_info disagree on where {' and '.join(group)} are, and camera_info is "
                "believed. Are the images' frames the optical ones?"
            )
            root = number
        trees[root] |= placed
    for name, mount in mounts.items():
        if found := locate(parents, mount.frame_id):
            trees[found[0]][name] = found[1]
    return list(trees.values())


def _contradicts(found: tuple[str, Floats] | None, root: Hashable, T_root_cam: Floats) -> bool:
    if found is None or found[0] != root:
        return False
    difference = invert(found[1]) @ T_root_cam
    return bool(np.linalg.norm(difference[:3, 3]) > _AGREED_M or rotation_angle(difference) > _AGREED_RAD)
