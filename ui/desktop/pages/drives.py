"""Choosing which of a folder's drives go into one dataset, and which of those are for testing."""

from pathlib import Path

from PyQt5.QtWidgets import QCheckBox, QDialog, QFormLayout, QWidget

from foundation.errors import InputError
from rig.mcap.bag_metadata import METADATA_FILE
from rig.sources.kitti.layout import drives_in
from rig.storage.manifest import segment_name
from ui.desktop.widgets.basics import button, choice, column, label, row, scrolling

LABEL, TEST, LEAVE_OUT = "Label", "Label for the test split", "Leave out"


class DrivesDialog(QDialog):
    def __init__(self, parent: QWidget, folder: Path, has_calibration: bool) -> None:
        if not (paths := _drives_in(folder)):
            raise InputError(
                f"{folder} holds no recordings, KITTI drives or bags. Choose the folder above them."
            )
        super().__init__(parent)
        self.setWindowTitle("Label several drives")
        self.roles = {path: choice((LABEL, TEST, LEAVE_OUT), "What this drive is for") for path in paths}
        self.one_calibration = QCheckBox(
            "Take the replay's calibration for all, in place of each drive's own"
        )
        self.one_calibration.setEnabled(has_calibration)
        form = QFormLayout()
        for path, role in self.roles.items():
            form.addRow(label(str(path.relative_to(folder))), role)
        hint = label("If any drive is for the test split, the others are for training.", "faint")
        buttons = row(None, button("Cancel", self.reject), button("Label them…", self.accept, role="primary"))
        self.setLayout(column(hint, (scrolling(form), 1), self.one_calibration, buttons, margin=12))
        self.resize(560, 400)

    @property
    def chosen(self) -> dict[Path, bool]:
        """Whether each is for the test split."""
        roles = {path: role.currentText() for path, role in self.roles.items()}
        return {path: role == TEST for path, role in roles.items() if role != LEAVE_OUT}


def _drives_in(folder: Path) -> list[Path]:
    patterns = f"*/{segment_name(0)}", f"*/{METADATA_FILE}"
    found = {path.parent for pattern in patterns for path in folder.glob(pattern)}
    found |= {*folder.glob("*.bag"), *folder.glob("*.mcap"), *drives_in(folder)}
    if (folder / segment_name(0)).exists():  # one recording, whose segments are no drives
        return []
    return sorted(path for path in found if path != folder and not path.name.startswith("."))
