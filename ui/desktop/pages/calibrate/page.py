"""The page that calibrates the cameras."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt5.QtGui import QShowEvent
from PyQt5.QtWidgets import QStackedWidget, QWidget

from calibration.solving.models import MODELS
from foundation.progress import Progress
from rig.jobs.calibrate_cameras import CalibratedCameras, calibrate_cameras
from rig.recordings.recording import Recording
from ui.desktop.pages.calibrate.board_box import BoardBox
from ui.desktop.pages.calibrate.capturing import Capturing
from ui.desktop.pages.calibrate.result import ResultPanel
from ui.desktop.pages.calibrate.saving import Saving
from ui.desktop.pages.live.link import LiveLink
from ui.desktop.pages.replay.page import ReplayPage
from ui.desktop.shell import Shell
from ui.desktop.widgets.basics import button, choice, column, invitation, label, row


class CalibratePage(QWidget):
    def __init__(
        self, shell: Shell, link: LiveLink, replay: ReplayPage, reopen_rig: Callable[[Path], object]
    ) -> None:
        super().__init__()
        self._shell, self._link, self._replay = shell, link, replay
        self.board = BoardBox(shell)
        self.model = choice(
            ["auto", *(model.name for model in MODELS)], "The lens model. auto chooses by cross-validation."
        )
        self.from_rig = button(
            "From the live rig", self.start_capture, "Start collecting views afresh; needs an open rig"
        )
        self.from_source = button(
            "From the replay", self._solve_replay, "Use the replay page's source, within its range"
        )
        self.capturing, self.result = (
            Capturing(shell, link, self._solve),
            ResultPanel(shell, self._solve, Saving(shell, link, reopen_rig)),
        )
        self._stages = QStackedWidget()
        hint = (
            "Describe your board above. Then collect views from an open rig, or use what is open in Replay."
        )
        for stage in (invitation("Calibrate the cameras", hint), self.capturing, self.result):
            self._stages.addWidget(stage)
        self.more = button("More views", lambda: self._show(self.capturing), "Go back to collecting views")
        top = row(
            label("Board"),
            (self.board, 1),
            label("Model"),
            self.model,
            None,
            self.more,
            self.from_rig,
            self.from_source,
        )
        self.setLayout(column(top, (self._stages, 1), margin=10, spacing=10))
        link.changed.connect(self._offer)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._offer()
        self.board.suit(self._link.state, self._replay.info)

    def start_capture(self) -> None:
        self.capturing.start(self.board.chosen())
        self._show(self.capturing)

    def _show(self, stage: QWidget) -> None:
        self._stages.setCurrentWidget(stage)
        stage.setFocus()
        self._offer()

    def _offer(self) -> None:
        live, info = self._link.state is not None, self._replay.info
        self.from_rig.setEnabled(live)
        self.from_source.setEnabled(info is not None and bool(info.recording.cameras))
        self.more.setVisible(
            live and self.capturing.capture is not None and self._stages.currentWidget() is self.result
        )

    def _solve_replay(self) -> None:
        if self._replay.info:
            self._solve(self._replay.info.recording, self._replay.frames)

    def _solve(self, recording: Recording, frames: str | None = None) -> None:
        board, model = self.board.chosen(), self.model.currentText()

        def work(progress: Progress) -> CalibratedCameras:
            return calibrate_cameras(recording, board, model, frames, None, progress)

        self._shell.notice.hide()
        self._shell.run("Calibrating", work, partial(self._solved, recording))

    def _solved(self, recording: Recording, result: CalibratedCameras) -> None:
        self.result.present(recording, result)
        self._show(self.result)
