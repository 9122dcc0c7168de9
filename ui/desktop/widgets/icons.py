"""Icons, drawn as lines so that they suit any theme, font and screen. Each level has a shape of its own."""

from PyQt5.QtCore import QPointF, QRect, QRectF, QSize, Qt
from PyQt5.QtGui import QColor, QIcon, QIconEngine, QPainter, QPen, QPixmap, QPolygonF

from ui.desktop.theme import theme

# On a grid of 24. Three numbers are a circle, and more are the points of a line.
_SHAPES: dict[str, list[tuple[float, ...]]] = {
    "ok": [(12, 12, 10), (7, 12.5, 10.5, 16, 17, 8.5)],
    "warning": [(12, 2.5, 22.5, 21, 1.5, 21, 12, 2.5), (12, 9, 12, 14), (12, 17.4, 12, 17.6)],
    "failure": [
        (8, 2, 16, 2, 22, 8, 22, 16, 16, 22, 8, 22, 2, 16, 2, 8, 8, 2),
        (8, 8, 16, 16),
        (16, 8, 8, 16),
    ],
    "note": [(12, 12, 10), (12, 11, 12, 17), (12, 7.4, 12, 7.6)],
    "marker": [(6, 22, 6, 3, 19, 7.5, 6, 12)],
    "start": [(3, 11, 12, 3, 21, 11), (5.5, 10, 5.5, 21, 18.5, 21, 18.5, 10)],
    "set up": [(3, 7, 5, 7), (8, 7, 3), (11, 7, 21, 7), (3, 17, 13, 17), (16, 17, 3), (19, 17, 21, 17)],
    "live": [(2, 6, 22, 6, 22, 18, 2, 18, 2, 6), (7.5, 12, 2.5), (16.5, 12, 2.5)],
    "calibrate": [
        (3, 3, 21, 3, 21, 21, 3, 21, 3, 3),
        (9, 3, 9, 21),
        (15, 3, 15, 21),
        (3, 9, 21, 9),
        (3, 15, 21, 15),
    ],
    "capture": [(2, 8, 10, 8, 10, 16, 2, 16, 2, 8), (13, 9, 22, 4), (13, 12, 22, 12), (13, 15, 22, 20)],
    "replay": [(12, 12, 10), (9.5, 7.5, 16.5, 12, 9.5, 16.5, 9.5, 7.5)],
    "label": [(3, 3, 12, 3, 22, 13, 13, 22, 3, 12, 3, 3), (8, 8, 1.5)],
    "mounts": [(9, 15, 9, 2), (6, 5, 9, 2, 12, 5), (9, 15, 22, 15), (19, 12, 22, 15, 19, 18), (9, 15, 2, 22)],
    "scene": [(12, 2, 21, 7, 21, 17, 12, 22, 3, 17, 3, 7, 12, 2), (3, 7, 12, 12, 21, 7), (12, 12, 12, 22)],
    "evaluate": [(3, 3, 3, 21, 22, 21), (8, 17, 8, 12), (13, 17, 13, 6), (18, 17, 18, 10)],
    "open": [(2, 5, 9, 5, 11, 8, 22, 8, 22, 20, 2, 20, 2, 5)],
    "play": [(7, 4, 19, 12, 7, 20, 7, 4)],
    "pause": [(8, 4, 8, 20), (16, 4, 16, 20)],
    "previous": [(18, 5, 9, 12, 18, 19), (6, 5, 6, 19)],
    "next": [(6, 5, 15, 12, 6, 19), (18, 5, 18, 19)],
}


def draw_icon(painter: QPainter, name: str, box: QRectF, colour: QColor | None = None) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.translate(box.topLeft())
    painter.scale(box.width() / 24, box.height() / 24)
    colour = colour or theme().colour(name if hasattr(theme(), name) else "text")
    painter.setPen(QPen(colour, 2, cap=Qt.PenCapStyle.RoundCap, join=Qt.PenJoinStyle.RoundJoin))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for shape in _SHAPES[name]:
        if len(shape) == 3:
            painter.drawEllipse(QPointF(*shape[:2]), shape[2], shape[2])
        else:
            painter.drawPolyline(QPolygonF(map(QPointF, shape[::2], shape[1::2], strict=True)))
    painter.restore()


def icon(name: str, colour: QColor | None = None) -> QIcon:
    return QIcon(_Engine(name, colour))


class _Engine(QIconEngine):
    def __init__(self, name: str, colour: QColor | None) -> None:
        super().__init__()
        self._name, self._colour = name, colour

    def paint(self, painter: QPainter | None, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        assert painter
        draw_icon(
            painter,
            self._name,
            QRectF(rect),
            theme().colour("line") if mode == QIcon.Mode.Disabled else self._colour,
        )

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        (pixmap := QPixmap(size)).fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            self.paint(painter, pixmap.rect(), mode, state)
        return pixmap

    def clone(self) -> QIconEngine:
        return _Engine(self._name, self._colour)
