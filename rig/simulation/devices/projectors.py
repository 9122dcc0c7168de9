"""Simulated projectors: their screens, how late each follows its own, and their faults."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from drivers.projector.patterns import BLACK, WHITE, Pattern
from drivers.projector.pjlink import PjLink
from drivers.projector.windows import Screen
from foundation.timescales import MILLISECOND, SECOND
from rig.settings.rig_file import Rig
from rig.simulation.devices.camera import CameraBody
from rig.simulation.scenario import Scenario

_MONITOR = Screen(0, "eDP-1", "", 1920, 1200)
_DESKTOP = Pattern("tag", 999)  # what a screen with no window of ours shows
_WARM_UP_NS = 5 * SECOND


def projector_sizes(rig: Rig) -> dict[str, tuple[int, int]]:
    return {name: (each.width or 1280, each.height or 800) for name, each in rig.projectors.items()}


@dataclass
class _Panel:
    """What PJLink sets."""

    on_from_ns: int | None = None
    shut: bool = False


@dataclass(frozen=True)
class _SimulatedLink(PjLink):
    """Its commands go straight to the projector, and never to a socket."""

    panel: _Panel = field(default_factory=_Panel)
    now_ns: Callable[[], int] = int

    def _command(self, command: str, parameter: str) -> str:
        panel = self.panel
        if (command, parameter) == ("POWR", "?"):
            return "0" if panel.on_from_ns is None else "3" if self.now_ns() < panel.on_from_ns else "1"
        if command == "POWR":
            panel.on_from_ns = self.now_ns() + _WARM_UP_NS if parameter == "1" else None
        if command == "AVMT":
            panel.shut = parameter.endswith("1")
        return "000000" if command == "ERST" else "OK"


class SimulatedProjectors:
    """Screen 0 is the operator's monitor. The projectors are plugged into 1, 2 and so on, in the file's order."""

    def __init__(
        self, scenario: Scenario, bodies: Mapping[str, CameraBody], now_ns: Callable[[], int]
    ) -> None:
        self._scenario, self._bodies, self._now_ns = scenario, bodies, now_ns
        self._sections = scenario.rig.projectors
        self._screens = {
            name: Screen(number, f"DP-{number}", "", *size)
            for number, (name, size) in enumerate(projector_sizes(scenario.rig).items(), start=1)
        }
        self.latencies_ns = {
            name: round(scenario.random(f"projector {name}").uniform(30, 150) * MILLISECOND)
            for name in self._screens
        }
        self._panels = {name: _Panel(None if each.pjlink else 0) for name, each in self._sections.items()}
        self._painted: list[tuple[int, dict[int, Pattern]]] = [(-SECOND, {})]  # with when it is all lit

    def link(self, name: str) -> PjLink:
        return _SimulatedLink(name, "simulated", panel=self._panels[name], now_ns=self._now_ns)

    def screens(self) -> list[Screen]:
        gone = [name for name in self._screens if self._scenario.fault_at(self._now_ns(), name, "unplugged")]
        return [_MONITOR, *(screen for name, screen in self._screens.items() if name not in gone)]

    def show(self, patterns: Mapping[int, Pattern | str]) -> None:
        """All change together, when the slowest would: a frame in between is no use, and is slow to render."""
        before = self._painted[-1][1]
        after = before | {
            number: WHITE if isinstance(each, str) else each for number, each in patterns.items()
        }
        changed = [name for name, s in self._screens.items() if before.get(s.number) != after.get(s.number)]
        latency_ns = max((self.latencies_ns[name] for name in changed), default=0)
        self._painted.append((max(self._now_ns() + latency_ns, self._painted[-1][0]), after))

    def close(self) -> None:
        self._painted.append((max(self._now_ns(), self._painted[-1][0]), {}))

    def shining(self, true_ns: int) -> dict[str, Pattern]:
        return {name: self._pattern(name, true_ns) for name in self._screens if self._shines(name, true_ns)}

    def _shines(self, name: str, true_ns: int) -> bool:
        section, panel = self._sections[name], self._panels[name]
        body = self._bodies.get(section.gate_camera or "")
        return not (
            panel.on_from_ns is None
            or true_ns < panel.on_from_ns
            or panel.shut
            or (body and body.line_level(section.gate_line) == section.gate_inverted)
            or self._scenario.fault_at(true_ns, name, "unplugged", "dark")
        )

    def _pattern(self, name: str, true_ns: int) -> Pattern:
        numbers = [screen.number for screen in self._screens.values()]
        number = self._screens[name].number
        if frozen := self._scenario.fault_at(true_ns, name, "frozen"):
            true_ns = round(frozen.start_s * SECOND)
        for place, other in enumerate(self._screens):
            pair = {numbers[place], numbers[(place + 1) % len(numbers)]}
            if number in pair and self._scenario.fault_at(true_ns, other, "swapped"):  # with the next
                number = sum(pair) - number
        if self._scenario.fault_at(true_ns, name, "wrong-screen"):
            return _DESKTOP
        return next(each for lit_ns, each in reversed(self._painted) if lit_ns <= true_ns).get(number, BLACK)
