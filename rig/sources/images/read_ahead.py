"""Decoding the next images on another core while the caller works on this one."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from foundation.arrays import Pixels

_DEPTH = 2


class ImageSequence:
    """Call it with an index. It reads ahead only while called in order, so random access wastes nothing."""

    def __init__(self, read: Callable[[int], Pixels], count: int) -> None:
        self._read = read
        self._count = count
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._worker = ThreadPoolExecutor(1, "read-ahead")  # its thread starts on first use and ends with it
        self._ahead: dict[int, Future[Pixels]] = {}
        self._expected: int | None = None

    def __call__(self, index: int) -> Pixels:
        # A forked process, such as a data loader's, inherits the futures but not their thread.
        started = self._advance(index) if os.getpid() == self._process else None
        return self._read(index) if started is None else started.result()

    def _advance(self, index: int) -> Future[Pixels] | None:
        with self._lock:
            started = self._ahead.pop(index, None)
            in_order = index == self._expected
            self._expected = index + 1
            wanted = range(index + 1, min(index + 1 + _DEPTH, self._count)) if in_order else ()
            self._ahead = {
                later: self._ahead.get(later) or self._worker.submit(self._read, later) for later in wanted
            }
            return started
