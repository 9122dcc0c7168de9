import json
import os
import shutil
import struct
import subprocess
from contextlib import closing

import numpy as np
import pytest

from drivers.projector.patterns import BLACK, WHITE, Pattern
from drivers.projector.windows import ProcessWindows, Screen, find_screen
from foundation.errors import DeviceError
from tests.rig.capture.labs import command

SIZES = [(800, 600), (640, 480), (641, 401), (1024, 768), (854, 480), (640, 480), (1280, 720)]
RIG = '[sensors.cam]\nkind = "camera"\ntransport = "emulator"\nserial = "0815-0000"\nwidth = 320\nheight = 240\n'


@pytest.fixture
def display(tmp_path, monkeypatch):
    """The operator's monitor and six projectors, each of which Xvfb keeps in a file."""
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    screens = [word for at, (w, h) in enumerate(SIZES) for word in ("-screen", str(at), f"{w}x{h}x24")]
    options = ["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-nocursor", "-fbdir", tmp_path]
    xvfb = ["Xvfb", *options, *screens]
    with subprocess.Popen(xvfb, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
        yield server
        server.terminate()


def frame_buffer(folder, screen):
    """BGR, from the X server's own memory."""
    data = (folder / f"Xvfb_screen{screen}").read_bytes()
    head = struct.unpack_from(">25I", data)
    width, height, stride, start = head[4], head[5], head[12], head[0] + 12 * head[19]
    return np.frombuffer(data, np.uint8, height * stride, start).reshape(height, -1, 4)[:, :width, :3]


def test_six_windows_are_right_pixel_for_pixel(display, tmp_path, monkeypatch):
    monkeypatch.setenv("QT_SCALE_FACTOR", "1.5")  # meant for the operator's monitor
    with closing(ProcessWindows()) as windows:
        assert [screen.size_px for screen in windows.screens()] == SIZES
        for patterns in (
            [Pattern("texture", seed, 1) for seed in range(6)],
            [WHITE, BLACK, Pattern("columns"), Pattern("rows", 0, inverse=True), Pattern("tag", 3), WHITE],
            [Pattern("texture", seed, 2) for seed in range(6, 12)],
        ):
            windows.show(dict(enumerate(patterns, start=1)))
            for screen, pattern in enumerate(patterns, start=1):
                assert np.array_equal(frame_buffer(tmp_path, screen), pattern.pixels(SIZES[screen]))
        assert not frame_buffer(tmp_path, 0).any()
        windows.show({2: "screen 2"})
        assert (
            frame_buffer(tmp_path, 2)[0].all()
            and 0.002 < frame_buffer(tmp_path, 2)[1:-1, 1:-1].mean() / 255 < 0.2
        )

        display.terminate()
        display.wait()
        for _ in range(2):
            with pytest.raises(DeviceError, match="windows were closed"):
                windows.show({1: WHITE})


def test_the_command_maps_screens_and_refuses_what_does_not_fit(display, tmp_path):
    tables = {"a": "screen = 3", "b": "screen = 1\nwidth = 1920", "c": "screen = 9", "d": 'screen = "screen"'}
    projectors = "".join(f'[sensors.{name}]\nkind = "projector"\n{keys}\n' for name, keys in tables.items())
    (tmp_path / "rig.toml").write_text(RIG + projectors)
    found = json.loads(command("projectors", tmp_path / "rig.toml", "--seconds", 0, "--json", status=1))
    assert [screen["projector"] for screen in found["screens"]] == [None, None, None, "a", None, None, None]
    for problem, words in zip(found["problems"], ("1920 x 480", "not connected", "any of 7"), strict=True):
        assert words in problem


def test_with_no_display_it_says_so(monkeypatch):
    for name in {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"} & os.environ.keys():
        monkeypatch.delenv(name)
    with closing(ProcessWindows()) as windows, pytest.raises(DeviceError, match="no display"):
        windows.screens()


def test_a_screen_s_number_is_not_mistaken_for_another_s_serial():
    screens = [
        Screen(number, f"DP-{number}", serial, 640, 480) for number, serial in enumerate(["1", "1", "77"])
    ]
    assert [find_screen(screens, wanted, "top").number for wanted in ("1", "77", "dp-0")] == [1, 2, 0]
