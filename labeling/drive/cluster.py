"""The same job on a Dask cluster, whose machines see the sources and the dataset under the same paths."""

from collections.abc import Sequence
from typing import Any

from foundation.errors import InputError
from foundation.progress import Progress
from labeling.datasets.layouts import ours
from labeling.drive.batches import Assignment, label_frames
from rig.recordings.recording import Origin, Recording
from rig.sources.opening import open_recording

_LONGEST_BATCH = 256  # frames. Each batch reads 25 scans that its neighbours read too.
_SHORTEST_BATCH = 4
_BATCHES_A_WORKER = 4
_PATIENCE_S = 20


def label_on_cluster(address: str, work: Sequence[tuple[Assignment, Recording]], progress: Progress) -> None:
    """Dask gives a lost worker's batches to another, which goes on from the frames that are written."""
    try:
        import distributed
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install it with: pip install 'stereorig[cluster]'"
        ) from None

    with _connected(distributed, address) as client:
        pending = [assignment.writer.pending(assignment.drive) for assignment, _ in work]
        total, workers = sum(map(len, pending)), len(client.nthreads())
        size = min(max(total // (_BATCHES_A_WORKER * workers), _SHORTEST_BATCH), _LONGEST_BATCH)
        batches = []
        for (assignment, recording), numbers in zip(work, pending, strict=True):
            if recording.origin is None:
                raise InputError(f"{recording.name} has no files that a cluster could open.")
            # As a task's result it is sent once, and unlike scattered data it outlives its worker.
            shared = client.submit(_same, assignment, pure=False)
            batches += [
                client.submit(
                    _label_batch, shared, recording.origin, numbers[first : first + size], pure=False
                )
                for first in range(0, len(numbers), size)
            ]
        done = 0
        progress("Labelling", done, total)
        try:
            for batch in distributed.as_completed(batches, loop=client.loop):
                progress("Labelling", done := done + batch.result(), total)
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise InputError(
                f"The cluster at {address} gave up. Run the same command again to go on. {error}"
            ) from None


def _connected(distributed: Any, address: str) -> Any:
    try:
        client = distributed.Client(address, timeout=_PATIENCE_S, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}. Give it like tcp://HOST:8786.") from None
    try:
        client.wait_for_workers(1, _PATIENCE_S)
    except TimeoutError:
        client.close()
        raise InputError(
            f"The scheduler at {address} has no workers. Start some with `dask worker`."
        ) from None
    return client


def _same(assignment: Assignment) -> Assignment:
    return assignment


def _label_batch(assignment: Assignment, origin: Origin, numbers: list[int]) -> int:
    writer = assignment.writer
    if not (writer.folder / ours.WORK_FOLDER).is_dir():
        raise InputError(f"A worker does not see {writer.folder}. Put it on storage that all machines share.")
    with open_recording(*origin) as recording:
        label_frames(assignment, recording, writer.pending(assignment.drive, numbers))
    return len(numbers)
