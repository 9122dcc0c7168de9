"""The page itself. It works on one calibration, which each job and nudge carries further until it is saved."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QHideEvent, QShowEvent
from PyQt5.QtWidgets import QSlider, QTabWidget, QWidget

from calibration.calibration import Calibration
from calibration.files import load_calibration
from calibration.mounting.result import MountResult
from rig.recordings.calibrations import calibration_for
from rig.recordings.recording import Recording
from ui.desktop.pages.calibrate.saving import Saving
from ui.desktop.pages.live.link import LiveLink
from ui.desktop.pages.mounts import wording
from ui.desktop.pages.mounts.nudges import Nudges
from ui.desktop.pages.mounts.overlay import Overlayer, Pictures
from ui.desktop.pages.mounts.tasks import Outcome, Task, TaskBar
from ui.desktop.pages.replay.outputs import save_page
from ui.desktop.pages.replay.page import ReplayPage
from ui.desktop.shell import Shell
from ui.desktop.views.camera_grid import CameraGrid
from ui.desktop.widgets.basics import ElidedLabel, button, card, choice, column, label, row, slot, toggle
from ui.desktop.widgets.statuses import StatusList, Symbol


class MountsPage(QWidget):
    def __init__(
        self, shell: Shell, link: LiveLink, replay: ReplayPage, reopen_rig: Callable[[Path], object]
    ) -> None:
        super().__init__()
        self._shell, self._link, self._replay = shell, link, replay
        self._worker, self._overlayer = shell.newest(), Overlayer()
        self._preview: Recording | None = None
        self._described: Recording | None = None
        self._base: Calibration | None = None  # before the nudges
        self._earlier: Calibration | None = None  # before the last job
        self._origin = ""
        self._follows = True  # until a job, a file or a nudge gives another, it is the source's
        self._reported: tuple[Outcome, Recording] | None = None
        self.outcome: Outcome | None = None
        self.tasks, self.nudges = TaskBar(shell, self._run, self._refresh), Nudges(self._nudged)
        self.grid, self.facts, self.saving = (
            CameraGrid(),
            StatusList(),
            Saving(shell, link, replay, reopen_rig),
        )
        self._symbol, self.verdict = Symbol("note", 30), label(role="heading", wrap=True)
        self._banner = card(row(self._symbol, (self.verdict, 1), spacing=12))
        self._banner.hide()
        self.live = toggle("Live", self._refresh, "Show the open rig, not the replay", "L")
        self.before = toggle(
            "Before", self._refresh, "As it was before the nudges, or else the last job", "B"
        )
        self.camera = choice([], "Which camera to show", self._refresh)
        self.slider, self._frame = QSlider(Qt.Orientation.Horizontal), label(role="faint")
        self.slider.valueChanged.connect(slot(self._refresh))
        self.problem, self._about = ElidedLabel(role="faint"), ElidedLabel(role="faint")
        self.tabs = QTabWidget()
        self.tabs.addTab(self.nudges, "Nudge")
        self.tabs.addTab(self.facts, "Result")
        self._report_button = button("Report…", self._report, "Write the last job's evidence as a web page")
        self._revert = button(
            "Revert", partial(self._work_on, None, ""), "Go back to the source's calibration"
        )
        side = card(
            self._about,
            row(button("Open…", self._open, "Work on another calibration"), self._revert, None),
            (self.tabs, 1),
            row((self.saving, 1), self._report_button),
        )
        side.setFixedWidth(380)
        steps = [
            button("", lambda by=by: self.slider.setValue(self.slider.value() + by), tip, key, symbol=symbol)  # type: ignore[misc]
            for by, tip, key, symbol in (
                (-1, "One frame set back", "Left", "previous"),
                (1, "One on", "Right", "next"),
            )
        ]
        fit = button("Fit", self.grid.viewport.move, "Show the whole picture", "0")
        main = column(
            self._banner,
            row(self.live, self.camera, self.before, fit, (self.problem, 1), spacing=6),
            (self.grid, 1),
            row(*steps, (self.slider, 1), self._frame, spacing=6),
        )
        self.setLayout(column(self.tasks, (row((main, 1), side, spacing=10), 1), margin=10, spacing=10))
        self.nudges.start_from(None)
        link.previewed.connect(self._previewed)
        link.changed.connect(self._link_changed)

    @property
    def calibration(self) -> Calibration | None:
        return self.nudges.calibration

    def showEvent(self, event: QShowEvent | None) -> None:
        self.tasks.board.suit(self._replayed)
        self.live.setChecked(
            self._link.state is not None and (self.live.isChecked() or self._replayed is None)
        )
        self._refresh()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._link.viewers.discard(self)

    @property
    def _replayed(self) -> Recording | None:
        return self._replay.info.recording if self._replay.info else None

    def _previewed(self, preview: Recording) -> None:
        if self.isVisible() and self.live.isChecked():
            self._preview = preview
            self._refresh()

    def _nudged(self) -> None:
        self._banner.hide()  # its verdict was on another calibration
        self._refresh()

    def _link_changed(self) -> None:
        if self.live.isEnabled() != (self._link.state is not None) and self.isVisible():
            self._preview = None
            self.showEvent(None)

    def _refresh(self) -> None:
        live = self.live.isChecked()
        (self._link.viewers.add if live and self.isVisible() else self._link.viewers.discard)(self)
        recording = self._preview if live else self._replayed
        self._follow_source(recording, live)
        self.tasks.offer(self._replayed)
        self.live.setEnabled(self._link.state is not None)
        self.slider.setEnabled(recording is not None and not live)
        earlier = self._base if self.nudges.any else self._earlier
        self.before.setEnabled(earlier is not None)
        self.saving.calibration = self.calibration
        self.saving.setEnabled(self.calibration is not None)
        self._revert.setEnabled(not self._follows or self.nudges.any)
        self._report_button.setEnabled(self._reported is not None)
        origin = self._origin + ", nudged" * self.nudges.any
        self._about.setText(f"Calibration {origin}" if self._base else "No calibration")
        if recording is None or not recording.cameras:
            nothing: Pictures = {
                "": "Open a recording or a rig." if recording is None else "The source has no camera."
            }
            self._worker.submit(lambda: (nothing, ""), self._show)
            return
        index = 0 if live else self.slider.value()
        self._frame.setText("live" if live else f"frame {recording.table.numbers[index]}")
        shown = earlier if earlier and self.before.isChecked() else self.calibration
        self._worker.submit(
            partial(self._overlayer.pictures, recording, index, [self.camera.currentText()], shown),
            self._show,
        )

    def _follow_source(self, recording: Recording | None, live: bool) -> None:
        own = self._replay.calibration
        if live:
            own = self._link.calibration or (recording.calibration if recording is not None else None)
        if self._follows and own is not self._base and not self.nudges.any:
            self._base = own
            self._origin = "of the rig" if live else "of the replay"
            self.nudges.start_from(own)
        names = list(recording.cameras) if recording is not None else []
        for control in (self.camera, self.slider):
            control.blockSignals(True)
        if names != [self.camera.itemText(place) for place in range(self.camera.count())]:
            self.camera.clear()
            self.camera.addItems(names)
        if not live and recording is not None and recording is not self._described:
            self._described = recording
            self.slider.setRange(0, len(recording) - 1)
            self.slider.setValue(self._replay.timeline.index)
        for control in (self.camera, self.slider):
            control.blockSignals(False)

    def _show(self, drawn: tuple[Pictures, str]) -> None:
        self.grid.present(drawn[0])
        self.problem.setText(drawn[1])

    def _work_on(
        self, calibration: Calibration | None, origin: str, earlier: Calibration | None = None
    ) -> None:
        self._base, self._origin, self._earlier = calibration, origin, earlier
        self._follows = calibration is None
        self.outcome = self._reported = None
        self.nudges.start_from(calibration)
        self.before.setChecked(False)
        self.facts.present([])
        self._banner.hide()
        self._refresh()

    def _open(self) -> None:
        if path := self._shell.choose_file("Choose a calibration", "All files (*)"):
            calibration: Calibration | None = load_calibration(path)
            if self._replayed is not None and not self.live.isChecked():
                calibration = calibration_for(self._replayed, calibration)[0]
            self._work_on(calibration, f"from {path.name}")

    def _run(self) -> None:
        if (recording := self._replayed) is not None:
            self.live.setChecked(False)
            self._refresh()
            if self.calibration is None and "cameras" in self.tasks.task.needs:
                self._open()
                if self.calibration is None:
                    return
            task, work = self.tasks.task, self.tasks.work(recording, self.calibration, self._replay.frames)
            self._shell.notice.hide()
            self._shell.run(task.title, work, partial(self._done, task, recording))

    def _done(self, task: Task, recording: Recording, outcome: Outcome) -> None:
        result = outcome if isinstance(outcome, MountResult) else outcome.result
        found = outcome.calibration if isinstance(outcome, MountResult) else outcome.corrected
        if found and result:
            self._work_on(found, f"as found by {task.title}", result.start)
        self.outcome, self._reported = outcome, (outcome, recording)
        self._symbol.name, text = wording.headline(outcome)
        self.verdict.setText(text)
        self._banner.show()
        self._symbol.update()
        self.facts.present(list(wording.lines(outcome)))
        self.tabs.setCurrentWidget(self.facts)
        self._refresh()

    def _report(self) -> None:
        from ui.reports.mounting import mounting_report

        if self._reported:
            outcome, recording = self._reported
            save_page(
                self._shell,
                f"{outcome.job if isinstance(outcome, MountResult) else 'verify'}.html",
                partial(mounting_report, outcome, recording),
                recording.paths,
            )
