"""Opening the window. Qt aborts the process when it cannot reach a display, so that is found out first."""

import ctypes
import os
import signal
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

from foundation.errors import InputError
from foundation.installation import install_command

HEADLESS = "Without a window, use `stereorig record RIG.toml OUT`; `stereorig --help` lists the rest."
PACKAGES = (
    "libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libx11-xcb1 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 "
    "libxcb-randr0 libxcb-render-util0 libxcb-shape0 libxcb-shm0 libxcb-sync1 libxcb-xfixes0 libxcb-xinerama0 "
    "libxcb-xkb1 libxkbcommon-x11-0"
)


def run_window(source: Sequence[str]) -> NoReturn:
    check_display(HEADLESS)
    from PyQt5.QtCore import Qt, QTimer, QtMsgType, qInstallMessageHandler
    from PyQt5.QtWidgets import QApplication

    from ui.desktop.window import MainWindow

    def on_qt_message(kind: QtMsgType, _: Any, text: str | None) -> None:
        if kind == QtMsgType.QtFatalMsg:
            place = os.environ.get("DISPLAY") or os.environ.get("QT_QPA_PLATFORM")
            print(f"Error: The display {place} cannot be opened. {HEADLESS}", file=sys.stderr, flush=True)
            os._exit(2)

    # An OpenCV wheel that is not headless points this at a Qt of its own.
    os.environ.pop("QT_QPA_PLATFORM_PLUGIN_PATH", None)
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_EnableHighDpiScaling)
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_UseHighDpiPixmaps)
    QApplication.setHighDpiScaleFactorRoundingPolicy(Qt.HighDpiScaleFactorRoundingPolicy.PassThrough)
    qInstallMessageHandler(on_qt_message)
    application = QApplication(["stereorig"])
    qInstallMessageHandler(None)
    window = MainWindow()
    sys.excepthook = lambda _, error, __: window.report(error)  # else PyQt aborts
    for number in filter(lambda each: callable(signal.getsignal(each)), signal.valid_signals()):
        signal.signal(number, signal.SIG_DFL)  # Qt's loop would hold it back. A recording goes on by itself.
    window.show()
    QTimer.singleShot(0, lambda: window.open(source) if source else window.rejoin())
    QTimer.singleShot(200, window.preload)  # after the first paint
    status = application.exec()
    window.shell.settings.sync()
    # A preview may still be decoding, and tearing Qt and the decoders down under it is slow and noisy.
    os._exit(status)


def check_display(otherwise: str) -> None:
    if not (spec := find_spec("PyQt5")):
        raise InputError(f"Windows need PyQt5. Run `{install_command('PyQt5==5.15.11')}`. {otherwise}")
    if sys.platform != "linux":
        return
    platform = os.environ.get("QT_QPA_PLATFORM", "").partition(":")[0]
    if not platform and not os.environ.get("DISPLAY"):
        if not os.environ.get("WAYLAND_DISPLAY"):
            raise InputError(f"There is no display to open a window on. {otherwise}")
        os.environ["QT_QPA_PLATFORM"] = platform = "wayland"
    qt = Path(spec.origin or "").parent / "Qt5"
    libraries = ["lib/libQt5Gui.so.5", *["plugins/platforms/libqxcb.so"] * (platform in ("", "xcb"))]
    try:
        for library in filter(Path.exists, (qt / name for name in libraries)):
            ctypes.CDLL(str(library))
    except OSError as error:
        raise InputError(
            f"The window needs a system library that is missing ({str(error).partition(':')[0]}). On Debian or "
            f"Ubuntu, run: sudo apt install {PACKAGES}\n{otherwise}"
        ) from None
