"""The window's link to a recorder. A thread asks for its state and previews, and the newest reach the pages."""

import threading
import time
from contextlib import closing

from PyQt5.QtCore import QObject, pyqtSignal

from calibration.calibration import Calibration
from rig.recordings.recording import Recording
from rig.remote.client import Recorder
from rig.remote.state import State
from ui.desktop.work import Courier

POLL_S = 0.025


class LiveLink(QObject):
    changed = pyqtSignal()  # `state`, which is None while there is no recorder
    previewed = pyqtSignal(object)  # a Recording of one frame set
    lost = pyqtSignal(object)  # with the last State

    def __init__(self, courier: Courier) -> None:
        super().__init__()
        self.state: State | None = None
        self.recorder: Recorder | None = None
        self.viewers: set[object] = set()  # previews are fetched only while a page shows them
        self.calibration: Calibration | None = None  # to show with, in place of the rig's
        self._courier = courier
        self._thread: threading.Thread | None = None

    def attach(self, recorder: Recorder, calibration: Calibration | None = None) -> None:
        self.detach()
        self.recorder, self.state, self.calibration = recorder, recorder.state, calibration
        self._thread = threading.Thread(target=self._follow, args=[recorder], daemon=True)
        self._thread.start()
        self.changed.emit()

    def detach(self) -> None:
        """Orders already given still go out."""
        self.recorder = self.state = None
        if self._thread:
            self._thread.join(1)
        self.changed.emit()

    def order(self, do: str, **details: object) -> None:
        if self.recorder:
            self.recorder.order(do, **details)

    def _follow(self, recorder: Recorder) -> None:
        taken = threading.Event()
        taken.set()
        try:
            with closing(recorder):
                while self.recorder is recorder:
                    # Nothing more is fetched until the window has taken the last, so nothing piles up.
                    if taken.wait(POLL_S):
                        taken.clear()
                        self._courier.post(self._deliver, recorder, *recorder.poll(bool(self.viewers)), taken)
                        time.sleep(POLL_S)
                recorder.poll(preview=False)
        except OSError, ValueError:
            self._courier.post(self._lose, recorder)

    def _deliver(
        self, recorder: Recorder, state: State, preview: Recording | None, taken: threading.Event
    ) -> None:
        taken.set()
        if recorder is self.recorder:
            if state != self.state:
                self.state = state
                self.changed.emit()
            if preview is not None:
                self.previewed.emit(preview)

    def _lose(self, recorder: Recorder) -> None:
        if recorder is self.recorder:
            self.detach()
            self.lost.emit(recorder.state)
