"""The menu bar."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QAction, QDialog, QFormLayout, QMessageBox

from ui.desktop.widgets.basics import button, column, label, row

if TYPE_CHECKING:
    from ui.desktop.window import MainWindow

_KEYS = (
    {
        "Anywhere": {"Ctrl+1 to 9, 0": "Go to a page", "Esc": "Acknowledge a fault"},
        "Live": {"Ctrl+R": "Record or stop", "M": "Marker", "1, 2, 3": "Scene starts; scene ends; discard"},
        "Replay": {
            "Space": "Play or pause",
            "Left, Right": "Step; with Shift, by ten",
            "Home, End": "First or last frame set",
            "PgUp, PgDn": "Previous or next marker",
            "I, O": "Start and end of the range",
            "Ctrl+E": "Export the range",
        },
        "Pictures in Live and Replay": {
            "R, D, L": "Rectified; depth; LiDAR",
            "C, F, 0": "Clipping; focus; fit",
        },
        "Calibrate and Capture": {"Space": "Take the view or the shot"},
    },
    {
        "Calibrate, Mounts and Evaluate": {"Ctrl+Enter": "Run", "Ctrl+S": "Save the calibration"},
        "Mounts": {
            "A, D; S, W; E, Q": "Nudge yaw; pitch; roll",
            "With Shift": "Ten steps",
            "Left, Right": "Another frame set",
            "B, L, 0": "Before; live; fit",
        },
        "Label": {"X": "Exclude the frame, or take it back", "L": "Show the labels"},
        "Scene": {
            "V, L, P, B, F": "Move; lasso; polygon; brush; plane",
            "0 to 3; [, ]": "Material; the brush's size",
            "Enter, Backspace": "Close the polygon; drop it",
            "C": "Variance",
            "Ctrl+Z, Ctrl+Shift+Z": "Undo; redo",
            "Ctrl+S": "Apply the edits",
        },
    },
)
"""In two columns, to fit a laptop's screen."""


def add_menus(window: MainWindow, pages: Mapping[str, str]) -> None:
    shell = window.shell

    def other_theme() -> None:
        window.set_theme("dark" if shell.settings.value("theme") == "light" else "light")

    def full_screen() -> None:
        window.showNormal() if window.isFullScreen() else window.showFullScreen()

    def about() -> None:
        QMessageBox.about(
            window,
            "About stereorig",
            f"stereorig {version('stereorig')}\nRecord, calibrate, label and evaluate.",
        )

    menus: dict[str, list[tuple[str, str, Callable[[], object]] | None]] = {
        "&File": [
            ("Open a &rig…", "Ctrl+O", window.choose_rig),
            ("Open a recording's &folder…", "Ctrl+Shift+O", partial(window.choose_source, True)),
            ("Open a &bag, capture or log…", "", partial(window.choose_source, False)),
            None,
            ("&Quit", "Ctrl+Q", window.close),
        ],
        "&Rig": [
            ("New &vehicle rig", "Ctrl+N", partial(window.new_rig, "vehicle")),
            ("New &lab rig", "", partial(window.new_rig, "lab")),
            ("&Edit…", "", window.edit_rig),
            None,
            ("Try the &simulated rig", "", partial(window.simulate, "street")),
            ("Try it with a &board", "", partial(window.simulate, "board")),
            ("Try the simulated lab", "", partial(window.simulate, "lab")),
            None,
            ("&Attach to a running recorder", "", window.rejoin),
            ("&Close the rig", "Ctrl+W", window.close_rig),
        ],
        "&View": [
            *(
                (title, f"Ctrl+{at % 10}", partial(window.go, name))
                for at, (name, title) in enumerate(pages.items(), 1)
            ),
            None,
            ("Light or dark &theme", "Ctrl+T", other_theme),
            ("&Full screen", "F11", full_screen),
            ("Try the &alarm", "", partial(shell.alarm.set_off, "This is how a fault looks and sounds.")),
        ],
        "&Help": [("&Keys", "F1", partial(_show_keys, window)), ("&About", "", about)],
    }
    bar = window.menuBar()
    assert bar
    for title, entries in menus.items():
        menu = bar.addMenu(title)
        assert menu
        for entry in entries:
            action = QAction(entry[0] if entry else "", window)
            action.setSeparator(entry is None)
            if entry:
                action.setShortcut(entry[1])
                action.triggered.connect(lambda _, act=entry[2]: act())
            menu.addAction(action)


def _show_keys(window: MainWindow) -> None:
    """It is not modal, so it can stay open beside the window."""
    dialog, forms = QDialog(window), [QFormLayout() for _ in _KEYS]
    for form, pages in zip(forms, _KEYS, strict=True):
        form.setHorizontalSpacing(16)
        form.setVerticalSpacing(6)
        for page, keys in pages.items():
            form.addRow(label(page, "heading"))
            for key, action in keys.items():
                form.addRow(label(key), label(action, "faint"))
    dialog.setLayout(column(row(*forms, spacing=40), row(None, button("Close", dialog.close)), margin=16))
    dialog.setWindowTitle("Keys")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.show()
