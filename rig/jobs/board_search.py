"""Looking for a board through a recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from calibration.boards.boards import Board
from calibration.boards.detection import Detection, detect_board
from calibration.solving.views import Views, seen_by
from foundation.errors import InputError, Refusal
from foundation.progress import Progress
from rig.jobs.cores import on_all_cores
from rig.recordings.recording import MISSING, Recording
from rig.recordings.selection import select_frames

MOST_FRAMES_SEARCHED = 300
MOST_CAMERAS = 32


@dataclass(frozen=True)
class BoardSearch:
    views: Views
    sizes_px: dict[str, tuple[int, int]]
    frames_searched: int
    notes: list[str]

    @property
    def boards_found(self) -> dict[str, int]:
        return {name: len(seen_by(self.views, name)) for name in self.sizes_px}


def search_for_board(
    recording: Recording, board: Board, frames: str | None, cameras: Sequence[str] | None, progress: Progress
) -> BoardSearch:
    """Detect the board in the chosen frames, or in an even spread of them if they are many."""
    names = _chosen_cameras(recording, cameras)
    positions, notes = select_frames(recording, frames), []
    if len(positions) > MOST_FRAMES_SEARCHED:
        notes.append(
            f"{MOST_FRAMES_SEARCHED} of {len(positions)} frames were searched, evenly spread. If the board "
            "is in only a part of them, name it with --frames."
        )
        positions = [
            positions[i] for i in np.linspace(0, len(positions) - 1, MOST_FRAMES_SEARCHED, dtype=int)
        ]
    images = [
        (at, name) for at in positions for name in names if recording.table.members[name][at] != MISSING
    ]

    def look(image: tuple[int, str]) -> tuple[tuple[int, int], Detection | None]:
        picture = recording[image[0]].picture(image[1])
        return (picture.shape[1], picture.shape[0]), detect_board(picture, board)

    views: Views = {}
    sizes_px: dict[str, tuple[int, int]] = {}
    looks = on_all_cores(look, images, "Finding the board", progress)
    for (position, name), (size, found) in zip(images, looks, strict=True):
        frame = recording[position].number
        if sizes_px.setdefault(name, size) != size:
            raise InputError(
                f"{recording.name}: frame {frame} of '{name}' is {size[0]} x {size[1]}, but earlier ones are "
                f"{sizes_px[name][0]} x {sizes_px[name][1]}. Calibrate from images of one size."
            )
        if found is not None:
            views.setdefault(frame, {})[name] = found
    _check_seen(recording, board, views, names, notes)
    return BoardSearch(views, {name: sizes_px[name] for name in names}, len(positions), notes)


def check_cameras(recording: Recording, names: Sequence[str]) -> None:
    """Refuse names that are not cameras of the recording."""
    if not recording.cameras:
        raise InputError(f"{recording.name} holds no camera. Name a source with images.")
    for name in names:
        if name not in recording.cameras:
            raise InputError(
                f"{recording.name} has no camera '{name}'. It has {', '.join(recording.cameras)}."
            )


def _chosen_cameras(recording: Recording, cameras: Sequence[str] | None) -> list[str]:
    names = list(dict.fromkeys(cameras or recording.cameras))
    check_cameras(recording, names)
    if len(names) > MOST_CAMERAS:
        raise InputError(
            f"{recording.name} has {len(names)} cameras. Choose up to {MOST_CAMERAS} with --cameras."
        )
    return names


def _check_seen(recording: Recording, board: Board, views: Views, names: list[str], notes: list[str]) -> None:
    blind = [name for name in names if not seen_by(views, name)]
    if blind:
        others = "" if blind == names else " To calibrate the other cameras, name them with --cameras."
        searched = "".join(f" {note}" for note in notes)
        raise Refusal(
            f"{recording.name}: {board} was not found in any image of {', '.join(blind)}. Count the inner "
            f"corners, where four squares meet (this board would have {board.columns + 1} x {board.rows + 1} "
            f"squares), and keep the whole board in view, with a light margin.{others}{searched}"
        )
    for a, b in combinations(names, 2):
        shared = seen_by(views, a, b).values()
        if shared and all(np.array_equal(view[a].pixels, view[b].pixels) for view in shared):
            raise Refusal(f"'{a}' and '{b}' have the very same images. Give each camera its own files.")
