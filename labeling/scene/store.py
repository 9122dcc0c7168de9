"""A scene in its dataset: what matching gave, kept so that edits can be applied without matching again."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from calibration.calibration import Calibration, Rectification
from calibration.files import calibration_to_json, load_calibration
from foundation.arrays import Floats32, Pixels
from foundation.errors import InputError
from foundation.outputs import new_file, new_folder
from labeling.datasets.layouts import booster
from labeling.datasets.writing.labels import Scene, Split
from labeling.datasets.writing.scenes import place_of
from labeling.scene.matching.estimates import Estimate, Estimates
from rig.recordings.pixels import to_colour
from rig.sources.images.files import read_image

COMPUTED, EDITS, REPORTS = "computed", "edits", "reports"
VERSION = 1
_SUMMARY = "scene.json"
_SIDES = "left", "right"
_NEEDED: dict[str, type | tuple[type, ...]] = {
    "scene": str,
    "method": str,
    "pairs": int,
    "planes": dict,
    "split": (str, type(None)),
    "max_sigma_px": (int, float),
    "smooth": bool,
    "cloud": bool,
    "notes": list,
    "lightings": list,
}


@dataclass(frozen=True)
class LabelledScene:
    out: Path
    name: str
    calibration: Calibration  # whose rectifications are the balanced pair, then any unbalanced one
    summary: dict[str, Any]  # JSON values

    @classmethod
    def open(cls, out: Path, name: str) -> LabelledScene:
        folder = Path(out, COMPUTED, name)
        if name not in (names := scenes_in(out)):
            raise InputError(f"{out} has no labelled scene '{name}'. It has {', '.join(names) or 'none'}.")
        summary = read_versioned(folder / _SUMMARY)
        calibration = load_calibration(folder / "calibration.json")
        if not calibration.rectifications or not all(
            isinstance(summary.get(k, ...), kind) for k, kind in _NEEDED.items()
        ):
            raise InputError(
                f"{folder} is not as stereorig wrote it. Label the scene again with --overwrite."
            )
        return cls(Path(out), name, calibration, summary)

    @property
    def pair(self) -> Rectification:
        return self.calibration.rectifications[0]

    @property
    def split(self) -> Split | None:
        return next((each for each in get_args(Split) if each == self.summary["split"]), None)

    @property
    def folders(self) -> list[Path]:
        """In Booster's layout: the balanced pair's, then any unbalanced one's."""
        pairs = self.calibration.rectifications
        return [place_of(self.out, self.name, Scene(pair, ()), booster.NAME, self.split) for pair in pairs]

    @property
    def computed(self) -> Path:
        return self.out / COMPUTED / self.name

    @property
    def edits(self) -> Path:
        return self.out / EDITS / self.name

    @property
    def report(self) -> Path:
        return self.out / REPORTS / f"{self.name}.html"

    def picture(self) -> Pixels:
        """The first left image, 8-bit BGR."""
        path = self.folders[0] / "camera_00" / "im0.png"
        return self._sized(path, to_colour(read_image(path), None, None))

    def labels(self) -> Floats32:
        """The left view's, as they stand in the dataset."""
        values = self._map(self.folders[0] / "disp_00.npy")
        return np.where(values > 0, values, np.float32(np.nan))

    def estimate(self, side: int = 0) -> Estimate:
        return Estimate(
            *(self._map(self.computed / f"{_SIDES[side]}_{part}.npy") for part in ("mean", "variance"))
        )

    @contextmanager
    def keeping(self, estimates: Estimates) -> Iterator[None]:
        """Around the writing of its labels, so that a full disk cannot leave them beside another run's estimates."""
        with new_folder(self.computed, overwrite=True) as draft:
            for side, estimate in zip(_SIDES, estimates, strict=True):
                np.save(draft / f"{side}_mean.npy", estimate.disparity)
                np.save(draft / f"{side}_variance.npy", estimate.variance)
            (draft / "calibration.json").write_text(calibration_to_json(self.calibration), encoding="utf-8")
            self.keep_summary(draft)
            yield

    def keep_summary(self, folder: Path) -> None:
        with new_file(folder / _SUMMARY, overwrite=True) as draft:
            draft.write_text(json.dumps({"version": VERSION, **self.summary}, indent=1), encoding="utf-8")

    def _map(self, path: Path) -> Floats32:
        try:
            values = np.array(np.load(path, "r"), np.float32, order="C")
        except (ValueError, EOFError, TypeError) as error:
            raise InputError(f"{path} is damaged. Label the scene again with --overwrite.") from error
        return self._sized(path, values if values.ndim == 2 else np.zeros((0, 0), np.float32))

    def _sized(self, path: Path, values: Pixels) -> Pixels:
        if values.shape[1::-1] != self.pair.left.size_px:
            raise InputError(f"{path} is not of the scene's size. Label the scene again with --overwrite.")
        return values


def scenes_in(out: Path) -> list[str]:
    return sorted(path.parent.name for path in Path(out, COMPUTED).glob(f"[!.]*/{_SUMMARY}"))


def read_versioned(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        version = int(content["version"])
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged, or was not written by stereorig. Restore it or remove it."
        ) from error
    if version > VERSION:
        raise InputError(f"{path} is of version {version}, and this stereorig reads {VERSION}. Update it.")
    return dict(content)
