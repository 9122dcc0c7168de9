"""A finished dataset of drives, as its own files describe it; and taking frames out of it."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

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


@dataclass(frozen=True)
class LabelledDataset:
    folder: Path
    summary: Mapping[str, Any]  # dataset.json

    @classmethod
    def open(cls, folder: str | PathLike[str]) -> "LabelledDataset":
        folder = Path(folder)
        if not (folder / RECEIPTS).is_file():
            raise InputError(
                f"{folder} is not a finished dataset of `stereorig label drive`: it has no {RECEIPTS}."
            )
        return cls(folder, ours.read_manifest(folder / ours.MANIFEST).model_dump())

    def receipts(self) -> Iterator[Receipt]:
        """Of the labelled frames, in order."""
        with (self.folder / RECEIPTS).open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    receipt = json.loads(line) if line.strip() else {}
                except ValueError:
                    raise InputError(
                        f"Line {number} of {lines.name} is not JSON. Copy the file again."
                    ) from None
                if "files" in receipt:
                    yield receipt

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
