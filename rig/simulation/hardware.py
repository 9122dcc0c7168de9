"""What the real-time and the virtual simulated rig share: their cameras, and the host's own faults."""

from collections.abc import Callable, Mapping

from drivers.basler.transport import Transport
from drivers.projector.pjlink import PjLink
from drivers.projector.windows import Windows
from foundation.timescales import MILLISECOND, SECOND
from rig.recorder.hardware import Hardware, Step
from rig.settings.sections import FaultKind, ProjectorSection
from rig.simulation.devices.camera import CameraBody, Shot
from rig.simulation.devices.oxts import SimulatedOxts
from rig.simulation.devices.projectors import SimulatedProjectors
from rig.simulation.devices.pylon_stand_in import SimulatedTransport
from rig.simulation.devices.velodyne import SimulatedVelodyne
from rig.simulation.devices.wire import Wire
from rig.simulation.footage import Footage
from rig.simulation.scenario import Scenario, layouts

_STALLS: dict[str, FaultKind] = {"write": "slow-disk", "trigger": "busy"}


def wires(scenario: Scenario, footage: Footage, block_ns: int) -> dict[str, Wire]:
    """Each LiDAR's and IMU's."""
    sources = {name: SimulatedVelodyne(scenario, name, footage).packets for name in scenario.rig.lidars}
    sources |= {name: SimulatedOxts(scenario, name).packets for name in scenario.rig.imus}
    return {name: Wire(scenario, name, source, block_ns) for name, source in sources.items()}


class SimulatedHardware(Hardware):
    def __init__(self, scenario: Scenario, footage: Footage) -> None:
        super().__init__()
        self.scenario, self.footage = scenario, footage
        self.on_exposure: Callable[[str, Shot], None] = lambda camera, shot: None
        self.bodies = {
            name: CameraBody(
                scenario, name, self.true_ns, lambda camera, shot: self.on_exposure(camera, shot)
            )
            for name in layouts(scenario.rig)
        }
        self.projectors = SimulatedProjectors(scenario, self.bodies, self.true_ns)

    def true_ns(self) -> int:
        return self.scenario.true_ns(self.monotonic_ns())

    def wall_ns(self) -> int:
        scenario, true_ns = self.scenario, self.true_ns()
        steps_s = sum(f.amount_s for f in scenario.faults(None, "host-step") if true_ns >= f.start_s * SECOND)
        elapsed_ns = self.monotonic_ns() - scenario.start_host_ns
        return scenario.start_utc_ns + elapsed_ns + round((scenario.settings.host_error_s + steps_s) * SECOND)

    def usb_buffer_bytes(self) -> int | None:
        return None

    def transport(self, kind: str) -> Transport:
        """Only pylon's emulator is ever real, so a simulated rig cannot reach a network."""
        if kind == "emulator":
            return super().transport(kind)
        return SimulatedTransport(list(self.bodies.values()), lambda *shot: self.footage.photograph(*shot))

    def open_windows(self) -> Windows:
        return self.projectors

    def pjlink(self, name: str, section: ProjectorSection) -> PjLink | None:
        return self.projectors.link(name) if section.pjlink else None

    def with_stalls(self, tasks: Mapping[str, Step]) -> dict[str, Step]:
        def stalled(step: Step, kind: FaultKind) -> Step:
            return lambda: MILLISECOND if self.scenario.fault_at(self.true_ns(), None, kind) else step()

        return {
            name: stalled(step, _STALLS[name]) if name in _STALLS else step for name, step in tasks.items()
        }
