"""The triggers of PTP cameras, `lidar-forward` and `gps-clock`, and what they fall back on."""

import secrets
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from drivers.basler.features import pylon_errors
from drivers.basler.settings import ActionKeys, Trigger
from foundation.errors import DeviceError
from foundation.timescales import MICROSECOND, MILLISECOND, SECOND
from rig.recorder.exposure import SharedExposure
from rig.recorder.intake import Intake
from rig.recorder.sensors.camera import CameraTask
from rig.recorder.sensors.lidar import LidarTask
from rig.settings.sections import TriggerSection
from rig.storage.stamps import TriggerStamp
from rig.sync.clocks import AGREEMENT_NS, RigClock, SensorClock
from rig.sync.states import TriggerSource

LONGEST_LEAD_NS = 45 * MILLISECOND  # a camera may queue one command only, so each waits for the last to fire
LATE_NS = 200 * MICROSECOND  # more than a camera's own delay in starting
JUDGED_COMMANDS, MOST_LATE = 20, 4
FIRST_FALLBACK_NS = 30 * SECOND
_LOCKED = {"Slave", "Master"}


@dataclass(slots=True)
class _Command:
    camera_ns: int | None  # None for an immediate one
    source: TriggerSource
    late: bool = False


class PtpTrigger:
    def __init__(
        self,
        section: TriggerSection,
        cameras: Sequence[CameraTask],
        lidar: LidarTask | None,
        clock: RigClock,
        exposure: SharedExposure,
        intake: Intake,
    ) -> None:
        """With no `lidar` the cameras time themselves."""
        # Keys of its own, so that two rigs on one network do not trigger each other.
        self._by_command = Trigger("action", section.rate_hz, keys=ActionKeys(secrets.randbits(31)))
        self._by_timer = Trigger("timer", section.rate_hz)
        self._wanted = self._by_command if lidar else self._by_timer
        self.source: TriggerSource | None = None
        self._cameras, self._lidar, self._clock, self._exposure, self._intake = (
            cameras,
            lidar,
            clock,
            exposure,
            intake,
        )
        self._period_ns = section.period_ns
        self._lead_ns = min(LONGEST_LEAD_NS, self._period_ns * 45 // 100)
        self._commands: deque[_Command] = deque(maxlen=JUDGED_COMMANDS)
        self._last_ns = clock.now()  # mid-exposure of the last command
        self._timer_until_ns = 0
        self._fallback_ns = FIRST_FALLBACK_NS

    def wanted(self, ptp_status: str | None) -> Trigger:
        """On its timer, a camera that has yet to lock would expose at instants of its own."""
        return self._wanted if ptp_status in _LOCKED else self._by_command

    def source_of(self, device_ns: int | None) -> TriggerSource:
        """Only a frame's own timestamp shows that its command came late."""
        commands = list(self._commands)
        if self._wanted is self._by_timer or device_ns is None or not commands:
            return TriggerSource.GPS_CLOCK
        for command in reversed(commands):
            if command.camera_ns is None:
                return command.source
            if command.camera_ns <= device_ns + LATE_NS:
                late = device_ns - command.camera_ns > LATE_NS
                command.late |= late
                return TriggerSource.LATE if late else command.source
        return commands[0].source

    def step(self) -> int:
        now_ns = self._clock.now()
        shared = self._shared_clock()
        if sum(command.late for command in list(self._commands)) > MOST_LATE:
            self._timer_until_ns, self._fallback_ns = now_ns + self._fallback_ns, 2 * self._fallback_ns
            self._commands.clear()
        by_timer = self._lidar is None or now_ns < self._timer_until_ns
        connected = any(task.camera for task in self._cameras)
        if (by_timer and shared) or (not connected and self._wanted is self._by_timer):
            self._wanted, self._last_ns = self._by_timer, now_ns
            self._announce(TriggerSource.GPS_CLOCK)
            self._intake.expect(now_ns)
            return 50 * MILLISECOND
        self._wanted = self._by_command
        return self._command(now_ns, shared)

    def _command(self, now_ns: int, shared: SensorClock | None) -> int:
        earliest_ns = self._last_ns + self._period_ns * 6 // 10
        crossing_ns = self._lidar.next_crossing(earliest_ns) if self._lidar else None
        if crossing_ns and now_ns > self._last_ns + self._period_ns:
            # After a stall, each crossing that went by is noted as a skipped trigger.
            crossing_ns = earliest_ns + (crossing_ns - earliest_ns) % self._period_ns
        half_ns = self._half_exposure_ns(crossing_ns or earliest_ns + self._period_ns * 4 // 10)
        start_ns = (
            crossing_ns - half_ns if crossing_ns else self._clock.next_tick(earliest_ns, self._period_ns)
        )
        wait_ns = start_ns - now_ns - (self._lead_ns if shared else 0)
        if wait_ns > (self._lead_ns // 9 if shared else MILLISECOND // 4):
            return wait_ns
        source = TriggerSource.NO_LIDAR if crossing_ns is None else TriggerSource.LIDAR_FORWARD
        source = source if shared else TriggerSource.NO_PTP
        sent = now_ns - start_ns < self._period_ns // 4
        camera_ns = shared.to_device(start_ns - self._cameras[0].start_delay_ns) if shared else None
        # A stall that costs several triggers is still one mishap.
        if sent or not (self._commands and self._commands[-1].late):
            self._commands.append(_Command(camera_ns, source, late=not sent))
        if sent:
            self._send(camera_ns)
            self._announce(source)
        else:
            self._intake.report("skipped", "", "A trigger was skipped: the computer was busy.")
        self._intake.add_trigger(TriggerStamp(start_ns, source, sent))
        self._last_ns = start_ns + half_ns
        return start_ns + self._period_ns * 97 // 100 - self._lead_ns - self._clock.now()

    def _half_exposure_ns(self, time_ns: int) -> int:
        return round((self._exposure.at(time_ns).time_us or 0) * MICROSECOND / 2)

    def _send(self, camera_ns: int | None) -> None:
        subnets = {camera.broadcast_address: task for task in self._cameras if (camera := task.camera)}
        for address, task in subnets.items():
            try:
                with pylon_errors(f"An action command could not be sent to {address}"):
                    task.transport.send_action(self._by_command.keys, address, camera_ns)
            except DeviceError as error:
                self._intake.report("skipped", task.name, str(error))

    def _shared_clock(self) -> SensorClock | None:
        """One camera's clock, if all the connected ones keep the same time."""
        clocks = [task.time.clock for task in self._cameras if task.camera]
        statuses = [clock.ptp_status for clock in clocks]
        if not clocks or not set(statuses) <= _LOCKED or statuses.count("Master") > 1:
            return None
        host_ns = self._clock.monotonic_ns()
        readings = [clock.fit.device_of(host_ns) for clock in clocks]
        return clocks[0] if max(readings) - min(readings) < AGREEMENT_NS else None

    def _announce(self, source: TriggerSource) -> None:
        if source is not self.source:
            text = {
                TriggerSource.LIDAR_FORWARD: "The cameras follow the LiDAR.",
                TriggerSource.NO_LIDAR: "The LiDAR's head cannot be followed, so the cameras fire on the clock.",
                TriggerSource.NO_PTP: "The cameras share no PTP clock, so each command fires them at once.",
                TriggerSource.GPS_CLOCK: "Commands kept coming late, so the cameras time themselves for a while."
                if self._lidar
                else "The cameras time themselves.",
            }[source]
            intended = TriggerSource.LIDAR_FORWARD if self._lidar else TriggerSource.GPS_CLOCK
            self._intake.note("trigger", "", text, fault=source is not intended)
            self.source = source
