"""The fields and keys that move a sensor by hand."""

from collections.abc import Callable
from functools import partial

from PyQt5.QtGui import QKeySequence
from PyQt5.QtWidgets import QDoubleSpinBox, QFormLayout, QShortcut, QWidget

from calibration.calibration import Calibration
from calibration.mounting.nudging import Nudge, nudged
from ui.desktop.widgets.basics import button, choice, column, label, scrolling, set_tip, slot

# For each field of a nudge: its title, unit, decimals, step and greatest size.
_FIELDS = {
    "yaw_deg": ("Yaw (A, D)", "°", 3, 0.05, 180),
    "pitch_deg": ("Pitch (S, W)", "°", 3, 0.05, 180),
    "roll_deg": ("Roll (E, Q)", "°", 3, 0.05, 180),
    "ahead_mm": ("Ahead", " mm", 1, 5, 10_000),
    "left_mm": ("Left", " mm", 1, 5, 10_000),
    "up_mm": ("Up", " mm", 1, 5, 10_000),
    "clock_ms": ("Clock", " ms", 1, 1, 2_000),
}
_KEYS = {"yaw_deg": "AD", "pitch_deg": "SW", "roll_deg": "EQ"}


class Nudges(QWidget):
    def __init__(self, changed: Callable[[], object]) -> None:
        super().__init__()
        self._changed = changed
        self._base: Calibration | None = None
        self._nudges: dict[str, Nudge] = {}
        self.sensor = choice([], "Which sensor to move", self._fill)
        self.boxes = {field: QDoubleSpinBox() for field in _FIELDS}
        form = QFormLayout()
        form.setVerticalSpacing(4)
        form.addRow("Sensor", self.sensor)
        for field, (title, unit, decimals, step, most) in _FIELDS.items():
            box = self.boxes[field]
            box.setDecimals(decimals)
            box.setRange(-most, most)
            box.setSingleStep(step)
            box.setSuffix(unit)
            box.setKeyboardTracking(False)
            box.valueChanged.connect(slot(self._take))
            form.addRow(title, box)
            for key, way in zip(_KEYS.get(field, ""), (1, -1), strict=False):
                QShortcut(QKeySequence(key), self, partial(box.stepBy, way))
                QShortcut(QKeySequence(f"Shift+{key}"), self, partial(box.stepBy, 10 * way))
        set_tip(self.boxes["clock_ms"], "Added to the sensor's stamps. It shows only while the rig moves.")
        hint = (
            "Dots should change colour where an object ends. Set the turns by far things, and the shifts by near "
            "ones. Shift takes ten steps."
        )
        undo = button("Undo the nudges", self._undo)
        self.setLayout(column(scrolling(column(form, undo, label(hint, "faint", wrap=True), None, margin=6))))

    @property
    def any(self) -> bool:
        return any(self._nudges.values())

    @property
    def calibration(self) -> Calibration | None:
        calibration = self._base
        for name, nudge in self._nudges.items():
            calibration = calibration and nudged(calibration, name, nudge)
        return calibration

    def start_from(self, base: Calibration | None) -> None:
        self._base, self._nudges = base, {}
        mounts = base.mounts if base else {}
        self.sensor.clear()
        self.sensor.addItems(sorted(mounts, key=lambda name: mounts[name].kind != "lidar"))
        self.setEnabled(bool(mounts))
        self._fill()

    def _undo(self) -> None:
        self.start_from(self._base)
        self._changed()

    def _fill(self) -> None:
        nudge = self._nudges.get(self.sensor.currentText(), Nudge())
        for field, box in self.boxes.items():
            box.blockSignals(True)
            box.setValue(getattr(nudge, field))
            box.blockSignals(False)

    def _take(self) -> None:
        self._nudges[self.sensor.currentText()] = Nudge(
            **{field: box.value() for field, box in self.boxes.items()}
        )
        self._changed()
