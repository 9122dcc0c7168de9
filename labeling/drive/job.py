"""Labelling drives into a dataset."""

import hashlib
import shutil
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path

from calibration.calibration import Calibration
from foundation.errors import InputError, Refusal
from foundation.outputs import check_output
from foundation.progress import Progress, no_progress
from labeling.datasets.layouts import ours
from labeling.datasets.writing.drives import start_dataset
from labeling.datasets.writing.labels import Drive, Split
from labeling.drive.batches import Assignment, label_frames
from labeling.drive.guides import Guide
from labeling.drive.settings import MATCHER, LabelSettings
from labeling.drive.skipping import unusable
from labeling.drive.sources import Sensors, drive_names, sensors_of
from labeling.drive.summary import LabelledDataset, skipped_frames, summarize
from rig.jobs.mounting.verify import verify_calibration
from rig.recordings.calibrations import checked_picture
from rig.recordings.recording import Recording
from rig.recordings.selection import select_frames

_DEFAULTS = LabelSettings()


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
    out, sources = Path(out), [path for each in drives for path in each.paths]
    _check_output(out, overwrite, sources)
    names = drive_names(drives)
    if unknown := set(test) - set(names):
        raise InputError(f"--test names '{min(unknown)}', which is no drive. They are {', '.join(names)}.")
    recipe = _recipe(settings)
    if settings.guide != MATCHER:
        settings = replace(settings, guide=str(Path(settings.guide).absolute()))

    plans, notes = [], []
    for name, recording in zip(names, drives, strict=True):
        sensors, calibration_notes = sensors_of(recording, calibration)
        positions = select_frames(recording, frames)
        faults = unusable(recording, sensors.names, settings.max_skew_s)
        usable = [position for position in positions if position not in faults]
        if not usable:
            reasons = "; ".join(dict.fromkeys(faults[position] for position in positions))
            raise InputError(f"No frame chosen of {recording.name} can be labelled: {reasons}.")
        notes += calibration_notes + _check_calibration(recording, sensors, usable, verify, progress)
        table = recording.table
        split: Split | None = ("test" if name in test else "train") if test else None
        times_ns = table.times_ns[positions].tolist() if recording.timed else None
        drive = Drive(name, sensors.calibration, table.numbers[positions].tolist(), split, times_ns)
        plans.append((drive, recording, sensors))

    writer = start_dataset(out, [plan[0] for plan in plans], layout, recipe, None, overwrite, sources)
    work = [
        (Assignment(writer, drive.name, sensors, settings), recording) for drive, recording, sensors in plans
    ]
    if scheduler:
        from labeling.drive.cluster import label_on_cluster

        label_on_cluster(scheduler, work, progress)
    else:
        for assignment, recording in work:
            label_frames(assignment, recording, writer.pending(assignment.drive), progress)

    skipped = skipped_frames(writer.receipts())
    if sum(each["count"] for each in skipped) == sum(len(drive.frames) for drive, *_ in plans):
        shutil.rmtree(writer.folder)
        raise Refusal(f"No frame got labels: {'; '.join(each['reason'] for each in skipped[:5])}.")
    writer.finish({**summarize(writer.receipts()), "skipped": skipped, "notes": notes})
    return LabelledDataset.open(out)


def _check_output(out: Path, overwrite: bool, sources: Sequence[Path]) -> None:
    for source in sources:
        if out.resolve().is_relative_to(source.resolve()):
            raise InputError(f"{out} lies inside the source {source}. Write the dataset elsewhere.")
    if overwrite or not (out / ours.WORK_FOLDER).is_dir():
        check_output(out, overwrite, sources)


def _recipe(settings: LabelSettings) -> dict[str, object]:
    if settings.guide == MATCHER:
        return asdict(settings)
    Guide(settings, 0)  # a wrong model is refused before any work
    with (model := Path(settings.guide)).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return asdict(settings) | {"guide": model.name, "guide_sha256": digest}


def _check_calibration(
    recording: Recording, sensors: Sensors, positions: Sequence[int], verify: bool, progress: Progress
) -> list[str]:
    for name in sensors.pair.pair:
        checked_picture(recording, recording[positions[0]], name, sensors.calibration.cameras[name])
    if not verify:
        return ["The calibration was not verified."]
    # A few frames alone may show too little, so the whole drive is the witness.
    found = verify_calibration(
        recording, sensors.calibration, None, sensors.pair.pair, sensors.lidar, progress
    )
    if found.verdict == "moved":
        raise Refusal(
            f"The labels of {recording.name} would be wrong. {found.sentence} "
            "`stereorig verify` offers a corrected file."
        )
    return [] if found.holds else [f"Does the calibration hold on {recording.name}? {found.sentence}"]
