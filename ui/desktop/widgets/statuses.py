"""Things that are well or not. Each says so by a shape and in words as well as by colour."""

from collections.abc import Sequence

from PyQt5.QtCore import QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QPaintEvent, QPen
from PyQt5.QtWidgets import QLabel, QScrollArea, QWidget

from ui.desktop.theme import ALARM, theme
from ui.desktop.widgets.basics import column, label, panel, refill, row, set_tip
from ui.desktop.widgets.icons import draw_icon

Line = tuple[str, str, str]
"""An icon's name, a sentence, and a fainter one beneath it."""


class Symbol(QWidget):
    def __init__(self, name: str, size: int = 18, colour: QColor | None = None) -> None:
        super().__init__()
        self.name, self._colour = name, colour
        self.setFixedSize(size, size)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        draw_icon(QPainter(self), self.name, QRectF(self.rect()), self._colour)


class Tile(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.shown = "", "ok", "", ""
        self.setMinimumSize(70, 2 * self.fontMetrics().height() + 16)

    def present(self, name: str, level: str, text: str, detail: str) -> None:
        if self.shown != (name, level, text, detail):
            self.shown = name, level, text, detail
            set_tip(self, f"{name}: {text}. {detail}")
            self.setAccessibleName(f"{name}: {level}, {text}")
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        name, level, text, _ = self.shown
        painter, colours, failed = QPainter(self), theme(), level == "failure"
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(colours.colour("line"), 1) if level == "ok" else QPen(colours.colour(level), 2))
        painter.setBrush(QColor(ALARM) if failed else colours.colour("card"))
        painter.drawRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), 7, 7)
        white = QColor("white") if failed else None
        font, height = painter.font(), self.fontMetrics().height()
        draw_icon(painter, level, QRectF(9, self.height() / 2 - height - 1, height, height), white)
        for line, (words, colour) in enumerate([(name, "faint"), (text, "text")]):
            font.setBold(bool(line))
            painter.setFont(font)
            painter.setPen(white or colours.colour(colour))
            left = 9 if line else height + 14
            box = QRectF(
                left, self.height() / 2 + (1 if line else -height - 1), self.width() - left - 4, height
            )
            painter.drawText(
                box, painter.fontMetrics().elidedText(words, Qt.TextElideMode.ElideRight, int(box.width()))
            )


class StatusList(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self._rows = column(spacing=9)
        self._labels: list[tuple[QLabel, QLabel]] = []
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWidget(panel(column(self._rows, None, margin=4)))

    def present(self, lines: Sequence[Line]) -> None:
        """Rows are made again only if their number or their icons change."""
        if [line[0] for line in lines] != [line[0] for line in self.lines]:
            self._labels = [(label(wrap=True), label(role="faint", wrap=True)) for _ in lines]
            rows = [
                panel(row(column(Symbol(line[0]), None), (column(*labels, None, spacing=1), 1)))
                for line, labels in zip(lines, self._labels, strict=True)
            ]
            refill(self._rows, rows)
        self.lines = list(lines)
        for (_, text, aside), (first, second) in zip(lines, self._labels, strict=True):
            first.setText(text)
            second.setText(aside)
            second.setVisible(bool(aside))
