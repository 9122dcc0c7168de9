"""The left image under its labels and edits, and the tools that work on it."""

from collections.abc import Callable

import cv2
import numpy as np
from PyQt5.QtCore import QPointF, Qt
from PyQt5.QtGui import QColor, QMouseEvent, QPainter, QPen

from foundation.arrays import Bytes, Floats, Pixels
from labeling.scene.editing.shades import NO_LABEL
from ui.desktop.pages.scene.document import Document, Hand, Tool, shade_colours
from ui.desktop.views.canvas import polygon
from ui.desktop.views.developing import Picture
from ui.desktop.views.image_view import Drawing, ImageView

MATERIAL_COLOURS = "#808080", "#3ddc5c", "#ffb020", "#30c8ff"
_REMOVED = "#ff2fd0"
_CORNERED = Tool.POLYGON, Tool.PLANE


class EditedImage(ImageView):
    def __init__(self, hand: Hand, changed: Callable[[], None]) -> None:
        super().__init__("Image")
        self.document: Document | None = None
        self.shows_variance = True
        self._hand, self._changed = hand, changed
        self._sketch: list[Floats] = []  # in the image's pixels
        self._drawn_for: tuple[object, ...] = ()
        self._image: Pixels = np.zeros((1, 1, 4), np.uint8)

    def show_document(self, document: Document) -> None:
        self.document, self._sketch, self._drawn_for = document, [], ()
        self._viewport.move()
        self.present(document.picture)

    def drop_sketch(self) -> None:
        self._sketch = []
        self.update()

    def close_polygon(self) -> None:
        if self.document and self._hand.tool in _CORNERED and len(self._sketch) >= 3:
            history, corners = self.document.history, np.array(self._sketch)
            if self._hand.tool is Tool.PLANE:
                history.set_planes((*history.edits.planes, corners))
            else:
                history.fill("materials", corners, self._hand.material)
            self.drop_sketch()
            self._changed()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        super().mousePressEvent(event)
        if not (event and self.document and self._draws(event)):
            return
        at = self._pixel(event)
        if self._hand.tool is Tool.PLANE and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            planes = self.document.edits.planes
            others = tuple(
                each
                for each in planes
                if cv2.pointPolygonTest(each.astype(np.float32), at.tolist(), False) < 0
            )
            if len(others) < len(planes):
                self.document.history.set_planes(others)
                self._changed()
        else:
            self._sketch.append(at)
            self.update()

    def dragged(self, by: QPointF, event: QMouseEvent) -> None:
        if not self._draws(event):
            super().dragged(by, event)
        elif self._sketch and self._hand.tool not in _CORNERED:
            self._sketch.append(self._pixel(event))

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        if not (event and self.document and self._sketch) or self._hand.tool in _CORNERED:
            return
        history, path = self.document.history, np.array(self._sketch)
        if self._hand.tool is Tool.BRUSH:
            history.stroke("materials", path, self._hand.brush_px / self.scale, self._hand.material)
        elif len(path) >= 3:
            history.fill("removed", path, lasso_value(event))
        self.drop_sketch()
        self._changed()

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        if self._hand.tool is Tool.MOVE:
            super().mouseDoubleClickEvent(event)
        self.close_polygon()

    def draw(self, painter: QPainter) -> bool:
        planes = self.document.edits.planes if self.document else ()
        self.drawings = [Drawing(each, QColor("white"), "outline") for each in planes]
        if not super().draw(painter):
            return False
        places = list(self._to_screen(np.reshape(self._sketch, (-1, 2))))
        if self._hand.tool is Tool.BRUSH:
            (colour := QColor(MATERIAL_COLOURS[self._hand.material])).setAlpha(150)
            pen = QPen(
                colour, self._hand.brush_px, cap=Qt.PenCapStyle.RoundCap, join=Qt.PenJoinStyle.RoundJoin
            )
            painter.setPen(pen)
            painter.drawPolyline(polygon(places))
            if self._pointer is not None:
                painter.drawPoint(QPointF(*self._pointer))
        elif places:
            draw_sketch(painter, places if self._pointer is None else [*places, self._pointer])
        return True

    def _draws(self, event: QMouseEvent) -> bool:
        return self._hand.tool is not Tool.MOVE and event.buttons() == Qt.MouseButton.LeftButton

    def _pixel(self, event: QMouseEvent) -> Floats:
        return self._to_image(np.array([event.localPos().x(), event.localPos().y()]))

    def _rendered(self, picture: Picture) -> Pixels:
        assert self.document
        placing = self._to_screen(np.eye(2)).tobytes(), self.device_size
        if (state := (*self.document.state, self.shows_variance, *placing)) != self._drawn_for:
            self._image, self._drawn_for = self._coloured(picture), state
        return self._image

    def _coloured(self, picture: Picture) -> Pixels:
        """Only the screen's pixels are coloured, so the scene's size does not matter."""
        assert self.document
        pixels, edits = super()._rendered(picture), self.document.edits
        shades, removed, materials = map(
            self._on_screen, (self.document.shades, edits.removed, edits.materials)
        )
        # One palette: the shades, then four materials, then what is removed.
        tints = [QColor(each).rgb() for each in (*MATERIAL_COLOURS, _REMOVED)]
        palette = np.concatenate([shade_colours().view(np.uint32).ravel(), np.array(tints, np.uint32)])
        gone = (removed > 0) | (shades > self.document.limit)
        tinted = gone | (materials > 0) | (shades != NO_LABEL) & self.shows_variance
        index = np.where(gone, np.uint16(260), np.where(materials > 0, materials + np.uint16(256), shades))
        colours = palette.take(index).view(np.uint8).reshape(pixels.shape)
        return cv2.copyTo(cv2.addWeighted(pixels, 0.5, colours, 0.5, 0), tinted.view(np.uint8), pixels)

    def _on_screen(self, layer: Bytes) -> Pixels:
        ratio = self.devicePixelRatioF()
        x, y = self._to_screen(np.zeros(2)) * ratio - 0.5
        moving = np.array([[self.scale * ratio, 0, x], [0, self.scale * ratio, y]])
        return cv2.warpAffine(layer, moving, self.device_size, flags=cv2.INTER_NEAREST)


def lasso_value(event: QMouseEvent) -> int:
    return 0 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 255


def draw_sketch(painter: QPainter, places: list[Floats]) -> None:
    painter.setBrush(QColor(255, 255, 255, 40))
    for colour, width in (("black", 3), ("white", 1)):
        painter.setPen(QPen(QColor(colour), width))
        painter.drawPolygon(polygon(places))
