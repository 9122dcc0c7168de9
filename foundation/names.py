"""Sensor names, which become folders, topics and JSON keys."""

import re
import unicodedata
from collections.abc import Iterable

from foundation.errors import InputError

LONGEST_NAME = 64


def check_sensor_name(name: str) -> str:
    """Return the name if it is safe wherever it goes."""
    if not 0 < len(name) <= LONGEST_NAME or not all(map(_is_allowed, name)):
        shown = name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]}..."
        raise InputError(
            f"{shown!r} cannot name a sensor. Use 1 to {LONGEST_NAME} letters, digits, '_' or '-', "
            "such as left or cam_0."
        )
    return name


def _is_allowed(character: str) -> bool:
    # Marks are the vowels of many scripts, and accents as macOS stores them.
    return character in "_-" or unicodedata.category(character)[0] in "LMN"


def ros_frames(names: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """Each name as ROS allows it, all different from one another and from `taken`."""
    frames: dict[str, str] = {}
    for name in dict.fromkeys(names):
        frame = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
        frame = frame if frame[:1].isalpha() else f"sensor_{frame}".rstrip("_")
        while frame in (*taken, *frames.values()):
            frame += "_2"
        frames[name] = frame
    return frames
