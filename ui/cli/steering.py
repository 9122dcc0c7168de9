"""A recording's terminal: the status line, and the signals and keys that stop it or drop a marker."""

import os
import queue
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

from rig.recorder.controls import Controls, Status
from ui.cli.console import plain

PLAIN_EVERY_S = 10  # in a log, where a line cannot be overwritten
MOST_WAITING_LINES = 1000


class StatusLine:
    """A terminal that has hung up or stalled must neither end the recording nor keep it from ending."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._printed_s = -float("inf")
        self._waiting: queue.Queue[str | None] = queue.Queue(MOST_WAITING_LINES)
        self._printer = threading.Thread(target=self._print, daemon=True)

    def __enter__(self) -> Self:
        self._printer.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._clear()
        self._waiting.put(None)
        self._printer.join()

    def progress(self, stage: str, done: int, total: int) -> None:
        self._show(f"{stage}...")

    def update(self, status: Status) -> None:
        for event in status.events:
            label = "FAULT" if event.fault else "marker" if event.kind == "marker" else "note"
            self.note(f"{label:8}{event.text}")
        self._show(str(status))

    def note(self, text: str) -> None:
        self._clear()
        self._write(plain(text) + "\n")
        self._printed_s = -float("inf")

    def _clear(self) -> None:
        self._write("\r\x1b[K" if self._terminal else "")

    def _show(self, text: str) -> None:
        if self._terminal:
            self._write(f"\r{plain(text)[: shutil.get_terminal_size().columns - 1]}\x1b[K")
        elif time.monotonic() - self._printed_s >= PLAIN_EVERY_S:
            self._printed_s = time.monotonic()
            self._write(plain(text) + "\n")

    def _write(self, text: str) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait(text)

    def _print(self) -> None:
        for text in iter(self._waiting.get, None):
            with suppress(OSError):
                os.write(2, text.encode(errors="replace"))


@contextmanager
def steered(controls: Controls) -> Iterator[None]:
    # Under nohup, a hang-up is to be ignored.
    stops = [
        signal.SIGINT,
        signal.SIGTERM,
        *[signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN),
    ]
    before = {number: signal.signal(number, lambda *_: controls.stop()) for number in stops}
    before[signal.SIGUSR1] = signal.signal(signal.SIGUSR1, lambda *_: controls.mark())
    # Reading the terminal from the background, or Ctrl-Z, would suspend the recorder and lose frames.
    before |= {number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGTTIN, signal.SIGTSTP)}
    if os.isatty(0):
        threading.Thread(target=_read_markers, args=[controls], daemon=True).start()
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _read_markers(controls: Controls) -> None:
    with suppress(OSError):
        while line := os.read(0, 4096):
            controls.mark(line.decode(errors="replace"))
