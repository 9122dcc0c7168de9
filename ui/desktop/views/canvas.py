"""What the views share: a frame with a caption, and the way from arrays to the screen."""

from collections.abc import Iterable

import numpy as np
from PyQt5.QtCore import QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPolygonF
from PyQt5.QtWidgets import QSizePolicy, QWidget

from foundation.arrays import Pixels
from ui.desktop.theme import theme

LEFT, RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight


class Canvas(QWidget):
    def __init__(self, title: str, empty: str = "") -> None:
        super().__init__()
        self.title, self.empty = title, empty
        self._pressed_at: QPointF | None = None
        self.setMinimumSize(120, 80)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAccessibleName(title)

    def draw(self, painter: QPainter) -> bool:
        """False if there is nothing to show."""
        raise NotImplementedError

    def dragged(self, by: QPointF, event: QMouseEvent) -> None:
        """Views that can be moved say how."""

    @property
    def device_size(self) -> tuple[int, int]:
        return round(self.width() * self.devicePixelRatioF()), round(self.height() * self.devicePixelRatioF())

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme().colour("card"))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if not self.draw(painter):
                painter.setPen(theme().colour("faint"))
                flags = int(Qt.AlignmentFlag.AlignCenter) | int(Qt.TextFlag.TextWordWrap)
                painter.drawText(self.rect().adjusted(12, 24, -12, -12), flags, self.empty)
            self.caption(painter, self.title)
            painter.setPen(theme().colour("line"))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self._pressed_at = event.localPos() if event else None

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event and event.buttons() and self._pressed_at is not None:
            by, self._pressed_at = event.localPos() - self._pressed_at, event.localPos()
            self.dragged(by, event)

    def caption(
        self, painter: QPainter, text: str, side: Qt.AlignmentFlag = LEFT, bottom: bool = False
    ) -> None:
        """On a plate, to be legible over any picture."""
        if not text:
            return
        metrics = painter.fontMetrics()
        width, height = metrics.horizontalAdvance(text) + 12, metrics.height() + 4
        box = QRectF(
            5 if side == LEFT else self.width() - width - 5,
            self.height() - height - 5 if bottom else 5,
            width,
            height,
        )
        (plate := theme().colour("card")).setAlpha(215)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(plate)
        painter.drawRoundedRect(box, 4, 4)
        painter.setPen(theme().colour("text"))
        painter.drawText(box, int(Qt.AlignmentFlag.AlignCenter), text)

    def draw_pixels(self, painter: QPainter, pixels: Pixels) -> None:
        """BGRA, of `device_size`."""
        height, width = pixels.shape[:2]
        image = QImage(pixels.data, width, height, 4 * width, QImage.Format.Format_RGB32)  # type: ignore[call-overload]
        image.setDevicePixelRatio(self.devicePixelRatioF())
        painter.drawImage(0, 0, image)


def bgr(colour: QColor) -> tuple[int, int, int]:
    return colour.blue(), colour.green(), colour.red()


def polygon(points: Iterable[Iterable[float]]) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in np.asarray(points, float).tolist()])
