"""The street along the circuit. Places are given as metres along our lane and metres to the left of it."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from foundation.arrays import Floats
from rig.simulation.world.route import LAP_S, circuit, lane_poses, level_poses
from rig.simulation.world.scenery import roadside
from rig.simulation.world.scenery.materials import Material, Tiles, grey
from rig.simulation.world.scenery.solids import (
    Category,
    Movers,
    Scenery,
    Shape,
    Solid,
    counted_as,
    moved,
    upright,
)
from rig.simulation.world.scenery.vehicles import random_vehicle

_LANE_M = 3.2
_RIGHT_KERB_M, _LEFT_KERB_M = -3.9, 10.3
_KERB_HEIGHT_M = 0.12
# The board is shown within this distance of where the vehicle starts.
_NO_PARKING_M = 12.0

_ASPHALT = Material((0.33, 0.33, 0.34), grain=0.16, grain_size_m=0.007)
_ROAD_PAINT = Material((0.76, 0.76, 0.72), grain=0.1, grain_size_m=0.007)
_KERB = Material(grey(0.58))
_SLABS = Tiles((0.52, 0.49, 0.45), (0.58, 0.38), (0.6, 0.4), stagger_m=0.3, variation=0.18, faces=("+z",))
_PAVEMENT = Material(grey(0.28), tiles=(_SLABS,))

_PHASES = np.linspace(0.0, 2 * np.pi, 2001)
_DISTANCES_M = np.concatenate([[0.0], np.cumsum(np.abs(np.diff(circuit(_PHASES)[0])))])
_LAP_M = float(_DISTANCES_M[-1])


def street(seed: int) -> Scenery:
    return Scenery(street_solids(seed), _traffic(np.random.default_rng([seed, 1])))


def street_solids(seed: int) -> list[Solid]:
    """Everything that stands still."""
    random = np.random.default_rng([seed, 0])
    asphalt = upright(Shape.BLOCK, (2000.0, 2000.0, 1.0), _ASPHALT, (0.0, 0.0, -1.0))
    solids = counted_as(Category.GROUND, [asphalt, *_markings()])
    for kerb_m, outward in ((_RIGHT_KERB_M, -1), (_LEFT_KERB_M, 1)):
        solids += counted_as(Category.GROUND, _pavement(kerb_m, outward))
        solids += _buildings(random, kerb_m + 3.6 * outward, outward)
        solids += _furniture(random, kerb_m + 0.7 * outward, outward)
        solids += _parked_vehicles(random, kerb_m - 1.1 * outward, outward)
    return solids


def _span(start_m: float, end_m: float, left_m: float, outward: int = -1) -> tuple[Floats, float]:
    """T_world_chord and the length of a straight piece beside the lane, whose y axis faces the road."""
    phases = np.interp(np.array([start_m, end_m]) % _LAP_M, _DISTANCES_M, _PHASES)
    start, end = lane_poses(phases, left_m)[:, :2, 3] @ np.array([1, 1j])
    pose = level_poses(np.array([(start + end) / 2]), np.array([outward * (start - end)]))
    return pose[0], float(abs(end - start))


def _pieces(
    random: np.random.Generator, shortest_m: float, longest_m: float
) -> Iterator[tuple[float, float]]:
    """The lap cut into random lengths."""
    ends = np.cumsum(random.uniform(shortest_m, longest_m, round(2 * _LAP_M / (shortest_m + longest_m))))
    return pairwise([0.0, *(ends * _LAP_M / ends[-1])])


def _equal_pieces(length_m: float) -> Iterator[tuple[float, float]]:
    return pairwise(np.linspace(0.0, _LAP_M, 2 * round(_LAP_M / length_m / 2) + 1))


def _markings() -> Iterator[Solid]:
    def stripe(start_m: float, end_m: float, left_m: float, width_m: float) -> list[Solid]:
        pose, length = _span(start_m, end_m, left_m)
        return moved([upright(Shape.BLOCK, (length, width_m, 0.002), _ROAD_PAINT, (0.0, 0.0, 0.0))], pose)

    for index, (start, end) in enumerate(_equal_pieces(3.5)):
        if index % 44 == 11:
            for left_m in np.arange(_RIGHT_KERB_M + 0.6, _LEFT_KERB_M, 1.0):
                yield from stripe(start, end, float(left_m), 0.5)
        elif index % 44 not in (10, 12):
            yield from stripe(start, end, 1.5 * _LANE_M, 0.18)
            yield from stripe(start, end, -0.5 * _LANE_M, 0.12)
            if index % 2:
                yield from stripe(start, end - 0.8, 0.5 * _LANE_M, 0.12)


def _pavement(kerb_m: float, outward: int) -> Iterator[Solid]:
    for index, (start, end) in enumerate(_equal_pieces(4.0)):
        pose, length = _span(start, end, kerb_m, outward)
        # Neighbours overlap to close the wedge in a bend; a step of 1 mm decides which of them shows.
        height = _KERB_HEIGHT_M + 0.001 * (index % 2)
        kerb = upright(Shape.BLOCK, (length, 0.16, height + 0.005), _KERB, (0.0, -0.08, 0.0))
        slabs = upright(Shape.BLOCK, (length + 0.9, 5.0, height), _PAVEMENT, (0.0, -2.64, 0.0))
        yield from moved([kerb, slabs], pose)


def _buildings(random: np.random.Generator, front_m: float, outward: int) -> Iterator[Solid]:
    for start, end in _pieces(random, 9.0, 18.0):
        alley_m = 3.5 if random.random() < 0.2 else 0.0
        pose, width = _span(start, end - alley_m, front_m + outward * random.uniform(0.0, 1.3), outward)
        yield from moved(roadside.building(random, width), pose)


def _furniture(random: np.random.Generator, left_m: float, outward: int) -> Iterator[Solid]:
    for index, (start, end) in enumerate(_pieces(random, 6.0, 11.0)):
        if index % 3 == 0:
            solids = roadside.lamp_post()
        else:
            solids = roadside.tree(random) if random.random() < 0.6 else roadside.road_sign(random)
        yield from moved(solids, _span(start, end, left_m, outward)[0])


def _parked_vehicles(random: np.random.Generator, left_m: float, outward: int) -> Iterator[Solid]:
    for start, end in _pieces(random, 6.5, 8.5):
        pose, room_m = _span(start, end, left_m + random.uniform(-0.1, 0.1), outward)
        if start > _NO_PARKING_M and room_m > 5.4 and random.random() < 0.4:
            yield from moved(random_vehicle(random), pose)


def _traffic(random: np.random.Generator) -> Movers:
    """One vehicle that we follow, a lane that overtakes us and a lane that comes towards us."""

    def lane(count: int, first_m: float, left_m: float, pace: float) -> Floats:
        slots = np.arange(count) + random.uniform(-0.25, 0.25, count) * (np.arange(count) > 0)
        phases = 2 * np.pi * (first_m / _LAP_M + slots / count)
        return np.array([(phase, left_m + random.uniform(-0.15, 0.15), pace) for phase in phases])

    # A lane keeps one pace, relative to ours, so that its vehicles never run into one another.
    lanes = [lane(1, 26.0, 0.0, 1.0), lane(12, 9.0, _LANE_M, 1.45), lane(16, 42.0, 2 * _LANE_M, -1.1)]
    start_phase, left_m, pace = np.concatenate(lanes).T

    def T_world_bodies(time_s: float) -> Floats:
        poses = lane_poses(start_phase + pace * 2 * np.pi * time_s / LAP_S, left_m)
        poses[pace < 0, :2, :2] *= -1
        return poses

    return Movers([random_vehicle(random) for _ in pace], T_world_bodies)
