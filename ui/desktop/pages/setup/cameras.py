"""The cameras of a rig being set up, each with its picture and its role."""

from collections.abc import Sequence
from dataclasses import asdict

from PyQt5.QtWidgets import QComboBox, QGridLayout, QWidget

from foundation.errors import InputError
from rig.discovery import FoundCamera
from rig.settings.editing import RigDraft
from rig.settings.sections import plain_word
from ui.desktop.views.developing import Picture, halvings
from ui.desktop.views.image_view import ImageView
from ui.desktop.widgets.basics import ElidedLabel, card, label, refill, row, set_tip

UNUSED = "not used"
COLUMNS = 3
_ONLY_FOR = {
    "gige": ("packet_size", "packet_delay_us"),
    "usb": ("link_limit_mb_per_s",),
    "emulator": ("images",),
}


class CameraCards(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.roles: dict[str, QComboBox] = {}  # by serial
        self._cameras: dict[str, FoundCamera] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        for place in range(COLUMNS):
            self._grid.setColumnStretch(place, 1)

    def load(self, draft: RigDraft, is_template: bool) -> None:
        """A template's serials are placeholders."""
        tables = {} if is_template else {name: ("sensors", name) for name in draft.sensors("camera")}
        known = {
            name: FoundCamera(
                str(plain_word(draft.get(*table, "transport"))), str(draft.get(*table, "serial"))
            )
            for name, table in tables.items()
        }
        self._cameras = {camera.serial: camera for camera in known.values()}
        self._lay_out({camera.serial: name for name, camera in known.items()})

    def add(self, found: Sequence[FoundCamera]) -> None:
        roles = self._chosen()
        self._cameras = {serial: self._cameras[serial] for serial in roles} | {
            each.serial: each for each in found
        }
        self._lay_out(roles)

    def store(self, draft: RigDraft) -> None:
        roles = self._chosen()
        if twice := [role for role in roles.values() if list(roles.values()).count(role) > 1]:
            raise InputError(f"Two cameras are called {twice[0]}. Give each a role of its own.")
        # A camera that changes its role takes its own settings along.
        before = {str(draft.get("sensors", name, "serial")): name for name in draft.sensors("camera")}
        tables = {serial: draft.get("sensors", name) for serial, name in before.items()}
        for name in set(before.values()) - set(roles.values()):
            draft.set("sensors", name, value=None)
        for serial, name in roles.items():
            camera = self._cameras[serial]
            if serial in tables:
                values = dict.fromkeys(draft.get("sensors", name, default={})) | tables[serial]
            else:
                values = {"kind": "camera", "transport": camera.transport, "serial": serial}
                values |= asdict(camera.layout) if camera.layout else {}
                values |= {
                    key: None for kind, keys in _ONLY_FOR.items() if kind != camera.transport for key in keys
                }
            for key, value in sorted(values.items(), key=lambda item: item[1] is not None):
                draft.set("sensors", name, key, value=value)

    def _chosen(self) -> dict[str, str]:
        texts = {serial: box.currentText().strip() for serial, box in self.roles.items()}
        return {serial: text for serial, text in texts.items() if text not in ("", UNUSED)}

    def _lay_out(self, roles: dict[str, str]) -> None:
        refill(self._grid, [])
        self.roles = {}
        for place, (serial, camera) in enumerate(self._cameras.items()):
            view, box = ImageView(serial), QComboBox()
            view.setFixedHeight(165)
            missing = camera.problem or "Find the cameras to see its picture"
            view.present(
                missing if camera.picture is None else Picture(halvings(camera.picture), camera.picture)
            )
            box.setEditable(True)
            box.addItems([UNUSED, "left", "right", "centre"])
            box.setCurrentText(roles.get(serial, UNUSED))
            set_tip(box, "Choose or type a name. Left and right are as the cameras look.")
            self.roles[serial] = box
            about = ElidedLabel(f"{camera.model or 'Basler'}, {camera.transport}", "faint")
            self._grid.addWidget(card(view, about, row(label("Role"), (box, 1))), *divmod(place, COLUMNS))
        if not self._cameras:
            hint = "Plug the cameras in and click Find cameras. Cover one lens to tell them apart."
            self._grid.addWidget(card(label(hint, "faint", wrap=True)), 0, 0, 1, COLUMNS)
