"""The labels in space, coloured by their variance. While it moves it is thinned; at rest it shows every point."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from PyQt5.QtCore import QPointF, Qt, QTimer
from PyQt5.QtGui import QMouseEvent, QPainter, QWheelEvent

from calibration.geometry import motions
from foundation.arrays import Floats, Pixels
from labeling.scene.editing.shades import NO_LABEL
from labeling.scene.editing.viewing import cloud_image, points_within
from labeling.scene.finishing.cloud import lifting
from ui.desktop.pages.scene.document import Document, Hand, Tool, shade_colours
from ui.desktop.pages.scene.image import draw_sketch, lasso_value
from ui.desktop.theme import theme
from ui.desktop.views.canvas import RIGHT, Canvas, bgr
from ui.desktop.widgets.basics import set_tip
from ui.desktop.work import Newest

_MOVING_POINTS = 800_000
_REST_MS = 150
_LARGEST_DOT_PX = 4


class EditedCloud(Canvas):
    def __init__(self, hand: Hand, changed: Callable[[], None], worker: Newest) -> None:
        super().__init__("Cloud")
        self.document: Document | None = None
        self.is_whole = False
        self._hand, self._changed, self._worker = hand, changed, worker
        self._sketch: list[Floats] = []
        self._drawn_for: tuple[object, ...] = ()
        self._image: Pixels = np.zeros((1, 1, 4), np.uint8)
        self._rest = QTimer(self)
        self._rest.setSingleShot(True)
        self._rest.timeout.connect(self._draw_whole)
        set_tip(self, "Scroll to zoom, drag to orbit, right-drag to move, double-click to reset")

    def show_document(self, document: Document) -> None:
        self.document, self._drawn_for = document, ()
        self.reset()

    def reset(self) -> None:
        if self.document:
            pair, known = self.document.scene.pair, self.document.disparity[::16, ::16]
            usual_px = np.median(known[known > 0]) if (known > 0).any() else 1.0
            self._depth_m = float(pair.left.K[0, 0] * pair.baseline_m / usual_px)
            self.yaw, self.pitch, self.distance_m = 0.45, 0.2, 1.35 * self._depth_m
            self._target = np.array([0, 0, self._depth_m])
            self.update()

    def camera(self) -> Floats:
        """From (x, y, disparity, 1) to the device's homogeneous pixels."""
        assert self.document
        (width, height), R = self.device_size, self._axes()
        K = np.array([[self._focal_px, 0, width / 2], [0, self._focal_px, height / 2], [0, 0, 1]])
        return np.asarray(
            K
            @ np.column_stack([R, (0, 0, self.distance_m) - R @ self._target])
            @ lifting(self.document.scene.pair)
        )

    def draw(self, painter: QPainter) -> bool:
        if self.document is None:
            return False
        if (state := self._state()) != self._drawn_for:
            step = int(np.ceil(np.sqrt(self.document.disparity.size / _MOVING_POINTS)))
            self._image, self._drawn_for, self.is_whole = self._drawing(step)(), state, step == 1
            self._rest.start(_REST_MS)
        self.draw_pixels(painter, self._image)
        if self._sketch:
            draw_sketch(painter, self._sketch)
        self.caption(painter, "every point" if self.is_whole else "thinned", RIGHT, True)
        return True

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        super().mousePressEvent(event)
        if event and self._hand.tool is Tool.LASSO and event.buttons() == Qt.MouseButton.LeftButton:
            self._sketch = [np.array([event.x(), event.y()], float)]

    def dragged(self, by: QPointF, event: QMouseEvent) -> None:
        if self._sketch:
            self._sketch.append(np.array([event.x(), event.y()], float))
        elif self.document and event.buttons() == Qt.MouseButton.LeftButton:
            self.yaw, self.pitch = (
                self.yaw - by.x() / 200,
                float(np.clip(self.pitch + by.y() / 200, -1.57, 1.57)),
            )
        elif self.document:
            shift = (
                np.array([by.x(), by.y(), 0]) * self.devicePixelRatioF() * self.distance_m / self._focal_px
            )
            self._target = self._target - shift @ self._axes()
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        path, self._sketch = np.array(self._sketch) * self.devicePixelRatioF(), []
        if event and self.document and len(path) >= 3:
            region = np.zeros(self.device_size[::-1], np.uint8)
            cv2.fillPoly(region, [path.astype(np.int32)], 1)
            chosen = points_within(self.document.disparity, self.camera(), region)
            self.document.history.paint("removed", chosen, lasso_value(event))
            self._changed()
        self.update()

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event and self.document and not self._sketch:
            nearer = self.distance_m / 1.2 ** (event.angleDelta().y() / 120)
            self.distance_m = float(np.clip(nearer, self._depth_m / 100, self._depth_m * 20))
            self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        self.reset()

    @property
    def _focal_px(self) -> float:
        """The camera's own field of view fills the widget."""
        assert self.document
        view = self.document.scene.pair.left
        return float(view.K[0, 0] * np.divide(self.device_size, view.size_px).min())

    def _axes(self) -> Floats:
        pitched, turned = motions(np.array([[self.pitch, 0, 0, 0, 0, 0], [0, self.yaw, 0, 0, 0, 0]]))
        return np.asarray((pitched @ turned)[:3, :3])

    def _state(self) -> tuple[object, ...]:
        assert self.document
        return *self.document.state, self.camera().tobytes()

    def _drawing(self, step: int) -> Callable[[], Pixels]:
        document = self.document
        assert document
        spacing_px = (
            step * self._focal_px / document.scene.pair.left.K[0, 0] * self._depth_m / self.distance_m
        )
        maps = document.disparity, document.shades, document.edits.removed
        dot_px = int(min(np.ceil(1.3 * spacing_px), _LARGEST_DOT_PX))
        palette = shade_colours()
        palette[NO_LABEL, :3] = bgr(theme().colour("card"))
        return partial(
            cloud_image, *maps, document.limit, self.camera(), self.device_size, step, dot_px, palette
        )

    def _draw_whole(self) -> None:
        if not self.is_whole:
            self._worker.submit(self._drawing(1), partial(self._take_whole, self._state()))

    def _take_whole(self, state: tuple[object, ...], image: Pixels) -> None:
        if state == self._drawn_for:
            self._image, self.is_whole = image, True
            self.update()
