"""The timeline: what is usable, the gaps, the clocks' states and the markers."""

from collections.abc import Callable

import numpy as np
from PyQt5.QtCore import QPointF, QRectF, Qt, pyqtSignal
from PyQt5.QtGui import QBrush, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap
from PyQt5.QtWidgets import QWidget

from foundation.arrays import Floats
from foundation.timescales import SECOND
from rig.evidence.causes import runs
from rig.evidence.info import Info
from rig.sync.states import ClockState, Reference
from ui.desktop.theme import theme
from ui.desktop.widgets.basics import set_tip
from ui.desktop.widgets.icons import draw_icon
from ui.reports.wording import interval_text

LEFT, RIGHT, TOP, ROW = 62, 12, 18, 15
ROWS = "frames", "gaps", "clocks"
_PATTERNS = {"ok": None, "warning": Qt.BrushStyle.BDiagPattern, "failure": Qt.BrushStyle.DiagCrossPattern}


def clock_text(seconds: float, decimals: int = 1) -> str:
    minutes, seconds = divmod(round(seconds, decimals), 60)
    return f"{int(minutes)}:{seconds:0{2 + decimals + bool(decimals)}.{decimals}f}"


class Timeline(QWidget):
    scrubbed = pyqtSignal(int)  # a position among the frame sets

    def __init__(self) -> None:
        super().__init__()
        self.index, self.range = 0, (0, 0)
        self.times_s: Floats = np.zeros(1)
        self._spans: list[tuple[int, float, float, str, str]] = []  # row, start, end, level, text
        self.markers: list[tuple[float, str]] = []
        self._backdrop: tuple[object, QPixmap] | None = None
        self.setFixedHeight(TOP + ROW * len(ROWS) + 20)
        self.setMouseTracking(True)
        self.setAccessibleName("Timeline")

    def load(self, info: Info) -> None:
        recording, agreement = info.recording, info.recording.agreement
        start_ns = int(recording.table.times_ns[0])

        def at(time_ns: int) -> float:
            return (time_ns - start_ns) / SECOND

        self.times_s = np.maximum.accumulate((recording.table.times_ns - start_ns) / SECOND)
        levels = [
            "failure" if each.problems else "warning" if each.remarks else "ok" for each in info.intervals
        ]
        self._spans = [
            (0, at(each.start_ns), at(each.end_ns), level, interval_text(each))
            for each, level in zip(info.intervals, levels, strict=True)
        ]
        self._spans += [(1, at(gap.start_ns), at(gap.end_ns), "failure", str(gap)) for gap in info.gaps]
        astray = np.any(
            [
                agreement.reference > Reference.GPS,
                *(c > ClockState.LOCKED for c in agreement.clocks.values()),
            ],
            0,
        )
        for level, flags in (("ok", (agreement.reference == Reference.GPS) & ~astray), ("warning", astray)):
            for start, end in runs(flags):
                sync = agreement.at((start + end) // 2)
                text = f"{sync.reference} time; " + ", ".join(
                    f"{name} {state}" for name, state in sync.clocks.items()
                )
                self._spans.append((2, self.times_s[start], self.times_s[end - 1], level, text))
        events = recording.journal.events_of("marker") if recording.journal else []
        self.markers = [(at(event.time_ns), event.text) for event in events]
        self.index, self.range, self._backdrop = 0, (0, len(recording) - 1), None
        self.update()

    def index_at(self, time_s: float) -> int:
        """The nearest frame set."""
        after = int(np.searchsorted(self.times_s, time_s).clip(0, len(self.times_s) - 1))
        return after - int(after > 0 and time_s - self.times_s[after - 1] < self.times_s[after] - time_s)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        key = self.size(), theme(), self.devicePixelRatioF()
        if self._backdrop is None or self._backdrop[0] != key:
            self._backdrop = key, self._draw_backdrop()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop[1])
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            first, last, now = (self._x(self.times_s[index]) for index in (*self.range, self.index))
            if self.range != (0, len(self.times_s) - 1):
                painter.setPen(QPen(theme().colour("accent"), 3))
                painter.drawRoundedRect(
                    QRectF(first - 2, TOP - 3, last - first + 4, ROW * len(ROWS) + 3), 3, 3
                )
            painter.setPen(QPen(theme().colour("text"), 2))
            painter.drawLine(QPointF(now, 8), QPointF(now, TOP + ROW * len(ROWS) + 2))
            painter.setBrush(theme().colour("text"))
            painter.drawEllipse(QPointF(now, 8), 4, 4)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is None:
            return
        time_s = (event.x() - LEFT) / self._scale - self._half_s
        if event.buttons():
            self.scrubbed.emit(self.index_at(time_s))
        reach_s, row = 4 / self._scale + self._half_s, (event.y() - TOP) // ROW
        texts = [text for at_s, text in self.markers if abs(at_s - time_s) < 10 / self._scale and row < 0]
        texts += [
            text
            for r, start, end, _, text in self._spans
            if r == row and start - reach_s <= time_s <= end + reach_s
        ]
        set_tip(self, " · ".join(texts[:4]))

    mousePressEvent = mouseMoveEvent  # type: ignore[assignment]

    @property
    def _half_s(self) -> float:
        return max(float(self.times_s[-1]), 0.1) / max(len(self.times_s) - 1, 1) / 2

    @property
    def _scale(self) -> float:
        return (self.width() - LEFT - RIGHT) / (float(self.times_s[-1]) + 2 * self._half_s)

    def _x(self, time_s: float) -> float:
        return LEFT + (time_s + self._half_s) * self._scale

    def _draw_backdrop(self) -> QPixmap:
        pixmap, colour = QPixmap(self.size() * self.devicePixelRatioF()), theme().colour
        pixmap.setDevicePixelRatio(self.devicePixelRatioF())
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            font = self.font()
            font.setPointSizeF(font.pointSizeF() * 0.85)
            painter.setFont(font)
            painter.setPen(colour("faint"))
            for place, name in enumerate(ROWS):
                painter.drawText(
                    QRectF(0, TOP + place * ROW - 2, LEFT, ROW), int(Qt.AlignmentFlag.AlignVCenter), name
                )
                painter.fillRect(
                    QRectF(LEFT, TOP + place * ROW, self.width() - LEFT - RIGHT, ROW - 3), colour("field")
                )
            self._draw_ticks(painter.drawText)
            painter.setClipRect(LEFT, 0, self.width() - LEFT, self.height())
            for place, start_s, end_s, level, _ in sorted(
                self._spans, key=lambda span: list(_PATTERNS).index(span[3])
            ):
                left, right = (
                    self._x(start_s - self._half_s),
                    min(self._x(end_s + self._half_s), self.width() - RIGHT),
                )
                box = QRectF(left, TOP + place * ROW, max(right - left, 2), ROW - 3)
                painter.fillRect(box, colour(level))
                if pattern := _PATTERNS[level]:
                    painter.fillRect(box, QBrush(colour("back"), pattern))
            for time_s, _ in self.markers:
                draw_icon(painter, "marker", QRectF(self._x(time_s) - 4, 1, 16, 16))
        return pixmap

    def _draw_ticks(self, write: Callable[[QPointF, str], object]) -> None:
        steps_s = (0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600)
        step_s = next((step for step in steps_s if step * self._scale > 80), 80 / self._scale)
        for time_s in np.arange(0, self.times_s[-1] - 30 / self._scale, step_s):
            write(QPointF(self._x(time_s), self.height() - 4), f"|{clock_text(time_s, int(step_s < 1))}")
