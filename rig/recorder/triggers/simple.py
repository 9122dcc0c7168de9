"""The triggers that need no shared clock: a wired pulse, and software."""

from collections.abc import Sequence

from drivers.basler.settings import Trigger
from foundation.timescales import MILLISECOND, SECOND
from rig.recorder.intake import Intake
from rig.recorder.sensors.camera import CameraTask
from rig.settings.sections import TriggerSection
from rig.storage.stamps import TriggerStamp
from rig.sync.clocks import RigClock
from rig.sync.states import TriggerSource


class LineTrigger:
    def __init__(self, section: TriggerSection) -> None:
        self._wanted = Trigger("line", section.rate_hz, section.line, section.edge)

    def wanted(self, ptp_status: str | None) -> Trigger:
        return self._wanted

    def source_of(self, device_ns: int | None) -> TriggerSource:
        return TriggerSource.LINE

    def step(self) -> int:
        return SECOND


class SoftwareTrigger:
    """Fires each camera in turn, on the grid of the rig's clock."""

    def __init__(
        self, section: TriggerSection, cameras: Sequence[CameraTask], clock: RigClock, intake: Intake
    ) -> None:
        self._wanted = Trigger("software", section.rate_hz)
        self._cameras, self._clock, self._intake, self._period_ns = cameras, clock, intake, section.period_ns
        # The emulator plays its next file at each trigger, so none may be spent before the recording.
        self._plays_files = any(camera.section.images for camera in cameras) and not intake.previewing
        self._due_ns = clock.next_tick(clock.now(), self._period_ns)

    def wanted(self, ptp_status: str | None) -> Trigger:
        return self._wanted

    def source_of(self, device_ns: int | None) -> TriggerSource:
        return TriggerSource.SOFTWARE

    def step(self) -> int:
        now_ns = self._clock.now()
        if now_ns < self._due_ns:
            return self._due_ns - now_ns
        if not self._plays_files or self._intake.start_ns <= self._due_ns < self._intake.end_ns:
            # Much later, its frames would be too close to the next trigger's to be told from them.
            timely = now_ns - self._due_ns < self._period_ns // 2
            if timely and any(camera.holds_up_trigger() for camera in self._cameras):
                return 2 * MILLISECOND
            if timely:
                for camera in self._cameras:
                    camera.fire(now_ns)
            else:
                self._intake.report(
                    "skipped", "", "A trigger was skipped: the computer or a camera was busy."
                )
            self._intake.add_trigger(
                TriggerStamp(now_ns if timely else self._due_ns, TriggerSource.SOFTWARE, timely)
            )
        self._due_ns = self._clock.next_tick(self._due_ns + self._period_ns * 3 // 4, self._period_ns)
        return self._due_ns - self._clock.now()
