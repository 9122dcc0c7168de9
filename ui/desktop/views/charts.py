"""The histogram, the track, and a value that should fall to a mark."""

from collections.abc import Mapping, Sequence

import numpy as np
from PyQt5.QtCore import QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QPen

from foundation.arrays import Floats
from ui.desktop.theme import theme
from ui.desktop.views.canvas import RIGHT, Canvas, polygon
from ui.desktop.views.developing import Picture

MOST_TRACK_POINTS = 600
LEAST_SPAN_M = 40
_CHANNELS = QColor(60, 130, 255), QColor(40, 190, 90), QColor(255, 70, 60)


class HistogramView(Canvas):
    def __init__(self) -> None:
        super().__init__("", "No picture")
        self._pictures: dict[str, Picture] = {}

    def present(self, pictures: Mapping[str, Picture | str]) -> None:
        self._pictures = {
            name: each for name, each in pictures.items() if isinstance(each, Picture) and not each.unit
        }
        self.update()

    def draw(self, painter: QPainter) -> bool:
        for place, (name, picture) in enumerate(self._pictures.items()):
            height = (self.height() - 6) / len(self._pictures)
            box = QRectF(8, 5 + place * height, self.width() - 16, height - 5)
            x = np.linspace(box.left(), box.right(), picture.histogram.shape[1])
            for counts, colour in zip(
                np.sqrt(picture.histogram / picture.histogram.max()), _CHANNELS, strict=True
            ):
                y = box.bottom() - counts * max(box.height() - self.fontMetrics().height(), box.height() / 2)
                painter.setPen(QPen(colour, 1))
                painter.setBrush(QColor(colour.red(), colour.green(), colour.blue(), 55))
                painter.drawPolygon(
                    polygon([(x[0], box.bottom()), *zip(x, y, strict=True), (x[-1], box.bottom())])
                )
            painter.setPen(theme().colour("text"))
            painter.drawText(box, name)
            painter.setPen(theme().colour("warning" if picture.clipped > 0.05 else "faint"))
            painter.drawText(box, int(RIGHT), f"{picture.clipped:.1%} clipped")
        return bool(self._pictures)


class TrackView(Canvas):
    """North is up."""

    def __init__(self) -> None:
        super().__init__("Track", "No position")
        self.track: Floats = np.empty((0, 2))
        self._pose: Floats | None = None
        self._note = ""
        self._spacing_m = 0.5

    def set_track(self, places: Floats) -> None:
        places = places[np.isfinite(places[:, 0])]
        self.track, self._spacing_m, self._pose = places[:: len(places) // MOST_TRACK_POINTS + 1], 0.5, None
        self.update()

    def extend(self, place: Floats) -> None:
        """A long drive is thinned, so that it takes no more memory than a short one."""
        if not len(self.track) or np.linalg.norm(place - self.track[-1]) > self._spacing_m:
            self.track = np.vstack([self.track, place])
        if len(self.track) > MOST_TRACK_POINTS:
            self.track, self._spacing_m = self.track[::2], 2 * self._spacing_m

    def present(self, T_world_imu: Floats | None, note: str = "") -> None:
        self._pose, self._note = T_world_imu, note
        self.update()

    def draw(self, painter: QPainter) -> bool:
        if not len(self.track):
            return False
        known = self.track if self._pose is None else np.vstack([self.track, self._pose[:2, 3]])
        middle, span_m = (
            (known.max(axis=0) + known.min(axis=0)) / 2,
            np.maximum(np.ptp(known, axis=0), LEAST_SPAN_M),
        )
        scale = max(min((self.width() - 40) / span_m[0], (self.height() - 60) / span_m[1]), 1e-9)

        def placed(places: Floats) -> Floats:
            return (places - middle) * (scale, -scale) + (self.width() / 2, self.height() / 2)

        painter.setPen(QPen(theme().colour("accent"), 2))
        painter.drawPolyline(polygon(placed(self.track)))
        bar_m = max(step * 10 ** np.floor(np.log10(70 / scale / step)) for step in (1, 2, 5))
        painter.setPen(QPen(theme().colour("faint"), 2))
        painter.drawLine(QPointF(10, self.height() - 12), QPointF(10 + bar_m * scale, self.height() - 12))
        painter.drawText(QPointF(16 + bar_m * scale, self.height() - 8), f"{bar_m:,.0f} m")
        if self._pose is not None:
            arrow = (
                np.array([[10, 0], [-6, 6], [-3, 0], [-6, -6]]) @ self._pose[:2, :2].T / scale
                + self._pose[:2, 3]
            )
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme().colour("text"))
            painter.drawPolygon(polygon(placed(arrow)))
        self.caption(painter, self._note, RIGHT)
        return True


class FallingView(Canvas):
    """On a logarithmic scale."""

    def __init__(self, title: str, empty: str, unit: str) -> None:
        super().__init__(title, empty)
        self.values: Sequence[float] = ()
        self._goal, self._unit = 1.0, unit

    def present(self, values: Sequence[float], goal: float) -> None:
        self.values, self._goal = values, goal
        self.update()

    def draw(self, painter: QPainter) -> bool:
        if not self.values:
            return False
        logs = np.log(np.clip(np.array([*self.values, self._goal]) / self._goal, 0.01, 100))
        box = QRectF(self.rect()).adjusted(12, 54, -12, -12)
        *y, goal_y = box.bottom() - (logs - logs.min() + 0.2) / (max(np.ptp(logs), 1) + 0.2) * box.height()
        x = box.left() + np.arange(len(y)) / max(len(y) - 1, 11) * box.width()
        painter.setPen(QPen(theme().colour("ok"), 2, Qt.PenStyle.DashLine))
        painter.drawLine(QPointF(box.left(), goal_y), QPointF(box.right(), goal_y))
        painter.drawText(QPointF(box.left(), goal_y - 5), f"done at {self._goal:.2g} {self._unit}")
        for width, draw in ((2, painter.drawPolyline), (7, painter.drawPoints)):
            painter.setPen(QPen(theme().colour("accent"), width, cap=Qt.PenCapStyle.RoundCap))
            draw(polygon(np.column_stack([x, y])))
        self.caption(painter, f"{self.values[-1]:.2f} {self._unit}", RIGHT)
        return True
