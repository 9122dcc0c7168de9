"""A finished dataset of drives, as its own files describe it; and taking frames out of it."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, ValidationError

from foundation.arrays import Floats32, Pixels
from foundation.errors import InputError
from labeling.datasets.disparity_files import read_disparity
from labeling.datasets.layouts import ours
from labeling.datasets.writing.drives import RECEIPTS
from rig.recordings.pixels import to_colour
from rig.sources.images.files import read_image

Receipt = Mapping[str, Any]
EXCLUDED = ".excluded"
RANGES_M = (0, 10, 20, 30, 40, 50, 60, 80)  # the lower ends of the depths by which labels are counted


class _Skipped(BaseModel):
    drive: str
    reason: str
    count: int
    frames: str


class _Totals(BaseModel):
    """What a finished job adds to dataset.json."""

    frames: PositiveInt
    labels: NonNegativeInt
    labels_beyond_scale: NonNegativeInt
    scan_pixels: PositiveInt
    fates: dict[str, NonNegativeInt]
    by_range: Annotated[list[NonNegativeInt], Field(min_length=len(RANGES_M), max_length=len(RANGES_M))]
    skipped: list[_Skipped] = []
    notes: list[str] = []


class _Labelled(BaseModel, extra="allow"):
    name: str
    labels: NonNegativeInt
    files: Annotated[list[str], Field(min_length=3)]  # left, right and disparity come first


def summarize(receipts: Iterable[Receipt]) -> dict[str, Any]:
    """Totals over the left views."""
    fates: Counter[str] = Counter()
    by_range, scan_pixels = np.zeros(1, np.int64), 0
    for receipt in receipts:
        fates.update(receipt.get("fates", {}))
        by_range, scan_pixels = (
            by_range + receipt.get("by_range", 0),
            scan_pixels + receipt.get("scan_pixels", 0),
        )
    return {"scan_pixels": scan_pixels, "fates": dict(fates), "by_range": by_range.tolist()}


def skipped_frames(receipts: Iterable[Receipt]) -> list[dict[str, Any]]:
    """For each drive and reason, the count and the frames, as `--frames` takes them."""
    runs: dict[tuple[str, str], list[list[int]]] = defaultdict(list)
    for receipt in (each for each in receipts if "skipped" in each):
        spans, number = runs[receipt["drive"], receipt["skipped"]], receipt["frame"]
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return [
        {
            "drive": drive,
            "reason": reason,
            "count": sum(last - first + 1 for first, last in spans),
            "frames": ",".join(f"{first}" if first == last else f"{first}-{last}" for first, last in spans),
        }
        for (drive, reason), spans in runs.items()
    ]


def is_unfinished(folder: Path) -> bool:
    return (folder / ours.WORK_FOLDER).is_dir()


def _checked(model: type[BaseModel], content: object, where: str) -> dict[str, Any]:
    try:
        return model.model_validate(content).model_dump()
    except ValidationError as error:
        first = error.errors()[0]
        fault = f"'{'.'.join(map(str, first['loc']))}': {first['msg']}" if first["loc"] else "It is no object"
        raise InputError(f"{where} is not as it was written. {fault}. Copy the file again.") from None


@dataclass(frozen=True)
class LabelledDataset:
    folder: Path
    summary: Mapping[str, Any]  # dataset.json

    @classmethod
    def open(cls, folder: str | PathLike[str]) -> LabelledDataset:
        folder = Path(folder)
        if is_unfinished(folder):
            raise InputError(f"{folder} is unfinished. Run its command again to complete it.")
        if not (folder / RECEIPTS).is_file():
            raise InputError(
                f"{folder} is not a finished dataset of `stereorig label drive`: it has no {RECEIPTS}."
            )
        described = ours.read_manifest(path := folder / ours.MANIFEST).model_dump()
        return cls(folder, described | _checked(_Totals, described, str(path)))

    def receipts(self) -> Iterator[Receipt]:
        """Of the labelled frames, in order."""
        with (self.folder / RECEIPTS).open(encoding="utf-8-sig", errors="replace") as lines:
            for number, line in enumerate(lines, 1):
                if not line.strip():
                    continue
                where = f"Line {number} of {lines.name}"
                try:
                    receipt = json.loads(line)
                except ValueError, RecursionError:
                    raise InputError(f"{where} is not JSON. Copy the file again.") from None
                if not (isinstance(receipt, dict) and "skipped" in receipt):
                    yield _checked(_Labelled, receipt, where)

    def excluded_files(self) -> set[str]:
        aside = self.folder / EXCLUDED
        return {path.relative_to(aside).as_posix() for path in aside.rglob("*") if path.is_file()}

    def exclude(self, receipt: Receipt, excluded: bool = True) -> None:
        """Move a frame's files to .excluded/, where no loader looks, or back."""
        for inside, aside in self._places(receipt):
            old, new = (inside, aside) if excluded else (aside, inside)
            if old.exists():
                new.parent.mkdir(parents=True, exist_ok=True)
                old.rename(new)

    def pictures(self, receipt: Receipt) -> tuple[Pixels, Floats32]:
        """The left image in 8-bit colour, and its labels."""
        left, _, labels = (aside if aside.exists() else inside for inside, aside in self._places(receipt)[:3])
        return to_colour(read_image(left), None, None), read_disparity(
            labels, self.summary["disparity_scale"]
        )

    def _places(self, receipt: Receipt) -> list[tuple[Path, Path]]:
        return [self._place(name) for name in receipt["files"]]

    def _place(self, name: str) -> tuple[Path, Path]:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise InputError(f"{self.folder / RECEIPTS} names {name}, which is outside the dataset.")
        return self.folder / name, self.folder / EXCLUDED / name
