"""A rig whose devices are open and running, whether or not it is being recorded."""

import math
import threading
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from calibration.calibration import Calibration
from calibration.files import calibration_to_json, load_calibration
from drivers.oxts.layout import FALLING_EDGE_CHANNEL, RISING_EDGE_CHANNEL
from drivers.velodyne.packets import PACKET_BYTES
from foundation.timescales import MILLISECOND, SECOND
from rig.mcap.bag_metadata import BagFile
from rig.recorder.clock_watch import ClockWatch
from rig.recorder.exposure import SharedExposure
from rig.recorder.hardware import Hardware, Step
from rig.recorder.intake import Intake
from rig.recorder.sensors.camera import CameraTask
from rig.recorder.sensors.imu import ImuTask
from rig.recorder.sensors.lidar import LidarTask
from rig.recorder.storage import Description, Storage
from rig.recorder.triggers.ptp import PtpTrigger
from rig.recorder.triggers.simple import LineTrigger, SoftwareTrigger
from rig.settings.rig_file import Rig
from rig.storage import manifest as files
from rig.storage.manifest import Manifest
from rig.storage.segment import topic_schema
from rig.storage.stamps import Event
from rig.storage.writer import RecordingWriter, image_compactor
from rig.sync.clocks import RigClock

LEAST_QUEUE_BYTES = 150_000_000
QUEUED_S = 2.0
MOST_QUEUE_BYTES = 1_000_000_000
START_NOTICE_NS = 200 * MILLISECOND  # so that the first set's scan and poses begin within the recording


class LiveRig:
    def __init__(self, rig: Rig, hardware: Hardware, previewing: bool = False) -> None:
        """`previewing` is for a rig that may run for long before it is recorded."""
        self.rig, self.hardware = rig, hardware
        self.calibration = load_calibration(rig.calibration) if rig.calibration else hardware.calibration
        self.clock = clock = RigClock(hardware.monotonic_ns, hardware.wall_ns())
        self.storage = Storage(
            rig.recording, LEAST_QUEUE_BYTES, hardware.disk, lambda: self.description, hardware.monotonic_ns
        )
        self.intake = intake = Intake(rig.cameras, rig.trigger, clock, self.storage, previewing)
        self.exposure = SharedExposure(rig.exposure, rig.trigger.period_ns)
        self.cameras = [
            CameraTask(
                name,
                section,
                rig.trigger,
                hardware.transport(section.transport),
                clock,
                self.exposure,
                intake,
            )
            for name, section in rig.cameras.items()
        ]
        self.lidars = [
            LidarTask(
                name,
                section,
                forward_deg(rig, name, self.calibration),
                partial(hardware.open_lidar, name, section),
                clock,
                intake,
            )
            for name, section in rig.lidars.items()
        ]
        edge = RISING_EDGE_CHANNEL if rig.trigger.edge == "rising" else FALLING_EDGE_CHANNEL
        pulse_channel = edge if rig.trigger.mode == "line" else None
        self.imus = [
            ImuTask(name, section, pulse_channel, partial(hardware.open_imu, name, section), clock, intake)
            for name, section in rig.imus.items()
        ]
        self.trigger = self._make_trigger()
        for camera in self.cameras:
            camera.triggering = self.trigger
        self._watch = ClockWatch(clock, intake, hardware.wall_ns)
        self._manifest = Manifest(
            uuid.uuid4().hex,
            rig.trigger.mode,
            rig.trigger.rate_hz,
            rig.recording.images,
            dict.fromkeys(rig.cameras),
            dict.fromkeys(rig.lidars),
            list(rig.imus),
            simulated=rig.simulation is not None,
        )
        self._description: Description = self._manifest, {}
        self._described: object = None
        self._describing = threading.Lock()
        self._stop_reason = "the recorder was interrupted", True

    @property
    def sensors(self) -> list[CameraTask | LidarTask | ImuTask]:
        return [*self.cameras, *self.lidars, *self.imus]

    @property
    def bytes_per_s(self) -> float:
        """Before compression."""
        packets = sum(PACKET_BYTES * SECOND / lidar.entry.period_ns for lidar in self.lidars if lidar.entry)
        return self.intake.set_bytes * self.rig.trigger.rate_hz + min(packets, 25e6) + 10_000

    def __enter__(self) -> Self:
        # These are slow the first time, when they would hold the interpreter lock from the trigger.
        image_compactor(self.rig.recording.images)
        for topic in self._manifest.topics:
            topic_schema(topic)
        tasks: dict[str, Step] = {f"sensor {sensor.name}": sensor.step for sensor in self.sensors}
        tasks |= {"trigger": self.trigger.step} if self.cameras else {}
        tasks |= {"clocks": self._supervise, "write": self.storage.write_step, "sync": self.storage.sync_step}
        self.hardware.start(tasks)
        return self

    def __exit__(self, *error: object) -> None:
        self.hardware.stop()
        try:
            for sensor in self.sensors:
                sensor.close()
        finally:
            self.intake.retire(everything=True)
            reason, fault = self._stop_reason
            stopped = Event(
                int(min(self.intake.end_ns, self.clock.now())), "stopped", "", f"Stopped: {reason}.", fault
            )
            self.storage.close(lambda writer: writer.write_event(stopped))

    def begin(self, folder: Path, seconds: float | None, frames: int | None, overridden: list[str]) -> int:
        """Start storing. Gives the instant from which frames count."""
        self._manifest = replace(self._manifest, overridden=overridden)
        self._described = None
        self.storage.writer = RecordingWriter(folder, *self.description, self.hardware.disk)
        self.storage.free_bytes = self.hardware.disk.free_bytes(folder)
        intake, period_ns = self.intake, self.rig.trigger.period_ns
        intake.accepting = True
        if self.hardware.caveat:
            intake.note("caveat", "", self.hardware.caveat)
        for failure in overridden:
            intake.note("override", "", f"Recording although: {failure}", fault=True)
        start_ns = self.clock.now()
        if self.cameras:
            # Just before a tick, so that N seconds hold N seconds' worth of triggers however late each fires.
            start_ns = self.clock.next_tick(start_ns + START_NOTICE_NS, period_ns) - period_ns // 4
        intake.start_ns = min(intake.start_ns, start_ns)
        intake.note("started", "", "Recording started.", time_ns=start_ns)
        intake.end_ns = math.inf if seconds is None else start_ns + round(seconds * SECOND)
        intake.most_sets = frames or math.inf
        return start_ns

    def begin_shots(
        self, folder: Path, resumed_id: str | None, finished: Sequence[BagFile], overridden: list[str]
    ) -> None:
        """Start a recording that gets only the sets that are put to `storage`, or add to one."""
        self._manifest = replace(
            self._manifest, id=resumed_id or self._manifest.id, single_shots=True, overridden=overridden
        )
        self._described = None
        self.storage.writer = RecordingWriter(folder, *self.description, self.hardware.disk, finished)
        self.intake.accepting = True
        self.intake.note("started", "", "Recording resumed." if finished else "Recording started.")

    def end(self, reason: str, fault: bool) -> None:
        self.intake.end()
        self._stop_reason = reason, fault

    def change_exposure(self, changes: Mapping[str, Any]) -> None:
        """`changes` holds keys of the rig file's [exposure] table."""
        last_ns = next((camera.recent[-1][0] for camera in self.cameras if camera.recent), 0)
        self.exposure.change(changes, last_ns, self.clock.now())
        self.intake.note(
            "exposure", "", f"Set: {', '.join(f'{key} = {value}' for key, value in changes.items())}."
        )

    def log(self, text: str) -> None:
        utc_ns = self.clock.now() + self.clock.utc_ahead_ns
        self.storage.put(lambda writer: writer.log(utc_ns, text))

    def _make_trigger(self) -> PtpTrigger | LineTrigger | SoftwareTrigger:
        section = self.rig.trigger
        if section.needs_ptp:
            lidar = self.lidars[0] if section.mode == "lidar-forward" and self.lidars else None
            return PtpTrigger(section, self.cameras, lidar, self.clock, self.exposure, self.intake)
        if section.mode == "line":
            return LineTrigger(section)
        return SoftwareTrigger(section, self.cameras, self.clock, self.intake)

    def _supervise(self) -> int:
        self._watch.update()
        self.intake.retire()
        entries = [camera.entry for camera in self.cameras if camera.entry]
        self.intake.set_bytes = sum(entry.width * entry.height * (1 + (entry.bits > 8)) for entry in entries)
        wanted_bytes = max(QUEUED_S * self.rig.trigger.rate_hz, 2) * self.intake.set_bytes
        self.storage.capacity_bytes = round(max(LEAST_QUEUE_BYTES, min(wanted_bytes, MOST_QUEUE_BYTES)))
        return 100 * MILLISECOND

    @property
    def description(self) -> Description:
        with self._describing:
            return self._describe()

    def _describe(self) -> Description:
        cameras = {camera.name: camera.entry for camera in self.cameras}
        lidars = {lidar.name: lidar.entry for lidar in self.lidars}
        texts = {files.camera_settings_file(camera.name): camera.settings_text for camera in self.cameras}
        texts |= {files.laser_table_file(lidar.name): lidar.laser_table or "" for lidar in self.lidars}
        ahead_ns = self.clock.utc_ahead_ns
        if (state := (cameras, lidars, dict(texts), ahead_ns)) != self._described:
            self._described = state
            texts[files.RIG_FILE] = self.rig.text
            texts[files.CALIBRATION_FILE] = calibration_to_json(self.calibration) if self.calibration else ""
            manifest = replace(self._manifest, cameras=cameras, lidars=lidars, utc_ahead_ns=ahead_ns)
            self._description = manifest, {name: text.encode() for name, text in texts.items() if text}
        return self._description


def forward_deg(rig: Rig, lidar: str, calibration: Calibration | None) -> float:
    """The azimuth at which a LiDAR's beam runs along the first camera's axis."""
    given_deg = rig.lidars[lidar].forward_deg
    return (calibrated_forward_deg(rig, lidar, calibration) or 0.0) if given_deg is None else given_deg


def calibrated_forward_deg(rig: Rig, lidar: str, calibration: Calibration | None) -> float | None:
    camera = next(iter(rig.cameras), "")
    if calibration is None or not {lidar, camera} <= calibration.sensors.keys():
        return None
    x, y = calibration.T(lidar, camera)[:2, 2]
    return math.degrees(math.atan2(-y, x))
