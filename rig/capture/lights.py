"""The rig's projectors as one: their screens, gates, shutters and power."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Self

from drivers.projector.patterns import BLACK, Pattern
from drivers.projector.windows import Screen, find_screen
from foundation.errors import DeviceError
from foundation.progress import Progress
from foundation.timescales import SECOND
from rig.recorder.live_rig import LiveRig

_WARM_UP_S = 180


class Lights:
    def __init__(self, live: LiveRig) -> None:
        self._live, self.sections = live, live.rig.projectors
        links = {name: live.hardware.pjlink(name, section) for name, section in self.sections.items()}
        self.links = {name: link for name, link in links.items() if link}
        self.screens: dict[str, Screen] = {}
        self._shut: bool | None = None

    def __enter__(self) -> Self:
        self.windows = self._live.hardware.open_windows()
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(DeviceError):
            self.gate(())
        with suppress(DeviceError):
            if self._shut:
                self.shutters(closed=False)
        self.windows.close()

    def switch_on(self, progress: Progress) -> None:
        """Before the windows open, as a projector in standby may be no screen."""
        for waited_s in range(_WARM_UP_S):
            states = {name: link.power() for name, link in self.links.items()}
            if not (cold := [name for name, state in states.items() if state != "on"]):
                return
            for name in cold:
                if states[name] == "off":
                    self.links[name].switch(on=True)
            progress("Warming the projectors up", waited_s, _WARM_UP_S)
            self._live.hardware.wait(SECOND)
        raise DeviceError(
            f"Projector {cold[0]} is still {states[cold[0]]} after {_WARM_UP_S} s. Look at its panel."
        )

    def find_screens(self) -> None:
        connected = self.windows.screens()
        for name in self.sections:
            self.find_screen(name, connected)

    def find_screen(self, name: str, connected: Sequence[Screen]) -> None:
        section = self.sections[name]
        screen = find_screen(connected, section.screen, name)
        width, height = section.width or screen.width, section.height or screen.height
        if (width, height) != screen.size_px:
            raise DeviceError(
                f"Projector {name} has {width} x {height} pixels, but is mapped to {screen}. Check its "
                "`screen` against what `stereorig projectors` shows, and the display's resolution."
            )
        if screen.scale != 1:
            raise DeviceError(
                f"The desktop scales {screen} of {name}, which blurs patterns. Set it to 100 %."
            )
        if twins := [other for other, known in self.screens.items() if known == screen and other != name]:
            raise DeviceError(
                f"Projectors {twins[0]} and {name} are both mapped to {screen}. Give each its own."
            )
        self.screens[name] = screen

    def troubles(self) -> list[str]:
        """What the projectors say of themselves."""
        said = {name: link.troubles() for name, link in self.links.items()}
        return [f"Projector {name} reports: {', '.join(each)}." for name, each in said.items() if each]

    def show(self, patterns: Mapping[str, Pattern]) -> int:
        """The others go black. Gives the instant at which all was painted."""
        self.windows.show({screen.number: patterns.get(name, BLACK) for name, screen in self.screens.items()})
        self.gate([name for name, pattern in patterns.items() if pattern != BLACK])
        painted_ns = self._live.clock.now()
        self.check_connected()
        return painted_ns

    def check_connected(self) -> None:
        connected = self.windows.screens()
        for name, screen in self.screens.items():
            if screen not in connected:
                raise DeviceError(
                    f"Projector {name} was unplugged: {screen} is gone, or has changed. Check its cable."
                )

    def gate(self, lit: Sequence[str]) -> None:
        """Projectors may share a line, which then lets all of them shine if one is to."""
        tasks = {task.name: task for task in self._live.cameras}
        wanted = {(self.sections[name].gate_camera, self.sections[name].gate_line) for name in lit}
        for each in self.sections.values():
            if each.gate_camera:
                level = ((each.gate_camera, each.gate_line) in wanted) != each.gate_inverted
                tasks[each.gate_camera].set_output(each.gate_line, f"UserOutput{each.gate_output}", level)

    def shutters(self, closed: bool) -> None:
        """Projected black still gives some light."""
        if self.links and closed != self._shut:
            self._shut = None
            for link in self.links.values():
                link.shutter(closed)
            self._shut = closed
            self._live.hardware.wait(2 * SECOND)  # they fade
