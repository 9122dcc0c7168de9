"""What can be chosen when a scene is labelled."""

import math
from dataclasses import dataclass
from pathlib import Path

from foundation.errors import InputError

MOST_PAIRS = 256
_MOST_FITTING_STEPS = 100_000


@dataclass(frozen=True)
class SceneSettings:
    max_sigma_px: float = 0.3
    """A pixel whose label has a larger standard deviation is removed, unless the editor set another limit."""
    smooth: bool = True
    min_disparity: float = 0.0
    max_disparity: float | None = None
    """By default half the image's width more than the smallest."""
    model: Path | None = None
    """A user's network, or `net` for deep space-time stereo with GuideNet."""
    model_input: str = "0-255"
    cloud: bool = True
    sharpen: bool = True
    """Of a network's reduced maps, which are otherwise enlarged by nearest neighbour."""
    fitting_steps: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.max_sigma_px < math.inf:
            raise InputError(f"--max-sigma is {self.max_sigma_px:g}. Give pixels above 0, such as 0.3.")
        for option, value in (("min", self.min_disparity), ("max", self.max_disparity or 0)):
            if not 0 <= value < math.inf:
                raise InputError(f"--{option}-disparity is {value:g}. Give a number of pixels, 0 or more.")
        if not 0 <= self.fitting_steps <= _MOST_FITTING_STEPS:
            raise InputError(
                f"--fitting-steps is {self.fitting_steps}. Give 0 to {_MOST_FITTING_STEPS:,}, such as 300."
            )
        if self.fitting_steps and not (self.model and self.sharpen):
            raise InputError(
                "--fitting-steps fits the sharpener, which runs with --model and without --no-sharpen."
            )
