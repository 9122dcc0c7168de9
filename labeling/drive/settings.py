"""What a user may choose about labelling a drive."""

from dataclasses import dataclass

from foundation.errors import InputError
from rig.evidence.verdict import GREATEST_SKEW_S

MATCHER = "sgm"
METHODS = "geometry", "paper"
MOST_SCANS = 100  # on either side of a frame


@dataclass(frozen=True)
class LabelSettings:
    """All that decides a frame's files, besides the drive and its calibration."""

    before: int = 5  # scans fused with the frame's own
    after: int = 20
    guide: str = MATCHER  # or the path of an ONNX model
    guide_input: str = "0-255"  # the values that the model takes
    method: str = "geometry"  # or DrivingStereo's pipeline as published
    right_view: bool = False
    rejections: bool = False  # also write why each pixel has a label, or none
    stages: bool = False  # also write the paper's stages and its LiDAR baseline
    keep_standing: bool = False
    max_skew_s: float = GREATEST_SKEW_S

    def __post_init__(self) -> None:
        for option, count in (("before", self.before), ("after", self.after)):
            if not 0 <= count <= MOST_SCANS:
                raise InputError(f"--{option} is a number of scans from 0 to {MOST_SCANS}, and not {count}.")
        if self.method not in METHODS:
            raise InputError(f"--method is {' or '.join(METHODS)}, and not '{self.method}'.")
        if self.guide != MATCHER and not self.guide.lower().endswith(".onnx"):
            raise InputError(f"--guide is {MATCHER} or a file MODEL.onnx, and not '{self.guide}'.")
        if not 0 <= self.max_skew_s <= 1:
            raise InputError(f"--max-skew is 0 to 1000 ms, and not {self.max_skew_s * 1000:g}.")
