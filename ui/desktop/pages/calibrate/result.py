"""The second half: the result, its views to inspect and exclude, and saving it."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QListWidget, QListWidgetItem, QTabWidget, QWidget

from calibration.solving.adjustment import rms
from rig.jobs.calibrate_cameras import CalibratedCameras
from rig.recordings.recording import Recording
from rig.recordings.scenes import scene_shots
from ui.desktop.pages.calibrate import overlays
from ui.desktop.pages.calibrate.saving import Saving
from ui.desktop.pages.replay.outputs import save_page
from ui.desktop.shell import Shell
from ui.desktop.views.camera_grid import CameraGrid
from ui.desktop.views.developing import Moment, Options, develop
from ui.desktop.views.image_view import Drawing
from ui.desktop.widgets.basics import button, card, column, label, panel, row, toggle
from ui.desktop.widgets.statuses import Line, StatusList, Symbol
from ui.reports.calibration_wording import camera_facts, pair_text, rig_facts

_FRAME = Qt.ItemDataRole.UserRole


class ResultPanel(QWidget):
    def __init__(self, shell: Shell, solve_again: Callable[[Recording, str], object], saving: Saving) -> None:
        super().__init__()
        self._shell, self._worker, self.saving = shell, shell.newest(), saving
        self.result: CalibratedCameras | None = None
        self._recording: Recording | None = None
        self._excluded: set[int] = set()
        self._whites: dict[int, int] = {}  # of Gray codes, whose views are numbered by pose
        self.grid, self.facts, self.frames = CameraGrid(), StatusList(), QListWidget()
        self._symbol, self.verdict = Symbol("ok", 30), label(role="heading", wrap=True)
        self.rectified = toggle(
            "Rectified", self._inspect, "Warp the pair; each point should lie on one line in both", "R"
        )
        self.frames.currentRowChanged.connect(lambda _: self._inspect())
        self.frames.itemChanged.connect(self._ticked)
        self.again = button(
            "Solve again",
            lambda: self._recording and solve_again(self._recording, self._kept()),
            "Without the views that are not ticked",
        )
        self.tabs = QTabWidget()
        self.tabs.addTab(self.facts, "Result")
        self.tabs.addTab(
            panel(
                column(label("Untick a view to leave it out.", "faint"), self.frames, self.again, margin=4)
            ),
            "Views",
        )
        side = card(
            (self.tabs, 1),
            row((saving, 1), button("Report…", self._report, "Write the evidence as a web page")),
        )
        side.setFixedWidth(360)
        key = label(
            "Dots are corners used, and crosses those rejected. No corner was seen in the shade.",
            "faint",
            wrap=True,
        )
        main = column(
            card(row(self._symbol, (self.verdict, 1), spacing=12)),
            row(self.rectified, (key, 1)),
            (self.grid, 1),
        )
        self.setLayout(row((main, 1), side, spacing=10))

    def present(self, recording: Recording, result: CalibratedCameras) -> None:
        self._excluded = self._excluded if recording is self._recording else set()
        self._recording, self.result = recording, result
        self._whites = {pose.number: pose.sets[-2] for pose in scene_shots(recording).poses}
        self.saving.calibration = result.calibration
        self._symbol.name = "ok" if result.sound else "warning"
        self.verdict.setText(result.verdict)
        self.facts.present(list(_fact_lines(result)))
        self.rectified.setEnabled(bool(result.calibration.rectifications))
        errors: dict[int, list[np.ndarray]] = {}
        for by_shot in result.solution.joint.misses_px.values():
            for shot, misses in by_shot.items():
                errors.setdefault(shot.frame, []).append(misses)
        refused = {frame for each in result.cameras.values() for frame in each.rejected_frames}
        self.frames.blockSignals(True)
        self.frames.clear()
        for frame in sorted({*errors, *refused, *self._excluded}):
            fate = (
                f"{rms(np.concatenate(errors[frame])):.3f} px"
                if frame in errors
                else "rejected"
                if frame in refused
                else "left out"
            )
            item = QListWidgetItem(
                f"pose {frame + 1}:  {fate}" if self._whites else f"frame {frame}:  {fate}", self.frames
            )
            item.setData(_FRAME, str(frame))  # a frame's number may be too large for Qt
            if not self._whites:
                item.setCheckState(
                    Qt.CheckState.Unchecked if frame in self._excluded else Qt.CheckState.Checked
                )
        self.frames.blockSignals(False)
        self.frames.setCurrentRow(0)
        self.again.setEnabled(False)
        self.update()

    def _ticked(self, item: QListWidgetItem) -> None:
        self._excluded ^= {int(item.data(_FRAME))}
        self.again.setEnabled(True)

    def _kept(self) -> str:
        items = filter(None, map(self.frames.item, range(self.frames.count())))
        return ",".join(item.data(_FRAME) for item in items if item.checkState() == Qt.CheckState.Checked)

    def _inspect(self) -> None:
        if self._recording is None or self.result is None or not (item := self.frames.currentItem()):
            return
        frame, numbers = int(item.data(_FRAME)), self._recording.table.numbers
        index = self._whites[frame] if self._whites else int(np.flatnonzero(numbers == frame)[0])
        cameras = [name for name in self.result.cameras if name in self._recording.cameras]
        options = Options(cameras, self.result.calibration, self.rectified.isChecked(), cloud=False)
        self._worker.submit(
            partial(develop, self._recording, index, options), partial(self._show, self.result, frame)
        )

    def _show(self, result: CalibratedCameras, frame: int, moment: Moment) -> None:
        self.grid.present(moment.pictures)
        for name, view in self.grid.views.items():
            warped = view.picture is None or view.picture.rectified
            view.drawings = [] if warped else list(_drawings(result, name, frame))

    def _report(self) -> None:
        result, recording = self.result, self._recording

        def draw() -> str:
            from ui.reports.calibration import calibration_report

            assert result and recording is not None
            return calibration_report(result, recording)

        save_page(self._shell, "calibration.html", draw, recording.paths if recording is not None else ())


def _fact_lines(result: CalibratedCameras) -> Iterator[Line]:
    yield from (("note", " to ".join(pair.cameras), pair_text(pair)) for pair in result.pairs)
    for name, evidence in result.cameras.items():
        yield (
            "warning" if evidence.doubts else "ok",
            name,
            "\n".join(f"• {fact}" for fact in camera_facts(result, name)),
        )
    yield from (("note", fact, "") for fact in rig_facts(result))
    yield from (("note", note, "") for note in result.notes)


def _drawings(result: CalibratedCameras, camera: str, frame: int) -> Iterator[Drawing]:
    views = result.solution.joint.views
    yield from overlays.uncovered(views, camera, result.calibration.cameras[camera].size_px)
    yield from (
        overlays.corners(view[camera])
        for shot, view in views.items()
        if shot.frame == frame and camera in view
    )
    yield overlays.rejected(
        [each.pixel for each in result.cameras[camera].rejected_corners if each.frame == frame]
    )
