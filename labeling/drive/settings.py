"""What a user may choose about labelling a drive."""

from dataclasses import dataclass

from foundation.errors import InputError
from rig.evidence.verdict import GREATEST_SKEW_S

GUIDES = MATCHER, NETWORK, BOTH = "sgm", "net", "both"
METHODS = "geometry", "paper"
MOST_SCANS = 100  # on either side of a frame
_MOST_MINUTES = 1440


@dataclass(frozen=True)
class LabelSettings:
    """All that decides a frame's files, besides the drive and its calibration."""

    before: int = 5  # scans fused with the frame's own
    after: int = 20
    guide: str = MATCHER  # another of GUIDES, or the path of an ONNX model
    guide_input: str = "0-255"  # the values that the model takes
    method: str = "geometry"  # or DrivingStereo's pipeline as published
    right_view: bool = False
    rejections: bool = False  # also write why each pixel has a label, or none
    stages: bool = False  # also write the paper's stages and its LiDAR baseline
    keep_standing: bool = False
    max_skew_s: float = GREATEST_SKEW_S
    tuning_minutes: float = 4.0  # at most, for GuideNet. With 0 the primary filter is the only one.

    def __post_init__(self) -> None:
        for option, count in (("before", self.before), ("after", self.after)):
            if not 0 <= count <= MOST_SCANS:
                raise InputError(f"--{option} is a number of scans from 0 to {MOST_SCANS}, and not {count}.")
        if self.method not in METHODS:
            raise InputError(f"--method is {' or '.join(METHODS)}, and not '{self.method}'.")
        if self.guide not in GUIDES and not self.guide.lower().endswith(".onnx"):
            raise InputError(f"--guide is {', '.join(GUIDES)} or a file MODEL.onnx, and not '{self.guide}'.")
        if not 0 <= self.max_skew_s <= 1:
            raise InputError(f"--max-skew is 0 to 1000 ms, and not {self.max_skew_s * 1000:g}.")
        if not 0 <= self.tuning_minutes <= _MOST_MINUTES:
            raise InputError(f"--tuning-minutes is 0 to {_MOST_MINUTES}, and not {self.tuning_minutes:g}.")

    @property
    def tunes(self) -> bool:
        return self.guide in (NETWORK, BOTH) and self.tuning_minutes > 0
