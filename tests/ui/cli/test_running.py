"""The ways out of a command."""

import io
import json
import os
import re
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import typer

import stereorig
from foundation.outputs import new_folder
from foundation.progress import compilation
from tests.conftest import ROOT
from ui.cli.console import progress_bar
from ui.cli.running import run

COMMAND = [sys.executable, ROOT / "launch.py"]


@pytest.fixture
def status_of(monkeypatch):
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    for number in handlers:
        signal.signal(number, signal.SIG_DFL)  # a test run in the background ignores some
    monkeypatch.setattr(compilation, "on_first", compilation.on_first)
    monkeypatch.setattr(sys, "argv", ["stereorig"])

    def status(function):
        (app := typer.Typer()).command()(function)
        with pytest.raises(SystemExit) as caught:
            run(app)
        return caught.value.code

    yield status
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("disguise", [KeyboardInterrupt, ImportError])
def test_a_signal_leaves_nothing_behind(status_of, tmp_path, capsys, number, disguise):
    def work():
        with new_folder(tmp_path / "out"):
            try:
                signal.raise_signal(number)
            except KeyboardInterrupt:
                raise disguise from None

    assert status_of(work) == 128 + number
    assert not any(tmp_path.iterdir()) and not capsys.readouterr().err


def test_ctrl_c_while_the_command_loads(monkeypatch):
    monkeypatch.setattr(stereorig, "import_module", lambda _: signal.default_int_handler(signal.SIGINT, None))
    with pytest.raises(SystemExit, match="130"):
        stereorig.main()


def test_a_fault_is_a_sentence_and_a_file(status_of, capsys):
    assert status_of(lambda: 1 / 0) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "ZeroDivisionError" in line and "1 / 0" in Path(re.search(r"with (.*)\.$", line)[1]).read_text()


def test_a_warning_is_a_note_without_our_source(status_of, capsys):
    assert not status_of(lambda: warnings.warn("Image 3 is damaged.", stacklevel=1))
    assert capsys.readouterr().err == "Note: Image 3 is damaged.\n"


def test_a_usage_error_is_json_too_and_plain(cli):
    done = cli("info", "--js\x1b[2Jn", "--json", status=2)
    assert "No such option" in done.json["error"] and "\x1b" not in done.stderr


def test_a_reader_who_left_does_not_change_the_status(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        done = subprocess.run([*COMMAND, "examples", tmp_path / "a"], stdout=pipe, stderr=subprocess.PIPE)
        assert (done.returncode, done.stderr) == (0, b"")
        assert subprocess.run([*COMMAND, "examples", tmp_path / "a"], stderr=pipe).returncode == 2


@pytest.mark.parametrize("arguments", [["examples", "--json"], ["--help"]])
def test_a_result_that_meets_a_full_disk_is_an_error(tmp_path, arguments):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run(
            [*COMMAND, *arguments], stdout=full, stderr=subprocess.PIPE, cwd=tmp_path, env=environment
        )
    assert done.returncode == 2 and re.fullmatch(rb"Error: .*No space left.*\n", done.stderr)


def test_an_ascii_locale(cli, tmp_path):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Wrote" in cli("examples", tmp_path / "é 相机", env=ascii_only).stdout
    done = cli("examples", tmp_path / "é 相机", "--json", env=ascii_only, status=2)
    assert "already exists" in json.loads(done.stdout)["error"]


def test_the_bar_shows_names_as_text_and_tells_of_compiling(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(os, "environ", {"TERM": "xterm"})
    monkeypatch.setattr(compilation, "depth", 1)
    with progress_bar() as progress:
        progress("[/red]\x1b]0;title\x07", 1, 2)
    assert "[/red]?]0;title?" in terminal.getvalue() and "Compiling loop" in terminal.getvalue()
