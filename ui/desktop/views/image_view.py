"""One camera's picture, which can be zoomed down to single pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PyQt5.QtCore import QEvent, QObject, QPointF, QRectF, Qt, pyqtSignal
from PyQt5.QtGui import QColor, QMouseEvent, QPainter, QPen, QWheelEvent

from foundation.arrays import Floats, Pixels
from ui.desktop.theme import theme
from ui.desktop.views.aids import sharpness
from ui.desktop.views.canvas import RIGHT, Canvas, bgr, polygon
from ui.desktop.views.developing import Picture
from ui.desktop.widgets.basics import set_tip

GREATEST_SCALE, VALUES_FROM_SCALE = 64, 36
ROW_LINES = 12


@dataclass(frozen=True)
class Drawing:
    """Laid over the picture, in its pixels."""

    pixels: Floats
    colour: QColor
    style: str  # dots, crosses, outline (dashed) or area


class Viewport(QObject):
    """Shared by the cameras of a rig, so that they zoom together."""

    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.zoom, self.centre = 1.0, np.array([0.5, 0.5])

    def move(self, zoom: float = 1.0, centre: Floats | None = None) -> None:
        self.zoom = max(zoom, 1.0)
        self.centre = np.clip(0.5 if centre is None else centre, [0.5 / self.zoom] * 2, 1 - 0.5 / self.zoom)
        self.changed.emit()


class ImageView(Canvas):
    def __init__(self, title: str, viewport: Viewport | None = None) -> None:
        super().__init__(title, "Waiting for a picture")
        self.picture: Picture | None = None
        self.drawings: Sequence[Drawing] = ()
        self.measures_focus = False
        self._viewport = viewport or Viewport()
        self._viewport.changed.connect(self._moved)
        self._pointer: Floats | None = None
        self._best_focus = 0.0
        self.setMouseTracking(True)
        set_tip(self, "Scroll to zoom, drag to move, double-click for actual size")

    def present(self, picture: Picture | str) -> None:
        self.picture, self.empty = (None, picture) if isinstance(picture, str) else (picture, "")
        self.update()

    @property
    def scale(self) -> float:
        """Of the widget's own units to a pixel."""
        width, height = self.picture.size_px if self.picture else (1, 1)
        return min(self.width() / width, self.height() / height) * self._viewport.zoom

    def draw(self, painter: QPainter) -> bool:
        if (picture := self.picture) is None:
            return False
        self.draw_pixels(painter, self._rendered(picture))
        for drawing in self.drawings:
            self._draw_over(painter, drawing)
        if picture.rectified:
            painter.setPen(QPen(QColor(255, 255, 0, 150), 1))
            left, right = self._to_screen(np.array([[-0.5, 0], [picture.size_px[0] - 0.5, 0]]))[:, 0]
            top, bottom = self._to_screen(np.array([[0, -0.5], [0, picture.size_px[1] - 0.5]]))[:, 1].clip(
                0, self.height()
            )
            for y in np.linspace(top, bottom, ROW_LINES + 2)[1:-1]:
                painter.drawLine(QPointF(left, y), QPointF(right, y))
        if self.scale >= VALUES_FROM_SCALE:
            self._draw_values(painter, picture)
        self._draw_captions(painter, picture)
        return True

    def dragged(self, by: QPointF, event: QMouseEvent) -> None:
        if self.picture:
            shift = np.array([by.x(), by.y()]) / self.scale / self.picture.size_px
            self._viewport.move(self._viewport.zoom, self._viewport.centre - shift)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event:
            self._zoom_about(
                event.position(), min(1.3 ** (event.angleDelta().y() / 120), GREATEST_SCALE / self.scale)
            )

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        if event and self._viewport.zoom == 1:
            self._zoom_about(event.localPos(), max(1 / self.scale / self.devicePixelRatioF(), 2))
        else:
            self._viewport.move()

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        super().mouseMoveEvent(event)
        self._pointer = np.array([event.x(), event.y()], float) if event else None
        self.update()

    def leaveEvent(self, event: QEvent | None) -> None:
        self._pointer = None
        self.update()

    def _moved(self) -> None:
        self._best_focus = 0.0
        self.update()

    def _zoom_about(self, at: QPointF, factor: float) -> None:
        if self.picture:
            held = (self._to_image(np.array([at.x(), at.y()])) + 0.5) / self.picture.size_px
            self._viewport.move(self._viewport.zoom * factor, held + (self._viewport.centre - held) / factor)

    def _to_screen(self, pixels: Floats) -> Floats:
        assert self.picture
        middle = self._viewport.centre * self.picture.size_px - 0.5
        return (pixels - middle) * self.scale + (self.width() / 2, self.height() / 2)

    def _to_image(self, places: Floats) -> Floats:
        return (places - self._to_screen(np.zeros(2))) / self.scale

    def _rendered(self, picture: Picture) -> Pixels:
        ratio, size = self.devicePixelRatioF(), self.device_size
        level = int(np.clip(np.floor(-np.log2(self.scale * ratio)), 0, len(picture.levels) - 1))
        scale = self.scale * ratio * 2**level
        x, y = self._to_screen(np.full(2, 2**level / 2 - 0.5)) * ratio - 0.5
        pixels = cv2.warpAffine(
            picture.levels[level],
            np.array([[scale, 0, x], [0, scale, y]]),
            size,
            flags=cv2.INTER_NEAREST if scale >= 2 else cv2.INTER_LINEAR,
            borderValue=bgr(theme().colour("card")),
        )
        if picture.dots:
            side = round(ratio * (1 if self.scale * picture.size_px[0] < 900 else 2 if self.scale < 2 else 4))
            columns, rows = (
                (self._to_screen(picture.dots[0].astype(float)) * ratio - side / 2 + 0.5).astype(np.int32).T
            )
            inside = (columns >= 0) & (columns <= size[0] - side) & (rows >= 0) & (rows <= size[1] - side)
            columns, rows, colours = columns[inside], rows[inside], picture.dots[1][inside]
            for down, across in np.ndindex(side, side):
                pixels[rows + down, columns + across] = colours
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA)

    def _draw_over(self, painter: QPainter, drawing: Drawing) -> None:
        shape = polygon(self._to_screen(drawing.pixels))
        painter.setBrush(drawing.colour if drawing.style == "area" else QColor(0, 0, 0, 0))
        if drawing.style == "area":
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)  # or seams would show
            painter.drawPolygon(shape)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            return
        if drawing.style == "crosses":
            painter.setPen(QPen(drawing.colour, 3))
            for at in (shape[index] for index in range(len(shape))):
                for arm in (QPointF(6, 6), QPointF(6, -6)):
                    painter.drawLine(at - arm, at + arm)
            return
        dotted = drawing.style == "dots"
        for colour, extra in ((QColor("black"), 2), (drawing.colour, 0)):
            style = Qt.PenStyle.SolidLine if dotted or extra else Qt.PenStyle.DashLine
            painter.setPen(QPen(colour, (5 if dotted else 4) + extra, style, Qt.PenCapStyle.RoundCap))
            (painter.drawPoints if dotted else painter.drawPolygon)(shape)

    def _draw_values(self, painter: QPainter, picture: Picture) -> None:
        corners = np.rint(self._to_image(np.array([[0, 0], [self.width(), self.height()]], float))).astype(
            int
        )
        (left, top), (right, bottom) = corners.clip(0, np.subtract(picture.size_px, 1))
        for y in range(top, bottom + 1) if picture.values.ndim == 2 and not picture.unit else ():
            for x in range(left, right + 1):
                painter.setPen(QColor("black" if picture.levels[0][y, x, 1] > 110 else "white"))
                corner = self._to_screen(np.array([x - 0.5, y - 0.5]))
                box = QRectF(corner[0], corner[1], self.scale, self.scale)
                painter.drawText(box, int(Qt.AlignmentFlag.AlignCenter), str(picture.values[y, x]))

    def _draw_captions(self, painter: QPainter, picture: Picture) -> None:
        if self._viewport.zoom > 1:
            self.caption(painter, f"{self.scale * self.devicePixelRatioF():.0%}", RIGHT)
        if self._pointer is not None:
            x, y = np.rint(self._to_image(self._pointer)).astype(int)
            if 0 <= x < picture.size_px[0] and 0 <= y < picture.size_px[1]:
                values = np.atleast_1d(picture.values[y, x])[::-1]
                text = " ".join(f"{value:.5g}" for value in values) + picture.unit
                self.caption(painter, f"{x}, {y}:  {'unknown' if np.isnan(values[0]) else text}", RIGHT, True)
        if self.measures_focus:
            focus = sharpness(picture.values, *(self._viewport.centre * picture.size_px).astype(int))
            self._best_focus = max(self._best_focus, focus)
            self.caption(painter, f"Focus {focus:.0f}, best {self._best_focus:.0f}", bottom=True)
