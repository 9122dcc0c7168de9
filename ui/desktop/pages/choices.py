"""Fields that several pages share."""

from collections.abc import Iterable

from PyQt5.QtGui import QShowEvent
from PyQt5.QtWidgets import QComboBox, QWidget

from ui.desktop.pages.replay.page import ReplayPage
from ui.desktop.shell import Shell
from ui.desktop.widgets.basics import ElidedLabel, button, row, set_tip, slot


class NetworkChoice(QComboBox):
    """One of ours, or an ONNX file."""

    def __init__(self, shell: Shell, ours: Iterable[str], tip: str) -> None:
        super().__init__()
        self._shell = shell
        self.addItems([*ours, "Your network…"])
        self._browse_at = self.count() - 1
        self.currentIndexChanged.connect(slot(self._browse))
        set_tip(self, tip)

    @property
    def chosen(self) -> str:
        return str(self.currentData() or self.currentText())

    def _browse(self) -> None:
        if self.currentIndex() == self._browse_at:
            if model := self._shell.choose_file("Choose a stereo network", "ONNX models (*.onnx)"):
                self.addItem(model.name, str(model))
            self.setCurrentIndex(self.count() - 1 if model else 0)


class ReplayLine(QWidget):
    """Says what a job on the replay would take, since a forgotten range or calibration would go unnoticed."""

    def __init__(self, replay: ReplayPage) -> None:
        super().__init__()
        self._replay, self.text = replay, ElidedLabel(role="faint")
        self._choose = button("Calibration…", replay.choose_calibration, "Use another calibration")
        self.setLayout(row((self.text, 1), self._choose))
        replay.calibrated.connect(self._describe)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._describe()

    def _describe(self) -> None:
        self.text.setText(self._replay.description)
        self._choose.setEnabled(self._replay.info is not None)
