"""A simulated camera's body: what triggers it, what it exposes and when each frame reaches the host."""

import threading
from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from drivers.basler.settings import GIGE_BLOCK_IDS, ActionKeys, Layout
from foundation.timescales import MICROSECOND, MILLISECOND, SECOND
from rig.settings.sections import FaultKind, FaultSection
from rig.simulation.devices.camera_clock import GRANDMASTER_ID, SimulatedClock
from rig.simulation.devices.camera_features import GAIN_STEP_DB, default_features, family_of
from rig.simulation.devices.genicam import Feature
from rig.simulation.scenario import PULSE_PHASE_NS, Scenario, layouts

COMMAND_DELAY_NS, COMMAND_JITTER_NS = 150 * MICROSECOND, 200 * MICROSECOND
TUNNEL_LIGHT = 0.1


@dataclass(order=True)
class Shot:
    arrives_ns: int
    start_ns: int
    exposure_ns: int = field(compare=False)
    ticks: int = field(compare=False)
    block_id: int = field(compare=False)
    triggers: int = field(compare=False)
    brightness: float = field(compare=False)
    complete: bool = field(compare=False)


class CameraBody:
    """Nothing runs by itself: whoever asks first brings it up to the present, under its lock."""

    def __init__(
        self, scenario: Scenario, name: str, now_ns: Callable[[], int], log: Callable[[str, Shot], None]
    ) -> None:
        self.name, self.scenario, self.now_ns, self._log = name, scenario, now_ns, log
        section = scenario.rig.cameras[name]
        self.serial, self.family = section.serial, family_of(section.transport, section.serial)
        self.lock = threading.RLock()
        self.clock = SimulatedClock(scenario, name)
        self.grabbing = False
        self.power_ons = self.failed = 0
        self.first_block_id = 0 if self.family == "ace USB" else 1
        self._random = scenario.random(f"camera {name}")
        self._powered = True
        self._restarts: set[FaultSection] = set()
        self._until_ns = self._busy_until_ns = 0
        self._reset()

    def _reset(self) -> None:
        self.features = default_features(
            self.family, layouts(self.scenario.rig)[self.name], lambda: not self.grabbing
        )
        self._add_clock_features()
        self.grabbing = False
        self.on_the_way: list[Shot] = []
        self._triggers_ns: list[int] = []
        self._timer_rate_hz = 1.0
        self._block_id = self._trigger_count = 0

    @property
    def powered(self) -> bool:
        self.catch_up()
        return self._powered

    @property
    def layout(self) -> Layout:
        return Layout(
            *(self.features[name].value for name in ("PixelFormat", "Width", "Height", "OffsetX", "OffsetY"))
        )

    @property
    def tick_ns(self) -> int:
        return 8 if self.family == "ace GigE" and not self.clock.ptp_on else 1

    def line_level(self, line: str) -> bool:
        modes, sources, levels = (
            self.features[name].by_selector or {} for name in ("LineMode", "LineSource", "UserOutputValue")
        )
        return modes.get(line) == "Output" and levels.get(sources[line], False)

    def start(self) -> None:
        self.catch_up()
        self.grabbing, self._block_id = True, self.first_block_id

    def stop(self) -> None:
        self.catch_up()
        self.grabbing, self.on_the_way, self._triggers_ns = False, [], []

    def software_trigger(self) -> None:
        if self._listens_to("Software"):
            self._triggers_ns.append(self.now_ns() + self._command_delay_ns())

    def action(self, keys: ActionKeys, clock_ns: int | None) -> None:
        with self.lock:
            ours = [self._value(f"Action{key}") for key in ("DeviceKey", "GroupKey", "GroupMask")]
            if not (self.powered and self._listens_to("Action1") and ours[:2] == [keys.device, keys.group]):
                return
            arrives_ns = self.now_ns() + self._command_delay_ns()
            if fault := self._strikes(arrives_ns, "late-commands"):
                arrives_ns += round(fault.amount_s * SECOND)
            reading = self.clock.read(arrives_ns)
            queue_full = any(waiting_ns > arrives_ns for waiting_ns in self._triggers_ns)
            if ours[2] & keys.mask and (
                clock_ns is None or (reading.status in ("Slave", "Master") and not queue_full)
            ):
                insort(
                    self._triggers_ns,
                    arrives_ns + (0 if clock_ns is None else max(clock_ns - reading.clock_ns, 0)),
                )

    def catch_up(self) -> None:
        with self.lock:
            now_ns = self.now_ns()
            powered = not self.scenario.fault_at(now_ns, self.name, "unplugged")
            if powered and not self._powered:
                self.power_ons += 1
                self.clock.power_on(now_ns)
                self._reset()
            self._powered = powered
            if powered and self.grabbing:
                for true_ns in self._due_triggers(now_ns):
                    self._expose(true_ns)
            self._until_ns = now_ns

    def _due_triggers(self, now_ns: int) -> list[int]:
        due = [true_ns for true_ns in self._triggers_ns if true_ns <= now_ns]
        del self._triggers_ns[: len(due)]
        if self._listens_to(self.scenario.rig.trigger.line) and self.scenario.rig.trigger.mode == "line":
            period_ns, phase_ns = self.scenario.rig.trigger.period_ns, PULSE_PHASE_NS
        elif self._listens_to("PeriodicSignal1") or self._value("SyncFreeRunTimerEnable"):
            period_ns = round(
                (self._value("BslPeriodicSignalPeriod") or 1e6 / self._timer_rate_hz) * MICROSECOND
            )
            phase_ns = now_ns - self.clock.read(now_ns).clock_ns
        else:
            return due
        return list(
            range(self._until_ns + 1 + (phase_ns - self._until_ns - 1) % period_ns, now_ns + 1, period_ns)
        )

    def _expose(self, true_ns: int) -> None:
        self._trigger_count += 1
        if true_ns < self._busy_until_ns or self._strikes(true_ns, "missed-trigger"):
            return
        if (
            restart := self.scenario.fault_at(true_ns, self.name, "counter-restart")
        ) and restart not in self._restarts:
            self._restarts.add(restart)
            self._block_id, self._trigger_count = int(self.family != "ace USB"), 1
        exposure_ns = round((self._value("ExposureTime") or self._value("ExposureTimeAbs")) * MICROSECOND)
        gain_db = self._value("Gain") or (self._value("GainRaw") or 0) * GAIN_STEP_DB
        light = TUNNEL_LIGHT if self.scenario.fault_at(true_ns, None, "tunnel") else 1.0
        settled_us = self.scenario.rig.exposure.time_us or 1000.0  # the exposure that suits the scene
        self._busy_until_ns = true_ns + exposure_ns + MILLISECOND
        shot = Shot(
            true_ns + exposure_ns + self._transfer_ns() + round(self._random.exponential(MILLISECOND)),
            true_ns,
            exposure_ns,
            self.clock.read(true_ns).clock_ns // self.tick_ns,
            self._block_id,
            self._trigger_count,
            light * exposure_ns / MICROSECOND / settled_us * 10 ** (gain_db / 20),
            not self._strikes(true_ns, "incomplete"),
        )
        self._block_id = (
            self._block_id + 1 if self.family == "ace USB" else self._block_id % GIGE_BLOCK_IDS + 1
        )
        self._log(self.name, shot)
        self._send(shot)

    def _send(self, shot: Shot) -> None:
        if fault := self._strikes(shot.start_ns, "late"):
            shot.arrives_ns += round(fault.amount_s * SECOND)
        if shot.block_id % 2 and self._strikes(shot.start_ns, "swapped"):
            shot.arrives_ns += self.scenario.rig.trigger.period_ns * 3 // 2
        no_buffer = len(self.on_the_way) >= self._value("MaxNumBuffer")
        if not no_buffer and not self._strikes(shot.start_ns, "lost"):
            for _ in range(2 if self._strikes(shot.start_ns, "repeated") else 1):
                insort(self.on_the_way, shot)

    def _transfer_ns(self) -> int:
        if self.family == "ace USB":
            return self.layout.wire_bytes * SECOND // self._value("DeviceLinkThroughputLimit")
        size = self._value("GevSCPSPacketSize")
        return self.layout.wire_bytes // (size - 36) * (size * 8 + self._value("GevSCPD") * self.tick_ns)

    def _command_delay_ns(self) -> int:
        return COMMAND_DELAY_NS + round(self._random.exponential(COMMAND_JITTER_NS))

    def _strikes(self, true_ns: int, kind: FaultKind) -> FaultSection | None:
        fault = self.scenario.fault_at(true_ns, self.name, kind)
        return fault if fault and self._random.random() < fault.share else None

    def _listens_to(self, source: str) -> bool:
        wanted = {"TriggerSelector": "FrameStart", "TriggerMode": "On", "TriggerSource": source}
        return self.grabbing and all(self._value(name) == value for name, value in wanted.items())

    def _value(self, name: str) -> Any:
        return self.features[name].value if name in self.features else None

    def _add_clock_features(self) -> None:
        latched: dict[str, Any] = {"ticks": 0, "status": "Disabled"}

        def latch() -> None:
            reading = self.clock.read(self.now_ns() + round(self._random.uniform(0, 50 * MICROSECOND)))
            latched.update(ticks=reading.clock_ns // self.tick_ns, status=reading.status)

        def update_timer() -> None:
            self._timer_rate_hz = self._value("SyncFreeRunTimerTriggerRateAbs")

        old = self.family == "ace GigE"
        rate = Feature(read=lambda: SECOND / max(self._transfer_ns(), MILLISECOND))
        self.features["ResultingFrameRateAbs" if old else "ResultingFrameRate"] = rate
        self.features["GevTimestampControlLatch" if old else "TimestampLatch"] = Feature(Execute=latch)
        self.features["GevTimestampValue" if old else "TimestampLatchValue"] = Feature(
            read=partial(latched.get, "ticks")
        )
        if self.family == "ace USB":
            return
        prefix = "GevIEEE1588" if old else "Ptp"
        self.features |= {
            prefix if old else "PtpEnable": Feature(
                False, written=lambda on: self.clock.switch_ptp(on, self.now_ns())
            ),
            f"{prefix}DataSetLatch": Feature(Execute=latch),
            f"{prefix}StatusLatched" if old else "PtpStatus": Feature(read=partial(latched.get, "status")),
            f"{prefix}OffsetFromMaster": Feature(read=lambda: self.clock.offset_ns),
            "GevIEEE1588ParentClockId" if old else "PtpParentClockID": Feature(read=lambda: GRANDMASTER_ID),
            "GevTimestampTickFrequency": Feature(read=lambda: SECOND // self.tick_ns),
        }
        if old:
            self.features["SyncFreeRunTimerUpdate"] = Feature(Execute=update_timer)
