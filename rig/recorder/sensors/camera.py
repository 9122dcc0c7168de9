"""A camera's task."""

import threading
from collections import deque
from dataclasses import asdict, fields, replace
from typing import Protocol

from drivers.basler.camera import BaslerCamera, FailedFrame, Frame
from drivers.basler.settings import CameraSettings, Exposure, Trigger
from drivers.basler.transport import Transport
from foundation.arrays import Pixels
from foundation.errors import DeviceError
from foundation.timescales import MICROSECOND, MILLISECOND, SECOND
from rig.recorder.exposure import SharedExposure
from rig.recorder.intake import Intake
from rig.recorder.sensors.camera_time import CameraTime
from rig.settings.sections import CameraSection, TriggerSection
from rig.storage.manifest import CameraEntry
from rig.storage.stamps import FrameStamp
from rig.sync.clocks import RigClock
from rig.sync.states import ClockState, TriggerSource

RETRY_NS = 500 * MILLISECOND
SILENT_NS = 3 * SECOND
PAUSE_NS = 200 * MILLISECOND  # beyond a period; the cameras owe nothing for a longer step between triggers
FRAME_OWED_NS = SECOND  # after which a camera with no clock is taken to have missed its trigger
LOCK_WAIT_S = 0.05
STREAM_EVERY_NS = 10 * SECOND


class Triggering(Protocol):
    def wanted(self, ptp_status: str | None) -> Trigger:
        """What a camera in this state is to listen to."""

    def source_of(self, device_ns: int | None) -> TriggerSource:
        """What caused the frame with this timestamp."""


class CameraTask:
    def __init__(
        self,
        name: str,
        section: CameraSection,
        trigger: TriggerSection,
        transport: Transport,
        clock: RigClock,
        exposure: SharedExposure,
        intake: Intake,
    ) -> None:
        self.name, self.section, self.transport = name, section, transport
        self.time = CameraTime(name, clock, trigger.ptp_timescale, trigger.period_ns)
        self.triggering: Triggering  # set once the trigger, which needs the cameras, exists
        self.camera: BaslerCamera | None = None
        self.problem: str | None = f"Camera {name} has not been opened yet."
        self.entry: CameraEntry | None = None
        self.settings_text = ""
        self.start_delay_ns = round(section.start_delay_us * MICROSECOND)
        self.link: dict[str, float] = {}
        self.recent: deque[tuple[int, Pixels]] = deque(
            maxlen=3
        )  # frames, each after the start of its exposure
        self.received = self.failed = 0
        self.armed: Trigger | None = None
        self._settings = CameraSettings(
            **{key.name: getattr(section, key.name) for key in fields(CameraSettings)}
        )
        self._trigger, self._clock, self._exposure, self._intake = trigger, clock, exposure, intake
        self._applied: Exposure | None = None
        self._gains_db: deque[tuple[int, float]] = deque(maxlen=50)  # with the time from which each held
        self._recent_ns: deque[int] = deque(maxlen=200)
        self._owed_ns: int | None = None  # the trigger that a camera with no clock has yet to answer
        self._connections = self._starts = self._expected_ns = self._unanswered_ns = 0
        self._stream_troubles: dict[str, int] = {}
        self._stream_due_ns = 0
        self._using = threading.Lock()

    def step(self) -> int:
        try:
            camera = self.camera or self._connect()
            with self._using:
                self._serve(camera)
                self._watch_stream(camera)
        except DeviceError as error:
            self._lose(str(error))
            return RETRY_NS
        poll_ns = min(self._trigger.period_ns // 5, 20 * MILLISECOND)
        until_change_ns = self._exposure.plan.change_ns - self._clock.now()
        return min(poll_ns, until_change_ns) if until_change_ns > 0 else poll_ns

    def holds_up_trigger(self) -> bool:
        """With no clock, frames are matched by counting, so a trigger waits until the last was answered."""
        camera = self.camera
        if camera is None or camera.clock.present:
            return False
        if not self._using.acquire(timeout=LOCK_WAIT_S):
            return True
        try:
            return self.camera is not None and (self._owed_ns is not None or not camera.ready_for_trigger())
        except DeviceError:
            return False
        finally:
            self._using.release()

    def fire(self, time_ns: int) -> None:
        """A software trigger, from the trigger's thread. Faults are left for this task's own thread to find."""
        if self._using.acquire(timeout=LOCK_WAIT_S):
            try:
                if self.camera and self.armed:
                    self._owed_ns = time_ns
                    self.camera.trigger()
            except DeviceError:
                pass
            finally:
                self._using.release()

    def set_output(self, line: str, output: str, level: bool) -> None:
        with self._using:
            if self.camera is None:
                raise DeviceError(self.problem or f"Camera {self.name} is closed.")
            self.camera.set_output(line, output, level)

    def close(self) -> None:
        with self._using:
            camera, self.camera, self.armed = self.camera, None, None
        if camera:
            camera.close()

    def _connect(self) -> BaslerCamera:
        use_ptp = self._trigger.needs_ptp
        camera = BaslerCamera(self.name, self.transport, self._settings, use_ptp, self._clock.monotonic_ns)
        try:
            self._exposure.join(camera)
            self._applied = None
            self._apply_exposure(camera)
            self.settings_text = camera.settings_text()
            self.time.follow(camera, at_once=True)
            self._arm(camera)
            self.link = camera.link_state()
        except DeviceError:
            camera.close()
            raise
        # After a power cut it must come back as it was, not as its defaults have it.
        layout = camera.layout
        self._settings = replace(self._settings, **asdict(layout))
        identity = self.section.serial, camera.info["ModelName"], self.section.transport
        self.entry = CameraEntry(
            *identity,
            **asdict(layout),
            bayer=layout.bayer,
            bits=layout.bits,
            start_delay_ns=self.start_delay_ns,
        )
        self._connections += 1
        self._unanswered_ns = 0
        self._intake.note("connected", self.name, f"{camera.name} is connected.")
        self.camera, self.problem = camera, None
        return camera

    def _lose(self, problem: str) -> None:
        if self.camera is not None:
            self._intake.note("disconnected", self.name, problem, fault=True)
        self.problem = problem
        self.close()
        self.time.lose()

    def _arm(self, camera: BaslerCamera) -> None:
        wanted = self.triggering.wanted(self.time.clock.ptp_status)
        camera.start(wanted)
        self.armed, self._owed_ns = wanted, None
        self._starts += 1

    def _serve(self, camera: BaslerCamera) -> None:
        self._apply_exposure(camera)
        self.time.follow(camera)
        before_ns, self._expected_ns = self._expected_ns, self._intake.expected_ns
        self._unanswered_ns += min(self._expected_ns - before_ns, self._trigger.period_ns + PAUSE_NS)
        while (frame := camera.retrieve()) is not None:
            self._unanswered_ns = 0
            if isinstance(frame, FailedFrame):
                self.failed += 1
                self._owed_ns = None
                self._intake.report(
                    "failed", self.name, f"{camera.name} sent an incomplete frame: {frame.reason}."
                )
            else:
                self._take(camera, frame)
        owed_for_ns = (
            0 if self._owed_ns is None or camera.clock.present else self._clock.now() - self._owed_ns
        )
        if owed_for_ns > FRAME_OWED_NS + (camera.exposure.time_us or 0) * MICROSECOND:
            self._intake.report("missed", self.name, f"{camera.name} did not answer a trigger.")
            self._arm(camera)  # empties its queue, so that the frame cannot turn up as the next trigger's
        elif self.armed != self.triggering.wanted(self.time.clock.ptp_status):
            self._arm(camera)
            self._unanswered_ns = 0
        if self._unanswered_ns > SILENT_NS + 2 * self._trigger.period_ns:
            raise DeviceError(
                f"{camera.name} is triggered but sends no frames. Check its cable and packet size."
            )

    def _watch_stream(self, camera: BaslerCamera) -> None:
        if (now_ns := self._clock.now()) < self._stream_due_ns or not self._intake.accepting:
            return
        before, self._stream_troubles = self._stream_troubles, camera.stream_troubles()
        self._stream_due_ns = now_ns + STREAM_EVERY_NS
        if self._stream_troubles not in (before, {}):
            counts = ", ".join(f"{count:,} {what}" for what, count in self._stream_troubles.items())
            self._intake.note("stream", self.name, f"{camera.name} has had {counts}.")

    def _apply_exposure(self, camera: BaslerCamera) -> None:
        now_ns = self._clock.now()
        wanted = self._exposure.at(now_ns, self.section)
        if wanted != self._applied:
            unchanged = self._applied is not None and self._applied.white_balance == wanted.white_balance
            camera.set_exposure(replace(wanted, white_balance=None) if unchanged else wanted)
            self._applied = wanted
            self._gains_db.appendleft((self._clock.now(), camera.exposure.gain_db or 0.0))

    def _take(self, camera: BaslerCamera, frame: Frame) -> None:
        start_ns = self._start_of(camera, frame)
        if start_ns is None:
            self._intake.report("repeated", self.name, f"{camera.name} sent a frame twice, or unasked.")
            return
        exposure_ns = round(frame.exposure_us * MICROSECOND)
        gain_db = next(
            (gain for since_ns, gain in self._gains_db if since_ns <= start_ns), self._gains_db[-1][1]
        )
        stamp = FrameStamp(
            time_ns=start_ns + exposure_ns // 2,
            slot=-1,
            stored=1,
            device_ns=-1 if frame.device_ns is None else frame.device_ns,
            host_ns=frame.host_ns,
            exposure_ns=exposure_ns,
            gain_mdb=round(gain_db * 1000),
            block_id=-1 if frame.block_id is None else frame.block_id % 2**63,
            trigger_count=-1 if frame.trigger_count is None else frame.trigger_count,
            connection=self._connections,
            start=self._starts,
            failed=self.failed,
            trigger=self.triggering.source_of(frame.device_ns),
            clock=self.time.clock.verdict.state if camera.clock.present else ClockState.COUNTED,
            reference=self._clock.reference,
        )
        self.received += 1
        self.recent.append((start_ns, frame.pixels))
        self._intake.add_frame(self.name, start_ns, stamp, frame.pixels, camera.layout.bayer)
        if not self.section.has_own_exposure:
            self._exposure.meter(self.name, frame.pixels, camera.layout.bits, start_ns, self._clock.now())

    def _start_of(self, camera: BaslerCamera, frame: Frame) -> int | None:
        if frame.device_ns is None:
            start_ns, self._owed_ns = self._owed_ns, None
            return start_ns
        if frame.device_ns in self._recent_ns:
            return None
        self._recent_ns.append(frame.device_ns)
        return self.time.to_timeline(camera, frame.device_ns, frame.host_ns) + self.start_delay_ns
