"""Looking for a board through a recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from calibration.boards.boards import Board
from calibration.boards.detection import Detection, detect_boards
from calibration.solving.views import Shot, Views, blur_px, fixes_a_pose, frames_of, seen_by
from foundation.cores import each_with_progress
from foundation.errors import InputError, Refusal
from foundation.progress import Progress
from rig.recordings.recording import MISSING, Recording
from rig.recordings.selection import check_cameras, select_frames

MOST_FRAMES_SEARCHED = 300
MOST_CAMERAS = 32
_IMAGES_DIAGNOSED = 3


@dataclass(frozen=True)
class BoardSearch:
    views: Views
    blurs_px: dict[tuple[Shot, str], float]
    sizes_px: dict[str, tuple[int, int]]
    frames_searched: int
    notes: list[str]

    @property
    def boards_found(self) -> dict[str, int]:
        return {name: len(frames_of(seen_by(self.views, name))) for name in self.sizes_px}


def search_for_board(
    recording: Recording,
    board: Board,
    frames: str | None,
    cameras: Sequence[str] | None,
    progress: Progress,
    in_every_camera: bool = True,
) -> BoardSearch:
    """Detect the board in the chosen frames, or in an even spread of them if they are many.

    A camera that never sees it is refused, or without `in_every_camera` is left out.
    """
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

    def look(image: tuple[int, str]) -> tuple[tuple[int, int], list[tuple[Detection, float]]]:
        picture = recording[image[0]].picture(image[1])
        usable = [found for found in detect_boards(picture, board) if fixes_a_pose(found, board)]
        return (picture.shape[1], picture.shape[0]), [(found, blur_px(picture, found)) for found in usable]

    views: Views = {}
    blurs_px = {}
    sizes_px: dict[str, tuple[int, int]] = {}
    looks = each_with_progress(look, images, "Finding the board", progress)
    for (position, name), (size, sheets) in zip(images, looks, strict=True):
        frame = recording[position].number
        if sizes_px.setdefault(name, size) != size:
            raise InputError(
                f"{recording.name}: frame {frame} of '{name}' is {size[0]} x {size[1]}, but earlier ones are "
                f"{sizes_px[name][0]} x {sizes_px[name][1]}. Calibrate from images of one size."
            )
        for found, blur in sheets:
            views.setdefault(Shot(frame, found.sheet), {})[name] = found
            blurs_px[Shot(frame, found.sheet), name] = blur
    blind = [name for name in names if not seen_by(views, name)]
    if blind and (in_every_camera or blind == names):
        instead = _what_is_instead(recording, board, [image for image in images if image[1] == blind[0]])
        others = [] if blind == names else ["To calibrate the other cameras, name them with --cameras."]
        missing = f"{recording.name}: {board} was not found in any image of {', '.join(blind)}."
        raise Refusal(" ".join([missing, instead, *others, *notes]))
    names = [name for name in names if name not in blind]
    _check_distinct(views, names)
    return BoardSearch(
        dict(sorted(views.items())), blurs_px, {name: sizes_px[name] for name in names}, len(positions), notes
    )


def _chosen_cameras(recording: Recording, cameras: Sequence[str] | None) -> list[str]:
    names = list(dict.fromkeys(cameras or recording.cameras))
    check_cameras(recording, names)
    if len(names) > MOST_CAMERAS:
        raise InputError(
            f"{recording.name} has {len(names)} cameras. Choose up to {MOST_CAMERAS} with --cameras."
        )
    return names


def _what_is_instead(recording: Recording, board: Board, images: list[tuple[int, str]]) -> str:
    from calibration.boards.diagnosis import what_is_there

    for position, name in images[:: len(images) // _IMAGES_DIAGNOSED + 1]:
        if phrase := what_is_there(recording[position].picture(name), board):
            return f"Frame {recording[position].number} shows {phrase}."
    return (
        "Check its description: a chessboard counts inner corners, where four squares meet. Keep the board "
        "in view and in focus, with a light margin."
    )


def _check_distinct(views: Views, names: list[str]) -> None:
    for a, b in combinations(names, 2):
        shared = seen_by(views, a, b).values()
        if shared and all(np.array_equal(view[a].pixels, view[b].pixels) for view in shared):
            raise Refusal(f"'{a}' and '{b}' have the very same images. Give each camera its own files.")
