"""Running a command to its end: every way out is a sentence and an exit status."""

import atexit
import errno
import io
import json
import os
import signal
import sys
import tempfile
import traceback
import warnings
from contextlib import suppress
from typing import NoReturn

import typer

from foundation.errors import Refusal, StereorigError
from foundation.folders import stand_in_for_home
from foundation.progress import compilation
from ui.cli.console import say

FIRST_RUN = "Note: Compiling for this processor, which takes some seconds. Later runs start at once."


def run_as_process(app: typer.Typer) -> NoReturn:
    """Without Python's taking every module apart at the end, which lasts longer than a small job."""
    statuses: list[int] = []

    @atexit.register  # first, so that it runs after threads have ended and every library has cleaned up
    def leave() -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        if statuses:
            os._exit(statuses[0])

    try:
        run(app)
    except SystemExit as end:
        statuses.append(int(end.code or 0))
        raise


def run(app: typer.Typer) -> NoReturn:
    _prepare_streams()
    stand_in_for_home()
    compilation.on_first = lambda: say(FIRST_RUN, err=True)
    warnings.showwarning = lambda message, *_, **__: say(f"Note: {message}", err=True)
    signals = _interrupt_on_signals()
    try:
        status = app(prog_name="stereorig", standalone_mode=False)
    except (Exception, KeyboardInterrupt) as error:
        # An interrupted import or compilation comes out as an error of any kind.
        status = 130 if signals else _report(error)
    sys.exit(128 + signals[0] if signals and status == 130 else status)


def _prepare_streams() -> None:
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller; else an output file would take its number
            setattr(sys, name, open(os.devnull, "r+", encoding="utf-8"))  # noqa: SIM115, PTH123
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _interrupt_on_signals() -> list[int]:
    """`kill` and a closed terminal then clear unfinished outputs away, as Ctrl-C does."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> NoReturn:
        received.append(number)
        raise KeyboardInterrupt

    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP") and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
    return received


def _report(error: BaseException) -> int:
    message = _sentence(error)
    if context := getattr(error, "ctx", None):
        if message == context.get_help():  # a group, given no subcommand
            say(message, err=True)
            return 2
        say(f"{context.get_usage()}\nTry '{context.command_path} --help' for help.\n", err=True)
    say(f"Error: {message}", err=True)
    with suppress(OSError):  # saying nothing still clears away what standard output could not take
        say(json.dumps({"error": message}) + "\n" if "--json" in sys.argv else "", end="")
    return 1 if isinstance(error, Refusal) else 2


def _sentence(error: BaseException) -> str:
    match error:
        case StereorigError():
            return str(error)
        case typer.TyperException():
            return error.format_message()
        case OSError():
            place = f"{error.filename}: " if error.filename else ""
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            return f"{place}{error.strerror or error}." + " Free some space, or write to another disk." * full
        case MemoryError():
            return "There is not enough memory. Close other programs, or give fewer or smaller frames."
    sentence = f"stereorig has a fault ({' '.join(repr(error).split())[:300]})."
    with (
        suppress(OSError),
        tempfile.NamedTemporaryFile("wb", prefix="stereorig-fault-", suffix=".txt", delete=False) as file,
    ):
        file.write("".join(traceback.format_exception(error)).encode(errors="replace"))
        file.flush()
        sentence += f" Please report it, with {file.name}."
    return sentence
