"""A window that fills one screen with a pattern, pixel for pixel."""

import time

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QScreen
from PyQt5.QtWidgets import QApplication, QWidget

from drivers.projector.patterns import BLACK, Pattern
from foundation.errors import DeviceError

_APPEARS_WITHIN_S = 10.0


class ProjectorWindow(QWidget):
    """It never takes the keyboard from the operator. On the wrong screen, a double click ends it."""

    def __init__(self, screen: QScreen) -> None:
        super().__init__()
        self._screen, self._image, self._caption = screen, QImage(), ""
        kinds = Qt.WindowType
        for flag in (kinds.FramelessWindowHint, kinds.WindowStaysOnTopHint, kinds.WindowDoesNotAcceptFocus):
            self.setWindowFlag(flag)
        # A window manager may put it on the operator's monitor, as Openbox does, or a panel over it.
        unmanaged = QApplication.platformName() == "xcb"
        self.setWindowFlag(kinds.X11BypassWindowManagerHint, unmanaged)
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setCursor(Qt.CursorShape.BlankCursor)
        self.winId()
        handle = self.windowHandle()
        assert handle
        handle.setScreen(screen)
        self.setGeometry(screen.geometry())
        if unmanaged:
            self.show()
        else:
            self.showFullScreen()
        screen.geometryChanged.connect(self.setGeometry)  # a desktop closes up when a screen is unplugged

    def present(self, what: Pattern | str) -> None:
        self.raise_()
        self._wait_until_placed()
        pattern, self._caption = (BLACK, what) if isinstance(what, str) else (what, "")
        pixels = pattern.pixels((self.width(), self.height()))
        bgr = QImage(
            pixels.tobytes(), self.width(), self.height(), 3 * self.width(), QImage.Format.Format_BGR888
        )
        self._image = bgr.convertToFormat(QImage.Format.Format_RGB32)
        self.repaint()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter = QPainter(self)
        painter.fillRect(self.rect(), Qt.GlobalColor.black)
        painter.drawImage(0, 0, self._image)
        if self._caption:
            font = painter.font()
            font.setPixelSize(max(self.height() // 8, 8))
            painter.setFont(font)
            painter.setPen(Qt.GlobalColor.white)
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self._caption)
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))  # shows overscan and keystone

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        QApplication.quit()

    def _wait_until_placed(self) -> None:
        handle, until_s = self.windowHandle(), time.monotonic() + _APPEARS_WITHIN_S
        assert handle
        while not (handle.isExposed() and self.geometry() == self._screen.geometry()):
            if time.monotonic() > until_s:
                raise DeviceError(
                    f"The desktop does not let a window fill the screen {self._screen.name()}. Use an X11 "
                    "session, with the projectors extending the desktop."
                )
            QApplication.processEvents()
            time.sleep(0.005)
