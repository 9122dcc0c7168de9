"""Solving the parts together, and what may be said of the result."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from calibration.calibration import Calibration
from calibration.geometry import adjoint, invert, steps_of
from calibration.least_squares.problem import POSE, Belief, NearGiven, Unknowns
from calibration.least_squares.solver import Fit, solve
from calibration.mounting.board.poses import only_turning
from calibration.mounting.joint.parts import Part, Seat
from calibration.mounting.result import Residual, calibration_at, time_offset_block
from calibration.mounting.scene.fitting import ANY_OFFSET_S, MOVES
from calibration.solving.residuals.corners import place_block
from foundation.arrays import Floats
from foundation.progress import Progress

_FOLDS = 4
_SETTLED = 0.1
# Between two parts' own solutions, in standard deviations over all directions. Chance alone gives about 3.
_MOST_APART = 7.0


@dataclass(frozen=True, eq=False)
class JointProblem:
    start: Calibration  # with the LiDAR, and the IMU if it is solved, near their solution
    lidar: str
    imu: str | None
    parts: Sequence[Part]
    from_lenses: Floats  # a covariance of the LiDAR's pose that all parts share, so that none can reduce it

    @cached_property
    def fit(self) -> Fit:
        shared: dict[Hashable, Floats] = {}
        for part in self.parts:
            shared |= {**part.alone.unknowns.shared, part.error.block: 0 * part.error.spreads}
        views = np.concatenate([part.alone.unknowns.views for part in self.parts])
        return self._solve(Unknowns(shared, views), {})

    @cached_property
    def solved(self) -> Calibration:
        found = calibration_at(self.fit.unknowns, self.start)
        return _carried(found, self.imu, self.lidar, self.start, found) if self.imu else found

    @cached_property
    def sensors(self) -> list[str]:
        return [name for name in self.start.sensors if place_block(name) in self.fit.unknowns.shared]

    @cached_property
    def rows(self) -> dict[str, slice]:
        """Of each sensor in `covariance`: its turn, its shift and, if that is solved, its time offset."""
        sizes = [len(self.fit.unknowns.columns(*_blocks(name))) for name in self.sensors]
        ends = np.cumsum(sizes).tolist()
        return {
            name: slice(end - size, end) for name, size, end in zip(self.sensors, sizes, ends, strict=True)
        }

    @cached_property
    def covariance(self) -> Floats:
        """The parts' shared errors are among the unknowns, so nothing is left to widen it by."""
        covariance = self.fit.plain_covariance(*(block for name in self.sensors for block in _blocks(name)))
        covariance[self.rows[self.lidar], self.rows[self.lidar]][:POSE, :POSE] += self.from_lenses
        carry = np.eye(len(covariance))
        if self.imu:
            by_lidar = carry[self.rows[self.imu], self.rows[self.lidar]]
            by_lidar[:POSE, :POSE], by_lidar[POSE:, POSE:] = adjoint(self.solved.T(self.imu, self.lidar)), 1
        return carry @ covariance @ carry.T

    def conflicts(self) -> Iterator[str]:
        for a, b in combinations(self.parts, 2):
            if not (common := [block for block in a.blocks if block in b.blocks]):
                continue
            steps = [
                steps_of(invert(a.alone.unknowns.shared[block]) @ b.alone.unknowns.shared[block])
                for block in common
            ]
            apart, covariance = np.concatenate(steps), _covariance_of(a, common) + _covariance_of(b, common)
            if apart @ np.linalg.solve(covariance, apart) > _MOST_APART**2:
                turn, shift = np.linalg.norm(np.reshape(steps, (-1, 2, 3)), axis=2).max(axis=0)
                yield (
                    f"The {a.name} and the {b.name} put the sensors up to {np.degrees(turn):.2f}° and "
                    f"{1000 * shift:.0f} mm apart, which is more than their errors allow. A mount may have moved "
                    "between them. Calibrate from the later one alone."
                )

    def residuals(self, given: Calibration, progress: Progress) -> Iterator[Residual]:
        """Each is the median over frames. A quarter of every part is left out at a time."""
        left_out: dict[tuple[str, str], dict[int, float]] = {}
        for fold in range(_FOLDS):
            progress("Leaving evidence out", fold, _FOLDS)
            hidden = {
                part.name: set(np.array_split(part.frames, _FOLDS)[fold].tolist()) for part in self.parts
            }
            rest = self._solve(self.fit.unknowns, hidden).unknowns
            for seat in self._seats:
                for kind, by_frame in seat.part.scores(seat.own(rest)).items():
                    unseen = {
                        frame: each for frame, each in by_frame.items() if frame in hidden[seat.part.name]
                    }
                    left_out.setdefault(kind, {}).update(unseen)
        progress("Leaving evidence out", _FOLDS, _FOLDS)
        for seat in self._seats:
            own = seat.own(self.fit.unknowns)
            earlier = self._as_given(own, given)
            before = {} if earlier is None else seat.part.scores(earlier)
            for kind, by_frame in seat.part.scores(own).items():
                yield Residual.of_medians(*kind, by_frame, before.get(kind, {}), left_out[kind])

    @cached_property
    def _seats(self) -> list[Seat]:
        firsts = np.cumsum([0, *(len(part.alone.unknowns.views) for part in self.parts)]).tolist()
        return list(map(Seat, self.parts, firsts[:-1], strict=True))

    def _solve(self, at: Unknowns, hidden: Mapping[str, Collection[int]]) -> Fit:
        lidar, clock = self.start.mounts[self.lidar], time_offset_block(self.lidar)
        beliefs: list[Belief] = [
            NearGiven(place_block(self.lidar), lidar.T_rig_sensor, MOVES),
            NearGiven(clock, np.array([lidar.time_offset_s]), np.eye(1) / ANY_OFFSET_S),
            *only_turning(self.start.cameras, self.start.cameras),
            *(belief for part in self.parts for belief in (part.error, *part.beliefs)),
        ]
        observations = [
            each for seat in self._seats for each in seat.observations(hidden.get(seat.part.name, ()))
        ]
        return solve(
            at, observations, [each for each in beliefs if each.block in at.shared], settled=_SETTLED
        )

    def _as_given(self, own: Unknowns, given: Calibration) -> Unknowns | None:
        """A part's unknowns with the sensors where they were. None if one of them had no place."""
        names = [name for name in self.sensors if place_block(name) in own.shared]
        if not {self.lidar, *names} <= given.sensors.keys():
            return None
        given = (
            _carried(given, self.imu, self.lidar, given, self.start)
            if self.imu in names and self.imu
            else given
        )
        values = {place_block(name): given.sensors[name].T_rig_sensor for name in names}
        values |= {
            time_offset_block(name): np.array([each.time_offset_s]) for name, each in given.mounts.items()
        }
        return Unknowns({block: values.get(block, value) for block, value in own.shared.items()}, own.views)


def _carried(
    calibration: Calibration, imu: str, lidar: str, old: Calibration, new: Calibration
) -> Calibration:
    """With the IMU moved, in place and in time, as the LiDAR moves from `old` to `new`."""
    mount, before, after = calibration.mounts[imu], old.mounts[lidar], new.mounts[lidar]
    moved = replace(
        mount,
        T_rig_sensor=after.T_rig_sensor @ invert(before.T_rig_sensor) @ mount.T_rig_sensor,
        time_offset_s=mount.time_offset_s + after.time_offset_s - before.time_offset_s,
    )
    return replace(calibration, sensors={**calibration.sensors, imu: moved})


def _blocks(sensor: str) -> tuple[Hashable, Hashable]:
    return place_block(sensor), time_offset_block(sensor)


def _covariance_of(part: Part, blocks: Sequence[Hashable]) -> Floats:
    own = part.alone.unknowns
    rows = Unknowns({block: own.shared[block] for block in part.blocks}, own.views).columns(*blocks)
    return part.covariance[np.ix_(rows, rows)]
