"""A rig's calibration: its sensors, where they sit, and how its pairs are rectified."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from calibration.cameras import Camera
from calibration.geometry import invert
from foundation.arrays import Floats
from foundation.errors import InputError


@dataclass(frozen=True, eq=False)
class Mount:
    """A sensor that has a place on the rig but no lens."""

    kind: Literal["lidar", "imu"]
    T_rig_sensor: Floats
    time_offset_s: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "T_rig_sensor", np.array(self.T_rig_sensor, float))


@dataclass(frozen=True, eq=False)
class RectifiedView:
    """The ideal camera into which one camera of a pair is warped."""

    camera: str
    R_rect_cam: Floats  # from the real camera's axes to the rectified one's
    P: Floats  # 3 x 4, from the rectified left camera's frame to this view's pixels
    size_px: tuple[int, int]

    @property
    def K(self) -> Floats:
        return self.P[:, :3]


@dataclass(frozen=True, eq=False)
class Rectification:
    """Two views in which a point falls on the same row."""

    left: RectifiedView
    right: RectifiedView

    @property
    def views(self) -> tuple[RectifiedView, RectifiedView]:
        return self.left, self.right

    @property
    def pair(self) -> tuple[str, str]:
        return self.left.camera, self.right.camera

    @property
    def baseline_m(self) -> float:
        """Negative if the camera called right is on the left."""
        return float(self.left.P[0, 3] / self.left.P[0, 0] - self.right.P[0, 3] / self.right.P[0, 0])

    @property
    def cautions(self) -> list[str]:
        """What would surprise someone who expects an upright pair with positive disparities."""
        left, right = self.pair
        if self.baseline_m < 0:
            return [f"'{right}' is to the left of '{left}', so disparities are negative. Are they swapped?"]
        if abs(self.left.R_rect_cam[0, 1]) > abs(self.left.R_rect_cam[0, 0]):
            return [f"'{left}' and '{right}' are one above the other, so they are rectified on their side."]
        return []


@dataclass(frozen=True, eq=False)
class Calibration:
    sensors: dict[str, Camera | Mount]
    rectified: bool = False  # the source's images are already rectified, and are never warped again
    rectifications: tuple[Rectification, ...] = ()
    evidence: Mapping[str, Any] = field(default_factory=dict)  # JSON values, by the job that found them

    @property
    def cameras(self) -> dict[str, Camera]:
        return {name: sensor for name, sensor in self.sensors.items() if isinstance(sensor, Camera)}

    def T(self, a: str, b: str) -> Floats:
        """T_a_b, which takes points from sensor b's frame to sensor a's."""
        for name in (a, b):
            if name not in self.sensors:
                raise InputError(f"The calibration has no sensor '{name}'. It has {', '.join(self.sensors)}.")
        return invert(self.sensors[a].T_rig_sensor) @ self.sensors[b].T_rig_sensor
