"""Choosing frame sets by number, as in `--frames 10,20,40-60`, and cameras by name."""

import re
from collections.abc import Sequence

import numpy as np

from foundation.errors import InputError
from rig.recordings.recording import Recording

_RANGE = re.compile(r"(\d{1,19})(?:(-)(\d{1,19})?)?")


def select_frames(recording: Recording, frames: str | None) -> list[int]:
    """Positions of the sets whose numbers `frames` names. Ranges include both ends; `40-` runs to the last."""
    numbers = recording.table.numbers
    if not len(numbers):
        raise InputError(f"{recording.name} holds no frame sets.")
    if frames is None:
        return list(range(len(numbers)))
    chosen = np.zeros(len(numbers), bool)
    for part in re.split(r"[,;\s]+", re.sub(r"\s*[-–]\s*", "-", frames).strip(",; ")):
        match = _RANGE.fullmatch(part)
        if not match:
            raise InputError(f"'{part}' is not a frame number or range. Write them like 10,20,40-60.")
        first = int(match[1])
        last = int(match[3] or numbers.max()) if match[2] else first
        within = (numbers >= first) & (numbers <= last)
        if not within.any():
            raise InputError(
                f"{recording.name} has no frame {part}: its frames run from {numbers.min()} to {numbers.max()}."
            )
        chosen |= within
    return np.flatnonzero(chosen).tolist()


def check_cameras(recording: Recording, names: Sequence[str]) -> None:
    """Refuse names that are not cameras of the recording."""
    if not recording.cameras:
        raise InputError(f"{recording.name} holds no camera. Name a source with images.")
    for name in names:
        if name not in recording.cameras:
            raise InputError(
                f"{recording.name} has no camera '{name}'. It has {', '.join(recording.cameras)}."
            )
