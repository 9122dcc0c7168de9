"""Label the still scene that is open in Replay, clean its labels and paint its materials."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PyQt5.QtCore import QSignalBlocker, Qt, QTimer
from PyQt5.QtGui import QHideEvent, QKeySequence, QShowEvent
from PyQt5.QtWidgets import QShortcut, QSlider, QSplitter, QStackedWidget, QWidget

from foundation.errors import InputError
from foundation.progress import Progress
from labeling.scene.editing.shades import BEYOND_ANY_LIMIT, sigma_of
from labeling.scene.editing.viewing import cloud_image, points_within
from labeling.scene.store import LabelledScene, scenes_in
from ui.desktop.pages.choices import ReplayLine
from ui.desktop.pages.replay.page import ReplayPage
from ui.desktop.pages.scene.cloud import EditedCloud
from ui.desktop.pages.scene.document import Document, Hand, Tool, shade_colours
from ui.desktop.pages.scene.image import EditedImage
from ui.desktop.pages.scene.labelling import choose_dataset, export, label_into
from ui.desktop.shell import Shell
from ui.desktop.widgets.basics import (
    button,
    choice,
    column,
    invitation,
    label,
    panel,
    row,
    set_role,
    set_tip,
    slot,
    toggle,
)
from ui.reports.scene_wording import describe_scene

_MATERIALS = "0 Opaque", "1 Slightly shiny", "2 Shiny or translucent", "3 Mirror or glass"
_AUTOSAVE_MS = 500
_Opened = tuple[Document, list[str]]


class ScenePage(QWidget):
    def __init__(self, shell: Shell, replay: ReplayPage) -> None:
        super().__init__()
        self._shell, self._replay = shell, replay
        self._saver, self._sifter = shell.newest(), shell.newest()
        self.document: Document | None = None
        self.hand = Hand()
        self.image = EditedImage(self.hand, self._changed)
        self.cloud = EditedCloud(self.hand, self._changed, shell.newest())
        self._autosave = QTimer(self)
        self._autosave.setSingleShot(True)
        self._autosave.timeout.connect(self._save_soon)

        self.scenes = choice([], "The dataset's scenes", self._choose_scene)
        self.scenes.setSizeAdjustPolicy(self.scenes.SizeAdjustPolicy.AdjustToContents)
        self.run = button(
            "Label the replay…",
            self._choose_output,
            "Label the replay page's scene, into a dataset",
            role="primary",
        )
        self.apply = button(
            "Apply", self._apply, "Write the dataset's labels with these edits", "Ctrl+S", "primary"
        )
        self.report, self.state = button("Report", self._report), label(role="faint")
        self.export = button("Export…", self._export, "Write all scenes with their edits, for publishing")
        self.summary = label(wrap=True)
        top = row(
            self.scenes,
            self.state,
            None,
            button("Open a dataset…", self._choose_dataset),
            self.run,
            self.report,
            self.export,
            self.apply,
        )

        views = QSplitter()
        for view in (self.image, self.cloud):
            views.addWidget(view)
        self._stages = QStackedWidget()
        hint = "Open a capture, then choose Label the replay. Or open a dataset of scenes to edit it."
        self._stages.addWidget(invitation("Label a still scene", hint))
        self._stages.addWidget(panel(column(self._tools(), (views, 1), self.summary)))
        self.setLayout(column(top, ReplayLine(replay), (self._stages, 1), margin=10, spacing=10))
        for each in (self.scenes, self.report, self.export, self.apply):
            each.hide()

    def _tools(self) -> QWidget:
        self.tools = {
            tool: toggle(tool.name.title(), partial(self._pick, tool), tool.value[1], tool.value[0])
            for tool in Tool
        }
        self.tools[Tool.MOVE].setChecked(True)
        self.material = choice(
            _MATERIALS, "The class that polygon and brush give (0 to 3)", self._pick_material
        )
        self.material.setCurrentIndex(self.hand.material)
        self.limit, self._limit_text = QSlider(Qt.Orientation.Horizontal), label()
        self.limit.setRange(1, BEYOND_ANY_LIMIT - 1)
        self.limit.setMinimumWidth(80)
        self.limit.valueChanged.connect(slot(self._slide))
        self.limit.sliderReleased.connect(self._slide)
        set_tip(self.limit, "Remove every label whose standard deviation is larger")
        self.variance = toggle(
            "Variance", self._show_variance, "Colour the image too: blue is sure, red is not", "C"
        )
        self.variance.setChecked(True)
        self.undo = button("Undo", partial(self._step, True), key="Ctrl+Z")
        self.redo = button("Redo", partial(self._step, False), key="Ctrl+Shift+Z")
        bar = panel(
            row(
                *self.tools.values(),
                self.material,
                self._limit_text,
                (self.limit, 1),
                self.variance,
                self.undo,
                self.redo,
            )
        )
        keys: dict[str, Callable[[], object]] = {
            "Return": self.image.close_polygon,
            "Backspace": self.image.drop_sketch,
            "[": partial(self._resize_brush, 1 / 1.4),
            "]": partial(self._resize_brush, 1.4),
            **{
                str(number): partial(self.material.setCurrentIndex, number)
                for number in range(len(_MATERIALS))
            },
        }
        for key, action in keys.items():
            QShortcut(QKeySequence(key), bar, action)
        return bar

    def showEvent(self, event: QShowEvent | None) -> None:
        self.run.setEnabled(self._replay.info is not None)

    def hideEvent(self, event: QHideEvent | None) -> None:
        self.save_now()

    def open(self, out: Path, name: str | None = None) -> None:
        if self.may_leave():
            self._shell.run("Opening", lambda _: _opened(out, name), self._present)

    def save_now(self) -> bool:
        """False if there are edits that could not be saved."""
        try:
            if self.document:
                self.document.save(self.document.edits, self.document.version)
        except (OSError, InputError) as error:
            self._shell.report(error)
            return False
        return True

    def may_leave(self) -> bool:
        """Once the edits are saved, or the operator has given them up."""
        if self.document is None or self.save_now():
            return True
        if self._shell.ask("The edits cannot be saved.", self._shell.notice.text.text(), "Give them up"):
            self.document.give_up()
        return self.document.is_saved

    def _present(self, opened: _Opened) -> None:
        if not self.may_leave():  # the scene before it could be edited while this one loaded
            return
        self.document, names = opened
        with QSignalBlocker(self.scenes):
            self.scenes.clear()
            self.scenes.addItems(names)
            self.scenes.setCurrentText(self.document.scene.name)
        self.image.show_document(self.document)
        self.cloud.show_document(self.document)
        for each in (self.scenes, self.report, self.export, self.apply):
            each.show()
        self._stages.setCurrentIndex(1)
        set_role(self.run, "")
        self._describe(self.document.scene)
        self._shell.remember("datasets", self.document.scene.out)
        if notes := self.document.scene.summary["notes"]:
            self._shell.notice.tell(" ".join(map(str, notes)), "warning")
        self._refresh()

    def _describe(self, scene: LabelledScene) -> None:
        self.summary.setText(" ".join(describe_scene(scene.summary)[:2]))

    def _changed(self) -> None:
        assert self.document
        self.document.version += 1
        self.document.is_applied = False
        self._autosave.start(_AUTOSAVE_MS)
        self._refresh()

    def _refresh(self) -> None:
        assert self.document
        self.undo.setEnabled(self.document.history.can_undo)
        self.redo.setEnabled(self.document.history.can_redo)
        with QSignalBlocker(self.limit):
            self.limit.setValue(self.document.edited_limit)
        self._show_limit()
        self._show_state()
        if not self.document.is_sifted:
            self._sifter.submit(partial(self.document.sift, self.document.edits), lambda _: self._sifted())

    def _sifted(self) -> None:
        assert self.document
        if not (self.document.is_sifted or self.limit.isSliderDown()):  # undone meanwhile
            self._refresh()
        self._show_limit()

    def _show_state(self) -> None:
        assert self.document
        if not self.document.is_saved:
            self.state.setText("Saving…")
        elif self.document.is_applied:
            self.state.setText("The labels are up to date.")
        else:
            self.state.setText("Edits saved. Apply writes them into the labels.")

    def _show_limit(self) -> None:
        assert self.document
        self.document.limit = self.limit.value()
        self._limit_text.setText(f"Limit {sigma_of(self.limit.value()):.3f} px")
        self.image.update()
        self.cloud.update()

    def _save_soon(self) -> None:
        if document := self.document:
            save = partial(document.save, document.edits.copy(), document.version)
            self._saver.submit(save, lambda _: self._show_state())

    def _slide(self) -> None:
        if self.document is None:
            return
        self._show_limit()
        if not self.limit.isSliderDown() and self.limit.value() != self.document.edited_limit:
            self.document.history.limit_sigma(sigma_of(self.limit.value()))
            self._changed()

    def _step(self, back: bool) -> None:
        assert self.document
        self.document.history.undo() if back else self.document.history.redo()
        self._changed()

    def _pick(self, tool: Tool) -> None:
        self.hand.tool = tool
        for each, switch in self.tools.items():
            switch.setChecked(each is tool)
        if tool in (Tool.POLYGON, Tool.BRUSH):  # its colours would hide what a material looks like
            self.variance.setChecked(False)
            self._show_variance()
        self.image.drop_sketch()

    def _pick_material(self) -> None:
        self.hand.material = self.material.currentIndex()

    def _resize_brush(self, factor: float) -> None:
        self.hand.brush_px = int(np.clip(round(self.hand.brush_px * factor), 2, 300))
        self.image.update()

    def _show_variance(self) -> None:
        self.image.shows_variance = self.variance.isChecked()
        self.image.update()

    def _choose_dataset(self) -> None:
        if folder := self._shell.choose_folder("Open a dataset of scenes"):
            self.open(folder)

    def _choose_scene(self) -> None:
        if self.document:
            wanted = self.scenes.currentText()
            with QSignalBlocker(self.scenes):  # until the other one is open
                self.scenes.setCurrentText(self.document.scene.name)
            self.open(self.document.scene.out, wanted)

    def _choose_output(self) -> None:
        opened = self.document.scene.out if self.document else None
        if (
            self.may_leave()
            and self._replay.has_calibration()
            and (out := choose_dataset(self._shell, opened))
        ):
            label_into(self._shell, self._replay, out, partial(_opened, out), self._present)

    def _export(self) -> None:
        if self.document and self.save_now():
            export(self._shell, self.document.scene.out)

    def _apply(self) -> None:
        if not ((document := self.document) and self.save_now()) or self._shell.jobs.running:
            return
        edits, version = document.edits.copy(), document.version  # editing may go on meanwhile

        def work(progress: Progress) -> LabelledScene:
            from labeling.scene.job import apply_edits
            from ui.reports.scene import write_scene_report

            write_scene_report(scene := apply_edits(document.scene.out, document.scene.name, progress, edits))
            return scene

        def done(scene: LabelledScene) -> None:
            document.is_applied = version == document.version
            if document is self.document:
                self._describe(scene)
                self._show_state()

        self._shell.run("Applying the edits", work, done)

    def _report(self) -> None:
        from ui.reports.scene import write_scene_report

        assert self.document
        scene = self.document.scene
        self._shell.run(
            "Drawing the report",
            lambda _: write_scene_report(LabelledScene.open(scene.out, scene.name)),
            self._shell.browse,
        )


def _opened(out: Path, name: str | None) -> _Opened:
    if not (names := scenes_in(out)):
        raise InputError(f"{out} holds no scene to edit. Open the folder that `stereorig label scene` wrote.")
    document = Document(LabelledScene.open(out, name or names[0]))
    # A first call may have to compile, which must not happen on the interface thread.
    top, camera = np.s_[:1], np.eye(3, 4)
    points_within(document.disparity[top], camera, np.zeros((1, 1), np.uint8))
    maps = document.disparity[top], document.shades[top], document.edits.removed[top]
    cloud_image(*maps, 0, camera, (8, 8), 1, 1, shade_colours())
    return document, names
