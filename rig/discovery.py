"""Finding cameras and serial ports, for setting a rig up. Nothing is searched unless the operator asks."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from serial.tools.list_ports import comports

from drivers.basler.camera import BaslerCamera, Frame
from drivers.basler.settings import CameraSettings, Layout, Trigger
from drivers.basler.transport import PylonTransport, Transport
from foundation.arrays import Pixels
from foundation.errors import DeviceError
from foundation.progress import Progress, no_progress
from rig.recordings.pixels import to_colour

PICTURE_S = 3.0


@dataclass(frozen=True)
class FoundCamera:
    transport: str
    serial: str
    model: str = ""
    layout: Layout | None = None
    picture: Pixels | None = None  # BGR
    problem: str = ""


def find_cameras(transports: Sequence[str], progress: Progress = no_progress) -> list[FoundCamera]:
    """Each with a picture, to tell it by. Searching `gige` broadcasts on every network of this computer."""
    progress("Searching", 0, 0)
    layers = {kind: PylonTransport(kind) for kind in transports}
    serials = [(kind, serial) for kind, layer in layers.items() for serial in layer.serials()]
    found = []
    for done, (kind, serial) in enumerate(serials):
        progress("Taking pictures", done, len(serials))
        try:
            found.append(_look_through(kind, layers[kind], serial))
        except DeviceError as error:
            found.append(FoundCamera(kind, serial, problem=str(error)))
    return found


def serial_ports() -> list[str]:
    return sorted(port.device for port in comports())


def _look_through(kind: str, transport: Transport, serial: str) -> FoundCamera:
    with closing(BaslerCamera(kind, transport, CameraSettings(serial), False, time.monotonic_ns)) as camera:
        camera.start(Trigger("software", 1))
        deadline_s, fired = time.monotonic() + PICTURE_S, False
        while not isinstance(frame := camera.retrieve(), Frame):
            if time.monotonic() > deadline_s:
                raise DeviceError(f"{camera.name} sent no picture. Check its packet size and the firewall.")
            if (not fired or frame is not None) and camera.ready_for_trigger():
                camera.trigger()
                fired = True
            time.sleep(0.01)
        picture = to_colour(frame.pixels, camera.layout.bayer, camera.layout.bits)
        return FoundCamera(kind, serial, camera.info["ModelName"], camera.layout, picture)
