"""The first half of calibrating a live rig: collecting views. It is meant to be read from three metres."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QHideEvent, QShowEvent
from PyQt5.QtWidgets import QApplication, QWidget

from calibration.boards.boards import Board
from calibration.calibration import Calibration
from calibration.solving.trust.checks import LEAST_VIEWS
from rig.jobs.guided_capture import Guidance, GuidedCapture, Look
from rig.recordings.recording import Recording
from ui.desktop.pages.calibrate import overlays
from ui.desktop.pages.live.link import LiveLink
from ui.desktop.pages.live.sidebar import recordings_folder
from ui.desktop.shell import Shell
from ui.desktop.views.camera_grid import CameraGrid
from ui.desktop.views.charts import FallingView
from ui.desktop.views.developing import Moment, Options, develop
from ui.desktop.widgets.basics import button, card, column, label, row
from ui.desktop.widgets.statuses import Symbol


class Capturing(QWidget):
    def __init__(self, shell: Shell, link: LiveLink, solve: Callable[[Recording], object]) -> None:
        super().__init__()
        self._shell, self._link = shell, link
        self._looking, self._guiding = shell.newest(), shell.newest()
        self.capture: GuidedCapture | None = None
        self.guidance: Guidance | None = None
        self.rig_calibration: Calibration | None = None
        self._uncertainties: list[float] = []
        self._take_now = False
        self.grid, self.headline, self.advice = (
            CameraGrid(),
            label(role="headline"),
            label(role="advice", wrap=True),
        )
        self._tick = Symbol("ok", 52)
        self.advice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.count, self._needs = label(role="figure"), label(wrap=True)
        self.chart = FallingView("Uncertainty", f"Known after {LEAST_VIEWS} views", "px")
        take = button(
            "Take this view", self._take, "Without waiting for the board to be still and new", "Space"
        )
        self.solve = button(
            "Calibrate",
            lambda: self.capture and solve(self.capture.recording()),
            "Solve the views taken",
            "Ctrl+Return",
            "primary",
        )
        key = (
            "Hold the board in the dashed outline. A view is taken when it is still. "
            "No corner has been seen where the picture is shaded."
        )
        side = card(
            self.count, (self.chart, 1), self._needs, label(key, "faint", wrap=True), take, self.solve
        )
        side.setFixedWidth(280)
        main = column(row(None, self._tick, self.headline, None, spacing=14), self.advice, (self.grid, 1))
        self.setLayout(row((main, 1), side, spacing=10))
        link.previewed.connect(self._look)
        link.changed.connect(self._explain_wait)

    def start(self, board: Board) -> None:
        self.capture = GuidedCapture(
            board, recordings_folder(self._shell) / f"board_{datetime.now():%Y-%m-%d_%H-%M-%S}"
        )
        self.guidance, self._uncertainties = None, []
        self.chart.present([], 1)
        self._tell("Waiting for pictures")
        self._explain_wait()

    def _explain_wait(self) -> None:
        if (state := self._link.state) is None:
            self.headline.setText("No rig is open")
        elif self.guidance is None:
            self.advice.setText(state.failures[0].sentence if state.failures else state.activity)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._link.viewers.add(self)

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._link.viewers.discard(self)

    def _take(self) -> None:
        self._take_now = True

    def _look(self, preview: Recording) -> None:
        if self.isVisible() and (capture := self.capture) and not self._looking.busy:
            self.rig_calibration = preview.calibration
            take_now, self._take_now = self._take_now, False

            def work() -> tuple[Look, Moment]:
                return capture.look(preview, take_now), develop(preview, 0, Options(cloud=False))

            self._looking.submit(work, lambda seen: self._show(capture, *seen))

    def _show(self, capture: GuidedCapture, look: Look, moment: Moment) -> None:
        if capture is not self.capture or not capture.sizes_px:
            return
        if look.captured:
            QApplication.beep()
            self._guiding.submit(capture.guide, partial(self._guide, capture))
        self.guidance = guidance = self.guidance or capture.first_guidance(
            "Start with the board in the middle."
        )
        self.grid.present(moment.pictures)
        for name, view in self.grid.views.items():
            drawings = (
                overlays.uncovered(capture.views, name, capture.sizes_px[name])
                if name in capture.sizes_px
                else []
            )
            if name == guidance.camera and guidance.outline_px is not None:
                drawings.append(overlays.target(guidance.outline_px))
            view.drawings = drawings + ([overlays.corners(look.found[name])] if name in look.found else [])
        self._tell(look.advice)

    def _guide(self, capture: GuidedCapture, guidance: Guidance) -> None:
        if capture is self.capture:
            self.guidance = guidance
            if guidance.uncertainty_px is not None:
                self._uncertainties.append(guidance.uncertainty_px)
                self.chart.present(self._uncertainties, guidance.goal_px)

    def _tell(self, headline: str) -> None:
        count, done = (
            len(self.capture.views) if self.capture else 0,
            bool(self.guidance and self.guidance.done),
        )
        self.headline.setText("Done" if done else headline)
        self._tick.setVisible(done)
        self.advice.setText(self.guidance.advice if self.guidance else "")
        doubts = self.guidance.doubts if self.guidance else ()
        self._needs.setText(f"Not done yet: {'; '.join(doubts)}." if doubts else "")
        self.count.setText(f"{count} {'view' if count == 1 else 'views'}")
        self.solve.setEnabled(count >= LEAST_VIEWS)
