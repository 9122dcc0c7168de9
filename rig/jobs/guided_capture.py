"""Collecting views of a board from a live rig: when to take one, where to hold it next, and when to stop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from calibration.boards.boards import Board
from calibration.boards.detection import Detection, detect_board
from calibration.solving.solution import solve_cameras
from calibration.solving.views import Shot, Views, fixes_a_pose, novelty
from foundation.arrays import Floats, Mask
from foundation.errors import Refusal
from foundation.outputs import new_file
from foundation.timescales import MILLISECOND
from rig.recordings.recording import FrameTable, Recording
from rig.recordings.streams import CameraStream
from rig.sources.images.files import read_image
from rig.sources.images.png import encode_png

# In image diagonals.
STILL = 0.001  # between two looks
NEW = 0.03  # from the nearest view already taken
DONE = 0.0003  # the median uncertainty of projection
STILL_FOR_NS = 250 * MILLISECOND
MOST_VIEWS = 200
CELLS = 12, 8  # across and down
_FIRST_PLACES = [(0.5, 0.5), (0.25, 0.27), (0.75, 0.73), (0.75, 0.27), (0.25, 0.73)]


@dataclass(frozen=True)
class Look:
    found: dict[str, Detection]
    advice: str
    captured: bool = False


@dataclass(frozen=True)
class Guidance:
    advice: str
    camera: str
    outline_px: Floats | None  # where to hold the board, in that camera's image
    uncertainty_px: float | None = None  # None until the views can be solved
    goal_px: float = 0.0
    done: bool = False
    doubts: Sequence[str] = ()


class GuidedCapture:
    """Each view is saved as it is taken, as `folder/CAMERA/N.png`. One thread may look while another guides."""

    def __init__(self, board: Board, folder: Path) -> None:
        self.board, self.folder = board, folder
        self.views: Views = {}
        self.sizes_px: dict[str, tuple[int, int]] = {}
        self._streams: dict[str, CameraStream] = {}
        self._last: dict[str, Detection] = {}
        self._still_since_ns = 0

    def look(self, preview: Recording, take_now: bool = False) -> Look:
        """At the first frame set of `preview`."""
        frame_set = preview[0]
        greys = {name: frame_set.grey(name) for name in frame_set.images}
        self.sizes_px = self.sizes_px | {name: (grey.shape[1], len(grey)) for name, grey in greys.items()}
        seen = {name: detect_board(grey, self.board) for name, grey in greys.items()}
        found = {name: each for name, each in seen.items() if each and fixes_a_pose(each, self.board)}
        if not self._is_still(found):
            self._still_since_ns = frame_set.time_ns
        self._last = found
        if not found:
            return Look(found, "Show the board")
        if len(greys) < len(preview.cameras):
            return Look(found, "A camera is missing")
        if len(self.views) >= MOST_VIEWS:
            return Look(found, "That is enough views")
        if not take_now and novelty(found, self.views, self.board, self.sizes_px) < NEW:
            return Look(found, "Move the board")
        if not take_now and frame_set.time_ns - self._still_since_ns < STILL_FOR_NS:
            return Look(found, "Hold still")
        for name, grey in greys.items():
            with new_file(self._path(name, len(self.views))) as draft:
                draft.write_bytes(encode_png(grey))
            self._streams[name] = replace(
                preview.cameras[name], read=lambda _: np.empty(0), bayer=None, bits=None
            )
        self.views = self.views | {Shot(len(self.views)): found}
        return Look(found, "Taken", captured=True)

    def guide(self) -> Guidance:
        """Solves the views so far, which may take a second."""
        views, sizes_px = self.views, self.sizes_px
        try:
            evidence = solve_cameras(views, self.board, sizes_px, shapes=("bent",)).evidence
        except Refusal as refusal:
            advice = (
                str(refusal)
                if len(views) > len(_FIRST_PLACES)
                else "Tilt the board another way in each place."
            )
            return self.first_guidance(advice)
        shares = {
            name: each.projection_std_px["image"] / np.hypot(*sizes_px[name])
            for name, each in evidence.items()
        }
        worst = max(shares, key=lambda name: (bool(evidence[name].doubts), shares[name]))
        done, proposal = shares[worst] <= DONE and not evidence[worst].doubts, evidence[worst].next_view
        return Guidance(
            "More views would add little." if done or not proposal else proposal.advice,
            worst,
            None if done or not proposal else np.array(proposal.outline_px),
            evidence[worst].projection_std_px["image"],
            float(DONE * np.hypot(*sizes_px[worst])),
            bool(done),
            [f"{worst}: {doubt}" for doubt in evidence[worst].doubts],
        )

    def first_guidance(self, advice: str) -> Guidance:
        """Before anything can be solved: the middle, then each corner."""
        camera = min(self.sizes_px, key=lambda name: sum(name in view for view in self.views.values()))
        middle = np.array(_FIRST_PLACES[len(self.views) % len(_FIRST_PLACES)])
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * 0.19
        return Guidance(advice, camera, (middle + corners) * self.sizes_px[camera])

    def recording(self) -> Recording:
        """The views taken, with the cameras' serials and regions."""
        numbers = np.arange(len(self.views))

        def stream(name: str) -> CameraStream:
            return replace(
                self._streams[name], times_ns=numbers, read=lambda at: read_image(self._path(name, at))
            )

        table = FrameTable(numbers, numbers, dict.fromkeys(self._streams, numbers))
        cameras = {name: stream(name) for name in self._streams}
        return Recording(str(self.folder), "captured views", (self.folder,), table, cameras, timed=False)

    def _path(self, camera: str, number: int) -> Path:
        return self.folder / camera / f"{number:04d}.png"

    def _is_still(self, found: Mapping[str, Detection]) -> bool:
        if found.keys() != self._last.keys():
            return False
        for name, now in found.items():
            _, here, there = np.intersect1d(now.ids, self._last[name].ids, return_indices=True)
            moves = np.linalg.norm(now.pixels[here] - self._last[name].pixels[there], axis=1)
            if not len(moves) or np.median(moves) > STILL * np.hypot(*self.sizes_px[name]):
                return False
        return True


def covered_cells(views: Views, camera: str, size_px: tuple[int, int]) -> Mask:
    """(across, down): whether a corner has been seen in each cell of the image."""
    pixels = np.concatenate(
        [np.empty((0, 2)), *(view[camera].pixels for view in views.values() if camera in view)]
    )
    return np.histogram2d(pixels[:, 0], pixels[:, 1], CELLS, [(0, size_px[0]), (0, size_px[1])])[0] > 0
