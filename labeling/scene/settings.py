"""What can be chosen when a scene is labelled."""

import math
from dataclasses import dataclass
from pathlib import Path

from foundation.errors import InputError

MOST_PAIRS = 256


@dataclass(frozen=True)
class SceneSettings:
    max_sigma_px: float = 0.3
    """A pixel whose label has a larger standard deviation is removed, unless the editor set another limit."""
    smooth: bool = True
    min_disparity: float = 0.0
    max_disparity: float | None = None
    """By default half the image's width more than the smallest."""
    model: Path | None = None
    model_input: str = "0-255"
    cloud: bool = True

    def __post_init__(self) -> None:
        if not 0 < self.max_sigma_px < math.inf:
            raise InputError(f"--max-sigma is {self.max_sigma_px:g}. Give pixels above 0, such as 0.3.")
        for option, value in (("min", self.min_disparity), ("max", self.max_disparity or 0)):
            if not 0 <= value < math.inf:
                raise InputError(f"--{option}-disparity is {value:g}. Give a number of pixels, 0 or more.")
