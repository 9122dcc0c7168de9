"""The projectors' windows, which a Qt process of their own draws. Orders and answers are lines of JSON."""

import json
import queue
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, Protocol

from drivers.projector.patterns import Pattern
from foundation.errors import DeviceError
from foundation.processes import python_module

_PROCESS = "ui.desktop.projection"
_PATIENCE_S = 60.0


@dataclass(frozen=True)
class Screen:
    number: int  # its place in the first list; it keeps that when another is unplugged
    name: str
    serial: str
    width: int  # in the display's own pixels
    height: int
    scale: float = 1.0  # of the desktop; any other would resample a pattern

    @property
    def size_px(self) -> tuple[int, int]:
        return self.width, self.height

    def __str__(self) -> str:
        return f"screen {self.number} ({self.name}, {self.width} x {self.height})"


class Windows(Protocol):
    def screens(self) -> list[Screen]:
        """Those that are connected now."""

    def show(self, patterns: Mapping[int, Pattern | str]) -> None:
        """By screen number, a pattern or a caption. Returns once all are painted, which is before they are lit."""

    def close(self) -> None: ...


def find_screen(screens: Sequence[Screen], wanted: str, projector: str) -> Screen:
    """By its number, serial or name. The number comes first, since many displays give 0 or 1 as their serial."""
    found = [screen for screen in screens if wanted == str(screen.number)] or [
        screen
        for screen in screens
        if wanted.casefold() in {screen.name.casefold(), screen.serial.casefold()}
    ]
    if len(found) == 1:
        return found[0]
    trouble = f"could be any of {len(found)}" if found else "is not connected"
    raise DeviceError(
        f"Projector {projector}: its screen {wanted} {trouble}. There are {', '.join(map(str, screens))}. "
        "Check its cable, and its `screen` against what `stereorig projectors` shows."
    )


class ProcessWindows:
    """The process ends when its input closes, so it cannot outlive ours."""

    def __init__(self) -> None:
        self._process = python_module(_PROCESS, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=1)
        self._answers: queue.SimpleQueue[str] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def screens(self) -> list[Screen]:
        return [Screen(**screen) for screen in self._ask({})["screens"]]

    def show(self, patterns: Mapping[int, Pattern | str]) -> None:
        self._ask(
            {number: each if isinstance(each, str) else asdict(each) for number, each in patterns.items()}
        )

    def close(self) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        self._process.kill()
        self._process.wait()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if line.startswith("{"):  # graphics drivers talk too
                    self._answers.put(line)
        self._answers.put("")

    def _ask(self, order: Mapping[int, object]) -> dict[str, Any]:
        assert self._process.stdin
        with suppress(OSError):  # its last words say why
            self._process.stdin.write(json.dumps(order) + "\n")
        try:
            line = self._answers.get(timeout=_PATIENCE_S)
        except queue.Empty:
            self._process.kill()  # a late answer would be taken for that of the next order
            line = ""
        if not line:
            self._answers.put("")
            raise DeviceError("The projectors' windows were closed, or their display hangs. Start again.")
        answer = json.loads(line)
        if "error" in answer:
            raise DeviceError(answer["error"])
        return answer
