"""Spreading a job's items over the processor's cores, with progress that can cancel it."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from foundation.progress import Progress

THREADS = min(os.process_cpu_count() or 1, 8)  # each holds a decoded image or two


def each_with_progress[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], stage: str, progress: Progress
) -> Iterator[Result]:
    """`work(item)` for each item, in order. Few run ahead, so an error or a cancellation ends it soon."""
    progress(stage, 0, len(items))
    with ThreadPoolExecutor(THREADS) as pool:
        for done, result in enumerate(pool.map(work, items, buffersize=2 * THREADS), 1):
            progress(stage, done, len(items))
            yield result
