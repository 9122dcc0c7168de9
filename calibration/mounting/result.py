"""What every calibration of mounts gives, and how a calibration file keeps it.

Turns and shifts are along the sensor's own axes, as the least-squares core steps a pose.
"""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy.spatial.transform import Rotation

from calibration.calibration import Calibration, Mount
from calibration.geometry import invert
from calibration.least_squares.problem import POSE, Unknowns
from calibration.least_squares.solver import Fit
from calibration.solving.residuals.corners import camera_at, place_block
from foundation.arrays import Floats, Mask

SIGMAS_95 = 1.96
_IMU_FOLLOWS = 0.2, 0.05  # degrees and metres of a LiDAR, past which the IMU beside it should be placed anew
_ALONG = 0.9  # the cosine with which a held direction is taken for an axis


def time_offset_block(sensor: str) -> Hashable:
    """The name under which `Mount.time_offset_s` is unknown, as a vector of one. A pose's is `place_block`."""
    return "time_offset", sensor


def calibration_at(at: Unknowns, start: Calibration) -> Calibration:
    """`start`, with whatever of it is unknown taken from `at`."""
    sensors = dict(start.sensors)
    for name, camera in start.cameras.items():
        sensors[name] = camera_at(at, name, camera)
    for name, mount in start.mounts.items():
        offset_s = float(at.shared.get(time_offset_block(name), [mount.time_offset_s])[0])
        sensors[name] = Mount(mount.kind, at.shared.get(place_block(name), mount.T_rig_sensor), offset_s)
    return replace(start, sensors=sensors)


@dataclass(frozen=True)
class Undetermined:
    """Something that the evidence cannot show, so that it was held at its given value."""

    quantity: Literal["rotation", "translation", "time_offset"]
    name: str  # for people, such as "height"
    direction: tuple[float, ...] = ()  # a unit vector along the sensor's axes, if it has one


HELD_CENTRE = [Undetermined("translation", "position", tuple(axis)) for axis in np.eye(3).tolist()]


@dataclass(frozen=True, eq=False)
class SolvedSensor:
    """The covariance is of rotation, translation and, as a seventh row if it was solved, the time offset."""

    covariance: Floats
    undetermined: Sequence[Undetermined] = ()

    @classmethod
    def of(cls, fit: Fit, name: str, undetermined: Sequence[Undetermined] = ()) -> SolvedSensor:
        return cls(fit.covariance(place_block(name), time_offset_block(name)), undetermined)

    @property
    def rotation_95_deg(self) -> Floats:
        """Half of the 95 % interval, about each axis."""
        return np.degrees(self._halves[:3])

    @property
    def translation_95_m(self) -> Floats:
        return self._halves[3:POSE]

    @property
    def time_offset_95_s(self) -> float | None:
        return float(self._halves[POSE]) if len(self.covariance) > POSE else None

    @property
    def shown_95(self) -> tuple[Floats, Floats, float | None]:
        """The three kinds of interval, with NaN or None for what is held: a zero would claim that it is exact."""
        turns, shifts = (
            np.where(self._held_axes(quantity), np.nan, halves)
            for quantity, halves in (
                ("rotation", self.rotation_95_deg),
                ("translation", self.translation_95_m),
            )
        )
        clock_held = any(each.quantity == "time_offset" for each in self.undetermined)
        return turns, shifts, None if clock_held else self.time_offset_95_s

    def _held_axes(self, quantity: str) -> Mask:
        directions = [each.direction for each in self.undetermined if each.quantity == quantity]
        return np.linalg.norm(np.reshape(directions, (-1, 3)), axis=0) > _ALONG

    def exceeds(self, degrees: float, metres: float) -> bool:
        """Whether any of its intervals does."""
        return bool(self.rotation_95_deg.max() > degrees or self.translation_95_m.max() > metres)

    def looseness(self, name: str) -> str:
        degrees, millimetres = self.rotation_95_deg.max(), 1000 * self.translation_95_m.max()
        return f"'{name}' uncertain by {degrees:.2f}° and {millimetres:.0f} mm"

    @property
    def _halves(self) -> Floats:
        return SIGMAS_95 * np.sqrt(np.diag(self.covariance).clip(0))


@dataclass(frozen=True, eq=False)
class Change:
    """How a sensor differs between two calibrations."""

    rotation_deg: Floats  # a rotation vector
    translation_m: Floats
    time_offset_s: float

    @classmethod
    def between(cls, old: Calibration, new: Calibration, name: str) -> Change:
        """Relative to the first other sensor that both have, since their rigs' frames may differ."""
        others = [each for each in new.sensors if each != name and each in old.sensors]
        T_old, T_new = (
            each.T(others[0], name) if others else each.sensors[name].T_rig_sensor for each in (old, new)
        )
        T_old_new = invert(T_old) @ T_new
        turn = Rotation.from_matrix(T_old_new[:3, :3]).as_rotvec(degrees=True)
        return cls(turn, T_old_new[:3, 3], new.time_offset_s(name) - old.time_offset_s(name))

    @property
    def angle_deg(self) -> float:
        return float(np.linalg.norm(self.rotation_deg))

    @property
    def distance_m(self) -> float:
        return float(np.linalg.norm(self.translation_m))


def notes_on_others(start: Calibration, solved: Calibration, placed: Collection[str]) -> Iterator[str]:
    """On the mounts that a job left as they were, where that may surprise."""
    imu = start.first_mount("imu")
    for name in (each for each in placed if each in solved.mounts):
        kind = solved.mounts[name].kind
        if name not in start.sensors:
            if other := start.first_mount(kind):
                yield (
                    f"'{name}' is added beside '{other}', which stays first. If they are one sensor, start "
                    f"again after `stereorig convert --names {other}={name}`."
                )
        elif kind == "lidar" and imu and imu not in placed:
            change = Change.between(start, solved, name)
            if np.greater((change.angle_deg, change.distance_m), _IMU_FOLLOWS).any():
                yield f"'{imu}' stays where it was among the cameras. Run `stereorig calibrate imu` to place it anew."


@dataclass(frozen=True)
class Residual:
    """One kind of disagreement between sensors. Each number is an RMS, unless `name` says otherwise."""

    name: str  # such as "LiDAR points to the board's plane"
    unit: str  # as people are shown it: "mm", "px" or "°"
    after: float
    before: float | None = None  # with the calibration that was started from
    left_out: float | None = None  # each part of the evidence, scored by a fit that did not see it
    by_frame: Mapping[int, float] = field(default_factory=dict)  # left out, if `left_out` is given

    @classmethod
    def of_medians(
        cls,
        name: str,
        unit: str,
        after: Mapping[int, float],
        before: Mapping[int, float],
        left_out: Mapping[int, float],
    ) -> Residual:
        """From the values of single frames. `before` may be empty."""
        now, earlier, unseen = (
            float(np.median(list(each.values()))) if each else None for each in (after, before, left_out)
        )
        return cls(name, unit, now or 0.0, earlier, unseen, left_out)


@dataclass(frozen=True, eq=False)
class Overlay:
    """One scan over one image, for a report. Points (N, 3) are in the camera's frame, at its instant."""

    frame: int  # the frame set's number
    camera: str
    after: Floats
    before: Floats | None = None
    closer_px: Floats | None = None  # (M, 2): pixels around which to show an enlargement


@dataclass(frozen=True, eq=False)
class MountResult:
    job: str  # such as "lidar_board" or "imu": its key in the file's evidence
    solved: Calibration  # as found; `calibration` adds the evidence, and is the one to save
    start: Calibration | None
    sensors: Mapping[str, SolvedSensor]
    residuals: Sequence[Residual] = ()
    facts: Sequence[str] = ()  # sentences on what was used and what else was found
    notes: Sequence[str] = ()
    advice: Sequence[str] = ()  # how to record for a better result
    doubts: Sequence[str] = ()  # reasons not to trust it
    details: Mapping[str, Any] = field(default_factory=dict)  # the job's own JSON values
    overlays: Sequence[Overlay] = ()

    @cached_property
    def calibration(self) -> Calibration:
        return replace(self.solved, evidence={**self.solved.evidence, self.job: self.summary})

    @property
    def sound(self) -> bool:
        return not self.doubts

    @property
    def verdict(self) -> str:
        return "The calibration is sound." if self.sound else " ".join(["Not to be trusted.", *self.doubts])

    def change(self, name: str) -> Change | None:
        """None if nothing was known of the sensor before."""
        if self.start is None or name not in self.start.sensors:
            return None
        return Change.between(self.start, self.solved, name)

    @property
    def summary(self) -> dict[str, Any]:
        """The evidence as JSON values, as the calibration file holds it."""
        summary = {
            "sound": self.sound,
            "verdict": self.verdict,
            "sensors": {name: self._sensor_summary(name) for name in self.sensors},
            "residuals": [asdict(each) for each in self.residuals],
            **self.details,
            "notes": self.notes,
            "advice": self.advice,
        }
        return dict(_as_json(summary))

    def _sensor_summary(self, name: str) -> dict[str, Any]:
        solved, sensor, change = self.sensors[name], self.solved.sensors[name], self.change(name)
        turns_deg, shifts_m, clock_s = solved.shown_95
        return {
            "T_rig_sensor": sensor.T_rig_sensor,
            "time_offset_s": getattr(sensor, "time_offset_s", None),
            "change": change
            and {"angle_deg": change.angle_deg, "distance_m": change.distance_m} | vars(change),
            "rotation_95_deg": turns_deg,
            "translation_95_m": shifts_m,
            "time_offset_95_s": clock_s,
            "undetermined": [asdict(each) for each in solved.undetermined],
            "covariance": solved.covariance,
        }


def _as_json(value: Any) -> Any:
    """JSON has no arrays, no NaN and no keys but text."""
    if isinstance(value, Mapping):
        return {str(key): _as_json(each) for key, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _as_json(value.tolist())
    if isinstance(value, list | tuple):
        return [_as_json(each) for each in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value
