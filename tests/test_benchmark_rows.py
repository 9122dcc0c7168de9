"""The benchmark of everything leaves nothing out, and tells what is wrong with a row."""

import ast
from pathlib import Path

import typer

import stereorig
from benchmarks.everything import calls, commands, running, table, window
from benchmarks.everything.__main__ import ROWS
from benchmarks.everything.rows import LARGER, LONGER, Cost, Result, Row
from tests.conftest import ROOT
from ui.cli.app import app


def leaves(command, *words):
    if not hasattr(command, "commands"):
        return {" ".join(words): command}
    return {k: v for name, each in command.commands.items() for k, v in leaves(each, *words, name).items()}


def test_every_command_has_a_row_with_options_that_exist():
    known = leaves(typer.main.get_command(app))
    assert {commands.command_of(row) for row in commands.ROWS} == {"--help", *known}
    for row in commands.ROWS:
        if options := {word for word in row.job.split() if word.startswith("-")}:
            assert options <= {name for each in known[commands.command_of(row)].params for name in each.opts}


def test_every_public_name_has_a_row_or_a_reason():
    timed = {row.name.removesuffix("()") for row in calls.ROWS if row.name.endswith("()")}
    assert timed ^ set(calls.WITHOUT_A_ROW) == set(stereorig.__all__)


def texts(folder, chosen=lambda node: [node]):
    nodes = (node for path in folder.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes())))
    return {each.value for node in nodes for each in chosen(node) if isinstance(each, ast.Constant)}


def test_every_button_of_a_page_has_a_row_or_a_reason():
    def label(node):
        is_button = isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("button", "toggle")
        return node.args[:1] if is_button else []

    buttons = texts(ROOT / "ui/desktop/pages", label) - {""}
    assert len(buttons) > 50 and not buttons - texts(Path(window.__file__).parent)


def test_rows_have_names_of_their_own_and_known_inputs():
    assert len({row.name for row in ROWS}) == len(ROWS)
    assert not any("," in row.name for row in ROWS), "--only splits at commas"
    assert {row.on for row in ROWS} == {"", *LONGER, *LARGER}


def test_marks():
    ours = {"small": Cost(1, 1, 100), "large": Cost(10, 10, 110)}
    assert not table.marks(Result("a", "drive", "peer", ours, {"large": Cost(21, 21, 100)}))
    ours["large"] = Cost(14, 14, 200, stall_s=0.3)
    assert len(table.marks(Result("a", "drive", "peer", ours, {"large": Cost(21, 21, 100)}))) == 4
    assert "memory grows" not in table.marks(Result("a", "pair", ours=ours))


def test_a_row_that_fails_does_not_stop_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(commands, "ROWS", [Row("init", "", "boat rig.toml"), Row("--help", "", "")])
    failed, sound = map(table.line, running.run(commands.ROWS, tmp_path, ["small", "large"]))
    assert "**failed** (small: Status 2" in failed and "boat" in failed and "failed" not in sound
    assert sound.count("|") == table.HEADER.splitlines()[0].count("|")
