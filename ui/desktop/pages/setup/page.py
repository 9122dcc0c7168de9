"""The page that writes a rig file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt5.QtGui import QShowEvent
from PyQt5.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from rig.discovery import FoundCamera, find_cameras, serial_ports
from rig.settings.editing import RigDraft
from rig.settings.rig_file import read_rig_text, template
from rig.settings.sections import plain_word
from ui.desktop.pages.setup.cameras import CameraCards
from ui.desktop.pages.setup.projectors import ProjectorCard
from ui.desktop.shell import Shell
from ui.desktop.widgets.basics import (
    ElidedLabel,
    button,
    card,
    choice,
    column,
    label,
    row,
    scrolling,
    set_tip,
)

SEARCHES = {
    "GigE and USB": ("gige", "usb"),
    "GigE": ("gige",),
    "USB": ("usb",),
    "pylon's emulator": ("emulator",),
}
MODES = {
    "lidar-forward": "When the LiDAR's beam passes the cameras' axis. Needs GigE cameras on PTP.",
    "gps-clock": "At a fixed rate on the GPS second. Needs GigE cameras on PTP.",
    "line": "On a pulse that is wired to every camera.",
    "software": "One camera after another, from this computer. For scenes that stand still.",
}
LINKS = NO_IMU, SERIAL, ETHERNET = "None", "Serial port", "Ethernet"


class SetupPage(QWidget):
    def __init__(self, shell: Shell, go_live: Callable[[Path], object]) -> None:
        super().__init__()
        self._shell = shell
        self.path: Path | None = None
        self._text = ""
        self._place, self.cameras = ElidedLabel(role="faint"), CameraCards()
        self.projectors = ProjectorCard()
        self.search = choice(SEARCHES, "Where to look. Looking for GigE cameras broadcasts on the network.")
        self._explanation = label(role="faint", wrap=True)
        self.mode = choice(MODES, "What makes the cameras expose", self._follow_choices)
        self.rate = QDoubleSpinBox()
        self.rate.setRange(0.1, 100)
        self.rate.setSuffix(" Hz")
        self.lidar, self.lidar_port = QCheckBox("A Velodyne is fitted"), _port()
        self.lidar.toggled.connect(self._follow_choices)
        self.imu, self.imu_port = choice(LINKS, "How the OXTS sends NCOM", self._follow_choices), _port()
        self.serial_port = QComboBox(editable=True)  # type: ignore[call-arg]
        self.baud = choice(["115200", "230400", "57600", "38400", "19200"], "As set in the unit")
        self.baud.setEditable(True)
        self.compact, self.calibration = QCheckBox("Compact images"), QLineEdit(placeholderText="None")  # type: ignore[call-overload]
        set_tip(self.compact, "Lossless and about a third smaller. Other tools need an export to show them.")
        browse = button("…", self._choose_calibration, "Choose a calibration file")
        settings = column(
            _form("Trigger", {"Mode": self.mode, "": self._explanation, "Rate": self.rate}),
            _form("LiDAR", {"": self.lidar, "UDP port": self.lidar_port}),
            _form(
                "GPS/IMU",
                {"Link": self.imu, "Port": self.serial_port, "Baud": self.baud, "UDP port": self.imu_port},
            ),
            card(
                label("Recording", "heading"),
                self.compact,
                row(label("Calibration"), self.calibration, browse),
            ),
            None,
        )
        (side := scrolling(settings)).setFixedWidth(350)
        find = button("Find cameras", self._find, "Look for cameras, and take a picture with each", "F5")
        cameras = column(
            row(label("Cameras", "heading"), None, self.search, find),
            scrolling(column(self.cameras, self.projectors, None)),
        )
        saving = [button("Save", self.save, "Save the rig file, keeping its comments", "Ctrl+S")]
        saving += [
            button("Save and go live", lambda: self.save() and go_live(self.path or Path()), role="primary")
        ]
        top = row(label("Set up a rig", "title"), (self._place, 1), *saving, spacing=12)
        self.setLayout(column(top, (row((cameras, 1), side, spacing=14), 1), margin=16, spacing=12))
        self.start_from("vehicle")

    def start_from(self, kind: str) -> None:
        self._load(template(kind), None)

    def edit(self, path: Path) -> None:
        self._load(read_rig_text(path), path)

    def follow(self, path: Path) -> None:
        """Show the rig that was opened, unless a new one is being set up."""
        if path.is_file() and path != self.path and (self.path or not self.cameras.roles):
            self.edit(path)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._follow_file()

    def _follow_file(self) -> bool:
        """Whether the file had changed. Other pages write a calibration or an exposure into it."""
        if self.path is None or not self.path.is_file() or read_rig_text(self.path) == self._text:
            return False
        self.edit(self.path)
        return True

    def save(self) -> bool:
        if self._follow_file():
            text = (
                f"{self.path} was changed by another program, and is shown as it is now. Nothing was saved."
            )
            self._shell.notice.tell(text, "warning")
            return False
        draft = self._changed_draft()
        if not (path := self.path or self._shell.choose_output("Save the rig file", "rig.toml")):
            return False
        draft.save(path)
        self._text, self.path = read_rig_text(path), path
        self._place.setText(str(path))
        self._shell.remember("rigs", path)
        self._shell.notice.tell(f"Saved {path}.", "ok")
        return True

    def _load(self, text: str, path: Path | None) -> None:
        draft = RigDraft(text)
        self._text, self.path = text, path
        self._place.setText(str(path or "Not saved yet"))
        self.cameras.load(draft, is_template=path is None)
        self.projectors.load(draft)
        self.mode.setCurrentText(str(plain_word(draft.get("trigger", "mode", default="software"))))
        self.rate.setValue(_number(draft.get("trigger", "rate_hz"), 10))
        lidar, imu = (partial(draft.get, "sensors", _first(draft, kind)) for kind in ("lidar", "imu"))
        self.lidar.setChecked(bool(draft.sensors("lidar")))
        self.lidar_port.setValue(int(_number(lidar("port"), 2368)))
        self.imu.setCurrentText(
            SERIAL if imu("serial_port") else ETHERNET if draft.sensors("imu") else NO_IMU
        )
        self.imu_port.setValue(int(_number(imu("port"), 3000)))
        self.serial_port.clear()
        self.serial_port.addItems(serial_ports())
        self.serial_port.setCurrentText(str(imu("serial_port", default=self.serial_port.currentText())))
        self.baud.setCurrentText(str(imu("baud", default=115200)))
        self.compact.setChecked(plain_word(draft.get("recording", "images")) == "compact")
        self.calibration.setText(str(draft.get("calibration", default="")))
        self._follow_choices()

    def _changed_draft(self) -> RigDraft:
        draft, link = RigDraft(self._text), self.imu.currentText()

        def put(*place: str, value: object, default: object) -> None:
            """What is at its default stays out of the file, unless it is there already."""
            if plain_word(draft.get(*place, default=default)) != plain_word(value):
                draft.set(*place, value=value)

        self.cameras.store(draft)
        self.projectors.store(draft)
        put("trigger", "mode", value=self.mode.currentText(), default="software")
        put("trigger", "rate_hz", value=self.rate.value(), default=10)
        put(
            "recording",
            "images",
            value="compact" if self.compact.isChecked() else "standard",
            default="standard",
        )
        draft.set("calibration", value=self.calibration.text().strip() or None)
        lidar, imu = (("sensors", _first(draft, kind)) for kind in ("lidar", "imu"))
        put(*lidar, "kind", value="lidar", default=None)
        put(*lidar, "port", value=self.lidar_port.value(), default=2368)
        put(*imu, "kind", value="imu", default=None)
        draft.set(*imu, "serial_port", value=self.serial_port.currentText() if link == SERIAL else None)
        draft.set(*imu, "port", value=self.imu_port.value() if link == ETHERNET else None)
        baud = self.baud.currentText().strip()
        put(*imu, "baud", value=int(baud) if baud.isdecimal() else baud, default=115200)
        for table, fitted in ((lidar, self.lidar.isChecked()), (imu, link != NO_IMU)):
            if not fitted:
                draft.set(*table, value=None)
        return draft

    def _follow_choices(self) -> None:
        self._explanation.setText(MODES[self.mode.currentText()])
        self.lidar_port.setEnabled(self.lidar.isChecked())
        for field, link in ((self.serial_port, SERIAL), (self.baud, SERIAL), (self.imu_port, ETHERNET)):
            field.setEnabled(self.imu.currentText() == link)

    def _find(self) -> None:
        self._shell.run(
            "Finding cameras", partial(find_cameras, SEARCHES[self.search.currentText()]), self._found
        )

    def _found(self, cameras: list[FoundCamera]) -> None:
        self.cameras.add(cameras)
        if not cameras:
            remedy = (
                "Check power and cables. A GigE camera needs an address in the subnet of its network port."
            )
            self._shell.notice.tell(f"No camera was found. {remedy}", "warning")
        elif (
            self.path is None
            and self.mode.currentIndex() < 2
            and all(each.transport != "gige" for each in cameras)
        ):
            self.mode.setCurrentText("software")

    def _choose_calibration(self) -> None:
        if path := self._shell.choose_file("Choose a calibration", "All files (*)"):
            self.calibration.setText(str(path))


def _first(draft: RigDraft, kind: str) -> str:
    return next(iter(draft.sensors(kind)), kind)


def _number(value: object, default: float) -> float:
    return value if isinstance(value, int | float) and 0 <= value <= 65535 else default


def _port() -> QSpinBox:
    box = QSpinBox()
    box.setRange(0, 65535)
    return box


def _form(title: str, fields: dict[str, QWidget]) -> QWidget:
    form = QFormLayout()
    for name, field in fields.items():
        form.addRow(name, field) if name else form.addRow(field)
    return card(label(title, "heading"), form)
