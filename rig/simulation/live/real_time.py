"""The simulated rig in real time. Its LiDAR and IMU send from a process of their own."""

import json
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from drivers.links import Link, SerialLink, UdpLink
from foundation.errors import DeviceError, InputError
from foundation.processes import python_module
from foundation.progress import Progress
from foundation.timescales import SECOND
from rig.recorder.hardware import Step
from rig.settings.rig_file import Rig
from rig.settings.sections import ImuSection, LidarSection
from rig.simulation.hardware import SimulatedHardware
from rig.simulation.live.loops import load_loop, render_loop
from rig.simulation.live.sender import LOOPBACK, Sender
from rig.simulation.scenario import Scenario, settings_of


def starting_now(rig: Rig) -> Scenario:
    """The scene starts on a whole second, as the board's poses change on its tenths."""
    wall_ns, host_ns, start = time.time_ns(), time.monotonic_ns(), settings_of(rig).start
    if start:
        return Scenario(rig, round(start.timestamp()) * SECOND, host_ns)
    return Scenario(rig, wall_ns - wall_ns % SECOND, host_ns - wall_ns % SECOND)


def sender_for(rig: Rig) -> Sender:
    """The LiDARs and IMUs alone, sending to the ports that the rig file names."""
    rig = replace(rig, cameras={})
    render_loop(rig)
    sender = Sender(starting_now(rig))
    ports = {name: lidar.port for name, lidar in rig.lidars.items()} | {
        n: imu.port for n, imu in rig.imus.items()
    }
    if 0 in ports.values():
        raise InputError(f"{rig.path} has `port = 0`, which leaves the port to the recorder. Give a number.")
    sender.ports = {name: port for name, port in ports.items() if port}
    return sender


class RealTimeHardware(SimulatedHardware):
    def __init__(self, rig: Rig, sender: subprocess.Popen[str]) -> None:
        self._sender = sender
        self._ask({"rig": rig.text, "path": str(rig.path.resolve())})
        super().__init__(starting_now(rig), load_loop(rig))
        start = {"start_utc_ns": self.scenario.start_utc_ns, "start_host_ns": self.scenario.start_host_ns}
        self._terminals = json.loads(self._ask(start))
        if rig.cameras and rig.lidars and settings_of(rig).scene == "street":
            self.caveat = (
                "Simulated in real time, where pictures and ranges repeat while the route goes on. For "
                "labels, or to place an IMU, record with `stereorig simulate OUT --rig RIG.toml`."
            )

    def open_lidar(self, name: str, section: LidarSection) -> list[Link]:
        return [self._listen("LiDAR", name, section.port)]

    def open_imu(self, name: str, section: ImuSection) -> Link:
        if name in self._terminals:
            return SerialLink(f"GPS/IMU {name}", self._terminals[name], section.baud)
        return self._listen("GPS/IMU", name, section.port or 0)

    def start(self, tasks: Mapping[str, Step]) -> None:
        super().start(self.with_stalls(tasks))

    def _listen(self, kind: str, name: str, port: int) -> Link:
        link = UdpLink(f"{kind} {name}", LOOPBACK, port)
        self._tell({name: link.port})
        return link

    def _tell(self, order: Mapping[str, object]) -> None:
        assert self._sender.stdin
        self._sender.stdin.write(json.dumps(order) + "\n")

    def _ask(self, order: Mapping[str, object]) -> str:
        assert self._sender.stdout
        self._tell(order)
        if not (answer := self._sender.stdout.readline()):
            raise DeviceError("The simulated sensors could not start.")
        return answer


@contextmanager
def real_time_hardware(rig: Rig, progress: Progress) -> Iterator[RealTimeHardware]:
    progress("Preparing the simulated sensors", 0, 1)
    # Ctrl-C does not reach it, so the sensors run on while the recorder finishes.
    with python_module(
        "rig.simulation.live.sender", stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=1
    ) as sender:
        try:
            hardware = RealTimeHardware(rig, sender)
            progress("Preparing the simulated sensors", 1, 1)
            yield hardware
        finally:
            sender.kill()
