"""Short, safe sensor names from topics."""

import re
from collections import Counter
from collections.abc import Mapping

from foundation.names import LONGEST_NAME

# Words of a topic's last part that say what the data is, and not whose.
_GENERIC = {"image", "raw", "rect", "rectified", "color", "mono", "compressed", "camera", "info"}
_GENERIC |= {"velodyne", "packets", "points", "point", "cloud", "pointcloud", "pointcloud2", "ex"}
_GENERIC |= {"data", "imu"}
_TRANSPORTS = ("compressed", "compressedDepth")

Stem = tuple[str, ...]


def folder_of(topic: str) -> Stem:
    """The namespace in which a camera's `camera_info` is."""
    return tuple(_parts(topic)[:-1])


def stem_of(topic: str) -> Stem:
    """What is the same in all the topics of one sensor: `/stereo/left/image_raw` gives (stereo, left)."""
    *folder, last = _parts(topic) or [""]
    own = "_".join(word for word in last.split("_") if word.lower() not in _GENERIC)
    return (*folder, last if own.isdigit() else own) if own else tuple(folder)


def is_rectified(topic: str) -> bool:
    return bool(re.search(r"(?<![a-z])rect(ified)?(?![a-z])", topic.lower()))


def sensor_names(kinds: Mapping[str, str]) -> dict[str, str]:
    """By topic: as few parts from the end of its stem as tell it apart, or its kind if it has no stem."""
    stems = {topic: stem_of(topic) or (kind,) for topic, kind in kinds.items()}
    names: dict[str, str] = {}
    taken: set[str] = set()
    for topic, stem in stems.items():
        for length in range(1, len(stem) + 1):
            if Counter(other[-length:] for other in set(stems.values()))[stem[-length:]] == 1:
                break
        base = re.sub(r"[^A-Za-z0-9_-]", "_", "_".join(stem[-length:]))[-(LONGEST_NAME - 16) :]
        choices = [base, f"{base}_{kinds[topic]}"] if base != kinds[topic] else [base]
        choices += [f"{base}_{number + 2}" for number in range(len(kinds))]
        names[topic] = next(name for name in choices if name.lower() not in taken)
        taken.add(names[topic].lower())
    return names


def _parts(topic: str) -> list[str]:
    parts = [part for part in topic.split("/") if part]
    return parts[:-1] if len(parts) > 1 and parts[-1] in _TRANSPORTS else parts
