"""Other ways to drive than the circuit at its own pace, and the places for them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from foundation.arrays import Floats
from rig.simulation.world.route import level_poses, vehicle_motion
from rig.simulation.world.scenery import roadside
from rig.simulation.world.scenery.materials import Material, grey
from rig.simulation.world.scenery.solids import Category, Movers, Scenery, Shape, Solid, moved, upright
from rig.simulation.world.scenery.vehicles import random_vehicle

Route = Callable[[Floats], Floats]
"""From times in seconds to T_world_vehicle, (N, 4, 4)."""

_CONCRETE = Material(grey(0.45))
_GROUND = replace(
    upright(Shape.BLOCK, (4000.0, 4000.0, 1.0), _CONCRETE, (0.0, 0.0, -1.0)), category=Category.GROUND
)
_ROAD_M = -100, 700
_LENGTH_M = 3000.0  # of barriers and walls


def circuit_route(times_s: Floats) -> Floats:
    return vehicle_motion("street", times_s).T_world_vehicle


def straight_route(speed_mps: float) -> Route:
    """Eastwards, weaving a little in the lane and changing speed by up to 1 m/s."""

    def route(times_s: Floats) -> Floats:
        place = speed_mps * times_s + 2 * np.sin(times_s / 2) + 0.3j * np.sin(times_s)
        return _swaying(level_poses(place, speed_mps + np.cos(times_s / 2) + 0.3j * np.cos(times_s)), times_s)

    return route


def figure_of_eight(times_s: Floats) -> Floats:
    """One in 24 s, 40 m long."""
    phase = 2 * np.pi * times_s / 24
    place, heading = 20 * np.sin(phase) + 9j * np.sin(2 * phase), 20 * np.cos(phase) + 18j * np.cos(2 * phase)
    return _swaying(level_poses(place, heading), times_s)


def yard(seed: int) -> Scenery:
    """Room for the figure of eight, with buildings and parked vehicles round it."""
    random, solids = np.random.default_rng(seed), [_GROUND]
    for bearing in np.exp(2j * np.pi * np.arange(14) / 14):
        solids += _stood(roadside.building(random, 12.0), random.uniform(32, 38) * bearing, 1j * bearing)
        solids += _stood(random_vehicle(random), 26 * bearing, np.exp(2j * np.pi * random.random()))
    return Scenery(solids, _traffic(random, 5.0, lanes_m=(16.0, 19.0)))


def highway(seed: int, speed_mps: float) -> Scenery:
    """Crash barriers, scattered trees and sheds, and traffic at about that speed."""
    random = np.random.default_rng(seed)
    solids = [_GROUND, _along(-4.0, 0.1, 0.8), _along(10.0, 0.1, 0.8)]
    for east_m in range(*_ROAD_M, 12):
        side = int(random.choice([-1, 1]))
        thing = roadside.building(random, 8.0) if random.random() < 0.3 else roadside.tree(random)
        solids += _stood(thing, east_m + 3j + 1j * side * random.uniform(11, 20), -side)
    return Scenery(solids, _traffic(random, speed_mps))


def tunnel(seed: int, speed_mps: float) -> Scenery:
    """Bare walls, so that nothing but the traffic faces along it."""
    return Scenery([_GROUND, *_tube()], _traffic(np.random.default_rng(seed), speed_mps))


def highway_into_tunnel(seed: int, speed_mps: float, portal_m: float) -> Scenery:
    open_road = highway(seed, speed_mps)
    return replace(open_road, fixed=[*open_road.fixed, *_stood(_tube(), portal_m + _LENGTH_M / 2, 1)])


def _tube() -> list[Solid]:
    return [_along(-3.5, 1.0, 5.0), _along(10.0, 1.0, 5.0), _along(3.0, 15.0, 1.0, base_m=4.6)]


def _swaying(T_world_level: Floats, times_s: Floats) -> Floats:
    """With the roll, pitch and heave that the body has on the circuit."""
    on_circuit = circuit_route(times_s)
    beneath = level_poses(*(np.asarray(on_circuit[:, :2, axis] @ [1, 1j], complex) for axis in (3, 0)))
    return T_world_level @ np.linalg.inv(beneath) @ on_circuit


def _along(north_m: float, width_m: float, height_m: float, base_m: float = 0.0) -> Solid:
    wall = upright(Shape.BLOCK, (_LENGTH_M, width_m, height_m), _CONCRETE, (0.0, north_m, base_m))
    return replace(wall, category=Category.CONSTRUCTION)


def _stood(solids: list[Solid], place: complex, heading: complex) -> list[Solid]:
    return moved(solids, level_poses(np.array([place], complex), np.array([heading], complex))[0])


def _traffic(
    random: np.random.Generator, speed_mps: float, lanes_m: tuple[float, float] = (3.4, 6.8)
) -> Movers:
    """One lane overtakes, and one comes towards us."""
    starts = np.append(np.arange(-90, 60, 30) + 1j * lanes_m[0], np.arange(30, 800, 70) + 1j * lanes_m[1])
    speeds = np.where(starts.imag == lanes_m[0], 1.2 * speed_mps, -speed_mps).astype(complex)
    return Movers(
        [random_vehicle(random) for _ in starts], lambda time_s: level_poses(starts + speeds * time_s, speeds)
    )
