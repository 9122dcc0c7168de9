"""A dataset of drives, written a frame at a time by any number of threads, processes or machines.

Every file is drafted in the work folder and renamed into place. A frame's receipt follows its files, so a job
that was killed goes on with the frames that have none.
"""

import hashlib
import json
import shutil
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from posixpath import normpath
from typing import Any, Protocol

import numpy as np

from calibration.files import calibration_to_json
from calibration.rectification import rectified_calibration
from foundation.arrays import Floats32
from foundation.errors import InputError
from foundation.outputs import new_folder
from foundation.timescales import MILLISECOND
from labeling.datasets.dataset import DEPTH_SCALE
from labeling.datasets.disparity_files import KITTI_SCALE, encode_disparity
from labeling.datasets.layouts import drivingstereo, kitti, ours
from labeling.datasets.writing.labels import (
    Drive,
    Files,
    LabelledFrame,
    Place,
    check_folder_name,
    check_pair,
    check_size,
    storable,
    write_files,
)

RECEIPTS = "frames.jsonl"


class DriveLayout(Protocol):
    def frame_name(self, place: Place) -> str: ...
    def drive_files(self, drive: Drive, alone: bool) -> Files: ...
    def frame_files(self, place: Place, frame: LabelledFrame) -> Files: ...


LAYOUTS: Mapping[str, DriveLayout] = {
    ours.NAME: ours,
    "kitti": kitti.KITTI_2015,
    "kitti2015": kitti.KITTI_2015,
    "kitti2012": kitti.KITTI_2012,
    drivingstereo.NAME: drivingstereo,
}


@dataclass(frozen=True)
class DriveWriter:
    """Made by `start_dataset`. It holds nothing open and can be pickled."""

    folder: Path
    drives: Mapping[str, Drive]  # by name, with the calibration of the images to write
    manifest: ours.Manifest

    def pending(self, drive: str, among: Iterable[int] | None = None) -> list[int]:
        """The numbers of the frames that are neither written nor skipped."""
        numbers = self.drives[drive].frames if among is None else among
        return [number for number in numbers if not self._receipt(drive, number).exists()]

    def write(
        self,
        drive: str,
        number: int,
        frame: LabelledFrame,
        facts: Mapping[str, object] | None = None,
        stages: Mapping[str, Floats32] | None = None,
    ) -> dict[str, Any]:
        """Return the receipt: `facts`, the files, and how many labels were written and left out as beyond 16 bits.

        Each of `stages` is a further disparity map, for a folder that can be scored like a method's.
        """
        place, layout = self._place(drive, number), LAYOUTS[self.manifest.layout]
        size_px = place.drive.calibration.cameras["left"].size_px
        for role, values in frame.maps().items():
            check_size(f"'{role}' of frame {number} of {drive}", values, size_px)
        left, right = (
            None if values is None else storable(np.asarray(values, np.float32), place.disparity_scale)
            for values in (frame.disparity, frame.right_disparity)
        )
        assert left is not None
        name, scale = layout.frame_name(place), place.disparity_scale
        files = dict(layout.frame_files(place, replace(frame, disparity=left, right_disparity=right)))
        for stage, values in (stages or {}).items():
            # KITTI's layout numbers each split from 0.
            path = f"stages/{stage}/{place.drive.split or '.'}/{name}.png"
            files[path] = encode_disparity(storable(self._cropped(values), scale), ".png", scale)
        for path, content in files.items():
            self._put(self.folder / path, content)
        given, kept = (int(np.count_nonzero(np.isfinite(values))) for values in (frame.disparity, left))
        counts = {"name": name, "labels": kept, "labels_beyond_scale": given - kept}
        return self._acknowledge(
            drive, number, {**(facts or {}), **counts, "files": list(map(normpath, files))}
        )

    def skip(self, drive: str, number: int, reason: str) -> dict[str, Any]:
        self._place(drive, number)
        return self._acknowledge(drive, number, {"skipped": reason})

    def finish(self, summary: Mapping[str, object] | None = None) -> dict[str, Any]:
        """Call it once, when nothing is pending. Return what dataset.json then says, which includes `summary`."""
        for drive in self.drives:
            if pending := self.pending(drive):
                raise InputError(
                    f"{self.folder} still lacks {len(pending):,} frames of {drive}, from {pending[0]} on. "
                    "Run the same command again to complete it."
                )
        totals = dict.fromkeys(("frames", "skipped_frames", "labels", "labels_beyond_scale"), 0)
        draft = self._drafts / RECEIPTS
        with draft.open("w", encoding="utf-8") as lines:
            for receipt in self.receipts():
                totals["skipped_frames" if "skipped" in receipt else "frames"] += 1
                totals["labels"] += receipt.get("labels", 0)
                totals["labels_beyond_scale"] += receipt.get("labels_beyond_scale", 0)
                print(json.dumps(receipt), file=lines)
        draft.replace(self.folder / RECEIPTS)
        described = {**(summary or {}), **self.manifest.model_dump(), **totals, "complete": True}
        self._put(self.folder / ours.MANIFEST, json.dumps(described, indent=2).encode())
        shutil.rmtree(self._work)
        return described

    def receipts(self) -> Iterator[dict[str, Any]]:
        """Of the frames done so far, in order. `finish` moves them into frames.jsonl."""
        for name, drive in self.drives.items():
            paths = (self._receipt(name, number) for number in drive.frames)
            yield from (json.loads(path.read_bytes()) for path in paths if path.exists())

    @property
    def _work(self) -> Path:
        return self.folder / ours.WORK_FOLDER

    @property
    def _drafts(self) -> Path:
        """Of this job alone, so that a worker left over from another cannot write into its dataset."""
        return self._work / f".drafts-{self.manifest.fingerprint[:16]}"

    @cached_property
    def _positions(self) -> dict[str, dict[int, int]]:
        return {
            name: {number: at for at, number in enumerate(drive.frames)}
            for name, drive in self.drives.items()
        }

    def _place(self, name: str, number: int) -> Place:
        if (position := self._positions.get(name, {}).get(number)) is None:
            raise InputError(
                f"Frame {number} of {name} is not among those that {self.folder} was started with."
            )
        drive, drives = self.drives[name], list(self.drives.values())
        earlier = drives[: list(self.drives).index(name)]
        first = sum(len(each.frames) for each in earlier if each.split == drive.split)
        return Place(drive, position, first + position, len(drives) == 1, self.manifest.disparity_scale)

    def _cropped(self, values: Floats32) -> Floats32:
        """DrivingStereo's layout cuts off an odd last row or column."""
        height, width = values.shape
        return (
            values[: height // 2 * 2, : width // 2 * 2]
            if self.manifest.layout == drivingstereo.NAME
            else values
        )

    def _receipt(self, drive: str, number: int) -> Path:
        return self._work / drive / f"{number}.json"

    def _acknowledge(self, drive: str, number: int, facts: Mapping[str, object]) -> dict[str, Any]:
        receipt = {"drive": drive, "frame": int(number), **facts}
        self._put(self._receipt(drive, number), json.dumps(receipt).encode())
        return receipt

    def _put(self, path: Path, content: bytes) -> None:
        draft = self._drafts / f"{uuid.uuid4().hex}.draft"
        draft.write_bytes(content)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)


def start_dataset(
    out: str | PathLike[str],
    drives: Sequence[Drive],
    layout: str = ours.NAME,
    recipe: Mapping[str, object] | None = None,
    disparity_scale: float | None = None,
    overwrite: bool = False,
    sources: Iterable[Path] = (),
) -> DriveWriter:
    """Begin a dataset, or go on with an unfinished one of the same drives, layout and `recipe`.

    `recipe` is whatever else decides the labels, as JSON values. `overwrite` always begins afresh.
    """
    if layout not in LAYOUTS:
        raise InputError(f"'{layout}' is not a layout for drives. Choose from {', '.join(LAYOUTS)}.")
    drives = [_as_written(drive) for drive in drives]
    _check_drives(drives)
    scale = _scale(layout, drives, disparity_scale)
    plans = [(d.name, d.split, d.frames, d.times_ns, calibration_to_json(d.calibration)) for d in drives]
    described = {
        "layout": layout,
        "disparity_scale": scale,
        "depth_scale": DEPTH_SCALE,
        "complete": False,
        "fingerprint": hashlib.sha256(
            json.dumps([layout, scale, recipe, plans], sort_keys=True).encode()
        ).hexdigest(),
        "drives": [{"name": drive.name, "split": drive.split} for drive in drives],
        "recipe": recipe or {},
    }
    manifest = ours.Manifest.model_validate(described)
    writer = DriveWriter(Path(out).absolute(), {drive.name: drive for drive in drives}, manifest)
    if overwrite or not _resumes(Path(out), manifest):
        with new_folder(Path(out), overwrite, sources) as draft:
            (draft / ours.WORK_FOLDER).mkdir()
            (draft / ours.MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
            for drive in drives:
                write_files(draft, LAYOUTS[layout].drive_files(drive, len(drives) == 1))
    writer._drafts.mkdir(exist_ok=True)
    return writer


def _as_written(drive: Drive) -> Drive:
    """With the calibration of the rectified images, whose cameras are `left` and `right`."""
    check_folder_name(drive.name, "drive")
    if len(drive.calibration.cameras) < 2:
        raise InputError(f"The calibration of {drive.name} has no pair of cameras. Name the whole rig's.")
    check_pair(f"The drive {drive.name}", pair := drive.pair)
    if pair.is_unbalanced:
        raise InputError(f"The images of {drive.name} differ in size. Rectify them without --unbalanced.")
    names = dict(zip(pair.pair, ("left", "right"), strict=True))
    return replace(
        drive,
        calibration=rectified_calibration(drive.calibration, pair).renamed(names),
        frames=[int(number) for number in drive.frames],
        times_ns=None if drive.times_ns is None else [int(time_ns) for time_ns in drive.times_ns],
    )


def _check_drives(drives: Sequence[Drive]) -> None:
    if not drives:
        raise InputError("A dataset needs at least one drive.")
    name, count = Counter(drivingstereo.sequence_name(drive).casefold() for drive in drives).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} drives are named like '{name}'. Give each a name of its own.")
    if {drive.split for drive in drives} - {"train", "test"} and any(drive.split for drive in drives):
        raise InputError("Give every drive a split, which is train or test, or give none a split.")
    for drive in drives:
        stamps = drive.frames if drive.times_ns is None else [time // MILLISECOND for time in drive.times_ns]
        if not len(drive.frames) == len(set(drive.frames)) == len(stamps) == len(set(stamps)):
            raise InputError(f"Each frame of {drive.name} needs a number, and a millisecond, of its own.")


def _scale(layout: str, drives: Sequence[Drive], wanted: float | None) -> float:
    if layout == ours.NAME:
        if wanted is not None and not 0 < wanted < np.inf:
            raise InputError(f"A disparity scale is a number above 0, such as 256, and not {wanted:g}.")
        return float(wanted or min(map(ours.finest_scale, drives)))
    fixed = drivingstereo.SCALES["full"] if layout == drivingstereo.NAME else KITTI_SCALE
    if wanted not in (None, fixed):
        raise InputError(f"The layout {layout} always has the scale {fixed:g}. For another, write ours.")
    return fixed


def _resumes(out: Path, manifest: ours.Manifest) -> bool:
    if not (out / ours.WORK_FOLDER).is_dir():
        return False
    if ours.read_manifest(out / ours.MANIFEST).fingerprint != manifest.fingerprint:
        raise InputError(
            f"{out} is an unfinished dataset of other drives, calibrations or settings. Run that job again to "
            "complete it, choose another name, or pass --overwrite to replace it."
        )
    for receipt in (out / ours.WORK_FOLDER).glob("*/*.json"):
        if not receipt.stat().st_size:  # as a power cut can leave one
            receipt.unlink()
    return True
