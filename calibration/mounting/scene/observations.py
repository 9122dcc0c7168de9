"""The three kinds of evidence that a scene gives, as observations for the least-squares core.

Each frame set is a view whose pose is not used. Misses are in the standard deviations that were expected.
The lenses are held: rays were taken through them when they were measured.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import fields

import numpy as np
from numpy.polynomial.legendre import legvander

from calibration.calibration import Calibration
from calibration.least_squares.problem import POSE, NearZero, Unknowns
from calibration.mounting.result import time_offset_block
from calibration.mounting.scene.matches import Matches
from calibration.solving.residuals.corners import place_block
from foundation.arrays import Floats

# Degrees across and down, to the third order of a lens's distortion. Each term averages zero along every row, since
# what is alike along a row cannot be told from the pair's yaw and the LiDAR's height.
_BOW_TERMS = (1, 0), (2, 0), (3, 0), (4, 0), (1, 1), (2, 1), (1, 2)
_BOW_RAD = np.radians(0.024)
_SWELLING_RAD = np.radians(0.1)


class SceneObservations:
    """`nuisances` are beliefs about blocks of its own. Each is zero unless it is made an unknown, as it should be."""

    least_noise = 0.02
    nuisances: tuple[NearZero, ...] = ()

    def __init__(self, held: Calibration, sensors: tuple[str, ...], found: Mapping[int, Matches]) -> None:
        self.sensors, self._held = sensors, held
        found = {view: each for view, each in found.items() if len(each)}
        self.blocks: tuple[Hashable, ...] = (
            *map(place_block, sensors),
            *(time_offset_block(name) for name in sensors if name in held.mounts),
            *(each.block for each in self.nuisances),
        )
        self.views, counts = np.array(list(found)), np.array([len(each) for each in found.values()])
        self.seen = np.arange(counts.max()) < counts[:, None]
        # Where a group has no point it repeats its first, whose miss is finite.
        places = (np.cumsum(counts) - counts)[:, None] + self.seen * np.arange(counts.max())
        self.values: dict[str, Floats] = {
            field.name: np.concatenate([getattr(each, field.name) for each in found.values()]).T.take(
                places, -1
            )
            for field in fields(next(iter(found.values())))
        }

    def misses(self, at: Unknowns) -> Floats:
        raise NotImplementedError

    def derivatives(self, at: Unknowns, groups: slice) -> tuple[Floats, Floats]:
        raise NotImplementedError

    def angles(self, at: Unknowns) -> Floats:
        """(G, N): the misses as seen from a camera, in radians."""
        return np.asarray(self.misses(at)[0] * self.values["sigmas"])

    def _places(self, at: Unknowns) -> list[Floats]:
        return [
            at.shared.get(place_block(name), self._held.sensors[name].T_rig_sensor) for name in self.sensors
        ]

    def _turned(self, T: Floats, name: str, groups: slice) -> Floats:
        return np.tensordot(T[:3, :3], self.values[name][:, groups], 1)

    def _in_time(
        self, at: Unknowns, groups: slice, name: str = "centres", rates: str = "velocities"
    ) -> Floats:
        """The LiDAR's points or normals at the images' instant, in its own frame."""
        lidar = self.sensors[-1]
        offset_s = at.shared.get(time_offset_block(lidar), [self._held.mounts[lidar].time_offset_s])[0]
        return np.asarray(self.values[name][:, groups] + offset_s * self.values[rates][:, groups])

    def _nuisance(self, at: Unknowns) -> Floats:
        return at.shared.get(self.nuisances[0].block, 0 * self.nuisances[0].spreads)

    def _chained(
        self, at: Unknowns, by_blocks: Sequence[Sequence[Floats]], groups: slice
    ) -> tuple[Floats, Floats]:
        """`by_blocks` has the rows of each of `blocks`; a sensor's turn and shift are along the rig's axes."""
        unknown = [index for index, block in enumerate(self.blocks) if block in at.shared]
        sigmas = self.values["sigmas"][groups]
        rows = np.concatenate(
            [np.zeros((0, *sigmas.shape)), *(part for i in unknown for part in by_blocks[i])]
        )
        chain, places = np.eye(len(rows), POSE + len(rows), POSE), self._places(at)
        for count, index in enumerate(each for each in unknown if each < len(places)):
            for start in (POSE * count, POSE * count + 3):
                chain[start : start + 3, POSE + start : POSE + start + 3] = places[index][:3, :3]
        rows /= sigmas
        return rows[:, None], np.broadcast_to(chain, (len(sigmas), *chain.shape))


class RowAgreement(SceneObservations):
    """Vertical disparity: two rays to one point lie in a plane with the baseline. Its sensors are a pair."""

    def misses(self, at: Unknowns) -> Floats:
        a, b, along, _ = self._placed(at, slice(None))
        return (_dot(along, _cross(a, b)) / self.values["sigmas"])[None]

    def derivatives(self, at: Unknowns, groups: slice) -> tuple[Floats, Floats]:
        a, b, along, length = self._placed(at, groups)
        normal = _cross(a, b)
        by_baseline = (normal - along * _dot(along, normal)) / length
        by_first = _cross(a, _cross(b, along)), -by_baseline
        return self._chained(at, [by_first, (_cross(b, _cross(along, a)), by_baseline)], groups)

    def _placed(self, at: Unknowns, groups: slice) -> tuple[Floats, Floats, Floats, float]:
        first, second = self._places(at)
        baseline = (second - first)[:3, 3, None, None]
        length = float(np.linalg.norm(baseline))
        return (
            self._turned(first, "first", groups),
            self._turned(second, "second", groups),
            baseline / length,
            length,
        )


class DepthAgreement(SceneObservations):
    """The point that two rays give lies on the LiDAR's plane. Its sensors are a pair and a LiDAR.

    The miss is the distance from the plane over the range, which is linear in disparity and finite at infinity.
    Real lenses leave a bow of some tenths of a pixel in the disparities, which would pass for a shift of the LiDAR,
    and on the road for a roll.
    """

    def __init__(self, held: Calibration, sensors: tuple[str, ...], found: Mapping[int, Matches]) -> None:
        self.nuisances = (NearZero(("bow", *sensors[:2]), np.full(len(_BOW_TERMS), _BOW_RAD)),)
        super().__init__(held, sensors, found)
        across, down = legvander(self.values["places"][0], 4), self.values["places"][1]
        terms = np.array([across[..., i] * down**j for i, j in _BOW_TERMS])
        self._bows = terms * self.values["sigmas"] / self.values["disparity_sigmas"]

    def misses(self, at: Unknowns) -> Floats:
        a, b, baseline, normal, centre = self._placed(at, slice(None))
        miss = _dot(normal, a) - _dot(normal, centre) * nearness(a, b, baseline)
        return ((miss + np.tensordot(self._nuisance(at), self._bows, 1)) / self.values["sigmas"])[None]

    def angles(self, at: Unknowns) -> Floats:
        """As differences of disparity, with the bow left in."""
        unbowed = self.misses(at)[0] - np.tensordot(self._nuisance(at), self._bows, 1) / self.values["sigmas"]
        return np.asarray(unbowed * self.values["disparity_sigmas"])

    def derivatives(self, at: Unknowns, groups: slice) -> tuple[Floats, Floats]:
        first, _, lidar = self._places(at)
        a, b, baseline, normal, centre = self._placed(at, groups)
        near, reach, between = nearness(a, b, baseline), _dot(baseline, b), _dot(a, b)
        across = baseline - reach * b
        gain = -_dot(normal, centre) / _dot(across, baseline)
        by_b = gain * ((2 * near * reach - between) * baseline - reach * a)
        by_baseline = gain * (a - between * b - 2 * near * across)
        by_shift = -near * normal
        # If the normals did not turn with the clock, a time offset would bend the scan to fit the noise.
        by_swing = _dot(a - near * centre, self._turned(lidar, "swings", groups))
        by_blocks = [
            (_cross(a, normal + gain * across), -by_baseline - by_shift),
            (_cross(b, by_b), by_baseline),
            (_cross(normal, a - near * (lidar - first)[:3, 3, None, None]), by_shift),
            (_dot(by_shift, self._turned(lidar, "velocities", groups))[None] + by_swing,),
            (self._bows[:, groups],),
        ]
        return self._chained(at, by_blocks, groups)

    def _placed(self, at: Unknowns, groups: slice) -> tuple[Floats, ...]:
        """Along the rig's axes, from the first camera."""
        first, second, lidar = self._places(at)
        return (
            self._turned(first, "first", groups),
            self._turned(second, "second", groups),
            (second - first)[:3, 3, None, None],
            np.tensordot(lidar[:3, :3], self._in_time(at, groups, "normals", "swings"), 1),
            np.tensordot(lidar[:3, :3], self._in_time(at, groups), 1) + (lidar - first)[:3, 3, None, None],
        )


class EdgeAgreement(SceneObservations):
    """A jump in a scan falls on its edge in the image. Its sensors are a camera and a LiDAR.

    A beam that only grazes an object still returns from it, so objects swell by part of the beam's width.
    """

    def __init__(self, held: Calibration, sensors: tuple[str, ...], found: Mapping[int, Matches]) -> None:
        self.nuisances = (NearZero(("swelling", sensors[1]), np.array([_SWELLING_RAD])),)
        super().__init__(held, sensors, found)

    def misses(self, at: Unknowns) -> Floats:
        plane, _, point = self._placed(at, slice(None))
        return (_dot(plane, point) / np.sqrt(_dot(point, point)) / self.values["sigmas"])[None]

    def derivatives(self, at: Unknowns, groups: slice) -> tuple[Floats, Floats]:
        lidar = self._places(at)[1]
        plane, lever, point = self._placed(at, groups)
        squared = _dot(point, point)
        by_point = (plane - point * _dot(plane, point) / squared) / np.sqrt(squared)
        by_blocks = [
            (_cross(by_point, point), -by_point),
            (_cross(lever, by_point), by_point),
            (_dot(by_point, self._turned(lidar, "velocities", groups))[None],),
            (-_dot(by_point, self._turned(lidar, "swelling", groups))[None],),
        ]
        return self._chained(at, by_blocks, groups)

    def _placed(self, at: Unknowns, groups: slice) -> tuple[Floats, Floats, Floats]:
        """Along the rig's axes: the planes, and the points from the LiDAR and from the camera."""
        camera, lidar = self._places(at)
        own = self._in_time(at, groups) - self._nuisance(at)[0] * self.values["swelling"][:, groups]
        lever = np.tensordot(lidar[:3, :3], own, 1)
        return self._turned(camera, "planes", groups), lever, lever + (lidar - camera)[:3, 3, None, None]


def nearness(a: Floats, b: Floats, baseline: Floats) -> Floats:
    """Inverse range along `a` of where it meets `b`, which starts a baseline away. Vectors are (3, ...)."""
    across = baseline - _dot(baseline, b) * b
    return _dot(across, a) / _dot(across, baseline)


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])


def _cross(a: Floats, b: Floats) -> Floats:
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])
