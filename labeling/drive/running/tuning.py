"""The paper's two passes: GuideNet learns from the labels that it let through, and then filters afresh."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from foundation.progress import Progress
from labeling.datasets.layouts import ours
from labeling.datasets.writing.drives import start_dataset
from labeling.drive.judging.skipping import unusable
from labeling.drive.running.batches import Assignment, label_frames
from labeling.learning.job import train
from labeling.learning.settings import CHECKPOINT, TrainingSettings
from labeling.learning.shipped import GUIDENET
from rig.recordings.recording import Recording

_MOST_FRAMES = 200
_STEPS_A_FRAME, _FEWEST_STEPS = 50, 400
_RATE = 2e-4


def tuned_guide(work: Sequence[tuple[Assignment, Recording]], progress: Progress) -> Path:
    """It stays in the dataset's folder. Each step resumes, and once it is there no frame is filtered by another."""
    writer, _, _, settings, *_ = work[0][0]
    tuned, scratch = writer.folder / GUIDENET.name, writer.folder / ours.WORK_FOLDER / ".tuning"
    if tuned.exists():
        return tuned
    manifest = scratch / "primary" / ours.MANIFEST
    if not (manifest.exists() and ours.read_manifest(manifest).complete):
        _label_samples(work, scratch / "primary", progress)
    if not (frames := json.loads(manifest.read_bytes())["frames"]):
        return GUIDENET
    steps = max(_STEPS_A_FRAME * frames, _FEWEST_STEPS)
    training = TrainingSettings(steps, settings.tuning_minutes, 2, (384, 160), learning_rate=_RATE)
    # A kill during the first checkpoint leaves a draft and nothing to go on from.
    afresh = not (scratch / "network" / CHECKPOINT).exists()
    trained = train(scratch / "network", [scratch / "primary"], training, overwrite=afresh, progress=progress)
    return trained.model.replace(tuned)


def _label_samples(work: Sequence[tuple[Assignment, Recording]], folder: Path, progress: Progress) -> None:
    """Frames spread evenly over the drives."""
    usable = []
    for (writer, name, sensors, settings, *_), recording in work:
        faults = unusable(recording, sensors.names, settings.max_skew_s)
        faulty = set(recording.table.numbers[list(faults)].tolist())
        usable.append(
            (writer.drives[name], [each for each in writer.drives[name].frames if each not in faulty])
        )
    stride = -(-sum(len(numbers) for _, numbers in usable) // _MOST_FRAMES)
    samples = start_dataset(
        folder,
        [replace(drive, frames=numbers[::stride], times_ns=None, split=None) for drive, numbers in usable],
    )
    for assignment, recording in work:
        plain = replace(
            assignment.settings, method="geometry", right_view=False, rejections=False, stages=False
        )
        label_frames(
            assignment._replace(writer=samples, settings=plain, teaching=True),
            recording,
            samples.pending(assignment.drive),
            progress,
        )
    samples.finish()
