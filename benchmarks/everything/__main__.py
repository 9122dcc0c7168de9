"""Time every command, Python call and window action: python -m benchmarks.everything WORK"""

import argparse
import json
import sys
import time
from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path

from benchmarks.everything import calls, commands, table, window
from benchmarks.everything.rows import SIZES
from benchmarks.everything.running import run

# Calls come first, so that whatever has to be compiled is compiled in a call that is not timed as warm.
ROWS = [*calls.ROWS, *commands.ROWS, *window.ROWS]


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.everything", description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the inputs, which later runs reuse")
    parser.add_argument(
        "--only", default="*", metavar="NAME,...", help="rows, in which * stands for anything"
    )
    parser.add_argument("--sizes", default=",".join(SIZES), choices=[*SIZES, ",".join(SIZES)])
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure here")
    options = parser.parse_args()
    patterns = [pattern.strip() for pattern in options.only.split(",")]
    if unknown := [each for each in patterns if not any(fnmatchcase(row.name, each) for row in ROWS)]:
        parser.error(f"no row is named '{unknown[0]}'. They are: {', '.join(row.name for row in ROWS)}")
    rows = [row for row in ROWS if any(fnmatchcase(row.name, each) for each in patterns)]
    options.work.mkdir(parents=True, exist_ok=True)
    results, started_s = [], time.perf_counter()
    print(table.HEADER)
    for result in run(rows, options.work.resolve(), options.sizes.split(",")):
        print(table.line(result), flush=True)
        results.append(result)
        if options.json:  # after each row, so that an interrupted run keeps its figures
            options.json.write_text(json.dumps([asdict(r) | {"marks": table.marks(r)} for r in results]))
    failed = sum(any(cost.failure for cost in [*r.ours.values(), *r.peer.values()]) for r in results)
    print(
        f"{len(results)} rows in {time.perf_counter() - started_s:.0f} s; {failed} failed.", file=sys.stderr
    )
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
