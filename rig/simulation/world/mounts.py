"""The simulated vehicle's true calibration. Nothing is quite straight, so that an inversion shows."""

from collections.abc import Mapping

import numpy as np

from calibration.calibration import Calibration, Mount
from calibration.cameras import Camera
from calibration.geometry import invert, make_transform
from foundation.arrays import Floats
from rig.recordings.navigation import rotations_from_angles
from rig.simulation.world.route import IMU_HEIGHT_M

BOARD_SPEC = "chessboard:9x6:100mm"
BOARD_HOLD_S = 0.1
"""The board stands still for this long, around each multiple of it."""

BASELINE_M = 0.54
_FIELD_OF_VIEW_RAD = np.radians(50.0)
_DISTORTION = np.array([-0.15, 0.10, 0.0, 0.0, -0.02])
_DISTORTION_SPREAD = np.array([0.02, 0.015, 6e-4, 6e-4, 0.005])

_R_BODY_CAMERA = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])
# Cameras look a little down, to share more of the view of a LiDAR that reaches only 2° above level.
_CAMERA_PITCH_RAD = np.radians(3.0)
_FIRST_CAMERA_M = np.array([1.55, BASELINE_M / 2, 1.65 - IMU_HEIGHT_M])
_LIDAR_M = np.array([0.95, 0.0, 1.93 - IMU_HEIGHT_M])


def true_calibration(
    camera_sizes: Mapping[str, tuple[int, int]], lidar: str | None, imu: str | None, seed: int
) -> Calibration:
    """Sizes are (width, height). A sensor's truth does not depend on which others are fitted."""
    T_rig_vehicle = invert(_level_T_vehicle_rig() @ askew(np.random.default_rng([seed, 0]), 0.6, 0.02))
    sensors: dict[str, Camera | Mount] = {
        name: _camera(place, size_px, seed) for place, (name, size_px) in enumerate(camera_sizes.items())
    }
    if lidar:
        T_vehicle_lidar = make_transform(np.eye(3), _LIDAR_M) @ askew(
            np.random.default_rng([seed, 1]), 0.7, 0.02
        )
        sensors[lidar] = Mount("lidar", T_rig_vehicle @ T_vehicle_lidar)
    if imu:
        sensors[imu] = Mount("imu", T_rig_vehicle)
    return Calibration(sensors)


def T_vehicle_rig(calibration: Calibration) -> Floats:
    """The vehicle's frame is its IMU's. Without one, the rig sits where it was meant to."""
    imus = [sensor for sensor in calibration.sensors.values() if sensor.kind == "imu"]
    return invert(imus[0].T_rig_sensor) if imus else _level_T_vehicle_rig()


def _level_T_vehicle_rig() -> Floats:
    pitched = rotations_from_angles(*np.array([[0.0], [_CAMERA_PITCH_RAD], [0.0]]))[0]
    return make_transform(pitched @ _R_BODY_CAMERA, _FIRST_CAMERA_M)


def askew(random: np.random.Generator, most_deg: float, most_m: float) -> Floats:
    """A mounting error that is clearly not zero about or along any axis."""
    shares = random.uniform(0.3, 1.0, 6) * random.choice([-1, 1], 6)
    return make_transform(
        rotations_from_angles(*np.radians(most_deg) * shares[:3, None])[0], most_m * shares[3:]
    )


def _camera(place: int, size_px: tuple[int, int], seed: int) -> Camera:
    random = np.random.default_rng([seed, 2 + place])
    width, height = size_px

    fx = width / 2 / np.tan(_FIELD_OF_VIEW_RAD / 2) * random.uniform(1.015, 1.035)
    fy = fx * random.uniform(0.9995, 1.0005)
    cx, cy = (np.array(size_px) - 1) / 2 + random.uniform(-0.012, 0.012, 2) * size_px
    # Weaker in a tall image, whose corners would lie past where the lens folds back.
    tallness = max(1.0, height / width) ** np.array([2, 4, 1, 1, 6])
    distortion = (_DISTORTION + _DISTORTION_SPREAD * random.uniform(-1, 1, 5)) / tallness
    T_rig_camera = askew(random, 0.5, 0.004) if place else np.eye(4)
    T_rig_camera[0, 3] = _baselines_to_the_right(place) * BASELINE_M
    return Camera(
        "opencv", size_px, np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), distortion, T_rig_camera
    )


def _baselines_to_the_right(place: int) -> float:
    """The pair, then one between them, then outwards on alternate sides."""
    if place < 3:
        return (0.0, 1.0, 0.5)[place]
    outwards = 0.25 * ((place - 1) // 2)
    return -outwards if place % 2 else 1 + outwards
