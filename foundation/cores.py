"""Spreading a job's items over the processor's cores, with progress that can cancel it."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from foundation.progress import Progress

_MOST_THREADS = 8  # each holds a decoded image or two


def each_with_progress[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], stage: str, progress: Progress
) -> Iterator[Result]:
    """`work(item)` for each item, in order. Few run ahead, so an error or a cancellation ends it soon."""
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    progress(stage, 0, len(items))
    with ThreadPoolExecutor(threads) as pool:
        submissions = (pool.submit(work, item) for item in items)
        running = deque(islice(submissions, 2 * threads))
        for done in range(1, len(items) + 1):
            result = running.popleft().result()
            running.extend(islice(submissions, 1))
            progress(stage, done, len(items))
            yield result
