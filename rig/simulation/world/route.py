"""The circuit that the vehicle drives for ever. All is in closed form, so the derivatives are exact."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foundation.arrays import Floats
from foundation.errors import InputError
from rig.recordings.navigation import rotations_from_angles

IMU_HEIGHT_M = 0.62
LAP_S = 86.0

# The middle of our lane is a Fourier series, east + i north, of a phase that grows by 2π a lap.
# It begins with a bend to the right and one to the left, so that a short drive already turns both ways.
_HARMONICS = np.array([1, -1, -2, 4, 6, -5, 7])
_RADII_M = np.array([105.0, 1.0, 9.0, 5.0, 1.0, 2.0, 2.0])
_TERMS_M = _RADII_M * np.exp(1j * np.array([-1.93, -1.76, 0.57, 1.27, 1.5, 2.26, 0.37]))

# Sine waves as (amplitude, period in seconds, phase). No period divides the lap, so no two laps are alike.
_WAVES = np.array(
    [
        [(0.025, 16.7, 0.0), (0.004, 6.1, np.pi)],  # phase along the circuit: slowing and speeding up
        [(0.008, 5.3, 0.4), (0.002, 1.13, 2.0)],  # roll
        [(0.006, 3.7, 1.3), (0.002, 0.87, 0.3)],  # pitch
        [(0.012, 2.9, 2.2), (0.004, 0.79, 1.0)],  # height
    ]
)


@dataclass(frozen=True)
class Motion:
    """The vehicle, whose frame is the IMU's, at N instants."""

    T_world_vehicle: Floats
    velocity_mps: Floats
    """(N, 3) in the world."""
    acceleration_mps2: Floats
    """(N, 3) in the world, without gravity."""
    angular_rate_radps: Floats
    """(N, 3) in the vehicle."""


def check_scene_name(scene: str) -> None:
    if scene not in ("street", "board"):
        raise InputError(f"There is no simulated scene '{scene}'. Try 'street' or 'board'.")


def circuit(phase: Floats) -> tuple[NDArray[np.complex128], ...]:
    """Our lane as east + i north, starting at the origin, and its first two derivatives by the phase."""
    terms = _TERMS_M * np.exp(1j * phase[:, None] * _HARMONICS)
    return terms.sum(axis=1) - _TERMS_M.sum(), terms @ (1j * _HARMONICS), terms @ -(_HARMONICS**2)


def level_poses(place: NDArray[np.complex128], heading: NDArray[np.complex128]) -> Floats:
    """T_world_body, (N, 4, 4), of things that stand on the ground with their x axis along `heading`."""
    forward = heading / np.abs(heading)
    poses = np.tile(np.eye(4), (len(place), 1, 1))
    for column, vector in ((0, forward), (1, 1j * forward), (3, place)):
        poses[:, 0, column], poses[:, 1, column] = vector.real, vector.imag
    return poses


def lane_poses(phase: Floats, left_m: Floats | float) -> Floats:
    """T_world_road, (N, 4, 4), on the ground to the left of our lane and facing our way."""
    place, tangent, _ = circuit(phase)
    return level_poses(place + 1j * left_m * tangent / np.abs(tangent), tangent)


def vehicle_motion(scene: str, times_s: ArrayLike) -> Motion:
    check_scene_name(scene)
    pace = 1.0 if scene == "street" else 0.0
    driven_s = pace * np.atleast_1d(np.asarray(times_s, dtype=np.float64))

    amplitude, frequency = _WAVES[..., 0], 2 * np.pi / _WAVES[..., 1]
    angle = driven_s[:, None, None] * frequency + _WAVES[..., 2]
    waves = amplitude * np.sin(angle)
    lead, roll, pitch, heave = waves.sum(axis=2).T
    lead_rate, roll_rate, pitch_rate, climb = pace * (amplitude * frequency * np.cos(angle)).sum(axis=2).T
    phase_acceleration, _, _, lift = -pace * (frequency**2 * waves).sum(axis=2).T

    phase_rate = pace * 2 * np.pi / LAP_S + lead_rate
    place, tangent, bend = circuit(2 * np.pi / LAP_S * driven_s + lead)
    velocity = tangent * phase_rate
    acceleration = bend * phase_rate**2 + tangent * phase_acceleration
    yaw_rate = (bend / tangent).imag * phase_rate

    poses = np.zeros((len(driven_s), 4, 4))
    poses[:, :3, :3] = rotations_from_angles(roll, pitch, np.angle(tangent))
    poses[:, 0, 3], poses[:, 1, 3], poses[:, 2, 3] = place.real, place.imag, IMU_HEIGHT_M + heave
    poses[:, 3, 3] = 1.0
    # Each angle turns about its own axis: roll about the body's x, pitch about the level y, yaw about up.
    angular_rate = yaw_rate[:, None] * poses[:, 2, :3]
    angular_rate += np.array([roll_rate, pitch_rate * np.cos(roll), -pitch_rate * np.sin(roll)]).T
    return Motion(
        poses,
        np.array([velocity.real, velocity.imag, climb]).T,
        np.array([acceleration.real, acceleration.imag, lift]).T,
        angular_rate,
    )
