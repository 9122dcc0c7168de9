"""Leads through a scene: passive shots, their review, painting and textured shots."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt5.QtCore import QTimer
from PyQt5.QtWidgets import QComboBox, QSpinBox, QStackedWidget, QWidget

from foundation.errors import InputError
from foundation.progress import Progress
from rig.capture.judging.review import KEY, Review
from rig.live import identify_projectors
from rig.recorder.session import NoGo
from rig.recordings.scenes import Mode, scene_shots
from rig.remote.client import wait_until_gone
from rig.sources.opening import open_recording
from ui.desktop.pages.capture.sitting import Sitting, Step, picture
from ui.desktop.pages.live.link import LiveLink
from ui.desktop.shell import Shell
from ui.desktop.views.camera_grid import CameraGrid
from ui.desktop.views.developing import Picture
from ui.desktop.widgets.basics import (
    button,
    card,
    choice,
    column,
    invitation,
    label,
    panel,
    row,
    set_role,
    slot,
)
from ui.desktop.widgets.statuses import StatusList
from ui.desktop.work import Failed

LIVE, PAINT = "Live", "Begin painting"
_PREVIEW_EVERY_MS = 300
_IDENTIFY_S = 10
_FOLLOWING = {"scene": {"Label it": "scene"}, "codes": {"Calibrate from it": "calibrate"}, "unlabelled": {}}


class CapturePage(QWidget):
    def __init__(
        self, shell: Shell, link: LiveLink, close_rig: Callable[[], bool], replay: Callable[[Path, str], None]
    ) -> None:
        super().__init__()
        self._shell, self._link, self._close_rig, self._replay = shell, link, close_rig, replay
        self.sitting: Sitting | None = None
        self._rig: Path | None = None
        self._busy, self._review, self._previews = False, Review(), shell.newest()
        self._stages = QStackedWidget()
        self._stages.addWidget(
            invitation(
                "Capture with the lab rig",
                "It takes the rig that is open, or was last used here. Name a new folder for each capture.",
                button(
                    "A scene…", lambda: self._choose("scene"), "Passive and textured shots", role="primary"
                ),
                button("Unlabelled pairs…", lambda: self._choose("unlabelled"), "Passive pairs only"),
                button(
                    "Gray codes…", lambda: self._choose("codes"), "On a board, to calibrate the projectors"
                ),
                button("Resume…", self._resume, "Go on with a capture that was left or cut off"),
                button("Identify screens…", self._identify, "Each screen shows its number and name"),
            )
        )
        self.grid, self.findings, self.contents = CameraGrid(), StatusList(), label(wrap=True)
        self.shown = choice([LIVE], "What the pictures show", self._show_marked)
        self.shown.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._key = label(KEY, "faint")
        pictures = column(row(self.shown, self._key, None), (self.grid, 1))
        self._stages.addWidget(panel(row((pictures, 1), self._sidebar(), spacing=10)))
        self.setLayout(column(self._stages, margin=10))
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._preview)
        self._timer.start(_PREVIEW_EVERY_MS)

    def open(self, rig: Path, out: Path, mode: Mode, force: bool = False) -> None:
        def failed(error: BaseException) -> None:
            self._not_opened(error)
            if isinstance(error, NoGo):
                self._shell.notice.tell(
                    str(error), "failure", ("Capture anyway", partial(self.open, rig, out, mode, True))
                )

        def opened(sitting: Sitting) -> None:
            self.sitting, self._rig = sitting, rig
            self.grid.present({"": "Waiting for pictures"})
            self._shell.notice.hide()
            self._present(Review(sitting.findings))

        self._with_devices("Opening the capture", partial(Sitting, rig, out, mode, force), opened, failed)

    def end(self) -> None:
        """For a window that is closing."""
        if self.sitting:
            self.sitting.close()

    def _sidebar(self) -> QWidget:
        self.lighting = choice([], "The lighting's name. One that was used before takes that shot again.")
        self.lighting.setEditable(True)
        self.exposure = QSpinBox()
        self.exposure.setRange(1, 10_000_000)
        self.exposure.setSuffix(" µs")
        self.exposure.editingFinished.connect(slot(self._expose))
        self._shoot = button("Take passive shot", self._passive, key="Space")
        self._drop = button("Drop", self._discard, "Leave this lighting's shot out")
        self._judge = button("Review", lambda: self._run("Reviewing", lambda c, _: c.review_passive()))
        self._paint = button(PAINT, self._begin_painting, "Skip it if nothing is shiny or transparent")
        self._check = button("Check", lambda: self._run("Checking", lambda c, _: c.check_unmoved()))
        self._texture = button(
            "Take textured shots", lambda: self._run("Capturing", lambda c, p: c.shoot_textures(p))
        )
        self._pair = button(
            "Take pair", lambda: self._run("Shooting", lambda c, _: c.shoot_passive()), key="Space"
        )
        self._pose = button(
            "Take pose", lambda: self._run("Capturing", lambda c, p: c.shoot_codes(None, p)), key="Space"
        )
        self._finish = button("Finish", self._close, "Close the capture. It can be resumed.")
        scene = column(
            label("1. Set each lighting, and step back", "heading"),
            row((self.lighting, 1), self._shoot, self._drop),
            label("2. Review, then paint mirrors and glass", "heading"),
            row(self._judge, self._paint),
            label("3. In that light, see that nothing moved", "heading"),
            self._check,
            label("4. Dim the room", "heading"),
            self._texture,
        )
        self._modes: dict[Mode, QWidget] = {
            "scene": panel(scene),
            "unlabelled": self._pair,
            "codes": panel(column(label("Tilt the board anew for each pose", "heading"), self._pose)),
        }
        for mode in ("unlabelled", "codes"):  # all together would make the window too tall
            self._modes[mode].hide()
        self._controls = panel(column(row(label("Exposure"), (self.exposure, 1)), *self._modes.values()))
        side = card(self._controls, (self.findings, 1), self.contents, self._finish)
        side.setFixedWidth(400)
        return side

    def _choose_rig(self) -> Path | None:
        """A capture closes the live rig, and the next one is for the same."""
        if state := self._link.state:
            self._rig = Path(state.rig_path)
        self._rig = self._rig or self._shell.choose_file("Open a rig", "Rig files (*.toml)")
        return self._rig

    def _choose(self, mode: Mode) -> None:
        if (rig := self._choose_rig()) and (
            out := self._shell.choose_output("Name the capture's folder", mode)
        ):
            self.open(rig, out, mode)

    def _resume(self) -> None:
        if (rig := self._choose_rig()) and (out := self._shell.choose_folder("The capture to resume")):
            with open_recording(out) as recording:
                if not (shots := scene_shots(recording)).is_capture:
                    raise InputError(f"{out} is a recording, but no capture. Open it in Replay.")
            self.open(rig, out, shots.mode)

    def _identify(self) -> None:
        def work(progress: Progress) -> str:
            assert rig
            with identify_projectors(rig, progress) as found:
                for tenths in range(10 * _IDENTIFY_S):
                    progress("Showing", tenths, 10 * _IDENTIFY_S)
                    time.sleep(0.1)
            screens = [f"{screen}: {name or 'no projector'}." for screen, name in found.screens.items()]
            return " ".join([*found.problems[:1], *screens])

        if rig := self._choose_rig():
            self._with_devices("Identifying the screens", work, self._shell.notice.tell, self._not_opened)

    def _with_devices[Result](
        self, title: str, work: Callable[[Progress], Result], done: Callable[[Result], object], failed: Failed
    ) -> None:
        """The live page's recorder holds the same cameras."""
        recorder = self._link.recorder

        def alone(progress: Progress) -> Result:
            if recorder:
                wait_until_gone(recorder.pid, progress)
            return work(progress)

        if not self._shell.jobs.running and self._close_rig():
            self._shell.run(title, alone, done, failed)

    def _not_opened(self, error: BaseException) -> None:
        self._rig = None  # it may be the wrong one
        self._shell.report(error)

    def _run(self, title: str, step: Step) -> None:
        if (sitting := self.sitting) and not self._busy:
            self._busy = True
            self._shell.notice.hide()
            self._enable()
            self._shell.run(title, partial(sitting.do, step), self._present, self._failed)

    def _failed(self, error: BaseException) -> None:
        self._shell.report(error)
        self._present(None)

    def _passive(self) -> None:
        name = self.lighting.currentText()
        self._run("Shooting", lambda capture, _: capture.shoot_passive(name))

    def _discard(self) -> None:
        name = self.lighting.currentText()
        final = self.sitting and self.sitting.state.painted
        if not final or self._shell.ask(
            f"Drop '{name}'?", "The scene is painted, so it cannot be taken again.", "Drop"
        ):
            self._run("Dropping", lambda capture, _: capture.discard_passive(name))

    def _expose(self) -> None:
        if self.sitting and (time_us := self.exposure.value()) != round(self.sitting.state.exposure_us):
            self._run("Setting the exposure", lambda capture, _: capture.set_exposure(time_us))

    def _begin_painting(self) -> None:
        detail = "It cannot be undone, and no passive shot can be taken after it. Have you looked at each?"
        if self.sitting and self.sitting.state.textures:
            detail += " The textured shots will have to be taken again."
        if self._shell.ask("Paint the scene?", detail, PAINT):
            self._run("Checking the passive shots", lambda capture, _: capture.begin_painting())

    def _close(self) -> None:
        sitting = self.sitting
        assert sitting

        def closed(_: None) -> None:
            self._present(None)
            state = sitting.state
            pages = {"Replay": "replay"} | (_FOLLOWING[state.mode] if state.complete else {})
            offers = [(text, partial(self._replay, sitting.path, page)) for text, page in pages.items()]
            self._shell.notice.tell(state.verdict, "ok" if state.complete else "warning", *offers)

        self._busy = True
        self._enable()
        self._shell.run("Finishing", lambda _: sitting.close(), closed, self._failed)

    def _present(self, review: Review | None) -> None:
        self._busy = False
        if self.sitting and not self.sitting.is_open:
            self.sitting = None
        self._stages.setCurrentIndex(self.sitting is not None)
        if self.sitting is None:
            return
        state, typed = self.sitting.state, self.lighting.currentText()
        for mode, widget in self._modes.items():
            widget.setVisible(mode == state.mode)
        owed = [name for name in state.planned if name not in state.lightings]
        self.lighting.clear()
        self.lighting.addItems([*owed, *state.lightings] if state.mode == "scene" else [])
        if typed and (not owed or typed not in state.lightings):
            self.lighting.setCurrentText(typed)
        self.exposure.setValue(round(state.exposure_us))
        self.contents.setText(f"{self.sitting.path.name}: {state.contents}.")
        if review:
            self._review = review
            findings = sorted(
                review.findings, key=lambda each: ("failure", "warning", "ok").index(each.level)
            )
            self.findings.present([(each.level, each.text, each.remedy) for each in findings])
            self.shown.clear()
            self.shown.addItems([LIVE, *review.pictures])
            self.shown.setCurrentIndex(len(review.pictures) * (state.mode == "scene"))
        self._enable()
        judge_or_paint = self._paint if state.reviewed else self._judge
        due = self._texture if state.painted or state.textures else self._shoot if owed else judge_or_paint
        for each in (self._shoot, self._judge, self._paint, self._texture, self._finish):
            set_role(each, "primary" * (each is (self._finish if state.complete else due)))

    def _enable(self) -> None:
        assert self.sitting
        state = self.sitting.state
        allowed = {
            self._controls: not self._busy,
            self._finish: not self._busy,
            self._shoot: not state.painted,
            self._paint: state.lightings and not state.painted,
            self._check: state.painted,
            **dict.fromkeys((self._drop, self._judge, self._texture), state.lightings),
        }
        for widget, enabled in allowed.items():
            widget.setEnabled(bool(enabled))

    def _show_marked(self) -> None:
        marked = (
            self._review.pictures.get(self.shown.currentText()) if self.shown.currentIndex() > 0 else None
        )
        self._key.setVisible(bool(marked))
        if marked:
            self.grid.present({camera: picture(image) for camera, image in marked.items()})

    def _preview(self) -> None:
        def show(pictures: dict[str, Picture | str]) -> None:
            if pictures and self.shown.currentIndex() == 0:
                self.grid.present(pictures)

        idle = not (self._busy or self._previews.busy)
        if self.sitting and idle and self.isVisible() and self.shown.currentIndex() == 0:
            self._previews.submit(self.sitting.preview, show)
