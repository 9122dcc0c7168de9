"""The window as a process of its own, on a real X server: the offscreen platform hides crashes."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

import stereorig
from foundation.folders import private_folder
from rig.remote.client import Recorder, running_recorders
from tests.conftest import ROOT
from tests.rig.drives import rig_text
from tests.ui.cli.test_record import recorder, stop, wait_for

# Its cameras time themselves and hold two seconds of frames, so a busy machine costs none.
RIG = rig_text(mode="gps-clock", lidar=False, imu=None)
DRIVER = """
import sys
from PyQt5.QtCore import Qt, QTimer
from PyQt5.QtTest import QTest
from ui.desktop import start_up, window

def operate(self):
    self.shell.settings.setValue("recordings", sys.argv[1])
    self.shell.ask = lambda *question: question[-1]
    def step():
        state = self.link.state
        if state and state.phase == "ready" and not state.out:
            QTest.mouseClick(self.live.sidebar.record, Qt.LeftButton)
        if state and state.frame_sets and self.live.previews > 2:
            timer.stop()
            for page in window.PAGES:
                self.go(page)
                self.repaint()
            print(self.screen().grabWindow(self.winId()).width(), self.link.recorder.pid, state.out, flush=True)
    timer = QTimer(self, timeout=step)
    timer.start(200)
    show(self)

show, window.MainWindow.show = window.MainWindow.show, operate
start_up.run_window(sys.argv[2:])
"""


@pytest.fixture(scope="module")
def display():
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed; .ci/run installs it")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1366x768x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@contextmanager
def window(display, tmp_path, *source):
    """Gives the process once it shows a recording's previews, and that recorder's id and folder."""
    environment = os.environ | {
        "DISPLAY": display,
        "QT_QPA_PLATFORM": "xcb",
        "XDG_CONFIG_HOME": str(tmp_path),
    }
    command = ["timeout", "120", sys.executable, "-c", DRIVER, tmp_path, *source]
    with subprocess.Popen(
        command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            width, pid, out = process.stdout.readline().split(maxsplit=2)
            assert 1000 < int(width) <= 1366
            yield int(pid), out.strip()
        finally:
            os.killpg(process.pid, 9)


def test_killing_the_window_in_mid_recording_leaves_no_gap(display, tmp_path):
    (tmp_path / "rig.toml").write_text(RIG)
    with window(display, tmp_path, tmp_path / "rig.toml") as (pid, out):
        pass
    watcher = Recorder(pid)
    at_kill = watcher.state.frame_sets
    watcher.close()
    wait_for(lambda: running_recorders()[pid].frame_sets > at_kill + 15)
    watcher = Recorder(pid)
    watcher.order("stop")
    watcher.poll()
    watcher.close()
    wait_for(lambda: not (private_folder() / f"{pid}.socket").exists())
    info = stereorig.describe_recording(stereorig.open_recording(out), verify=True)
    assert not info.gaps and not info.damage and info.recording.complete.all()
    assert np.ptp(np.diff(info.recording.table.times_ns)) < 5e6 and len(info.recording) > at_kill + 15


def test_a_window_attaches_to_a_headless_recorder_through_a_private_socket(display, tmp_path):
    (tmp_path / "rig.toml").write_text(RIG)
    with recorder(tmp_path / "rig.toml", tmp_path / "out") as headless:
        with window(display, tmp_path) as found:
            assert found == (headless.pid, str(tmp_path / "out"))
        assert private_folder().stat().st_mode & 0o077 == 0
        assert stop(headless)["finished"]


@pytest.mark.parametrize(
    ("given", "words"), [({}, "no display"), ({"DISPLAY": ":8317"}, ":8317 cannot be opened")]
)
def test_without_a_display_it_names_the_headless_command(cli, given, words):
    environment = {
        key: value for key, value in os.environ.items() if "DISPLAY" not in key and "QT_" not in key
    }
    errors = cli(status=2, env=environment | given).stderr
    assert words in errors and "stereorig record" in errors


def test_a_missing_library_names_the_packages(monkeypatch):
    from ui.desktop import start_up

    def missing(path):
        raise OSError("libxcb-icccm.so.4: cannot open shared object file")

    monkeypatch.setattr(start_up.ctypes, "CDLL", missing)
    with pytest.raises(stereorig.InputError, match=r"libxcb-icccm\.so\.4.*apt install .*libxcb-icccm4"):
        start_up.run_window([])
