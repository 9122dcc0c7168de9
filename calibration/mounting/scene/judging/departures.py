"""How far each sensor is from where a calibration has it, and which of them is to blame."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calibration.calibration import Calibration
from calibration.mounting.result import HELD_CENTRE, SolvedSensor
from calibration.mounting.scene.evidence import SceneEvidence, SceneFit
from calibration.mounting.scene.fitting import step_between, stepped
from calibration.mounting.scene.judging.tolerances import Tolerance
from calibration.mounting.scene.judging.trust import lidar_covariance, widest
from calibration.solving.residuals.corners import place_block
from foundation.arrays import Floats

SIGMAS = 3.0  # of noise, that are allowed beside the tolerance
_TURN, _SHIFT = slice(0, 3), slice(3, None)
_ROWS_ON_YAW = 3.0  # times the tolerance: yaw shows only in the corners' rows, where lenses err most
_FURTHER = 2.0  # times the tolerance, for a camera of another make that is compared on few frames
_PLAIN_TURN, _PLAIN_SHIFT = 1.25, 2.0
_PLAINLY_BETTER = 0.1  # in squared tolerances


@dataclass(frozen=True, eq=False)
class Departure:
    """Along the sensor's own axes: a turn, and for a LiDAR a shift and perhaps a time offset."""

    step: Floats
    covariance: Floats
    allowed: Floats

    def excess(self, part: slice = _TURN) -> float:
        """Above 1 where neither the tolerance nor the noise explains it."""
        step = self.step[part]
        return float(np.sqrt(step @ np.linalg.solve(self._leeway[part, part], step))) if len(step) else 0.0

    @property
    def turned(self) -> bool:
        return self.excess(_TURN) > 1

    @property
    def shifted(self) -> bool:
        """At a steady speed a shift and a time offset look alike, so they are judged together."""
        return self.excess(_SHIFT) > 1

    @property
    def moved(self) -> bool:
        return self.turned or self.shifted

    @property
    def plainly_moved(self) -> bool:
        """By enough to say so on thin evidence, whose errors have long tails."""
        return self.excess(_TURN) > _PLAIN_TURN or self.excess(_SHIFT) > _PLAIN_SHIFT

    @property
    def noticeable_rad(self) -> float:
        """The least turn that would be caught about any axis."""
        return widest(self._leeway[_TURN, _TURN])

    @property
    def sensor(self) -> SolvedSensor:
        """A camera's departure has no shift, since its centre is held."""
        if len(self.step) > 3:
            return SolvedSensor(self.covariance)
        return SolvedSensor(np.pad(self.covariance, (0, 3)), HELD_CENTRE)

    def unshifted(self) -> Departure:
        """If the shift and the clock are as good as given. In a steady curve, a free clock leaves the yaw open."""
        both = self.covariance[_SHIFT, _SHIFT] + np.diag((self.allowed[_SHIFT] / 2) ** 2)
        gain = np.linalg.solve(both, self.covariance[_SHIFT]).T
        return Departure(
            self.step - gain @ self.step[_SHIFT],
            self.covariance - gain @ self.covariance[_SHIFT],
            self.allowed,
        )

    @cached_property
    def likely_step(self) -> Floats:
        """Without what the scene left open, which stays as given."""
        spreads = self.allowed * np.where(
            np.arange(len(self.step)) < 3, 1 + 9 * self.turned, 1 + 4 * self.shifted
        )
        prior = np.diag(spreads**2)
        return np.asarray(prior @ np.linalg.solve(prior + self.covariance, self.step))

    @cached_property
    def _leeway(self) -> Floats:
        return np.diag(self.allowed**2) + SIGMAS**2 * self.covariance


@dataclass(frozen=True, eq=False)
class Reading:
    """The departures of all other sensors, if one camera is taken to have stayed."""

    solved: SceneFit
    departures: dict[str, Departure]

    @property
    def moved(self) -> list[str]:
        return [name for name, each in self.departures.items() if each.moved]

    @property
    def strain(self) -> float:
        return sum(2 if each.moved else each.excess() ** 2 for each in self.departures.values())


def read_departures(
    evidence: SceneEvidence, given: Calibration, solved: SceneFit, tolerance: Tolerance
) -> Reading:
    departures, found = {}, solved.calibration
    for name in evidence.cameras:
        if name != solved.anchor:
            departures[name] = _of_camera(evidence, given, solved, name, np.radians(tolerance.camera_deg))
    if (lidar := evidence.placed_lidar) and lidar in given.mounts:
        before, after, covariance = given.mounts[lidar], found.mounts[lidar], lidar_covariance(solved, lidar)
        step = np.append(
            step_between(before.T_rig_sensor, after.T_rig_sensor), after.time_offset_s - before.time_offset_s
        )
        allowed = np.repeat(
            [np.radians(tolerance.lidar_deg), tolerance.lidar_m, tolerance.lidar_s], [3, 3, 1]
        )
        whole = Departure(step[: len(covariance)], covariance, allowed[: len(covariance)])
        departures[lidar] = whole if whole.shifted else whole.unshifted()
    return Reading(solved, departures)


def _of_camera(
    evidence: SceneEvidence, given: Calibration, solved: SceneFit, name: str, allowed_rad: float
) -> Departure:
    covariance = solved.fit.covariance(place_block(name))[_TURN, _TURN]
    step = step_between(given.sensors[name].T_rig_sensor, solved.calibration.sensors[name].T_rig_sensor)[
        _TURN
    ]
    allowed_rad *= 1 if name in evidence.pair else _FURTHER
    if not any(name in pair and some for pair, some in evidence.depths.items()):
        pair = next(each for each in evidence.rows if name in each)
        up = yaw_axis(given, name, pair[pair[0] == name])
        covariance = covariance + (_ROWS_ON_YAW * allowed_rad / SIGMAS) ** 2 * np.outer(up, up)
        if abs(step @ up) < SIGMAS * np.sqrt(up @ covariance @ up):
            step = step - (step @ up) * up
    return Departure(step, covariance, np.full(3, allowed_rad))


def yaw_axis(calibration: Calibration, camera: str, partner: str) -> Floats:
    """In the camera's frame. A turn about it is away from the partner."""
    axis = np.cross(calibration.T(camera, partner)[:3, 3], [0, 0, 1])
    return np.asarray(axis / np.linalg.norm(axis))


def blame(
    evidence: SceneEvidence, given: Calibration, first: Reading, tolerance: Tolerance
) -> tuple[Reading, bool]:
    """The reading in which least has moved, and whether the pair's other camera may as well be the one.

    Rows show only that a pair's cameras have turned against each other. A third sensor says which stayed.
    """
    second = evidence.pair[1]
    if second not in first.moved:
        return first, False
    other = read_departures(evidence, given, evidence.solve(given, second), tolerance)
    if abs(other.strain - first.strain) < _PLAINLY_BETTER:
        return first, True
    return min(first, other, key=lambda each: each.strain), False


def corrected(
    given: Calibration, reading: Reading, names: Collection[str], tolerance: Tolerance
) -> Calibration:
    """With those sensors where the scene puts them. A pair's stored rectification goes with its old poses."""
    result, anchor = given, given.sensors[reading.solved.anchor]
    for name in names:
        step = reading.departures[name].likely_step
        result = stepped(result, name, step[:6], float(step[6:].sum()))
        if given.rectified and name in given.cameras:
            # Images that are already rectified need their cameras exactly parallel.
            back = step_between(result.sensors[name].T_rig_sensor, anchor.T_rig_sensor)[_TURN]
            if np.degrees(np.linalg.norm(back)) < tolerance.camera_deg:
                result = stepped(result, name, back)
    kept = tuple(each for each in given.rectifications if not set(each.pair) & set(names))
    return replace(result, rectifications=kept)
