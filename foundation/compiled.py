"""Compiling the hot loops, and running them on every core.

numba's cache notices changes only in a function's own file, so no compiled function calls into another file.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

import numba

# Infinity stands for a miss and NaN for no ray, so those two of the fast-math liberties are not taken.
_LIBERTIES = {"contract", "arcp", "nsz"}
_OPTIONS = {"error_model": "numpy", "fastmath": _LIBERTIES, "no_cfunc_wrapper": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A loop that Python calls."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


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
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(work, jobs))
