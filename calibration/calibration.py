"""A rig's calibration: its sensors, where they sit, and how its pairs are rectified."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from calibration.cameras import Camera, Projector
from calibration.geometry import invert, rotation_angle
from foundation.arrays import Floats
from foundation.errors import InputError

PARALLEL_RAD = np.radians(0.01)


def default_pair(cameras: Sequence[str]) -> tuple[str, str]:
    """`left` and `right` where those names exist, or else the first two cameras."""
    return ("left", "right") if {"left", "right"} <= set(cameras) else (cameras[0], cameras[1])


@dataclass(frozen=True, eq=False)
class Mount:
    """A sensor that has a place on the rig but no lens."""

    kind: Literal["lidar", "imu"]
    T_rig_sensor: Floats
    time_offset_s: float = 0.0  # added to its stamps, it gives camera time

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

    @property
    def place_m(self) -> Floats:
        """Of this camera, in the frame that P starts from."""
        return np.asarray(-np.linalg.solve(self.K, self.P[:, 3]), float)

    def resized(self, size_px: tuple[int, int]) -> RectifiedView:
        """The same view with other pixels, as `cv2.resize` makes it: the outer edges stay."""
        sx, sy = np.divide(size_px, self.size_px)
        scaling = np.array([[sx, 0, (sx - 1) / 2], [0, sy, (sy - 1) / 2], [0, 0, 1]])
        return replace(self, P=scaling @ self.P, size_px=size_px)

    def leaves_unchanged(self, camera: Camera) -> bool:
        return bool(
            camera.model == "opencv"
            and not camera.distortion.any()
            and camera.size_px == self.size_px
            and np.allclose(camera.K, self.K, rtol=0, atol=1e-6)
            and np.allclose(self.R_rect_cam, np.eye(3), rtol=0, atol=1e-9)
        )


@dataclass(frozen=True, eq=False)
class Rectification:
    """Two views in which a point falls on the same row, or column, once they are of one size."""

    left: RectifiedView
    right: RectifiedView

    @classmethod
    def of(cls, left: RectifiedView, right: RectifiedView) -> Rectification:
        """From views whose P starts at some other camera."""
        first, second = (
            replace(view, P=np.column_stack([view.K, view.K @ (left.place_m - view.place_m)]))
            for view in (left, right)
        )
        return cls(first, second)

    @property
    def views(self) -> tuple[RectifiedView, RectifiedView]:
        return self.left, self.right

    @property
    def pair(self) -> tuple[str, str]:
        return self.left.camera, self.right.camera

    @property
    def axis(self) -> int:
        """Along which disparity runs: 0 where rows agree, and 1 where columns do."""
        return int(np.abs(self.right.place_m - self.left.place_m)[:2].argmax())

    @property
    def baseline_m(self) -> float:
        """Negative if the camera called right is on the left, or above."""
        left, right = (view.P[self.axis, 3] / view.P[self.axis, self.axis] for view in self.views)
        return float(left - right)

    @property
    def is_unbalanced(self) -> bool:
        return self.left.size_px != self.right.size_px

    @property
    def disparity_offset_px(self) -> float:
        """Depth is focal length x baseline / (disparity + this), in the left image's pixels."""
        right = self.right.resized(self.left.size_px)
        return float(right.K[self.axis, 2] - self.left.K[self.axis, 2])

    @property
    def cautions(self) -> list[str]:
        """What would surprise someone who expects an upright pair with positive disparities along rows."""
        (left, right), (cosine, sine) = self.pair, self.left.R_rect_cam[0, :2]
        stacked = f"'{left}' and '{right}' are one above the other"
        cautions = []
        if self.baseline_m < 0:
            cautions.append(
                f"'{right}' is {('to the left of', 'above')[self.axis]} '{left}', so disparities are "
                f"negative. If they are swapped, rectify with --pair {right},{left}."
            )
        if self.axis:
            cautions.append(f"{stacked}, so their columns agree, not their rows.")
        elif abs(sine) > abs(cosine):
            cautions.append(f"{stacked}, so they are rectified on their side.")
        elif cosine < 0:
            cautions.append(
                f"The images of '{left}' are turned upside down, so that disparities are positive."
            )
        if abs(offset_px := self.disparity_offset_px) > 0.005:
            cautions.append(
                f"The principal points differ: add {offset_px:.2f} px to each disparity for depth."
            )
        return cautions


@dataclass(frozen=True, eq=False)
class Calibration:
    sensors: dict[str, Camera | Mount]
    rectified: bool = False  # the source's images are already rectified, and are never warped again
    rectifications: tuple[Rectification, ...] = ()
    evidence: Mapping[str, Any] = field(default_factory=dict)  # JSON values, by the job that found them

    @property
    def cameras(self) -> dict[str, Camera]:
        return {n: s for n, s in self.sensors.items() if isinstance(s, Camera) and s.kind == Camera.kind}

    @property
    def projectors(self) -> dict[str, Projector]:
        return {name: sensor for name, sensor in self.sensors.items() if isinstance(sensor, Projector)}

    @property
    def mounts(self) -> dict[str, Mount]:
        return {name: sensor for name, sensor in self.sensors.items() if isinstance(sensor, Mount)}

    @property
    def unplaced(self) -> list[str]:
        """Cameras that have the very pose of the first, which is how one of unknown position is kept."""
        names = list(self.cameras)
        first = self.sensors[names[0]].T_rig_sensor if names else np.eye(4)
        return [name for name in names[1:] if np.array_equal(self.sensors[name].T_rig_sensor, first)]

    @property
    def doubts(self) -> list[str]:
        """A sentence for each verdict in its evidence that was not sound, unless its sensors were placed anew since."""
        poses, verdicts = [each.T_rig_sensor.tolist() for each in self.sensors.values()], []
        for summary in self.evidence.values():
            match summary:
                case {"sound": False, "verdict": str(verdict), "sensors": dict(solved)}:
                    stated = [each.get("T_rig_sensor") for each in solved.values() if isinstance(each, dict)]
                    verdicts += [verdict] * any(pose in poses for pose in stated)
                case {"sound": False, "verdict": str(verdict)}:
                    verdicts.append(verdict)
        return [f"The calibration was not sound when it was solved. {each}" for each in verdicts]

    def first_mount(self, kind: str) -> str | None:
        return next((name for name, mount in self.mounts.items() if mount.kind == kind), None)

    def time_offset_s(self, name: str) -> float:
        """Zero for a camera, and for a sensor that is yet to be placed."""
        return self.mounts[name].time_offset_s if name in self.mounts else 0.0

    def with_mount(self, name: str, kind: Literal["lidar", "imu"], T_rig_sensor: Floats) -> Calibration:
        """With that sensor placed anew, on the clock that it had."""
        return replace(
            self, sensors=self.sensors | {name: Mount(kind, T_rig_sensor, self.time_offset_s(name))}
        )

    def main_pair(self, among: Sequence[str] | None = None) -> tuple[str, str]:
        """Of two or more cameras: the first pair with a stored rectification, or else the default one."""
        names = list(self.cameras) if among is None else among
        return next(
            (each.pair for each in self.rectifications if set(each.pair) <= set(names)), default_pair(names)
        )

    def are_parallel(self, a: str, b: str) -> bool:
        return bool(rotation_angle(self.T(a, b)) <= PARALLEL_RAD)

    def from_first(self) -> Calibration:
        """With the rig's frame at its first sensor."""
        first = next(iter(self.sensors.values())).T_rig_sensor
        sensors = {
            name: replace(
                each,
                T_rig_sensor=np.eye(4)
                if np.array_equal(each.T_rig_sensor, first)
                else invert(first) @ each.T_rig_sensor,
            )
            for name, each in self.sensors.items()
        }
        return replace(self, sensors=sensors)

    def renamed(self, names: Mapping[str, str]) -> Calibration:
        """`names` gives the new name for an old one."""
        sensors = {names.get(name, name): sensor for name, sensor in self.sensors.items()}
        if len(sensors) < len(self.sensors):
            raise InputError(
                f"Two sensors would have one name among {', '.join(sensors)}. Choose other names."
            )
        rectifications = tuple(
            Rectification(*(replace(view, camera=names.get(view.camera, view.camera)) for view in pair.views))
            for pair in self.rectifications
        )
        evidence = dict(self.evidence)
        for job, summary in self.evidence.items():
            match summary:
                case {"sensors": dict(solved)}:  # `verify` takes its tolerance from these
                    evidence[job] = summary | {"sensors": {names.get(n, n): own for n, own in solved.items()}}
        return replace(self, sensors=sensors, rectifications=rectifications, evidence=evidence)

    def T(self, a: str, b: str) -> Floats:
        """T_a_b, which takes points from sensor b's frame to sensor a's."""
        for name in (a, b):
            if name not in self.sensors:
                raise InputError(f"The calibration has no sensor '{name}'. It has {', '.join(self.sensors)}.")
        return invert(self.sensors[a].T_rig_sensor) @ self.sensors[b].T_rig_sensor
