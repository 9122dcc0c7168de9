"""What a row is, what it is given, and what is measured of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SIZES = "small", "large"
GROWTH = 10
BOARD, LAB_BOARD = "chessboard:9x6:100mm", "chessboard:9x6:40mm"

# Ten times as many frames should need no more memory. Ten times as many pixels may.
LONGER = {
    "drive": "13 and 130 frame sets of 708 x 442 with an HDL-64E and a GPS/IMU",
    "board": "11 and 110 poses of a chessboard, before the same rig",
    "kitti": "`drive` as a KITTI raw drive",
    "bag": "`drive` as a ROS 2 bag with point clouds",
    "pcap": "The LiDAR's packets of `drive`",
    "cut": "`drive`, cut off",
    "dataset": "`drive`, labelled",
    "log": "670 and 6,700 frame sets of tiny images with a GPS/IMU, and the LiDAR's poses",
    "testset": "37 and 370 frames of 614 x 382 in KITTI 2015's layout, with predictions and category maps",
}
LARGER = {
    "pair": "A rectified street, and a view of a board, of 614 x 382 and 1942 x 1208",
    "vehicle": "The simulated vehicle in real time, with cameras 606 and 1916 px wide",
    "lab": "The simulated lab and its capture of 9 textures, at 412 x 302 and 1302 x 956",
    "codes": "5 poses of Gray codes in that lab",
    "scenes": "`lab`, labelled and edited",
}


@dataclass(frozen=True)
class Given:
    """A row runs in an empty working folder, and writes there."""

    work: Path
    size: str
    name: str

    def __truediv__(self, path: str) -> Path:
        return self.work / self.size / self.name / path

    def pick[Value](self, small: Value, large: Value) -> Value:
        return small if self.size == "small" else large


Timed = Callable[[], object]
Prepare = Callable[..., Timed]
"""Does what is not to be timed, and gives what is."""


@dataclass(frozen=True)
class Peer:
    name: str
    prepare: Prepare


@dataclass(frozen=True)
class Row:
    name: str
    on: str  # an input, or "" for none
    job: Any  # a command's words, or else a Prepare
    peer: Peer | None = None
    grows: bool = True  # False if the job has only one size


@dataclass(frozen=True)
class Cost:
    wall_s: float = 0.0
    cpu_s: float = 0.0
    peak_mb: float = 0.0
    first_s: float | None = None  # of a Python call, with its imports
    stall_s: float | None = None  # the longest of the interface thread
    failure: str = ""


@dataclass(frozen=True)
class Result:
    name: str
    on: str
    peer_name: str = ""
    ours: dict[str, Cost] = field(default_factory=dict)  # by size
    peer: dict[str, Cost] = field(default_factory=dict)
