"""What an evaluation found."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from labeling.evaluation.plans import Plan
from labeling.evaluation.scoring.metrics import Figures, gd_percent
from labeling.evaluation.settings import EvaluationSettings


class FrameScore(NamedTuple):
    """Over all of one frame's ground truth."""

    position: int  # in the plan
    pixels: int
    density_percent: float
    epe_px: float
    rmse_px: float
    d1_percent: float
    bad_2_percent: float


@dataclass(frozen=True)
class Scores:
    """Of one method, on one subset, at one size."""

    method: str
    size: str  # full or quarter, of the ground truth's own
    regions: dict[str, Figures]
    ard_percent: dict[int, float]  # by depth in metres
    mr_percent: Figures  # by category
    frames: Sequence[FrameScore] = field(repr=False)
    plan: Plan = field(repr=False)

    @property
    def gd_percent(self) -> float | None:
        return gd_percent(self.ard_percent)

    def frame_name(self, score: FrameScore) -> str:
        return self.plan.dataset.frames[score.position].name

    def summary(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "layout": self.plan.dataset.layout,
            "subset": self.plan.dataset.subset,
            "size": self.size,
            "frames": len(self.frames),
            "missing_frames": list(self.plan.missing),
            **self.regions["all"],
            "gd_percent": self.gd_percent,
            "mr_percent": self.mr_percent,
            "regions": self.regions,
            "ard_percent": {str(depth_m): value for depth_m, value in self.ard_percent.items()},
        }


@dataclass(frozen=True)
class Evaluation:
    dataset: str
    settings: EvaluationSettings
    scores: list[Scores]
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        """As JSON values."""
        categories = self.settings.categories
        return {
            "dataset": self.dataset,
            "settings": asdict(self.settings) | {"categories": categories and str(categories)},
            "results": [each.summary() for each in self.scores],
            "notes": self.notes,
        }
