"""The same job on a Dask cluster, whose machines see the sources and the dataset under the same paths."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from foundation.errors import InputError
from foundation.installation import install_command
from foundation.progress import Progress
from labeling.datasets.layouts import ours
from labeling.drive.running.batches import Assignment, label_frames
from labeling.drive.sources import narrowed
from rig.recordings.recording import Origin, Recording
from rig.sources.opening import open_recording

_LONGEST_BATCH = 256  # frames. Each batch reads 25 scans that its neighbours read too.
_SHORTEST_BATCH = 4
_BATCHES_A_WORKER = 4
_PATIENCE_S = 20


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """The client of a scheduler that has workers."""
    try:
        import distributed
    except ImportError:
        raise InputError(f"--scheduler needs Dask. Run `{install_command('distributed')}`.") from None

    try:
        client = distributed.Client(address, timeout=_PATIENCE_S, set_as_default=False)
    except OSError, ValueError:
        raise InputError(f"No Dask scheduler answers at {address}. Give it like tcp://HOST:8786.") from None
    with client:
        try:
            client.wait_for_workers(1, _PATIENCE_S)
        except TimeoutError:
            raise InputError(
                f"The scheduler at {address} has no workers. Start some with `dask worker`."
            ) from None
        yield client


def label_on_cluster(client: Any, work: Sequence[tuple[Assignment, Recording]], progress: Progress) -> None:
    """Dask gives a lost worker's batches to another, which goes on from the frames that are written."""
    import distributed

    pending = [assignment.writer.pending(assignment.drive) for assignment, _ in work]
    total, workers = sum(map(len, pending)), max(len(client.nthreads()), 1)
    size = min(max(total // (_BATCHES_A_WORKER * workers), _SHORTEST_BATCH), _LONGEST_BATCH)
    batches = []
    for (assignment, recording), numbers in zip(work, pending, strict=True):
        if recording.origin is None:
            raise InputError(f"{recording.name} has no files that a cluster could open.")
        # As a task's result it is sent once, and unlike scattered data it outlives its worker.
        shared = client.submit(_same, assignment, pure=False)
        batches += [
            client.submit(_label_batch, shared, recording.origin, numbers[first : first + size], pure=False)
            for first in range(0, len(numbers), size)
        ]
    done = 0
    progress("Labelling", done, total)
    try:
        for batch in distributed.as_completed(batches, loop=client.loop):
            progress("Labelling", done := done + batch.result(), total)
    except (distributed.KilledWorker, distributed.CancelledError, RuntimeError, ImportError) as error:
        raise InputError(
            "The cluster gave up. Check that its scheduler and workers run, with this stereorig installed, "
            f"and run the same command again to go on. Dask says: {' '.join(str(error).split())}"
        ) from None


def _same(assignment: Assignment) -> Assignment:
    return assignment


def _label_batch(assignment: Assignment, origin: Origin, numbers: list[int]) -> int:
    writer = assignment.writer
    if not (writer.folder / ours.WORK_FOLDER).is_dir():
        raise InputError(f"A worker does not see {writer.folder}. Put it on storage that all machines share.")
    with open_recording(*origin) as recording:
        pending = writer.pending(assignment.drive, numbers)
        label_frames(assignment, narrowed(recording, assignment.sensors), pending)
    return len(numbers)
