"""Showing which screen is which projector."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from drivers.projector.windows import Screen
from foundation.errors import DeviceError
from foundation.progress import Progress
from rig.capture.lights import Lights
from rig.capture.opening import checked
from rig.recorder.hardware import Hardware
from rig.recorder.live_rig import LiveRig
from rig.settings.rig_file import Rig


@dataclass(frozen=True)
class Identified:
    screens: dict[Screen, str]  # with the projector that the rig file maps to each, if any
    problems: list[str]


@contextmanager
def identified(hardware: Hardware, rig: Rig, progress: Progress) -> Iterator[Identified]:
    """Only the cameras that gate a projector are opened."""
    gating = {section.gate_camera for section in rig.projectors.values()}
    cameras = {name: section for name, section in rig.cameras.items() if name in gating}
    with LiveRig(replace(rig, cameras=cameras, lidars={}, imus={}), hardware, previewing=True) as live:
        if cameras:
            checked(live, True, progress)
        (lights := Lights(live)).switch_on(progress)
        with lights:
            connected, problems = lights.windows.screens(), []
            for name in rig.projectors:
                try:
                    lights.find_screen(name, connected)
                except DeviceError as error:  # finding out is what this is for
                    problems.append(str(error))
            screens = dict.fromkeys(connected, "") | {screen: name for name, screen in lights.screens.items()}
            lights.shutters(closed=False)
            lights.gate(list(rig.projectors))
            lights.windows.show({screen.number: _caption(screen, name) for screen, name in screens.items()})
            yield Identified(screens, problems + lights.troubles())


def _caption(screen: Screen, projector: str) -> str:
    return f"screen {screen.number}\n{screen.name}\n{screen.width} x {screen.height}\n{projector}"
