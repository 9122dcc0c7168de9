"""The page that calibrates the cameras."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt5.QtGui import QShowEvent
from PyQt5.QtWidgets import QComboBox, QStackedWidget, QWidget

from calibration.boards.boards import Board, parse_board
from calibration.solving.models import MODELS
from foundation.progress import Progress
from rig.jobs.calibrate_cameras import CalibratedCameras, calibrate_cameras
from rig.recordings.recording import Recording
from rig.settings.editing import RigDraft
from rig.settings.rig_file import read_rig_text
from rig.simulation.world.mounts import BOARD_SPEC
from ui.desktop.pages.calibrate.capturing import Capturing
from ui.desktop.pages.calibrate.result import ResultPanel
from ui.desktop.pages.live.link import LiveLink
from ui.desktop.pages.replay.page import ReplayPage
from ui.desktop.shell import Shell
from ui.desktop.widgets.basics import button, choice, column, invitation, label, row, set_tip

BOARDS = (
    "chessboard:9x6:25mm",
    "charuco:8x11:24mm:18.75mm:4X4_1000",
    "aprilgrid:6x6:88mm:0.3",
    "circles:5x6:10mm",
    "acircles:4x11:10mm",
)


class CalibratePage(QWidget):
    def __init__(
        self, shell: Shell, link: LiveLink, replay: ReplayPage, reopen_rig: Callable[[Path], object]
    ) -> None:
        super().__init__()
        self._shell, self._link, self._replay, self._reopen_rig = shell, link, replay, reopen_rig
        self.board = QComboBox()
        self.board.setEditable(True)
        self.board.addItems(BOARDS)
        self.board.setCurrentText(shell.settings.value("board", BOARDS[0], str))
        set_tip(self.board, "A chessboard counts inner corners. Give the size that you measure on the print.")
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
            ResultPanel(shell, self._solve, self._saved),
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
        state, info = self._link.state, self._replay.info
        if (state and state.simulated) or (
            info and info.recording.journal and info.recording.journal.manifest.simulated
        ):
            self.board.setCurrentText(BOARD_SPEC)

    def start_capture(self) -> None:
        self.capturing.start(self._chosen_board())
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

    def _chosen_board(self) -> Board:
        board = parse_board(text := self.board.currentText())
        if text != BOARD_SPEC:  # the simulated board's size must not pass for that of a real one
            self._shell.settings.setValue("board", text)
        return board

    def _solve_replay(self) -> None:
        if self._replay.info:
            self._solve(self._replay.info.recording, self._replay.frames)

    def _solve(self, recording: Recording, frames: str | None = None) -> None:
        board, model = self._chosen_board(), self.model.currentText()

        def work(progress: Progress) -> CalibratedCameras:
            return calibrate_cameras(recording, board, model, frames, None, progress)

        self._shell.notice.hide()
        self._shell.run("Calibrating", work, partial(self._solved, recording))

    def _solved(self, recording: Recording, result: CalibratedCameras) -> None:
        self.result.present(recording, result)
        self._show(self.result)

    def _saved(self, path: Path) -> None:
        state = self._link.state
        if state and not state.recording:
            self._shell.notice.tell(
                f"Wrote {path}.",
                "ok",
                ("Use it in the open rig", partial(self._adopt, Path(state.rig_path), path)),
            )

    def _adopt(self, rig: Path, calibration: Path) -> None:
        draft = RigDraft(read_rig_text(rig))
        beside = calibration.is_relative_to(rig.parent)
        draft.set("calibration", value=str(calibration.relative_to(rig.parent) if beside else calibration))
        draft.save(rig)
        self._reopen_rig(rig)
