"""A recording: a sequence of frame sets, with random access and lazy decoding."""

import warnings
from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, overload

import numpy as np

from foundation.arrays import Floats, Integers, Mask, Pixels
from foundation.errors import DamagedItem
from rig.recordings.agreement import Agreement, Sync, measure_agreement
from rig.recordings.journal import Journal
from rig.recordings.navigation import NavigationStream
from rig.recordings.pixels import developed, to_colour, to_grey
from rig.recordings.streams import CameraStream, LidarStream, Scan

if TYPE_CHECKING:
    from calibration.calibration import Calibration

MISSING = -1
Origin = tuple[str | Mapping[str, str], str | None]
"""The arguments with which `open_recording` opens a source again, from any working folder."""


@dataclass(frozen=True)
class FrameTable:
    """Which item of each camera and LiDAR belongs to each frame set."""

    numbers: Integers  # what people call each set: the number in its files' names, or else its position
    times_ns: Integers
    members: Mapping[str, Integers]  # by sensor name: an index into its stream, or MISSING


@dataclass(eq=False, repr=False)
class Recording(Sequence["FrameSet"]):
    name: str  # the source as the user gave it
    format: str
    paths: tuple[Path, ...]  # what it is read from, which no output may replace
    table: FrameTable
    cameras: Mapping[str, CameraStream] = field(default_factory=dict)
    lidars: Mapping[str, LidarStream] = field(default_factory=dict)
    imus: Mapping[str, NavigationStream] = field(default_factory=dict)
    calibration: Calibration | None = None
    notes: Sequence[str] = ()  # sentences on what was odd about the source, such as a cut-off end
    timed: bool = True  # False if the source has no clock; its times then only give the order
    close: Callable[[], None] = lambda: None
    journal: Journal | None = None
    origin: Origin | None = None

    def __len__(self) -> int:
        return len(self.table.numbers)

    @overload
    def __getitem__(self, index: int) -> FrameSet: ...
    @overload
    def __getitem__(self, index: slice) -> list[FrameSet]: ...
    def __getitem__(self, index: int | slice) -> FrameSet | list[FrameSet]:
        if isinstance(index, slice):
            return [FrameSet(self, position) for position in range(len(self))[index]]
        if not -len(self) <= index < len(self):
            raise IndexError(f"{self.name} has {len(self)} frame sets, so there is none at {index}.")
        return FrameSet(self, int(index) % len(self))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Recording {self.name}: {len(self)} frame sets of {', '.join(self.streams)}>"

    @property
    def streams(self) -> dict[str, CameraStream | LidarStream | NavigationStream]:
        return {**self.cameras, **self.lidars, **self.imus}

    @property
    def navigation(self) -> NavigationStream | None:
        """The first GPS/IMU, which gives the poses."""
        return next(iter(self.imus.values()), None)

    @cached_property
    def complete(self) -> Mask:
        """For each frame set, whether every camera and LiDAR is in it."""
        whole = np.ones(len(self), bool)
        for members in self.table.members.values():
            whole &= members != MISSING
        return whole

    @cached_property
    def agreement(self) -> Agreement:
        return measure_agreement(self)


class FrameSet:
    """What the sensors saw at one instant. Each part is decoded when first asked for."""

    def __init__(self, recording: Recording, index: int) -> None:
        self._recording = recording
        self.index = index
        self.number = int(recording.table.numbers[index])
        self.time_ns = int(recording.table.times_ns[index])
        image_readers = {name: stream.read for name, stream in recording.cameras.items()}
        scan_readers = {name: stream.read for name, stream in recording.lidars.items()}
        self.images: Mapping[str, Pixels] = _Lazy(self._members(image_readers), image_readers)
        self.scans: Mapping[str, Scan] = _Lazy(self._members(scan_readers), scan_readers)

    def __repr__(self) -> str:
        return f"<FrameSet {self.number} of {', '.join([*self.images, *self.scans])}>"

    @property
    def complete(self) -> bool:
        return bool(self._recording.complete[self.index])

    @property
    def sync(self) -> Sync:
        """Camera-to-camera skew, LiDAR phase error and the state of every clock."""
        return self._recording.agreement.at(self.index)

    @property
    def scan(self) -> Scan | None:
        """The first LiDAR's scan."""
        return self.scans.get(next(iter(self._recording.lidars), ""))

    @cached_property
    def pose(self) -> Floats | None:
        """T_world_imu at `time_ns`."""
        navigation = self._recording.navigation
        return None if navigation is None else navigation.pose_at(self.time_ns)

    def picture(self, camera: str) -> Pixels:
        """Demosaiced, at the sensor's depth: grey or BGR, 8 or 16 bits."""
        return developed(*self._raw(camera))

    def colour(self, camera: str) -> Pixels:
        """8-bit BGR."""
        return to_colour(*self._raw(camera))

    def grey(self, camera: str) -> Pixels:
        """8-bit grey."""
        return to_grey(*self._raw(camera))

    def _raw(self, camera: str) -> tuple[Pixels, str | None, int | None]:
        stream = self._recording.cameras[camera]
        return self.images[camera], stream.bayer, stream.bits

    def _members(self, names: Iterable[str]) -> dict[str, int]:
        members = {name: int(self._recording.table.members[name][self.index]) for name in names}
        return {name: member for name, member in members.items() if member != MISSING}


class _Lazy[Item](Mapping[str, Item]):
    def __init__(self, members: dict[str, int], readers: Mapping[str, Callable[[int], Item]]) -> None:
        self._members = members
        self._readers = readers
        self._decoded: dict[str, Item] = {}

    def __getitem__(self, name: str) -> Item:
        if name not in self._decoded:
            self._decoded[name] = self._readers[name](self._members[name])
        return self._decoded[name]

    def items(self) -> ItemsView[str, Item]:
        return self._readable().items()

    def values(self) -> ValuesView[Item]:
        return self._readable().values()

    def _readable(self) -> dict[str, Item]:
        """A loop over a drive goes on past a damaged item, which only asking for it by name makes an error."""
        readable = {}
        for name in self._members:
            try:
                readable[name] = self[name]
            except DamagedItem as error:
                warnings.warn(str(error), stacklevel=3)
        return readable

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)
