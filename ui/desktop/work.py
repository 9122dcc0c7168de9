"""Work that runs off the interface thread, and comes back to it."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from PyQt5.QtCore import QObject, Qt, pyqtSignal

from foundation.errors import Cancelled
from foundation.progress import Progress

Failed = Callable[[BaseException], None]


class Courier(QObject):
    """Calls functions on the interface thread, until it is closed."""

    _posted = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self.closed = False
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)  # type: ignore[call-arg]

    def post(self, function: Callable[..., object], *arguments: object) -> None:
        if not self.closed:
            self._posted.emit(partial(function, *arguments))

    def _call(self, function: Callable[[], object]) -> None:
        if not self.closed:
            function()


class Job:
    """One of the functions that the commands call, with its progress and a way to cancel it."""

    def __init__[Result](
        self,
        courier: Courier,
        work: Callable[[Progress], Result],
        done: Callable[[Result], object],
        failed: Failed,
    ) -> None:
        self.step = "", 0, 0
        self._cancelled = False
        self.thread = threading.Thread(target=self._run, args=[courier, work, done, failed], daemon=True)
        self.thread.start()

    def cancel(self) -> None:
        self._cancelled = True

    def _progress(self, stage: str, done: int, total: int) -> None:
        if self._cancelled:
            raise Cancelled("Cancelled.")
        self.step = stage, done, total

    def _run(
        self, courier: Courier, work: Callable[[Progress], Any], done: Callable[[Any], object], failed: Failed
    ) -> None:
        try:
            courier.post(done, work(self._progress))
        except Exception as error:
            courier.post(failed, error)


class Newest:
    """Does the newest piece of work asked for and drops the rest, so that a view never lags behind."""

    def __init__(self, courier: Courier, failed: Failed) -> None:
        self._courier, self._failed = courier, failed
        self._waiting: tuple[Callable[[], Any], Callable[[Any], object]] | None = None
        self.busy = False

    def submit[Result](self, work: Callable[[], Result], done: Callable[[Result], object]) -> None:
        """From the interface thread."""
        self._waiting = work, done
        self._start()

    def _start(self) -> None:
        if self._waiting and not self.busy:
            (work, done), self._waiting, self.busy = self._waiting, None, True
            Job(self._courier, lambda _: work(), partial(self._end, done), partial(self._end, self._failed))

    def _end(self, receiver: Callable[[Any], object], value: object) -> None:
        self.busy = False
        self._start()
        receiver(value)
