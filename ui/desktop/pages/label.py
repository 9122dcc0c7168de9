"""Label the drive that is open in Replay or several others, look through the result, and exclude frames."""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from itertools import compress
from pathlib import Path

from PyQt5.QtCore import QSignalBlocker, Qt
from PyQt5.QtGui import QShowEvent
from PyQt5.QtWidgets import QListWidget, QListWidgetItem, QStackedWidget, QWidget

from calibration.calibration import Calibration
from foundation.errors import Cancelled, StereorigError
from foundation.progress import Progress
from labeling.drive.dataset.overlay import overlay
from labeling.drive.dataset.summary import LabelledDataset, Receipt, is_unfinished
from labeling.drive.settings import GUIDES, LabelSettings
from rig.recordings.recording import Recording
from rig.sources.opening import open_recording
from ui.desktop.pages.choices import NetworkChoice, ReplayLine
from ui.desktop.pages.drives import DrivesDialog
from ui.desktop.pages.replay.page import ReplayPage
from ui.desktop.shell import Shell
from ui.desktop.views.developing import Picture, halvings
from ui.desktop.views.image_view import ImageView
from ui.desktop.widgets.basics import button, card, choice, column, invitation, label, panel, row, toggle
from ui.reports.labels_wording import describe_labels

_LAYOUTS = "stereorig", "kitti", "drivingstereo"
_SAME_JOB = "It can be completed with the drives, range and choices that it was begun with."
_WITH_REPLAY, _WITH_SEVERAL = "Go on with the replay", "Go on with several drives…"
_Listing = tuple[LabelledDataset, list[Receipt], set[str]]


class LabelPage(QWidget):
    def __init__(self, shell: Shell, replay: ReplayPage) -> None:
        super().__init__()
        self._shell, self._replay, self._worker = shell, replay, shell.newest()
        self.dataset: LabelledDataset | None = None
        self._receipts: list[Receipt] = []
        self.dataset_layout = choice(_LAYOUTS, "How the dataset's folders and files are named")
        self.guide = NetworkChoice(shell, GUIDES, "What may reject a point: our matcher, GuideNet, or both")
        self.right_view = toggle("Right view", lambda: None, "Label the right image too")
        self.rejections = toggle(
            "Rejections", lambda: None, "Write maps of why each pixel has a label, or none"
        )
        self.run = button(
            "Label the replay…",
            self._choose_output,
            "Label the replay page's source, within its range",
            role="primary",
        )
        options = (
            label("Layout"),
            self.dataset_layout,
            label("Guide"),
            self.guide,
            self.right_view,
            self.rejections,
        )
        several = button("Several drives…", self._label_several, "Label a folder's drives into one dataset")
        top = row(*options, None, button("Open a dataset…", self._choose_dataset), several, self.run)

        self.view, self.frames, self.summary = ImageView("left"), QListWidget(), label(wrap=True)
        self.frames.setUniformItemSizes(True)
        self.frames.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.frames.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.frames.currentRowChanged.connect(lambda _: self._inspect())
        self.frames.itemChanged.connect(self._ticked)
        self.labels = toggle("Labels", self._inspect, "Lay the labels over the image: near is red", "L")
        self.labels.setChecked(True)
        side = card(
            label("Untick a frame to move its files to .excluded/.", "faint", wrap=True),
            (self.frames, 1),
            row(
                self.labels,
                button("Exclude", self._flip, "Exclude this frame, or take it back", "X"),
                button("Report", self._report),
            ),
        )
        side.setFixedWidth(320)
        self._stages = QStackedWidget()
        hint = "Open a drive in Replay, with a calibration of its cameras and LiDAR. Then label it here."
        self._stages.addWidget(invitation("Make a dataset", hint))
        self._stages.addWidget(panel(row((column(card(self.summary), (self.view, 1)), 1), side, spacing=10)))
        self.setLayout(column(top, ReplayLine(replay), (self._stages, 1), margin=10, spacing=10))

    def showEvent(self, event: QShowEvent | None) -> None:
        self.run.setEnabled(self._replay.info is not None)

    def open(self, folder: Path) -> None:
        if not is_unfinished(folder):
            self._shell.run("Opening", lambda _: _listed(LabelledDataset.open(folder)), self._present)
            return
        answers = [_WITH_REPLAY, _WITH_SEVERAL] if self._replay.info else [_WITH_SEVERAL]
        answer = self._shell.ask(f"{folder} is unfinished.", _SAME_JOB, *answers)
        if answer == _WITH_REPLAY:
            self._label_replay(folder)
        elif answer:
            self._label_several(folder)

    def _choose_dataset(self) -> None:
        if folder := self._shell.choose_folder("Open a dataset"):
            self.open(folder)

    def _choose_output(self) -> None:
        if self._replay.has_calibration() and (out := self._name_dataset()):
            self._label_replay(out)

    def _name_dataset(self) -> Path | None:
        return self._shell.choose_output("Name the dataset's folder", "dataset")

    def _label_replay(self, out: Path) -> None:
        assert self._replay.info
        self._label(self._replay.info.recording, out, self._replay.calibration, self._replay.frames)

    def _label_several(self, out: Path | None = None) -> None:
        if not (folder := self._shell.choose_folder("The folder that holds the drives")):
            return
        dialog = DrivesDialog(self, folder, self._replay.calibration is not None)
        dialog.exec()
        dialog.deleteLater()
        drives = dialog.chosen if dialog.result() else {}
        calibration = self._replay.calibration if dialog.one_calibration.isChecked() else None
        if drives and (out := out or self._name_dataset()):
            self._label(drives, out, calibration, None)

    def _label(
        self,
        drives: Recording | Mapping[Path, bool],
        out: Path,
        calibration: Calibration | None,
        frames: str | None,
    ) -> None:
        """Several drives each say whether they are for the test split."""
        layout = self.dataset_layout.currentText()
        settings = LabelSettings(
            guide=self.guide.chosen,
            right_view=self.right_view.isChecked(),
            rejections=self.rejections.isChecked(),
        )

        def work(progress: Progress) -> _Listing:
            from labeling.drive.job import label_drive
            from labeling.drive.sources import drive_names
            from ui.reports.labels import write_labels_report

            try:
                with ExitStack() as stack:
                    if isinstance(drives, Recording):
                        recordings, test = [drives], []
                    else:
                        recordings = [stack.enter_context(open_recording(path)) for path in drives]
                        test = list(compress(drive_names(recordings), drives.values()))
                    dataset = label_drive(
                        recordings,
                        out,
                        calibration,
                        frames,
                        settings,
                        layout=layout,
                        test=test,
                        progress=progress,
                    )
            except Cancelled:
                if is_unfinished(out):  # a dialog for saving would enter that folder, and not choose it
                    raise StereorigError(f"Cancelled. To go on, open the dataset {out}.") from None
                raise
            write_labels_report(dataset)
            return _listed(dataset)

        self._shell.notice.hide()
        self._shell.run("Labelling", work, self._present)

    def _present(self, listing: _Listing) -> None:
        self.dataset, self._receipts, excluded = listing
        self._shell.remember("datasets", self.dataset.folder)
        self.summary.setText("\n".join(describe_labels(self.dataset.summary)[:4]))
        self.frames.blockSignals(True)
        self.frames.clear()
        for receipt in self._receipts:
            item = QListWidgetItem(f"{receipt['name']}:  {receipt['labels']:,} labels", self.frames)
            item.setCheckState(
                Qt.CheckState.Unchecked if excluded & {*receipt["files"]} else Qt.CheckState.Checked
            )
        self.frames.blockSignals(False)
        self._stages.setCurrentIndex(1)
        self.frames.setCurrentRow(0)
        self.frames.setFocus()

    def _inspect(self) -> None:
        if self.dataset and (at := self.frames.currentRow()) >= 0:
            draw = partial(_picture, self.dataset, self._receipts[at], self.labels.isChecked())
            self._worker.submit(draw, self.view.present)

    def _flip(self) -> None:
        if item := self.frames.currentItem():
            kept = item.checkState() == Qt.CheckState.Checked
            item.setCheckState(Qt.CheckState.Unchecked if kept else Qt.CheckState.Checked)

    def _ticked(self, item: QListWidgetItem) -> None:
        assert self.dataset
        excluded = item.checkState() != Qt.CheckState.Checked
        try:
            self.dataset.exclude(self._receipts[self.frames.row(item)], excluded)
        except (OSError, StereorigError) as error:
            with QSignalBlocker(self.frames):
                item.setCheckState(Qt.CheckState.Checked if excluded else Qt.CheckState.Unchecked)
            self._shell.report(error)

    def _report(self) -> None:
        from ui.reports.labels import write_labels_report

        dataset = self.dataset
        assert dataset
        self._shell.run("Drawing the report", lambda _: write_labels_report(dataset), self._shell.browse)


def _listed(dataset: LabelledDataset) -> _Listing:
    receipts: list[Receipt] = [
        {key: each[key] for key in ("name", "labels", "files")} for each in dataset.receipts()
    ]
    return dataset, receipts, dataset.excluded_files()


def _picture(dataset: LabelledDataset, receipt: Receipt, with_labels: bool) -> Picture:
    left, disparity = dataset.pictures(receipt)
    return Picture(halvings(overlay(left, disparity) if with_labels else left), disparity, unit=" px")
