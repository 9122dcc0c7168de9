"""The page that calibrates the cameras, and the projectors from a capture of their Gray codes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt5.QtGui import QShowEvent
from PyQt5.QtWidgets import QCheckBox, QStackedWidget, QWidget

from calibration.boards.boards import parse_board
from calibration.solving.models import MODELS
from foundation.progress import Progress
from rig.jobs.calibrate_cameras import CalibratedCameras, calibrate_cameras
from rig.jobs.calibrate_projectors import calibrate_projectors
from rig.recordings.recording import Recording
from rig.recordings.scenes import scene_shots
from ui.desktop.pages.calibrate.board_box import BoardBox
from ui.desktop.pages.calibrate.capturing import Capturing
from ui.desktop.pages.calibrate.result import ResultPanel
from ui.desktop.pages.calibrate.saving import Saving
from ui.desktop.pages.live.link import LiveLink
from ui.desktop.pages.replay.page import ReplayPage
from ui.desktop.shell import Shell
from ui.desktop.widgets.basics import button, choice, column, invitation, label, row, set_tip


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
        self.keep = QCheckBox("Keep the rest")
        self.keep.setChecked(True)
        set_tip(
            self.keep, "Keep the LiDAR, the IMU and the projectors where the source's calibration has them"
        )
        self.from_rig = button(
            "From the live rig", self.start_capture, "Start collecting views afresh; needs an open rig"
        )
        self.from_source = button(
            "From the replay", self._solve_replay, "Use the replay page's source, within its range"
        )
        self.capturing, self.result = (
            Capturing(shell, link, self._solve),
            ResultPanel(shell, self._solve, Saving(shell, link, replay, reopen_rig)),
        )
        self._stages = QStackedWidget()
        hint = "Describe your board above. Then collect views from an open rig, or use views or Gray codes in Replay."
        for stage in (invitation("Calibrate the cameras", hint), self.capturing, self.result):
            self._stages.addWidget(stage)
        self.more = button("More views", lambda: self._show(self.capturing), "Go back to collecting views")
        top = row(
            label("Board"),
            (self.board, 1),
            button("Print…", self._print, "Write this board as a PDF, to scale"),
            label("Model"),
            self.model,
            self.keep,
            None,
            self.more,
            self.from_rig,
            self.from_source,
        )
        self.setLayout(column(top, (self._stages, 1), margin=10, spacing=10))
        link.changed.connect(self._offer)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._offer()
        self.board.suit(self._link.state or self._replayed)

    def start_capture(self) -> None:
        self.capturing.start(self.board.chosen(self._link.state))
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

    @property
    def _replayed(self) -> Recording | None:
        return self._replay.info.recording if self._replay.info else None

    def _print(self) -> None:
        board = parse_board(self.board.currentText())
        if not (out := self._shell.choose_output("Save the board", "board.pdf")):
            return

        def work(_: Progress) -> str:
            from calibration.boards.printing import print_board

            width_mm, height_mm = print_board(board, out, overwrite=True).pattern_mm
            return (
                f"Wrote {out}. Print it at 100 %. Its pattern should measure {width_mm:g} x {height_mm:g} mm."
            )

        offer = "Open", lambda: self._shell.browse(out)
        self._shell.run("Drawing the board", work, lambda text: self._shell.notice.tell(text, "ok", offer))

    def _solve_replay(self) -> None:
        if (recording := self._replayed) is not None:
            self._solve(recording, self._replay.frames)

    def _solve(self, recording: Recording, frames: str | None = None) -> None:
        live = self.capturing.capture and recording.paths == (self.capturing.capture.folder,)
        source, model = self._link.state if live else recording, self.model.currentText()
        board = self.board.chosen(source)
        start = self.capturing.rig_calibration if live else recording.calibration
        start = self._replay.calibration if recording is self._replayed else start
        kept = (
            start
            if start and self.keep.isChecked() and start.sensors.keys() - recording.cameras.keys()
            else None
        )

        def work(progress: Progress) -> CalibratedCameras:
            if scene_shots(recording).poses:
                return calibrate_projectors(recording, board, start, progress=progress)
            return calibrate_cameras(recording, board, model, frames, None, progress, kept)

        self._shell.notice.hide()
        self._shell.run("Calibrating", work, partial(self._solved, recording))

    def _solved(self, recording: Recording, result: CalibratedCameras) -> None:
        self.result.present(recording, result)
        self._show(self.result)
