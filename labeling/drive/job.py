"""Labelling drives into a dataset."""

import hashlib
import shutil
from collections.abc import Collection, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from calibration.calibration import Calibration
from foundation.errors import DamagedItem, InputError, Refusal
from foundation.progress import Progress, no_progress
from labeling.datasets.layouts import ours
from labeling.datasets.writing.drives import DriveWriter, start_dataset
from labeling.datasets.writing.labels import Drive, Split
from labeling.drive.dataset.destination import check_destination, writing_to
from labeling.drive.dataset.summary import LabelledDataset, skipped_frames, summarize
from labeling.drive.judging.guides import Guide
from labeling.drive.judging.skipping import unusable
from labeling.drive.running.batches import Assignment, label_frames
from labeling.drive.running.cluster import connected, label_on_cluster
from labeling.drive.running.tuning import tuned_guide
from labeling.drive.settings import GUIDES, LabelSettings
from labeling.drive.sources import Sensors, drive_names, narrowed, sensors_of
from labeling.learning.shipped import HOW_TO_INSTALL, can_train
from rig.jobs.mounting.verify import verify_calibration
from rig.recordings.calibrations import checked_picture
from rig.recordings.recording import Recording
from rig.recordings.selection import select_frames

_DEFAULTS = LabelSettings()


class _Plan(NamedTuple):
    drive: Drive
    recording: Recording
    sensors: Sensors
    notes: list[str]


def label_drive(
    recordings: Recording | Sequence[Recording],
    out: str | PathLike[str],
    calibration: Calibration | None = None,
    frames: str | None = None,
    settings: LabelSettings = _DEFAULTS,
    *,
    layout: str = ours.NAME,
    test: Collection[str] = (),
    verify: bool = True,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> LabelledDataset:
    """Write a dataset of one or several drives, or go on with one that the same call left unfinished.

    The drives that `test` names make the test split, and all others then the training split.
    """
    drives = [recordings] if isinstance(recordings, Recording) else list(recordings)
    out, inputs = Path(out), [path for each in drives for path in each.paths]
    notes = []
    if settings.tunes and not can_train():
        settings = replace(settings, tuning_minutes=0)
        notes.append(
            f"Only the primary filter ran. For fine-tuning and the secondary filter, run {HOW_TO_INSTALL}."
        )
    recipe = _recipe(settings)
    if settings.guide not in GUIDES:
        inputs.append(model := Path(settings.guide).absolute())
        settings = replace(settings, guide=str(model))
    check_destination(out, overwrite, inputs)
    splits = _splits(drive_names(drives), test)

    # An earlier dataset is replaced only once all is known to be in order, the cluster too.
    with connected(scheduler) if scheduler else nullcontext() as client:
        plans = [
            _plan(name, split, recording, calibration, frames, settings, verify, progress)
            for (name, split), recording in zip(splits.items(), drives, strict=True)
        ]
        check_destination(out, overwrite, inputs)
        writer = start_dataset(out, [plan.drive for plan in plans], layout, recipe, None, overwrite, inputs)
        cache = writer.folder / ours.WORK_FOLDER / ".trajectories"
        work = [
            (Assignment(writer, each.drive.name, each.sensors, settings, cache), each.recording)
            for each in plans
        ]
        with writing_to(writer.folder):
            if settings.tunes:
                guidenet = tuned_guide(work, progress)
                work = [(assignment._replace(guidenet=guidenet), recording) for assignment, recording in work]
            if client:
                label_on_cluster(client, work, progress)
            else:
                for assignment, recording in work:
                    label_frames(assignment, recording, writer.pending(assignment.drive), progress)
            _finish(writer, notes + [note for plan in plans for note in plan.notes])
    return LabelledDataset.open(out)


def _splits(names: Sequence[str], test: Collection[str]) -> dict[str, Split | None]:
    test = [Path(each).name for each in test]  # as a shell completes it, with its path and a slash
    if unknown := set(test) - set(names):
        raise InputError(f"--test names '{min(unknown)}', which is no drive. They are {', '.join(names)}.")
    return {name: ("test" if name in test else "train") if test else None for name in names}


def _plan(
    name: str,
    split: Split | None,
    recording: Recording,
    calibration: Calibration | None,
    frames: str | None,
    settings: LabelSettings,
    verify: bool,
    progress: Progress,
) -> _Plan:
    sensors, notes = sensors_of(recording, calibration)
    recording = narrowed(recording, sensors)
    positions = select_frames(recording, frames)
    faults = unusable(recording, sensors.names, settings.max_skew_s)
    if not (usable := [position for position in positions if position not in faults]):
        reasons = "; ".join(dict.fromkeys(faults[position] for position in positions))
        raise InputError(f"No frame chosen of {recording.name} can be labelled: {reasons}.")
    _check_images(recording, sensors, usable)
    notes += _verified(recording, sensors, progress) if verify else ["The calibration was not verified."]
    if not recording.timed:
        notes.append("The source has no clock, so each scan was taken to be of its images' instant.")
    table = recording.table
    times_ns = table.times_ns[positions].tolist() if recording.timed else None
    drive = Drive(name, sensors.calibration, table.numbers[positions].tolist(), split, times_ns)
    return _Plan(drive, recording, sensors, notes)


def _finish(writer: DriveWriter, notes: Sequence[str]) -> None:
    skipped = skipped_frames(writer.receipts())
    if sum(each["count"] for each in skipped) == sum(len(drive.frames) for drive in writer.drives.values()):
        shutil.rmtree(writer.folder.resolve())
        reasons = dict.fromkeys(each["reason"].rstrip(".") for each in skipped)
        raise Refusal(f"No frame got labels: {'; '.join(list(reasons)[:5])}.")
    writer.finish({**summarize(writer.receipts()), "skipped": skipped, "notes": list(dict.fromkeys(notes))})


def _recipe(settings: LabelSettings) -> dict[str, object]:
    if settings.guide in GUIDES:
        return asdict(settings)
    Guide(settings, 0)  # a wrong model is refused before any work
    with (model := Path(settings.guide)).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return asdict(settings) | {"guide": model.name, "guide_sha256": digest}


def _check_images(recording: Recording, sensors: Sensors, positions: Sequence[int]) -> None:
    """A calibration for other images is refused on the first pair that can be read."""
    for position in positions:
        with suppress(DamagedItem):
            for name in sensors.pair.pair:
                checked_picture(recording, recording[position], name, sensors.calibration.cameras[name])
            return


def _verified(recording: Recording, sensors: Sensors, progress: Progress) -> list[str]:
    # A few frames alone may show too little, so the whole drive is the witness.
    found = verify_calibration(
        recording, sensors.calibration, None, sensors.pair.pair, sensors.lidar, progress
    )
    if found.verdict == "moved":
        remedy = " `stereorig verify` offers a corrected file." if found.corrected else ""
        raise Refusal(f"The labels of {recording.name} would be wrong. {found.sentence}{remedy}")
    return [] if found.holds else [f"Does the calibration hold on {recording.name}? {found.sentence}"]
