"""Runs rows, each in processes of its own. This one stays small, since a child's peak memory starts from it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.everything import commands, window
from benchmarks.everything.rows import Cost, Given, Result, Row
from benchmarks.everything.worker import COSTS_FILE

_PATIENCE_S = 900


def run(rows: Sequence[Row], work: Path, sizes: Sequence[str]) -> Iterator[Result]:
    # Any change to the simulator voids the vehicle's rendered loop. Making it again keeps that out of the rows.
    for folder in work.glob("*/vehicle"):
        shutil.rmtree(folder)
    for _, together in groupby(rows, _sitting):
        first = (group := list(together))[0]
        wanted = dict.fromkeys(size for row in group for size in _sizes_of(row, sizes))
        givens = [Given(work, size, first.on) for size in wanted]
        if failures := {each.size: Cost(failure=why) for each in givens if (why := _make(each))}:
            yield from (Result(row.name, row.on, ours=failures) for row in group)
        elif first in window.ROWS:
            yield from _in_window(group, givens, sizes)
        else:
            yield (_command if first in commands.ROWS else _call)(first, givens)


def _sitting(row: Row) -> Sequence[Row]:
    """The rows that share its process."""
    return next((rows for rows in window.BY_SITTING if row in rows), [row])


def _sizes_of(row: Row, sizes: Sequence[str]) -> Sequence[str]:
    return sizes if row.on and row.grows else ["small"]


def _in_window(rows: Sequence[Row], givens: Sequence[Given], sizes: Sequence[str]) -> list[Result]:
    results = {row.name: Result(row.name, row.on) for row in rows}
    for given in givens:
        of_size = [row for row in rows if given.size in _sizes_of(row, sizes)]
        for name, costs in _in_worker("window", of_size, [given]).items():
            results[name].ours.update(costs)
    return list(results.values())


def _command(row: Row, givens: Sequence[Given]) -> Result:
    result = Result(row.name, row.on, row.peer.name if row.peer else "")
    for given in givens:
        with _scratch(given.work) as scratch:
            result.ours[given.size] = _process(
                commands.command_line(row, given, scratch), given.work, scratch
            )
        if row.peer:
            with _scratch(given.work) as scratch:
                result.peer[given.size] = _process(_worker("cold-peer", [row], [given]), given.work, scratch)
    return result


def _call(row: Row, givens: Sequence[Given]) -> Result:
    ours = _in_worker("call", [row], givens)[row.name]
    if not row.peer:
        return Result(row.name, row.on, ours=ours)
    return Result(row.name, row.on, row.peer.name, ours, _in_worker("peer", [row], givens)[row.name])


def _make(given: Given) -> str:
    """Gives the reason if it cannot."""
    if not given.name or (given / "").exists():
        return ""
    print(f"Making the {given.size} {given.name}", file=sys.stderr, flush=True)
    line = [sys.executable, "-m", "benchmarks.everything.inputs", str(given.work), given.size, given.name]
    with _scratch(given.work) as scratch:
        return _process(line, given.work, scratch).failure


def _worker(mode: str, rows: Sequence[Row], givens: Sequence[Given]) -> list[str]:
    sizes, names = ",".join(given.size for given in givens), [row.name for row in rows]
    return [sys.executable, "-m", "benchmarks.everything.worker", mode, str(givens[0].work), sizes, *names]


def _in_worker(mode: str, rows: Sequence[Row], givens: Sequence[Given]) -> dict[str, dict[str, Cost]]:
    """By row and size. What the worker did not live to report has failed."""
    with _scratch(givens[0].work) as scratch:
        (scratch / COSTS_FILE).touch()
        lost = Cost(
            failure=_process(_worker(mode, rows, givens), givens[0].work, scratch).failure or "No result."
        )
        costs = {row.name: {given.size: lost for given in givens} for row in rows}
        for name, size, cost in map(json.loads, (scratch / COSTS_FILE).read_text().splitlines()):
            costs[name][size] = Cost(**cost)
    return costs


@contextmanager
def _scratch(work: Path) -> Iterator[Path]:
    with TemporaryDirectory(prefix="run-", dir=work, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _environment(work: Path, scratch: Path, sockets: str) -> dict[str, str]:
    """It keeps a row away from the user's settings, and from the user's recorders."""
    own = {"XDG_CACHE_HOME": work / "cache", "XDG_CONFIG_HOME": scratch, "XDG_DATA_HOME": scratch}
    own |= {
        "TMPDIR": sockets,
        "XDG_RUNTIME_DIR": sockets,
        "PYTHONPATH": commands.ROOT,
        "OPENBLAS_NUM_THREADS": 1,
    }
    own |= {} if os.environ.get("DISPLAY") else {"QT_QPA_PLATFORM": "offscreen"}
    inherited = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    return inherited | {key: str(value) for key, value in own.items()}


def _process(line: Sequence[str], work: Path, scratch: Path) -> Cost:
    with TemporaryDirectory() as sockets, (scratch / "said.txt").open("w+", errors="replace") as said:
        options = {"cwd": scratch, "env": _environment(work, scratch, sockets), "process_group": 0}
        started_s = time.perf_counter()
        process = subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=said, stderr=said, **options)
        (watchdog := threading.Timer(_PATIENCE_S, os.killpg, [process.pid, signal.SIGKILL])).start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        finally:
            watchdog.cancel()
        wall_s, process.returncode = time.perf_counter() - started_s, os.waitstatus_to_exitcode(status)
        said.seek(0)
        last_words = "".join(said.read().strip().splitlines()[-1:])
    failure = f"Status {process.returncode}. {last_words}" if process.returncode else ""
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, failure=failure)
