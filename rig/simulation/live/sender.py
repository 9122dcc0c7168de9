"""Sending the simulated LiDAR's and IMU's packets in real time, over loopback UDP and pseudo-terminals.

Run as a module, it serves a recorder in another process: each line of its input is an order in JSON, and the
end of its input, however the recorder ends, stops it.
"""

import json
import os
import socket
import sys
import threading
import time
import tty
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from foundation.timescales import MILLISECOND
from rig.settings.rig_file import parse_rig
from rig.simulation.hardware import wires
from rig.simulation.live.loops import load_loop, render_loop
from rig.simulation.scenario import Scenario

LOOPBACK = "127.0.0.1"


class Sender:
    def __init__(self, scenario: Scenario) -> None:
        self.ports: dict[str, int] = {}
        self.terminals: dict[str, str] = {}  # the path of each serial IMU's port
        self._scenario = scenario
        self._wires = wires(scenario, load_loop(scenario.rig), 50 * MILLISECOND)
        self._masters: dict[str, int] = {}
        for name, imu in scenario.rig.imus.items():
            if imu.serial_port is not None:
                self._masters[name], far_end = os.openpty()
                tty.setraw(far_end)
                os.set_blocking(self._masters[name], False)
                self.terminals[name] = os.ttyname(far_end)

    def run(self, finished: Callable[[], bool]) -> None:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
            while not finished():
                for name, wire in self._wires.items():
                    payloads, _ = wire.arrived(self._scenario.true_ns(time.monotonic_ns()))
                    if name in self._masters and payloads:
                        with suppress(BlockingIOError):  # nobody is reading
                            os.write(self._masters[name], b"".join(payloads))
                    elif name in self.ports:
                        for payload in payloads:
                            udp.sendto(payload, (LOOPBACK, self.ports[name]))
                time.sleep(0.001)


def _serve() -> None:
    order = json.loads(input())
    rig = parse_rig(order["rig"], Path(order["path"]))
    render_loop(rig)
    print(flush=True)
    sender = Sender(Scenario(rig, **json.loads(input())))
    print(json.dumps(sender.terminals), flush=True)
    threading.Thread(target=sender.run, args=[lambda: False], daemon=True).start()
    for line in sys.stdin:
        sender.ports |= json.loads(line)


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):
        _serve()
