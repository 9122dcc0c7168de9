"""A fault during a recording: a red strip on every page, and a sound, until the operator acknowledges it."""

import math
import shutil
import struct
import wave
from pathlib import Path

from platformdirs import user_cache_path
from PyQt5.QtCore import QProcess, QTimer
from PyQt5.QtGui import QColor
from PyQt5.QtWidgets import QApplication, QFrame

from ui.desktop.widgets.basics import button, label, row
from ui.desktop.widgets.statuses import Symbol

REPEAT_MS = 2500
PLAYERS = ("pw-play", "paplay", "aplay", "afplay")  # the desktop's own bell is usually switched off


class Alarm(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "alarm")
        self.audible = True
        self.text = label(wrap=True)
        self.acknowledge = button("Acknowledge (Esc)", self._end, "Silence this alarm", "Esc")
        self.setLayout(
            row(
                Symbol("failure", 34, QColor("white")),
                (self.text, 1),
                self.acknowledge,
                margin=10,
                spacing=14,
            )
        )
        self._timer, self._player = QTimer(self), QProcess(self)
        self._timer.timeout.connect(self.sound)
        self.hide()

    def set_off(self, text: str) -> None:
        self.text.setText(f"FAULT: {text}")
        self.show()
        QApplication.alert(self.window())
        if not self._timer.isActive():
            self._timer.start(REPEAT_MS)
            self.sound()

    def sound(self) -> None:
        if not self.audible:
            return
        QApplication.beep()
        player = next(filter(shutil.which, PLAYERS), None)
        if player and self._player.state() == QProcess.ProcessState.NotRunning:
            self._player.start(player, [str(_tones())])

    def _end(self) -> None:
        self._timer.stop()
        self.hide()


def _tones() -> Path:
    path, rate_hz = user_cache_path("stereorig", ensure_exists=True) / "alarm.wav", 8000
    if not path.exists():
        levels = [math.sin(2 * math.pi * hz * n / rate_hz) for hz in (1000, 750) * 2 for n in range(1600)]
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, rate_hz, 0, "NONE", ""))
            file.writeframes(struct.pack(f"<{len(levels)}h", *(round(24_000 * level) for level in levels)))
    return path
