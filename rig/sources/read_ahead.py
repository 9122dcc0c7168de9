"""Decoding the next images or scans on other cores while the caller works on this one."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

_DEPTH = 2


class ReadAhead[Item]:
    """Call it with an index. It reads ahead only while called in order, so random access wastes nothing."""

    def __init__(self, read: Callable[[int], Item], count: int) -> None:
        self._read = read
        self._count = count
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._worker = ThreadPoolExecutor(_DEPTH, "read-ahead")  # its threads start on first use
        self._ahead: dict[int, Future[Item]] = {}
        self._expected: int | None = None

    def __call__(self, index: int) -> Item:
        # A forked process, such as a data loader's, inherits the futures but not their thread.
        started = self._advance(index) if os.getpid() == self._process else None
        return self._read(index) if started is None else started.result()

    def _advance(self, index: int) -> Future[Item] | None:
        with self._lock:
            started = self._ahead.pop(index, None)
            in_order = index == self._expected
            self._expected = index + 1
            wanted = range(index + 1, min(index + 1 + _DEPTH, self._count)) if in_order else ()
            self._ahead = {
                later: self._ahead.get(later) or self._worker.submit(self._read, later) for later in wanted
            }
            return started
