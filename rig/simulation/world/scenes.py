"""A rig in a scene: what each of its sensors sees at any time, in seconds from the scene's start."""

from functools import partial
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike

from calibration.calibration import Calibration
from foundation.arrays import Floats, Floats32, Pixels
from rig.simulation.world.casting.camera import CameraCaster
from rig.simulation.world.casting.lidar import lidar_returns
from rig.simulation.world.casting.sensor import raw_frame
from rig.simulation.world.casting.stage import Stage
from rig.simulation.world.lab import LIGHTINGS, Arrangement, Lab
from rig.simulation.world.mounts import BOARD_HOLD_S, T_vehicle_rig
from rig.simulation.world.route import check_scene_name, vehicle_motion
from rig.simulation.world.scenery.board import board_scenery
from rig.simulation.world.scenery.solids import Scenery
from rig.simulation.world.scenery.street import street


class Scene:
    """Nothing in it changes after it is made, so several threads may ask at once."""

    def __init__(self, name: str, scenery: Scenery, calibration: Calibration, seed: int) -> None:
        self.name, self.calibration, self.seed = name, calibration, seed
        self._movers = scenery.movers
        self._stage = Stage(scenery)
        self._casters = {name: CameraCaster(camera) for name, camera in calibration.cameras.items()}
        self._T_vehicle_rig = T_vehicle_rig(calibration)

    def T_world_sensor(self, name: str, times_s: ArrayLike) -> Floats:
        """(N, 4, 4), also for a single time."""
        T_vehicle_sensor = self._T_vehicle_rig @ self.calibration.sensors[name].T_rig_sensor
        return vehicle_motion(self.name, times_s).T_world_vehicle @ T_vehicle_sensor

    def T_world_movers(self, time_s: float) -> Floats:
        """(bodies, 4, 4): the street's moving vehicles, or the board alone, in the frame of its corners."""
        return self._movers.T_world_bodies(time_s).copy()

    def photograph(
        self, camera_name: str, time_s: float, bayer: str | None, bits: int, brightness: float = 1.0
    ) -> Pixels:
        """The raw frame: uint8, or the low bits of uint16. `bayer` names the top left 2 x 2 pixels."""
        T_world_camera = self.T_world_sensor(camera_name, time_s)[0]
        light = self._casters[camera_name].light(self._stage.at(time_s), self._stage.daylight, T_world_camera)
        return raw_frame(light, bayer, bits, brightness, self._noise_seed(camera_name, time_s))

    def _noise_seed(self, camera_name: str, time_s: float) -> tuple[int, int, int]:
        return self.seed, crc32(camera_name.encode()), round(time_s * 1e6) % 2**64

    def depth(self, camera_name: str, time_s: float) -> Floats32:
        """Metres along the optical axis at each pixel's centre; NaN for the sky."""
        return self._casters[camera_name].depth(
            self._stage.at(time_s), self.T_world_sensor(camera_name, time_s)[0]
        )

    def ranges(
        self, lidar_name: str, origins: ArrayLike, directions: ArrayLike, times_s: ArrayLike
    ) -> tuple[Floats, Floats]:
        """Range in metres and reflectance, 0 to 1, of rays (N, 3) in the LiDAR's frame; infinity for a miss.

        Rays in the order of firing are the fastest.
        """
        rays = (np.asarray(values, np.float64) for values in (origins, directions, times_s))
        return lidar_returns(self._stage, partial(self.T_world_sensor, lidar_name), *rays)


class LabScene(Scene):
    """The lab outside a capture: the projectors are off, and the rig is shown a board in pose after pose."""

    def __init__(self, calibration: Calibration, seed: int) -> None:
        self.name, self.calibration, self.seed = "lab", calibration, seed

    def T_world_sensor(self, name: str, times_s: ArrayLike) -> Floats:
        return np.tile(self.calibration.sensors[name].T_rig_sensor, (np.size(times_s), 1, 1))

    def photograph(
        self, camera_name: str, time_s: float, bayer: str | None, bits: int, brightness: float = 1.0
    ) -> Pixels:
        view = Lab(self.calibration, {}).view(
            camera_name, Arrangement(board_pose=round(time_s / BOARD_HOLD_S))
        )
        light = view.light(LIGHTINGS["ceiling"], {})
        return raw_frame(light, bayer, bits, brightness, self._noise_seed(camera_name, time_s))


def make_scene(name: str, calibration: Calibration, seed: int) -> Scene:
    """`name` is "street", "board" or "lab"."""
    if name == "lab":
        return LabScene(calibration, seed)
    check_scene_name(name)
    return Scene(
        name, street(seed) if name == "street" else board_scenery(calibration, seed), calibration, seed
    )
