"""The simulated rig on a virtual clock: the recorder's tasks take turns, and time passes only between them."""

import heapq
from collections.abc import Callable, Mapping
from datetime import UTC, datetime

import numpy as np

from drivers.links import Arrivals, Link
from foundation.errors import DeviceError
from foundation.timescales import MICROSECOND, MILLISECOND, SECOND
from rig.recorder.hardware import Step
from rig.settings.rig_file import Rig
from rig.settings.sections import ImuSection, LidarSection
from rig.simulation.footage import Footage
from rig.simulation.hardware import SimulatedHardware, wires
from rig.simulation.scenario import Scenario, settings_of
from rig.storage.disk import Disk

DEFAULT_START = datetime(2025, 6, 2, 9, 30, tzinfo=UTC)
BOOTED_NS = 5000 * SECOND
WAKE_JITTER_NS = 150 * MICROSECOND


class _UnsyncedDisk(Disk):
    def sync(self, descriptor: int) -> None:
        """A simulation can be run again, and would spend its time waiting here."""


class _VirtualLink:
    def __init__(self, receive: Callable[[], Arrivals]) -> None:
        self.receive = receive

    def close(self) -> None:
        """There is nothing to give back."""


class VirtualHardware(SimulatedHardware):
    def __init__(self, rig: Rig, footage: Footage) -> None:
        start_utc_ns = round((settings_of(rig).start or DEFAULT_START).timestamp() * 1000) * MILLISECOND
        self._now_ns = BOOTED_NS
        super().__init__(Scenario(rig, start_utc_ns, BOOTED_NS), footage)
        self.disk = _UnsyncedDisk()
        self._wires = wires(self.scenario, footage, 250 * MILLISECOND)
        self._due: list[tuple[int, str, Step]] = []
        self._random = self.scenario.random("scheduler")

    def monotonic_ns(self) -> int:
        return self._now_ns

    def open_lidar(self, name: str, section: LidarSection) -> list[Link]:
        return [_VirtualLink(lambda: self._datagrams(name))]

    def open_imu(self, name: str, section: ImuSection) -> Link:
        if section.serial_port is None:
            return _VirtualLink(lambda: self._datagrams(name))
        self._serial_bytes(name)
        return _VirtualLink(lambda: self._serial_bytes(name))

    def start(self, tasks: Mapping[str, Step]) -> None:
        self._due = sorted((self._now_ns, name, step) for name, step in self.with_stalls(tasks).items())

    def wait(self, duration_ns: int) -> None:
        end_ns = self._now_ns + duration_ns
        while self._due and self._due[0][0] <= end_ns:
            self._now_ns, name, step = self._due[0]
            pause_ns = max(step(), 0) + 1 + int(self._random.exponential(WAKE_JITTER_NS))
            heapq.heapreplace(self._due, (self._now_ns + pause_ns, name, step))
        self._now_ns = end_ns

    def stop(self) -> None:
        self._due = []

    def _datagrams(self, name: str) -> Arrivals:
        payloads, true_ns = self._wires[name].arrived(self.true_ns())
        return Arrivals(payloads, self.scenario.host_ns(np.array(true_ns, np.int64)).tolist())

    def _serial_bytes(self, name: str) -> Arrivals:
        payloads, _ = self._wires[name].arrived(self.true_ns())
        if self.scenario.fault_at(self.true_ns(), name, "unplugged"):
            raise DeviceError(f"GPS/IMU {name}: its simulated serial port was unplugged. End that fault.")
        return Arrivals([b"".join(payloads)], [self._now_ns]) if payloads else Arrivals([], [])
