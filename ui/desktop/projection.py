"""The process that holds a full-screen window on each projector. `drivers/projector/windows.py` talks to it."""

import json
import os
import sys
from dataclasses import asdict
from typing import Any, NoReturn

from drivers.projector.patterns import Pattern
from drivers.projector.windows import Screen
from foundation.errors import DeviceError, InputError
from ui.desktop.start_up import check_display

_NO_DISPLAY = "Projectors are displays, so run this in the desktop session that they are plugged into."


def _answer(answer: dict[str, Any]) -> None:
    print(json.dumps(answer), flush=True)


def _give_up(text: str) -> NoReturn:
    _answer({"error": text})
    os._exit(2)


def _serve() -> NoReturn:
    from PyQt5.QtCore import QSocketNotifier, Qt, QtMsgType, qInstallMessageHandler
    from PyQt5.QtWidgets import QApplication

    from ui.desktop.views.projector_window import ProjectorWindow

    def on_qt_message(kind: QtMsgType, _: Any, text: str | None) -> None:
        if kind == QtMsgType.QtFatalMsg:
            _give_up(f"The display {os.environ.get('DISPLAY', '')} cannot be opened. {_NO_DISPLAY}")

    qInstallMessageHandler(on_qt_message)
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DisableHighDpiScaling)
    application = QApplication(["stereorig projectors"])
    displays = dict(enumerate(application.screens()))
    windows: dict[int, ProjectorWindow] = {}

    def unplug(display: object) -> None:
        """Qt would move its window to another screen, which may be the operator's."""
        for number in [number for number, known in displays.items() if known is display]:
            del displays[number]
            if window := windows.pop(number, None):
                window.hide()

    def obey() -> None:
        if not (line := sys.stdin.readline()):
            os._exit(0)
        for key, what in json.loads(line).items():
            if (number := int(key)) in displays:  # the caller finds the others missing from the list
                if number not in windows:
                    windows[number] = ProjectorWindow(displays[number])
                windows[number].present(what if isinstance(what, str) else Pattern(**what))
        application.sync()
        _answer({"screens": [asdict(_described(*each)) for each in displays.items()]})

    def fail(_: object, error: BaseException, __: object) -> None:
        _give_up(
            str(error) if isinstance(error, DeviceError) else f"The projectors' windows failed: {error!r}."
        )

    sys.excepthook = fail
    application.screenRemoved.connect(unplug)
    notifier = QSocketNotifier(0, QSocketNotifier.Type.Read)  # type: ignore[arg-type]
    notifier.activated.connect(lambda _: obey())
    os._exit(application.exec())


def _described(number: int, display: Any) -> Screen:
    scale, size = display.devicePixelRatio(), display.size()
    width, height = round(size.width() * scale), round(size.height() * scale)
    return Screen(number, display.name(), display.serialNumber(), width, height, scale)


if __name__ == "__main__":
    # Scaling meant for the operator's monitor would resample the patterns, and OpenCV may name a Qt of its own.
    for variable in [name for name in os.environ if name.startswith("QT_") and "SCAL" in name]:
        del os.environ[variable]
    os.environ.pop("QT_QPA_PLATFORM_PLUGIN_PATH", None)
    try:
        check_display(_NO_DISPLAY)
    except InputError as error:
        _give_up(str(error))
    _serve()
