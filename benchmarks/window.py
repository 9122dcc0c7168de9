"""The window with the full-size simulated vehicle: xvfb-run -s "-screen 0 1920x1080x24" python benchmarks/window.py

Times the start, then records with the live page shown, and then scrubs through that recording.
With --watch-minutes it only watches, and reports the memory.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable
from tempfile import TemporaryDirectory

import launch  # noqa: F401  # first, for the settings that the command makes

# isort: split
import numpy as np
import psutil
from PyQt5.QtCore import QEventLoop, Qt, QTimer
from PyQt5.QtWidgets import QApplication

import stereorig
from ui.desktop.window import MainWindow

FIRST_PAINT = """
import os, launch
from ui.desktop.pages.start import StartPage
StartPage.paintEvent = lambda *_: os._exit(0)
launch.main()
"""


def run_until(condition: Callable[[], object]) -> np.ndarray:
    """Gives the milliseconds between the turns of the event loop."""
    loop, timer, turns = QEventLoop(), QTimer(), [time.perf_counter()]

    def turn() -> None:
        turns.append(time.perf_counter())
        if condition():
            loop.quit()

    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(turn)
    timer.start(2)
    loop.exec()
    timer.stop()
    return np.diff(turns) * 1000


def run_for(seconds: float) -> np.ndarray:
    end_s = time.monotonic() + seconds
    return run_until(lambda: time.monotonic() > end_s)


def time_start() -> None:
    started_s = time.perf_counter()
    subprocess.run([sys.executable, "-c", FIRST_PAINT], check=True)
    print(f"From the command to the first paint: {time.perf_counter() - started_s:.2f} s")


def record(window: MainWindow, seconds: float) -> None:
    window.live.sidebar.record.click()
    run_until(lambda: window.link.state.frame_sets)
    previews, used_s = window.live.previews, time.process_time()
    stalls_ms = run_for(seconds)
    print(f"Previews: {(window.live.previews - previews) / seconds:.2f} Hz", end=", ")
    print(f"for {(time.process_time() - used_s) / seconds:.0%} of one core")
    print(
        f"Event loop: stalls of {np.percentile(stalls_ms, 99.9):.0f} ms at 99.9 %, {stalls_ms.max():.0f} at worst"
    )
    out = window.link.state.out
    window.live.sidebar.record.click()
    run_until(window.shell.notice.isVisible)
    print(window.shell.notice.text.text())
    for gap in stereorig.describe_recording(stereorig.open_recording(out)).gaps:
        print(gap)
    window.close_rig()
    window.open([out])


def scrub(window: MainWindow) -> None:
    page, delays_ms = window.replay, []
    run_until(lambda: page.viewer.moment and not window.shell.jobs.running)
    for index in random.Random(0).sample(range(len(page.info.recording)), 60):
        started_s = time.perf_counter()
        page.timeline.scrubbed.emit(index)
        run_until(lambda index=index: page.viewer.moment.frame_set.index == index)
        window.repaint()
        delays_ms.append((time.perf_counter() - started_s) * 1000)
    print(
        f"From a scrub to its frame on the screen: median {np.median(delays_ms):.0f} ms, worst {max(delays_ms):.0f}"
    )


def watch(window: MainWindow, minutes: float) -> None:
    processes = psutil.Process(), psutil.Process(window.link.recorder.pid)
    for tenth in range(1, 11):
        loop = QEventLoop()
        QTimer.singleShot(round(minutes * 6000), Qt.TimerType.PreciseTimer, loop.quit)
        loop.exec()
        sizes = " and ".join(f"{process.memory_info().rss / 1e6:.0f}" for process in processes)
        print(
            f"{tenth * minutes / 10:g} min, {window.live.previews:,} previews: window and recorder {sizes} MB",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--watch-minutes", type=float)
    arguments = parser.parse_args()
    with TemporaryDirectory(dir=".") as folder:
        os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_DATA_HOME"] = os.path.abspath(folder)  # noqa: PTH100
        time_start()
        application, window = QApplication(["benchmark"]), MainWindow()
        window.shell.settings.setValue("recordings", folder)
        window.shell.ask = lambda *question: question[-1]
        window.showMaximized()
        window.simulate("street")
        run_until(lambda: window.link.state and window.link.state.phase == "ready")
        window.live.viewer.lidar.click()
        if arguments.watch_minutes:
            watch(window, arguments.watch_minutes)
        else:
            record(window, arguments.seconds)
            scrub(window)
        window.close()
        window.shell.settings.sync()  # or Qt writes them at its exit, and the folder is back
        application.quit()
    sys.stdout.flush()
    os._exit(0)  # as the window does, since a preview may still be decoding


if __name__ == "__main__":
    main()
