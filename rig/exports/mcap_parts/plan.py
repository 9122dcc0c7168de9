"""What an export holds, and under which names."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibration.calibration import Calibration, RectifiedView
from calibration.formats.tools.camera_info import expressible_views
from foundation.arrays import Integers, Table
from foundation.errors import InputError
from foundation.names import ros_frames
from foundation.timescales import SECOND
from rig.recordings.navigation import REACH_NS
from rig.recordings.recording import MISSING, Recording
from rig.recordings.streams import CameraStream, LidarStream
from rig.sources.bags.description import Description, ExportedSensor

WORLD = "world"
_LAST_STAMP_NS = 2**31 * SECOND


@dataclass(frozen=True)
class Plan:
    recording: Recording
    calibration: Calibration | None
    positions: Integers  # of the chosen frame sets
    everything: bool  # also what belongs to no frame set

    @property
    def streams(self) -> dict[str, CameraStream | LidarStream]:
        return {**self.recording.cameras, **self.recording.lidars}

    @cached_property
    def items(self) -> dict[str, Integers]:
        """For each camera and LiDAR that has any, the indices of its images or scans in time order."""
        items = {}
        for name, stream in self.streams.items():
            members = self.recording.table.members[name][self.positions]
            chosen = np.arange(len(stream)) if self.everything else np.unique(members[members != MISSING])
            if len(chosen):
                items[name] = chosen[np.argsort(stream.times_ns[chosen], kind="stable")]
        return items

    @cached_property
    def samples(self) -> dict[str, Table]:
        """For each GPS/IMU that has any, enough samples to give a pose to every chosen image and point."""
        starts_ns = ends_ns = self.recording.table.times_ns[self.positions]
        for name, lidar in self.recording.lidars.items():
            chosen = self.items.get(name, np.empty(0, np.int64))
            starts_ns, ends_ns = (
                np.append(starts_ns, lidar.starts_ns[chosen]),
                np.append(ends_ns, lidar.ends_ns[chosen]),
            )
        samples = {}
        for name, imu in self.recording.imus.items():
            times_ns = imu.samples["time_ns"]
            begun = np.sort(starts_ns).searchsorted(times_ns + REACH_NS, "right")
            ended = np.sort(ends_ns).searchsorted(times_ns - REACH_NS)
            if (kept := (times_ns >= 0) & ((begun > ended) | self.everything)).any():
                samples[name] = imu.samples[kept]
        return samples

    @cached_property
    def frames(self) -> dict[str, str]:
        """Each sensor's name as ROS allows it."""
        calibrated: Iterable[str] = self.calibration.sensors if self.calibration else ()
        return ros_frames([*self.recording.streams, *calibrated], [WORLD])

    @cached_property
    def views(self) -> dict[str, RectifiedView]:
        """The views that CameraInfo can express: those of one pair, or all if they are rectified."""
        calibration = self.calibration
        names = [name for name in self.recording.cameras if calibration and name in calibration.cameras]
        return expressible_views(calibration, names) if calibration else {}

    @cached_property
    def start_ns(self) -> int:
        """The first message's time. Raises InputError if ROS cannot hold every stamp."""
        columns = [self.streams[name].times_ns[chosen] for name, chosen in self.items.items()]
        columns += [samples["time_ns"] for samples in self.samples.values()]
        times_ns = np.concatenate([*columns, self.recording.table.times_ns[self.positions]])
        if times_ns.min() < 0 or times_ns.max() >= _LAST_STAMP_NS:
            raise InputError(
                f"{self.recording.name} has times outside the years 1970 to 2037, which a ROS stamp "
                "cannot hold. Choose other frames with --frames."
            )
        return int(times_ns.min())

    def topic(self, name: str) -> str:
        """Of the sensor's images, scans or Imu messages."""
        image = "image_rect" if self.calibration and self.calibration.rectified else "image_raw"
        last = {"camera": image, "lidar": "points", "imu": "data"}[self.recording.streams[name].kind]
        return f"/{self.frames[name]}/{last}"

    def description(self) -> Description:
        table, navigation = self.recording.table, self.recording.navigation
        origin = None if navigation is None else navigation.origin
        return Description(
            timed=self.recording.timed,
            numbers=table.numbers[self.positions].tolist(),
            times_ns=table.times_ns[self.positions].tolist(),
            sensors={self.topic(name): self._describe(name) for name in [*self.items, *self.samples]},
            origin=None if origin is None else origin[["latitude_rad", "longitude_rad", "altitude_m"]].item(),
        )

    def _describe(self, name: str) -> ExportedSensor:
        if name not in self.items:
            return ExportedSensor(name=name)
        stream, chosen = self.streams[name], self.items[name]
        places = np.full(len(stream) + 1, MISSING)  # the spare one is where MISSING points
        places[chosen] = np.arange(len(chosen))
        members = places[self.recording.table.members[name][self.positions]].tolist()
        if isinstance(stream, LidarStream):
            spans_ns = np.column_stack([stream.starts_ns[chosen], stream.ends_ns[chosen]]).tolist()
            return ExportedSensor(name=name, members=members, spans_ns=spans_ns)
        return ExportedSensor(
            name=name, members=members, bits=stream.bits, serial=stream.serial, offset_px=stream.offset_px
        )
