"""The first page."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Protocol

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QShowEvent
from PyQt5.QtWidgets import QListWidget, QListWidgetItem, QWidget

from ui.desktop.shell import Shell
from ui.desktop.widgets.basics import button, card, column, label, row
from ui.desktop.widgets.icons import icon
from ui.desktop.widgets.statuses import Symbol


class Tasks(Protocol):
    def simulate(self, scene: str) -> None: ...
    def new_rig(self, kind: str) -> None: ...
    def choose_rig(self) -> None: ...
    def choose_source(self, folder: bool) -> None: ...
    def open_path(self, path: Path) -> None: ...


class StartPage(QWidget):
    def __init__(self, shell: Shell, tasks: Tasks) -> None:
        super().__init__()
        self._shell, self._tasks = shell, tasks
        self.lists = {"rigs": QListWidget(), "sources": QListWidget()}
        for recent in self.lists.values():
            recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
            recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            recent.itemClicked.connect(self._open)
            recent.itemActivated.connect(self._open)
        record = {"Open a rig…": tasks.choose_rig}
        record |= {f"New {kind} rig": partial(tasks.new_rig, kind) for kind in ("vehicle", "lab")}
        replay = {
            "Open a folder…": partial(tasks.choose_source, True),
            "Open a file…": partial(tasks.choose_source, False),
        }
        simulate = {"Try the simulated rig": partial(tasks.simulate, "street")}
        simulate["With a board"] = partial(tasks.simulate, "board")
        simulate["In the lab"] = partial(tasks.simulate, "lab")
        ways = row(
            (_way("live", "Record", "Watch, check and record a rig, or set a new one up.", record), 1),
            (
                _way(
                    "replay",
                    "Replay",
                    "A recording, KITTI drive, ROS bag, packet capture or NCOM log.",
                    replay,
                ),
                1,
            ),
            (
                _way(
                    "calibrate",
                    "No hardware?",
                    "Drive down a street, calibrate from a board, or capture a scene.",
                    simulate,
                ),
                1,
            ),
            spacing=14,
        )
        recent_cards = row(
            card(label("Recent rigs", "heading"), self.lists["rigs"]),
            card(label("Recent recordings", "heading"), self.lists["sources"]),
            spacing=14,
        )
        welcome = label(
            "Record, calibrate and replay a stereo rig. Drop a rig file or a recording anywhere.", "faint"
        )
        self.setLayout(
            column(
                column(label("stereorig", "title"), welcome, spacing=2),
                ways,
                (recent_cards, 1),
                margin=28,
                spacing=16,
            )
        )

    def _open(self, item: QListWidgetItem) -> None:
        if not self._shell.jobs.running:  # a double click is also a click
            self._tasks.open_path(Path(item.data(Qt.ItemDataRole.UserRole)))

    def showEvent(self, event: QShowEvent | None) -> None:
        for kind, recent in self.lists.items():
            recent.clear()
            for path in map(Path, self._shell.recent(kind)):
                item = QListWidgetItem(
                    icon("live" if kind == "rigs" else "replay"), f"{path.name}   ·   {path.parent}", recent
                )
                item.setData(Qt.ItemDataRole.UserRole, str(path))
            if not recent.count():
                QListWidgetItem("None yet", recent).setFlags(Qt.ItemFlag.NoItemFlags)


def _way(symbol: str, title: str, text: str, actions: Mapping[str, Callable[[], object]]) -> QWidget:
    first, *others = (
        button(name, action, role="" if at else "primary")
        for at, (name, action) in enumerate(actions.items())
    )
    heading = row(Symbol(symbol, 28), label(title, "heading"), None)
    return card(heading, label(text, "faint", wrap=True), None, first, row(*others))
