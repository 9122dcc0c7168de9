"""What a user may choose about an evaluation. The defaults follow each dataset's own benchmark."""

import math
from dataclasses import dataclass
from os import PathLike

from foundation.errors import InputError
from labeling.datasets.categories import ID_KINDS


@dataclass(frozen=True)
class EvaluationSettings:
    subset: str | None = None  # default: every one for which there are predictions
    scale: float | None = None  # divides the predictions' values; default: the layout's for PNG, and else 1
    truth_scale: float | None = None  # divides the values of ground-truth PNGs; default: the layout's
    fill: bool = True  # KITTI's hole filling; without it a hole counts as disparity 0
    resize: bool = False  # take predictions of another size; Booster always takes smaller ones
    quarter: bool = False  # also score at quarter size; balanced Booster always is
    average: str = "pixels"  # or "frames", for the mean of each frame's figures
    monocular: str | None = None  # "depth" or "inverse-depth", of unknown scale
    align: str | None = None  # "scale", the default for depth, or "scale-shift", that for inverse depth
    categories: str | PathLike[str] | None = None  # id maps, named like predictions
    category_ids: str | None = None
    focal_px: float | None = None  # with `baseline_m`, in place of the dataset's calibration
    baseline_m: float | None = None
    allow_missing: bool = False  # score the frames that every method has

    def __post_init__(self) -> None:
        choices = {
            "average": ("pixels", "frames"),
            "monocular": ("depth", "inverse-depth"),
            "align": ("scale", "scale-shift"),
            "category_ids": tuple(ID_KINDS),
        }
        for name, allowed in choices.items():
            if (value := getattr(self, name)) is not None and value not in allowed:
                raise InputError(f"--{name.replace('_', '-')} is one of {', '.join(allowed)}, not '{value}'.")
        sizes = {
            "scale": None if self.scale is None else abs(self.scale),
            "truth-scale": self.truth_scale,
            "focal": self.focal_px,
            "baseline": self.baseline_m,
        }
        for option, size in sizes.items():
            if size is not None and not (math.isfinite(size) and 1e-6 <= size <= 1e9):
                raise InputError(f"--{option} is a number above 0, and not {size:g}.")
        if (self.focal_px is None) != (self.baseline_m is None):
            raise InputError("Depth needs both --focal and --baseline. Give both, or neither.")
        if self.align and not self.monocular:
            raise InputError("--align is for monocular predictions. Add --monocular depth or inverse-depth.")

    @property
    def alignment(self) -> str:
        return self.align or ("scale" if self.monocular == "depth" else "scale-shift")
