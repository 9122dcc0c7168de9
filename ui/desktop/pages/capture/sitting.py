"""An open capture, which the window's threads use one at a time."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from foundation.arrays import Pixels
from foundation.errors import Cancelled, DeviceError, StereorigError
from foundation.progress import Progress
from rig.capture.judging.review import Review
from rig.capture.steps import Capture
from rig.live import open_capture
from rig.recordings.scenes import Mode
from ui.desktop.views.developing import Picture, halvings

Step = Callable[[Capture, Progress], Review | None]


@dataclass(frozen=True)
class State:
    """Read between steps, so that the interface thread never meets a capture that is changing."""

    mode: Mode
    lightings: list[str]
    planned: list[str]
    reviewed: bool
    painted: bool
    textures: int
    complete: bool
    exposure_us: float
    contents: str
    verdict: str


class Sitting:
    def __init__(self, rig: Path, out: Path, mode: Mode, force: bool, progress: Progress) -> None:
        self._stack, self._lock = ExitStack(), threading.RLock()
        self._capture = self._stack.enter_context(
            open_capture(rig, out, mode, force=force, progress=progress)
        )
        self.path, self.findings, self.is_open = out, self._capture.findings, True
        self.state = self._state()

    def do(self, step: Step, progress: Progress) -> Review | None:
        """A device's fault ends the capture."""
        with self._lock:
            try:
                return step(self._capture, progress)
            except Cancelled:
                raise StereorigError("Cancelled. What was shot is kept.") from None
            except DeviceError:
                self.is_open = False
                with self._stack:
                    raise
            finally:
                self.state = self._state()

    def preview(self) -> dict[str, Picture | str]:
        with self._lock:
            if not self.is_open:
                return {}
            try:
                images = self._capture.preview().images
            except DeviceError as error:
                return dict.fromkeys(self._capture.rig.cameras, str(error))
        return {name: picture(image.colour()) for name, image in images.items()}

    def close(self) -> None:
        with self._lock:
            self.is_open = False
            self._stack.close()

    def _state(self) -> State:
        capture = self._capture
        return State(
            capture.mode,
            capture.lightings,
            list(capture.rig.capture.lightings),
            capture.reviewed,
            capture.painted,
            capture.textures,
            capture.complete,
            capture.exposure_us,
            capture.contents,
            capture.verdict,
        )


def picture(colour: Pixels) -> Picture:
    return Picture(halvings(colour), colour)
