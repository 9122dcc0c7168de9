"""Labelling some frames of a drive into a dataset that was started. Any process may do any of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from foundation.cores import each_with_progress
from foundation.progress import Progress, no_progress
from labeling.datasets.writing.drives import DriveWriter
from labeling.drive.frames import FrameLabeller
from labeling.drive.judging.skipping import Skipped, unusable
from labeling.drive.settings import LabelSettings
from labeling.drive.sources import Sensors
from labeling.learning.shipped import GUIDENET
from rig.recordings.recording import Recording


class Assignment(NamedTuple):
    writer: DriveWriter
    drive: str
    sensors: Sensors
    settings: LabelSettings
    cache: Path  # of trajectories
    guidenet: Path = GUIDENET
    teaching: bool = False


def label_frames(
    assignment: Assignment, recording: Recording, numbers: Sequence[int], progress: Progress = no_progress
) -> None:
    writer, drive, sensors, settings, cache, guidenet, teaching = assignment
    positions = {number: at for at, number in enumerate(recording.table.numbers.tolist())}
    faults = unusable(recording, sensors.names, settings.max_skew_s)
    for number in numbers:
        if reason := faults.get(positions[number]):
            writer.skip(drive, number, reason)
    if not (numbers := [number for number in numbers if positions[number] not in faults]):
        return
    labeller = FrameLabeller(
        recording,
        sensors,
        settings,
        [positions[each] for each in numbers],
        cache,
        guidenet,
        teaching,
        progress,
    )

    def label(number: int) -> None:
        try:
            labels = labeller.label(positions[number])
        except Skipped as reason:
            writer.skip(drive, number, str(reason))
        else:
            writer.write(drive, number, labels.frame, labels.facts, labels.stages)

    for _ in each_with_progress(label, numbers, f"Labelling {drive}", progress):
        pass
