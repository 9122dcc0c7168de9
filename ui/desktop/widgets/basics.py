"""Labels, buttons and layouts. Text always stays text: none of it is read as markup."""

import html
from collections.abc import Callable, Iterable

from PyQt5.QtCore import QSize, Qt
from PyQt5.QtGui import QKeySequence, QPainter, QPaintEvent
from PyQt5.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QShortcut,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from ui.desktop.widgets.icons import icon

Part = QWidget | QLayout | tuple[QWidget | QLayout, int] | None
"""A tuple gives a part's stretch, and None is a stretch of nothing."""


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setProperty("role", role)
    made.setWordWrap(wrap)
    if wrap:  # a long path has nowhere to break, and must not widen the window
        made.setMinimumWidth(40)
    return made


class ElidedLabel(QLabel):
    """One line that gives way in the middle, as suits a path."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setText(text)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        shown = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideMiddle, self.width())
        QPainter(self).drawText(self.rect(), int(self.alignment()), shown)


def slot(action: Callable[[], object]) -> Callable[..., None]:
    """Calls it without the signal's arguments."""

    def call(*_: object) -> None:
        action()

    return call


def set_tip(widget: QWidget, text: str) -> None:
    widget.setToolTip(f"<qt>{html.escape(text)}</qt>" if text else "")


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role and (style := widget.style()):
        widget.setProperty("role", role)
        style.polish(widget)


def button(
    text: str, action: Callable[[], object], tip: str = "", key: str = "", role: str = "", symbol: str = ""
) -> QPushButton:
    """Its key works while it can be seen."""
    made = QPushButton(text.replace("&", "&&"))
    made.setProperty("role", role)
    made.clicked.connect(slot(action))
    made.setAccessibleName(text or tip)
    # Space plays and pauses, so a click must not leave the focus here.
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    set_tip(made, f"{tip or text} ({key})" if key else tip)
    if key:
        QShortcut(QKeySequence(key), made, made.click)
    if symbol:
        made.setIcon(icon(symbol))
        made.setIconSize(QSize(18, 18))
    return made


def toggle(text: str, changed: Callable[[], object], tip: str, key: str = "") -> QPushButton:
    made = button(text, changed, tip, key)
    made.setCheckable(True)
    return made


def choice(options: Iterable[str], tip: str, changed: Callable[[], object] = lambda: None) -> QComboBox:
    made = QComboBox()
    made.addItems(options)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.currentIndexChanged.connect(slot(changed))
    set_tip(made, tip)
    return made


def row(*parts: Part, margin: int = 0, spacing: int = 8) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, spacing)


def column(*parts: Part, margin: int = 0, spacing: int = 8) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, spacing)


def panel(layout: QLayout, role: str = "") -> QFrame:
    frame = QFrame()
    frame.setProperty("role", role)
    frame.setLayout(layout)
    return frame


def card(*parts: Part) -> QFrame:
    return panel(column(*parts, margin=12), "card")


def invitation(title: str, text: str, *ways: QPushButton) -> QFrame:
    """For a page that has nothing to show yet."""
    lines = (row(None, each, None) for each in (label(title, "title"), label(text, "faint")))
    return panel(column(None, *lines, row(None, *ways, None), None, spacing=14))


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(panel(layout))
    return area


def refill(layout: QLayout, widgets: Iterable[QWidget]) -> None:
    while item := layout.takeAt(0):
        if old := item.widget():
            old.setParent(None)
            old.deleteLater()
    for widget in widgets:
        layout.addWidget(widget)


def _filled(layout: QBoxLayout, parts: Iterable[Part], margin: int, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        item, stretch = part if isinstance(part, tuple) else (part, 0)
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, stretch)
        else:
            layout.addWidget(item, stretch)
    return layout
