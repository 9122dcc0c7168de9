"""A scan, from above or from a viewpoint that can be orbited."""

import cv2
import numpy as np
from PyQt5.QtCore import QPointF, Qt
from PyQt5.QtGui import QMouseEvent, QPainter, QPen, QWheelEvent

from foundation.arrays import Floats32, Pixels
from ui.desktop.theme import theme
from ui.desktop.views.aids import turbo
from ui.desktop.views.canvas import RIGHT, Canvas, polygon
from ui.desktop.widgets.basics import set_tip

RING_M = 10
LOWEST_M, HIGHEST_M = -2.2, 2.5  # about the sensor; the ends of the colour scale
_EMPTY = 2**31 - 1


class CloudView(Canvas):
    def __init__(self, title: str, from_above: bool) -> None:
        super().__init__(title, "No scan")
        self.points: Floats32 | None = None
        self._from_above = from_above
        self.reset()
        how = "drag to move" if from_above else "drag to orbit, right-drag to move"
        set_tip(self, f"Coloured by height. Scroll to zoom, {how}, double-click to reset")

    def reset(self) -> None:
        self.yaw, self.pitch, self.distance_m = (
            (0.0, np.pi / 2, 60.0) if self._from_above else (0.35, 0.5, 26.0)
        )
        self._target = np.array([0 if self._from_above else 4, 0, -1], np.float32)
        self.update()

    def present(self, points: Floats32 | None) -> None:
        self.points = points
        self.update()

    def draw(self, painter: QPainter) -> bool:
        if self.points is None:
            return False
        self.draw_pixels(painter, self._rendered(self.points))
        (faint := theme().colour("faint")).setAlpha(110)
        painter.setPen(QPen(faint, 1))
        angles = np.linspace(0, 2 * np.pi, 49)
        for radius_m in range(RING_M, 4 * RING_M + 1, RING_M) if self._from_above else ():
            ring = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]) * radius_m
            painter.drawPolyline(polygon(self._project(ring.astype(np.float32))[:2].T))
        arrow = self._project(np.array([[2, 0, -1], [-1, 1, -1], [-1, -1, -1]], np.float32))
        if (arrow[2] > 0.2).all():
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme().colour("text"))
            painter.drawPolygon(polygon(arrow[:2].T))
        self.caption(
            painter,
            f"rings of {RING_M} m" if self._from_above else f"{len(self.points):,} points",
            RIGHT,
            True,
        )
        return True

    def dragged(self, by: QPointF, event: QMouseEvent) -> None:
        if self._from_above or event.buttons() != Qt.MouseButton.LeftButton:
            right, down, _ = self._axes()
            self._target -= (by.x() * right + by.y() * down) * self.distance_m / self.height()
        else:
            self.yaw -= by.x() / 200
            self.pitch = float(np.clip(self.pitch + by.y() / 200, -0.2, np.pi / 2))
        self.update()

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event:
            self.distance_m = float(np.clip(self.distance_m / 1.2 ** (event.angleDelta().y() / 120), 1, 400))
            self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        self.reset()

    def _axes(self) -> Floats32:
        """The viewer's right, down and forward, in the scan's frame."""
        level = np.array([np.cos(self.yaw), np.sin(self.yaw), 0])
        forward, right = level * np.cos(self.pitch) - [0, 0, np.sin(self.pitch)], np.cross(level, [0, 0, 1])
        return np.array([right, np.cross(forward, right), forward], np.float32)

    def _project(self, points: Floats32) -> Floats32:
        """Rows of x and y on the widget, and of depth."""
        axes = self._axes()
        seen = axes @ points.T
        seen -= (axes @ self._target - np.array([0, 0, self.distance_m], np.float32))[:, None]
        seen[:2] *= self.height() / (
            self.distance_m if self._from_above else np.maximum(seen[2], np.float32(0.01))
        )
        seen[:2] += np.array([[self.width() / 2], [self.height() / 2]], np.float32)
        return seen

    def _rendered(self, points: Floats32) -> Pixels:
        (width, height), ratio = self.device_size, self.devicePixelRatioF()
        x, y, depth = self._project(points)
        inside = (x >= 0) & (x < self.width() - 1) & (y >= 0) & (y < self.height() - 1)
        inside &= (depth > 0.2) | self._from_above
        places = (y[inside] * ratio).astype(np.int32) * width + (x[inside] * ratio).astype(np.int32)
        shades = (
            ((points[:, 2][inside] - LOWEST_M) * (254 / (HIGHEST_M - LOWEST_M))).clip(0, 254).astype(np.int32)
        )
        # Depth in the high bits and shade in the low, so that the least of a pixel is its nearest point.
        nearest = np.full(width * height, _EMPTY, np.int32)
        np.minimum.at(
            nearest, places, (depth[inside].clip(-1000, 1000) * 100).astype(np.int32) * 256 + shades
        )
        # Dark on a light ground, where pale colours would vanish.
        palette = cv2.cvtColor(
            turbo()[None] // 4 * (3 if theme().colour("card").lightness() > 128 else 4), cv2.COLOR_BGR2BGRA
        )
        colours = palette.view(np.uint32).ravel()
        colours[255] = theme().colour("card").rgb()
        return colours.take(nearest.astype(np.uint8)).reshape(height, width)
