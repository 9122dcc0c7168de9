"""Drives the window as an operator would, and notes how long its interface thread is kept from answering."""

import math
import sys
import time
from collections.abc import Callable
from itertools import chain
from pathlib import Path

from PyQt5.QtCore import QEvent, QEventLoop, QPointF, Qt, QTimer
from PyQt5.QtGui import QDesktopServices, QKeySequence, QMouseEvent
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QAbstractButton, QApplication, QDialog, QTabBar, QTabWidget, QWidget

from benchmarks.everything.rows import Given, Timed
from ui.desktop.window import MainWindow

_TURN_MS, _PATIENCE_S = 4, 300


class Desk:
    def __init__(self, given: Given) -> None:
        self.given, self.stall_s = given, 0.0
        self._application, self.window = QApplication(["benchmark"]), MainWindow()
        self._errors: list[BaseException] = []
        self._workers, self._answer, shell = [], Path(), self.window.shell
        make_worker = shell.newest
        shell.newest = lambda: (self._workers.append(make_worker()), self._workers[-1])[1]
        shell.report, shell.ask = self._errors.append, lambda *question: question[-1]
        shell.choose_file = shell.choose_folder = shell.choose_output = lambda *_: self._answer
        shell.alarm.audible = False
        shell.settings.setValue("recordings", str(Path("recordings").resolve()))
        sys.excepthook = lambda _, error, __: self._errors.append(error)
        QDesktopServices.openUrl, QDialog.exec = lambda _: True, lambda dialog: dialog.accept()
        self.window.resize(1600, 950)
        self.step(self.window.show)
        # As for an operator who reads the first page before clicking.
        self.step(self.window.preload)

    def step(self, action: Timed) -> None:
        """Act, and wait until the work that this started is done and painted."""
        self._turned_s = time.perf_counter()
        action()
        for _ in range(2):  # painting may ask for more work
            self.wait(lambda: not (self.window.shell.jobs.running or any(w.busy for w in self._workers)))

    def wait(self, condition: Callable[[], object]) -> None:
        loop, timer, end_s = QEventLoop(), QTimer(), time.perf_counter() + _PATIENCE_S

        def turn() -> None:
            now_s = time.perf_counter()
            self.stall_s, self._turned_s = max(self.stall_s, now_s - self._turned_s), now_s
            if now_s > end_s:
                self._errors.append(TimeoutError("The window did not get there."))
            if self._errors or condition():
                loop.quit()

        timer.setTimerType(Qt.TimerType.PreciseTimer)
        timer.timeout.connect(turn)
        timer.start(_TURN_MS)
        loop.exec()
        timer.stop()
        if self._errors:
            error = self._errors[0]
            self._errors.clear()
            raise error

    def replay(self, then: str = "replay") -> QWidget:
        """With the input's recording open, and that page shown."""
        if not self.window.replay.info:
            self.step(lambda: self.window.open_path(self.given / "recording"))
        self.step(lambda: self.window.go(then))
        return self.window.replay

    def clicking(self, text: str, answer: Path | str | None = None) -> Timed:
        """`answer` is the path to give the dialog that follows."""
        self._answer = Path(answer or "").resolve()
        for button in chain.from_iterable(
            each.findChildren(QAbstractButton)
            for each in (self.window.pages.currentWidget(), self.window.shell.notice)
        ):
            if button.text() == text and button.isVisible() and button.isEnabled():
                return button.click
        raise LookupError(f"The page offers no button '{text}'.")

    def show_tab(self, tabs: QTabBar | QTabWidget, title: str) -> None:
        titles = [tabs.tabText(at) for at in range(tabs.count())]
        self.step(lambda: tabs.setCurrentIndex(titles.index(title)))

    def press(self, keys: str) -> None:
        QApplication.setActiveWindow(self.window)
        QTest.keySequence(self.window.focusWidget() or self.window, QKeySequence(keys))

    def click_round(self, view: QWidget) -> None:
        """A triangle in the middle of the view."""
        for x, y in ((0.4, 0.4), (0.6, 0.4), (0.5, 0.6)):
            QTest.mouseClick(view, Qt.LeftButton, pos=QPointF(x * view.width(), y * view.height()).toPoint())

    def drag(self, view: QWidget) -> None:
        """Round the middle of the view."""
        kinds = QEvent.MouseButtonPress, *[QEvent.MouseMove] * 10, QEvent.MouseButtonRelease
        for at, kind in enumerate(kinds):
            x, y = 0.5 + 0.1 * math.cos(at / 2), 0.5 + 0.1 * math.sin(at / 2)
            held = Qt.NoButton if kind == QEvent.MouseButtonRelease else Qt.LeftButton
            place = QPointF(x * view.width(), y * view.height())
            QApplication.sendEvent(view, QMouseEvent(kind, place, Qt.LeftButton, held, Qt.NoModifier))
            self.wait(lambda: True)
