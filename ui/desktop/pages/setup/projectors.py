"""The projectors of a rig being set up, and what a capture asks for."""

from itertools import count

from PyQt5.QtWidgets import QFormLayout, QGridLayout, QLineEdit, QSpinBox, QWidget

from rig.settings.editing import RigDraft
from rig.settings.sections import CaptureSection
from ui.desktop.widgets.basics import button, card, column, label, panel, refill, row, set_tip

_COLUMNS = 3
_DEFAULTS = CaptureSection()


class ProjectorCard(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.screens: dict[str, QLineEdit] = {}  # by projector
        self._grid, self.lightings, self.textures = QGridLayout(), QLineEdit(), QSpinBox()
        self._loaded = ""
        self.textures.setRange(2, 500)
        set_tip(self.lightings, "With commas between. A passive shot is asked for under each.")
        hint = "Give each its screen, as Capture > Identify screens shows it. Clear a field to remove its projector."
        form = QFormLayout()
        form.addRow("Lightings", self.lightings)
        form.addRow("Textured shots", self.textures)
        self._details = panel(column(label(hint, "faint", wrap=True), self._grid, form))
        heading = row(label("Projectors", "heading"), None, button("Add a projector", self._add))
        self.setLayout(column(card(heading, self._details)))

    def load(self, draft: RigDraft) -> None:
        self._lay_out(
            {
                name: str(draft.get("sensors", name, "screen", default=""))
                for name in draft.sensors("projector")
            }
        )
        lightings = draft.get("capture", "lightings", default=_DEFAULTS.lightings)
        self._loaded = (
            ", ".join(map(str, lightings)) if isinstance(lightings, list | tuple) else str(lightings)
        )
        self.lightings.setText(self._loaded)
        textures = draft.get("capture", "textures")
        self.textures.setValue(
            textures if isinstance(textures, int) and textures < 2**31 else _DEFAULTS.textures
        )

    def store(self, draft: RigDraft) -> None:
        for name, screen in self._chosen().items():
            if not screen:
                draft.set("sensors", name, value=None)
            elif screen != str(draft.get("sensors", name, "screen")):
                draft.set("sensors", name, "kind", value="projector")
                draft.set(
                    "sensors",
                    name,
                    "screen",
                    value=int(screen) if screen.isdecimal() and screen[0] != "0" else screen,
                )
        if self.lightings.text() != self._loaded:
            names = [name.strip() for name in self.lightings.text().split(",") if name.strip()]
            draft.set("capture", "lightings", value=names or None)
        if self.textures.value() != draft.get("capture", "textures", default=_DEFAULTS.textures):
            draft.set("capture", "textures", value=self.textures.value())

    def _chosen(self) -> dict[str, str]:
        return {name: field.text().strip() for name, field in self.screens.items()}

    def _add(self) -> None:
        number = next(each for each in count(1) if f"projector{each}" not in self.screens)
        self._lay_out(self._chosen() | {f"projector{number}": str(len(self.screens) + 1)})

    def _lay_out(self, screens: dict[str, str]) -> None:
        refill(self._grid, [])
        self.screens = {name: QLineEdit(screen) for name, screen in screens.items()}
        for place, (name, field) in enumerate(self.screens.items()):
            self._grid.addWidget(panel(row(label(name), field)), *divmod(place, _COLUMNS))
        self._details.setVisible(bool(screens))
