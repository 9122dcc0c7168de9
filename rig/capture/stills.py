"""Single frame sets, picked from the stream of a live rig."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from foundation.arrays import Floats32, Pixels
from foundation.errors import DeviceError
from foundation.timescales import MILLISECOND, SECOND
from rig.recorder.live_rig import LiveRig
from rig.recordings.pixels import to_colour, to_grey
from rig.storage.stamps import FrameStamp

_THUMBNAIL_PX = 480
_KEPT_SETS = 5
_LOOK_EVERY_NS = 10 * MILLISECOND
_PATIENCE_NS = 5 * SECOND


@dataclass(frozen=True, eq=False)
class RawImage:
    pixels: Pixels
    bayer: str | None
    bits: int

    @property
    def full_scale(self) -> int:
        return (1 << self.bits) - 1

    @property
    def reduction(self) -> int:
        """Even, so that each pixel of a thumbnail has the same share of a mosaic's colours."""
        return 2 * max(round(max(self.pixels.shape) / _THUMBNAIL_PX / 2), 1)

    @cached_property
    def thumbnail(self) -> Floats32:
        """Grey, from 0 to 1."""
        return np.divide(self.reduced(self.pixels), self.full_scale, dtype=np.float32)

    def reduced(self, image: Pixels) -> Pixels:
        """An image of this one's size, at its thumbnail's."""
        height, width = (max(side // self.reduction, 1) for side in self.pixels.shape)
        whole = image[: height * self.reduction, : width * self.reduction]
        return cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)

    def grey(self) -> Pixels:
        return to_grey(self.pixels, self.bayer, self.bits)

    def colour(self) -> Pixels:
        return to_colour(self.pixels, self.bayer, self.bits)


@dataclass(frozen=True, eq=False)
class Still:
    images: Mapping[str, RawImage]
    stamps: Mapping[str, FrameStamp] = field(default_factory=dict)  # none, if it was read back

    @property
    def start_ns(self) -> int:
        return min(stamp.time_ns - stamp.exposure_ns // 2 for stamp in self.stamps.values())

    @cached_property
    def levels(self) -> Floats32:
        """Every camera's thumbnail, in one row."""
        return np.concatenate([image.thumbnail.ravel() for image in self.images.values()])


class Viewfinder:
    def __init__(self, live: LiveRig) -> None:
        self._live = live
        self._sets: dict[int, dict[str, tuple[FrameStamp, Pixels]]] = {}
        self._lock = threading.Lock()
        live.intake.on_frame = self._add

    def now_ns(self) -> int:
        return self._live.clock.now()

    def wait(self, duration_ns: int) -> None:
        self._live.hardware.wait(duration_ns)

    @property
    def period_ns(self) -> int:
        return self._live.rig.trigger.period_ns

    def after(self, time_ns: int) -> Still:
        """The first whole set whose exposures all begin after that instant."""
        until_ns = max(time_ns, self.now_ns()) + _PATIENCE_NS + 3 * self.period_ns
        while (still := self._first_after(time_ns)) is None:
            if self._live.hardware.crashes:
                raise self._live.hardware.crashes[0][1]
            if self.now_ns() > until_ns:
                problems = " ".join(task.problem for task in self._live.cameras if task.problem)
                raise DeviceError(
                    problems or "No whole frame set came from the cameras. Run `stereorig check`."
                )
            self.wait(_LOOK_EVERY_NS)
        return still

    def _add(self, camera: str, stamp: FrameStamp, pixels: Pixels) -> None:
        with self._lock:
            self._sets.setdefault(stamp.slot, {})[camera] = stamp, pixels
            for slot in sorted(self._sets)[:-_KEPT_SETS]:
                del self._sets[slot]

    def _first_after(self, time_ns: int) -> Still | None:
        entries = {task.name: task.entry for task in self._live.cameras if task.entry}
        with self._lock:
            whole = [each for each in self._sets.values() if len(each) == len(self._live.cameras)]
        stills = [
            Still(
                {name: RawImage(each[name][1], entry.bayer, entry.bits) for name, entry in entries.items()},
                {name: each[name][0] for name in entries},
            )
            for each in whole
        ]
        later = [still for still in stills if still.start_ns > time_ns]
        return min(later, key=lambda still: still.start_ns, default=None)
