"""One sensor's data within a recording: when each item was taken, and how to read it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from foundation.arrays import Floats32, Integers, Pixels
from foundation.timescales import SECOND


@dataclass(frozen=True)
class Scan:
    """One turn of a LiDAR. Each point is in the sensor's frame at its own instant: nothing is deskewed."""

    points: Floats32  # (N, 3): x forward, y left, z up
    intensity: Floats32  # as the source gave it, from 0 to `full_intensity`
    offsets_s: Floats32  # each point's time after `time_ns`; zeros if the source cannot tell
    rings: NDArray[np.int16]  # 0 is the lowest laser; -1 if unknown
    time_ns: int
    full_intensity: float = 255.0

    @property
    def times_ns(self) -> Integers:
        """The instant of each point."""
        return self.time_ns + np.rint(self.offsets_s.astype(np.float64) * SECOND).astype(np.int64)

    def __len__(self) -> int:
        return len(self.points)


@dataclass(frozen=True)
class CameraStream:
    """`read(i)` gives image i as the sensor gave it, and may be called from several threads."""

    kind: ClassVar[str] = "camera"
    times_ns: Integers  # mid-exposure, where the source knows it
    read: Callable[[int], Pixels]
    bayer: str | None = None  # the top-left 2 x 2 pixels of a mosaic, such as "rggb"
    bits: int | None = None  # in use, where that is fewer than the array's type holds
    serial: str | None = None
    offset_px: tuple[int, int] | None = None  # of the region on the sensor

    def __len__(self) -> int:
        return len(self.times_ns)


@dataclass(frozen=True)
class LidarStream:
    """`read(i)` gives scan i, and may be called from several threads."""

    kind: ClassVar[str] = "lidar"
    times_ns: Integers  # when the head faced forward, or the nearest that the scan comes to it
    starts_ns: Integers
    ends_ns: Integers
    read: Callable[[int], Scan]
    # The rest is known only where the source holds packets.
    model: str | None = None
    packets: int | None = None
    points: int | None = None
    lost_packets: int | None = None

    def __len__(self) -> int:
        return len(self.times_ns)
