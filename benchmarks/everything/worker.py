"""The process in which calls, window actions and peers run. It writes a line of JSON for each cost.

python -m benchmarks.everything.worker MODE WORK SIZES NAME...
"""

import json
import os
import resource
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from benchmarks.everything import calls, commands, window
from benchmarks.everything.rows import Cost, Given, Prepare, Row, Timed

COSTS_FILE = "costs.jsonl"
_REPEAT_FOR_S, _MOST_REPEATS = 0.15, 9


def measured(job: Timed) -> Cost:
    def cpu_s() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    wall, cpu = time.perf_counter(), cpu_s()
    job()
    wall, cpu = time.perf_counter() - wall, cpu_s() - cpu
    peak_kb = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return Cost(wall, cpu, peak_kb / 1000)


def _or_failure(measure: Callable[[], Cost]) -> Cost:
    try:
        return measure()
    except Exception as error:
        return Cost(failure=f"{type(error).__name__}: {error}")


def _afresh(job: Callable[[], Cost]) -> Cost:
    (folder := Path("run").resolve()).mkdir()
    try:
        with chdir(folder):
            return job()
    finally:
        shutil.rmtree(folder)


def _median(prepare: Prepare, given: Given) -> Cost:
    costs: list[Cost] = []
    while sum(cost.wall_s for cost in costs) < _REPEAT_FOR_S and len(costs) < _MOST_REPEATS:
        costs.append(_afresh(lambda: measured(prepare(given))))
    return sorted(costs, key=lambda cost: cost.wall_s)[len(costs) // 2]


def _warm(prepare: Prepare, givens: list[Given]) -> Iterator[tuple[str, Cost]]:
    first = _or_failure(partial(_afresh, partial(measured, lambda: prepare(givens[0])())))
    for given in givens:
        yield given.size, replace(_or_failure(partial(_median, prepare, given)), first_s=first.wall_s)


def _in_window(rows: list[Row], given: Given) -> Iterator[tuple[str, str, Cost]]:
    from benchmarks.everything.window.desk import Desk

    def act(row: Row) -> Cost:
        action = row.job(desk)
        desk.step(lambda: None)
        desk.stall_s = 0.0
        return replace(measured(partial(desk.step, action)), stall_s=desk.stall_s)

    desk = Desk(given)
    for row in rows:
        yield row.name, given.size, _or_failure(partial(act, row))
    desk.window.close()


def main(mode: str, work: str, sizes: str, *names: str) -> None:
    rows = [row for row in (*commands.ROWS, *calls.ROWS, *window.ROWS) if row.name in names]
    row, givens = rows[0], [Given(Path(work), size, rows[0].on) for size in sizes.split(",")]
    if mode == "cold-peer":
        row.peer.prepare(givens[0])()
        return
    if mode == "window":
        costs = _in_window(rows, givens[0])
    else:
        costs = ((row.name, *each) for each in _warm(row.job if mode == "call" else row.peer.prepare, givens))
    with Path(COSTS_FILE).open("w", buffering=1) as file:
        for name, size, cost in costs:
            print(json.dumps([name, size, asdict(cost)]), file=file)
    os._exit(0)  # as the window does, since a preview may still be decoding


if __name__ == "__main__":
    main(*sys.argv[1:])
