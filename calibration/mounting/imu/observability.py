"""What a drive cannot show of the IMU's mount, and how to drive so that it does."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from calibration.least_squares.problem import POSE
from calibration.mounting.imu.motions import Motions
from calibration.mounting.result import SIGMAS_95, Undetermined
from foundation.arrays import Floats

# A lever arm shows only as the vehicle turns across it. A body's sway is too slight: the errors of either
# sensor that go with it, such as a GPS antenna's own lever arm, would pass for decimetres of height.
_LEAST_TURN_RAD = np.radians(5)
_LEAST_TURNING_MOTIONS = 6
_WIDEST_95 = {"rotation": np.radians(0.5), "translation": 0.15, "time_offset": 0.02}
# With no lever arm given, even a loose estimate is nearer than the LiDAR's own place, which would also bias the yaw.
_WIDEST_95_UNAIDED = _WIDEST_95 | {"translation": 0.5}
_Quantity = Literal["rotation", "translation"]
_PARTS: dict[_Quantity, slice] = {"rotation": slice(3), "translation": slice(3, POSE)}
_NAMES = {
    "rotation": ("roll", "pitch", "yaw"),
    "translation": ("forward position", "sideways position", "height"),
}


def unturned(motions: Motions, lag_s: float) -> list[Undetermined]:
    """Directions of the lever arm across which the vehicle hardly turned."""
    levers = motions.imu_track.moves(motions.spans_s + lag_s)[:, :3, :3] - np.eye(3)
    directions = np.linalg.eigh((levers.mT @ levers).sum(axis=0))[1]
    turning = (np.linalg.norm(levers @ directions, axis=1) > _LEAST_TURN_RAD).sum(axis=0)
    return _named("translation", directions.T[turning < _LEAST_TURNING_MOTIONS], motions)


def too_wide(
    covariance: Floats, held: Sequence[Undetermined], motions: Motions, given: bool
) -> list[Undetermined]:
    """`held`, and the directions whose intervals are too wide to be of use. `given`: whether a mount was."""
    found, widest = [], _WIDEST_95 if given else _WIDEST_95_UNAIDED
    for quantity, part in _PARTS.items():
        variances, directions = np.linalg.eigh(covariance[part, part])
        wide = directions.T[SIGMAS_95**2 * variances > widest[quantity] ** 2]
        before = [each.direction for each in held if each.quantity == quantity]
        found += _named(quantity, np.array([*before, *wide]), motions)
    if SIGMAS_95**2 * covariance[POSE, POSE] > widest["time_offset"] ** 2:
        found.append(Undetermined("time_offset", "time offset"))
    return found


def advice_on(held: Sequence[Undetermined], loose: bool = False) -> Iterator[str]:
    """`loose`: whether what was solved is worth improving."""
    names = {each.name for each in held}
    if "height" in names:
        yield (
            "A level road cannot show height. Measure it with a tape and give --lidar-height, or drive on and "
            "off steep ramps in the open."
        )
    if loose or names - {"height", "time offset"}:
        yield "Drive several figures of eight, or tight turns both ways, among buildings and with a good GPS fix."
    if "time offset" in names:
        yield "The time offset shows when motion changes. Slalom, brake and speed up."


def _named(quantity: _Quantity, directions: Floats, motions: Motions) -> list[Undetermined]:
    """After the vehicle's axes, since an IMU may be mounted on its side."""
    axes = _vehicle_axes(motions)
    if len(directions) == 3:
        directions = axes
    named, free = [], [0, 1, 2]
    for direction in directions:
        nearest = max(free, key=lambda axis: abs(axes[axis] @ direction))
        free.remove(nearest)
        signed = direction * (1 if axes[nearest] @ direction > 0 else -1)
        named.append(Undetermined(quantity, _NAMES[quantity][nearest], tuple(signed.tolist())))
    return named


def up_of(motions: Motions) -> Floats:
    """The world's up on the IMU's axes, over the drive."""
    up = motions.imu_track.at(motions.spans_s[:, 0])[:, 2, :3].mean(axis=0)
    return up / np.linalg.norm(up)


def _vehicle_axes(motions: Motions) -> Floats:
    """Forward, left and up as rows."""
    up = up_of(motions)
    travel_m = motions.imu_track.moves(motions.spans_s)[:, :3, 3].sum(axis=0)
    left = np.cross(up, travel_m + 1e-9 * np.arange(3, 0, -1))  # a rig may only turn on the spot
    left /= np.linalg.norm(left)
    return np.array([np.cross(left, up), left, up])
