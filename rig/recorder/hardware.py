"""All that the recorder needs of the outside world: time, threads, devices and the disk.

The simulated rig replaces parts of it, down to a virtual clock on which an hour passes in seconds.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from calibration.calibration import Calibration
from drivers.basler.transport import PylonTransport, Transport
from drivers.links import Link, SerialLink, UdpLink
from drivers.oxts import framing
from drivers.projector.pjlink import PjLink
from drivers.projector.windows import ProcessWindows, Windows
from drivers.velodyne import packets
from foundation.texts import decoded
from foundation.timescales import SECOND
from rig.settings.sections import ImuSection, LidarSection, ProjectorSection
from rig.storage.disk import Disk

Step = Callable[[], int]
"""Does what is due, without waiting, and gives the nanoseconds until it should be called again."""


class Hardware:
    caveat = ""  # why its recordings are not true to life, which every reader is told

    def __init__(self) -> None:
        self.disk = Disk()
        self.calibration: Calibration | None = None  # that it came with, for a rig file that names none
        # By task. A fault of our own in one of them is no reason to end a drive, so it is called again.
        self.crashes: deque[tuple[str, Exception]] = deque(maxlen=100)
        self._threads: list[threading.Thread] = []
        self._stopping = threading.Event()
        self._transports: dict[str, Transport] = {}

    def monotonic_ns(self) -> int:
        return time.monotonic_ns()

    def wall_ns(self) -> int:
        return time.time_ns()

    def usb_buffer_bytes(self) -> int | None:
        """What the kernel lets USB cameras use, if it sets a limit."""
        limit = Path("/sys/module/usbcore/parameters/usbfs_memory_mb")
        return (int(limit.read_text()) << 20 or None) if limit.exists() else None

    def transport(self, kind: str) -> Transport:
        if kind not in self._transports:
            self._transports[kind] = PylonTransport(kind)
        return self._transports[kind]

    def open_lidar(self, name: str, section: LidarSection) -> list[Link]:
        """The data port, then the port for position packets if the model may need one."""
        sizes = packets.PACKET_BYTES, packets.POSITION_PACKET_BYTES
        listen = partial(UdpLink, f"LiDAR {name}", section.address, sender=section.sender, sizes=sizes)
        links: list[Link] = [listen(section.port)]
        if section.port and section.position_port != section.port and "64E" not in (section.model or ""):
            try:
                links.append(listen(section.position_port))
            except BaseException:
                links[0].close()
                raise
        return links

    def open_imu(self, name: str, section: ImuSection) -> Link:
        if section.serial_port is not None:
            return SerialLink(f"GPS/IMU {name}", section.serial_port, section.baud)
        sizes = [framing.PACKET_BYTES]
        return UdpLink(f"GPS/IMU {name}", section.address, section.port or 0, section.sender, sizes)

    def open_windows(self) -> Windows:
        return ProcessWindows()

    def pjlink(self, name: str, section: ProjectorSection) -> PjLink | None:
        if section.pjlink is None:
            return None
        file = section.pjlink_password_file
        password = decoded(file.read_bytes()).strip("\n") if file else None
        return PjLink(name, section.pjlink, section.pjlink_port, password)

    def start(self, tasks: Mapping[str, Step]) -> None:
        """Each task has a thread, so that one device that hangs holds up no other."""
        self._stopping.clear()
        self._threads = [
            threading.Thread(target=self._repeat, args=[step], name=name, daemon=True)
            for name, step in tasks.items()
        ]
        for thread in self._threads:
            thread.start()

    def wait(self, duration_ns: int) -> None:
        """Let the tasks run."""
        time.sleep(duration_ns / SECOND)

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _repeat(self, step: Step) -> None:
        while not self._stopping.is_set():
            try:
                pause_ns = step()
            except Exception as error:
                self.crashes.append((threading.current_thread().name, error))
                pause_ns = SECOND
            time.sleep(min(max(pause_ns, 0) / SECOND, 0.2))
