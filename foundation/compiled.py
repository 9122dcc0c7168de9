"""Compiling the hot loops, and running them on every core.

numba's cache notices changes only in a function's own file, so no compiled function calls into another file.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

from foundation.cores import THREADS
from foundation.folders import stand_in_for_home
from foundation.progress import compilation

# Infinity stands for a miss and NaN for no ray, so those two of the fast-math liberties are not taken.
_LIBERTIES = {"contract", "arcp", "nsz"}
_OPTIONS = {"error_model": "numpy", "fastmath": _LIBERTIES, "no_cfunc_wrapper": True}


class _Cache(caching.FunctionCache):
    """A full disk, or a file that a power cut left short, costs a compilation and no more."""

    def load_overload(self, signature: object, context: object) -> object:
        try:
            # numba would first import its whole compiler and scipy.linalg, which loading does not need.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # what a damaged file raises depends on where it ends
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


class _Watcher(event.Listener):
    """numba compiles under one lock, and a kernel's steps within the kernel."""

    def on_start(self, _: object) -> None:
        if not compilation.depth and not compilation.done:
            compilation.on_first()
        compilation.depth += 1

    def on_end(self, _: object) -> None:
        compilation.depth -= 1
        compilation.done += not compilation.depth


stand_in_for_home()
event.register("numba:compile", _Watcher())


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A loop that Python calls."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written, so every run compiles
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A step of a kernel. It allocates nothing, and counting references would cost more than its work."""
    return cast(
        Function, numba.njit(forceinline=True, _nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


def summing[Function: Callable[..., Any]](function: Function) -> Function:
    """A step of a kernel that may add up in any order, which lets its loop run on vectors."""
    options = _OPTIONS | {"fastmath": _LIBERTIES | {"reassoc"}}
    return cast(Function, numba.njit(_nrt=False, no_cpython_wrapper=True, **options)(function))


def on_all_cores[Job, Result](work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    # A pool for each call costs 0.2 ms and, unlike a lasting one, survives a fork.
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, jobs))
