import os
import signal
from contextlib import suppress

import pytest

os.environ["QT_QPA_PLATFORM"] = "offscreen"


class Operator:
    """Uses the window by clicks and keys, and answers its dialogs."""

    def __init__(self, window, qtbot):
        self.window, self.qtbot = window, qtbot

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=120_000)

    def click(self, text, within=None):
        from PyQt5.QtCore import Qt
        from PyQt5.QtWidgets import QAbstractButton

        def found():
            buttons = (within or self.window).findChildren(QAbstractButton)
            return [b for b in buttons if b.isVisible() and b.isEnabled() and b.text().strip("●■ ") == text]

        self.wait(found)
        self.qtbot.mouseClick(found()[0], Qt.LeftButton)

    def press(self, keys):
        from PyQt5.QtGui import QKeySequence
        from PyQt5.QtTest import QTest
        from PyQt5.QtWidgets import QApplication

        QApplication.setActiveWindow(self.window)
        QTest.keySequence(self.window.focusWidget() or self.window, QKeySequence(keys))

    def type(self, field, text):
        from PyQt5.QtCore import Qt

        self.qtbot.keyClick(field, Qt.Key_A, Qt.ControlModifier)
        self.qtbot.keyClicks(field, text)

    def will_answer(self, answer, *later):
        """The next dialog gets this path typed into it, or this button clicked, and so on."""
        from PyQt5.QtCore import Qt, QTimer
        from PyQt5.QtWidgets import QApplication, QFileDialog, QLineEdit

        def respond():
            if (dialog := QApplication.activeModalWidget()) is None:
                QTimer.singleShot(20, respond)
                return
            if later:
                dialog.finished.connect(lambda: self.will_answer(*later))
            if isinstance(dialog, QFileDialog):
                dialog.findChild(QLineEdit, "fileNameEdit").setText(str(answer))
                self.qtbot.keyClick(dialog.findChild(QLineEdit, "fileNameEdit"), Qt.Key_Return)
            else:
                self.click(answer, dialog)

        QTimer.singleShot(0, respond)

    def reads(self, words):
        notice = self.window.shell.notice
        self.wait(
            lambda: notice.isVisible() and (words in notice.text.text() or notice.symbol.name == "failure")
        )
        assert words in notice.text.text()

    def phase(self, phase):
        self.wait(lambda: self.window.link.state and self.window.link.state.phase == phase)


@pytest.fixture
def operator(qtbot, tmp_path, monkeypatch):
    from PyQt5.QtCore import QSettings

    from foundation.folders import private_folder
    from ui.desktop.window import MainWindow

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, str(tmp_path / "settings"))
    window = MainWindow()
    window.shell.settings.setValue("recordings", str(tmp_path / "recordings"))
    window.shell.alarm.audible = False
    window.show()
    window.resize(1366, 700)
    yield Operator(window, qtbot)
    window.link.detach()
    window.close()
    window.deleteLater()
    for path in private_folder().glob("*.socket"):
        with suppress(ProcessLookupError):
            os.kill(int(path.stem), signal.SIGKILL)
        path.unlink(missing_ok=True)
