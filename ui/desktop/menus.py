"""The menu bar."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from PyQt5.QtWidgets import QAction, QMessageBox

if TYPE_CHECKING:
    from ui.desktop.window import MainWindow

KEYS = """Live
Ctrl+R\tRecord or stop
M, 1, 2, 3\tMarker; scene starts; scene ends; discard
Esc\tAcknowledge a fault

Capture
Space\tTake the shot

Replay
Space\tPlay or pause
Left, Right\tStep; with Shift, by ten
PgUp, PgDn\tPrevious or next marker
I, O\tStart and end of the range

Label
X\tExclude the frame, or take it back

Scene
V, L, P, B, F\tMove; lasso; polygon; brush; plane
0 to 3; [, ]\tMaterial; the brush's size
Enter, Backspace\tClose the polygon; drop it

Mounts
A, D; S, W; E, Q\tNudge yaw; pitch; roll
B\tBefore

Pictures
R, D, L, C, F\tRectified; depth; LiDAR; clipping; focus
0\tFit"""


def add_menus(window: MainWindow, pages: Mapping[str, str]) -> None:
    shell = window.shell

    def other_theme() -> None:
        window.set_theme("dark" if shell.settings.value("theme") == "light" else "light")

    def full_screen() -> None:
        window.showNormal() if window.isFullScreen() else window.showFullScreen()

    def about() -> None:
        QMessageBox.about(
            window, "About stereorig", f"stereorig {version('stereorig')}\nRecord, calibrate and replay."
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
            None,
            ("&Attach to a running recorder", "", window.rejoin),
            ("&Close the rig", "Ctrl+W", window.close_rig),
        ],
        "&View": [
            *(
                (title, f"Ctrl+{at}", partial(window.go, name))
                for at, (name, title) in enumerate(pages.items(), 1)
            ),
            None,
            ("Light or dark &theme", "Ctrl+T", other_theme),
            ("&Full screen", "F11", full_screen),
            ("Try the &alarm", "", partial(shell.alarm.set_off, "This is how a fault looks and sounds.")),
        ],
        "&Help": [("&Keys", "F1", lambda: QMessageBox.about(window, "Keys", KEYS)), ("&About", "", about)],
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
