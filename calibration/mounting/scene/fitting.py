"""Solving for some of a rig's sensors, with the others held."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from calibration.calibration import Calibration, Mount
from calibration.geometry import invert, motions, steps_of
from calibration.least_squares.problem import Belief, NearGiven, Unknowns
from calibration.least_squares.solver import Fit, solve
from calibration.mounting.result import calibration_at, time_offset_block
from calibration.mounting.scene.observations import SceneObservations
from calibration.solving.residuals.corners import place_block
from foundation.arrays import Floats

HELD = 1e-7
ANY_TURN_RAD, ANY_SHIFT_M, ANY_OFFSET_S = 0.3, 1.0, 0.3
# At a steady speed a clock is the same as a shift. A short leash keeps a fit from wandering between the two.
CLOCK_LEASH_S = 0.05
# Each is the derivative of six standard scores by a step of the pose.
TURNS = np.diag(1 / np.repeat([ANY_TURN_RAD, HELD], 3))
MOVES = np.diag(1 / np.repeat([ANY_TURN_RAD, ANY_SHIFT_M], 3))


def step_between(T_from: Floats, T_to: Floats) -> Floats:
    """A rotation vector and a shift, along the first pose's axes."""
    return steps_of(invert(T_from) @ T_to)


def stepped(calibration: Calibration, name: str, step: Floats, later_s: float = 0.0) -> Calibration:
    """With one sensor stepped along its own axes. A step of three numbers is a turn alone."""
    sensor = calibration.sensors[name]
    sensor = replace(
        sensor, T_rig_sensor=sensor.T_rig_sensor @ motions(np.append(step, np.zeros(6 - len(step))))
    )
    if isinstance(sensor, Mount):
        sensor = replace(sensor, time_offset_s=sensor.time_offset_s + later_s)
    return replace(calibration, sensors={**calibration.sensors, name: sensor})


def fit_sensors(
    start: Calibration,
    observations: Sequence[SceneObservations],
    free: Mapping[str, Floats],
    timed: str | None = None,
    believed: Calibration | None = None,
    most_steps: int = 25,
    nuisances: bool = True,
) -> tuple[Calibration, Fit]:
    """`free` says how each sensor may leave its place in `believed`. `timed` has its time offset solved too."""
    shared = {place_block(name): start.sensors[name].T_rig_sensor for name in free}
    sensors = (believed or start).sensors
    beliefs: list[Belief] = [
        NearGiven(place_block(name), sensors[name].T_rig_sensor, each) for name, each in free.items()
    ]
    if timed:
        shared[time_offset_block(timed)] = np.array([start.mounts[timed].time_offset_s])
        usual_s = np.array([(believed or start).mounts[timed].time_offset_s])
        beliefs.append(NearGiven(time_offset_block(timed), usual_s, np.eye(1) / CLOCK_LEASH_S))
    for belief in {
        each.block: each for some in observations for each in some.nuisances if nuisances
    }.values():
        shared[belief.block] = 0 * belief.spreads
        beliefs.append(belief)
    views = np.tile(np.eye(4), (max(int(each.views.max()) for each in observations) + 1, 1, 1))
    # Thousands of points are far from independent, so a step of one nominal deviation is already nothing.
    fit = solve(Unknowns(shared, views), observations, beliefs, settled=0.3, most_steps=most_steps)
    return calibration_at(fit.unknowns, start), fit
