"""Exposure, gain and white balance, for all cameras at once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PyQt5.QtWidgets import QCheckBox, QDoubleSpinBox, QFormLayout, QWidget

from rig.settings.editing import RigDraft
from rig.settings.rig_file import read_rig_text
from ui.desktop.pages.live.link import LiveLink
from ui.desktop.shell import Shell
from ui.desktop.widgets.basics import button, column, set_tip


class ExposurePanel(QWidget):
    def __init__(self, shell: Shell, link: LiveLink) -> None:
        super().__init__()
        self._shell, self._link = shell, link
        self._shown: Mapping[str, Any] = {}
        self.auto = QCheckBox("Automatic")
        self.auto.clicked.connect(lambda on: self._change(auto=on))
        set_tip(self.auto, "One exposure for all cameras, which follows the brightest")
        self.boxes = {
            "time_us": self._box(1, 1e7, 0, " µs", "How long the shutter is open"),
            "gain_db": self._box(0, 60, 1, " dB", "Brightens the picture and its noise"),
            "longest_us": self._box(1, 1e7, 0, " µs", "Automatic exposure goes no longer, which limits blur"),
            "brightness": self._box(0.05, 0.9, 2, "", "The mean level that automatic exposure aims at"),
        }
        self.balance = [self._box(0.25, 8, 2, "", "A ratio") for _ in range(3)]
        for key, box in self.boxes.items():
            box.valueChanged.connect(lambda value, key=key: self._change(**{key: value}))
        for box in self.balance:
            box.valueChanged.connect(
                lambda: self._change(white_balance=[each.value() for each in self.balance])
            )
        form = QFormLayout()
        form.setVerticalSpacing(4)
        names = "Exposure", "Gain", "Shutter limit", "Brightness", "Red", "Green", "Blue"
        for name, box in zip(names, [*self.boxes.values(), *self.balance], strict=True):
            form.addRow(name, box)
        keep = button(
            "Keep in the rig file", self._keep, "Write these values into the rig file, keeping its comments"
        )
        self.setLayout(column(self.auto, form, keep, None, margin=6))

    def present(self, exposure: Mapping[str, Any]) -> None:
        if not exposure or exposure == self._shown:
            return
        self._shown = exposure
        self.auto.setChecked(exposure["auto"])
        ratios = exposure["white_balance"] or [None] * 3
        values = [*(exposure[key] for key in self.boxes), *ratios]
        usable = [not exposure["auto"]] * 2 + [exposure["auto"]] * 2 + [True] * 3
        for box, value, enabled in zip([*self.boxes.values(), *self.balance], values, usable, strict=True):
            box.setEnabled(enabled and value is not None)
            if value is not None and not (box.hasFocus() and box.lineEdit().isModified()):  # type: ignore[union-attr]
                box.blockSignals(True)
                box.setValue(value)
                box.blockSignals(False)

    def _box(self, least: float, most: float, decimals: int, unit: str, tip: str) -> QDoubleSpinBox:
        box = QDoubleSpinBox()
        box.setDecimals(decimals)
        box.setRange(least, most)
        box.setSuffix(unit)
        box.setSingleStep((100, 1, 0.05)[decimals])
        box.setKeyboardTracking(False)
        set_tip(box, tip)
        return box

    def _change(self, **settings: object) -> None:
        self._shown = {}  # so that a value that the camera cannot take springs back
        self._link.order("expose", settings=settings)

    def _keep(self) -> None:
        if state := self._link.state:
            draft = RigDraft(read_rig_text(path := Path(state.rig_path)))
            for key in ("auto", *self.boxes, "white_balance"):
                draft.set("exposure", key, value=state.exposure.get(key))
            draft.save(path)
            self._shell.notice.tell(f"Saved the exposure to {path}.", "ok")
