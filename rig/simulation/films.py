"""A journey with a pair of cameras, and the true disparity and categories of each of its frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from calibration.calibration import Calibration
from calibration.rectification import ideal_camera, rectification_of
from foundation.arrays import Bytes, Floats, Floats32, Integers, Mask, Pixels
from rig.recordings.recording import Recording
from rig.recordings.streams import CameraStream
from rig.simulation.journeys import Journey
from rig.simulation.world.casting.camera import CameraCaster
from rig.simulation.world.casting.sensor import raw_frame
from rig.simulation.world.casting.stage import Stage
from rig.simulation.world.mounts import true_calibration
from rig.simulation.world.roads import circuit_route
from rig.simulation.world.route import vehicle_motion
from rig.simulation.world.scenery.board import board_scenery
from rig.simulation.world.scenery.solids import Category
from rig.simulation.world.scenery.street import street

_PAIR = "left", "right"
_CIRCUIT_MPS = 8.5
_FRAME_S = 0.1


def street_journey(speed_mps: float, seed: int = 0, imu_errors: float = 10.0) -> Journey:
    """The circuit at about that speed, with its traffic in proportion and a GPS that drifts."""
    pace, scenery = speed_mps / _CIRCUIT_MPS, street(seed)
    movers = replace(scenery.movers, T_world_bodies=lambda at_s: scenery.movers.T_world_bodies(pace * at_s))
    return Journey(
        replace(scenery, movers=movers),
        lambda times_s: circuit_route(pace * times_s),
        imu_errors=imu_errors,
        seed=seed,
    )


@dataclass(frozen=True, eq=False)
class Film:
    journey: Journey
    size_px: tuple[int, int]

    @cached_property
    def truth(self) -> Calibration:
        cameras = true_calibration(dict.fromkeys(_PAIR, self.size_px), None, None, self.journey.seed).cameras
        return Calibration({**cameras, **self.journey.truth.mounts})

    def recording(self, turns: Sequence[int], imu: bool = True) -> Recording:
        """With the true calibration. Each image is rendered when first read, and kept."""
        drive = self.journey.recording(turns, imu)

        def photograph(name: str, caster: CameraCaster, index: int) -> Pixels:
            turn = turns[index]
            T_world_camera = self._T_world_rig(turn) @ self.truth.cameras[name].T_rig_sensor
            light = caster.light(self._stage.at(turn * _FRAME_S), self._stage.daylight, T_world_camera)
            return raw_frame(light, "rggb", 8, 1.0, (self.journey.seed, _PAIR.index(name), turn))

        cameras = {
            name: CameraStream(
                drive.table.times_ns, cache(partial(photograph, name, CameraCaster(camera))), "rggb"
            )
            for name, camera in self.truth.cameras.items()
        }
        members = {name: np.arange(len(turns)) for name in (*_PAIR, "lidar")}
        return replace(
            drive, table=replace(drive.table, members=members), cameras=cameras, calibration=self.truth
        )

    def stills(self, turns: Sequence[int], imu: bool = True) -> Recording:
        """With frame sets at `turns` only, and the scans on either side of each, which show what moved."""
        scanned = sorted({turn + step for turn in turns for step in (-1, 0, 1)})
        drive, kept = self.recording(scanned, imu), np.flatnonzero(np.isin(scanned, turns))
        table, members = drive.table, dict.fromkeys(drive.table.members, kept)
        table = replace(table, numbers=table.numbers[kept], times_ns=table.times_ns[kept], members=members)
        return replace(drive, table=table)

    def disparity(self, turn: int, side: int = 0) -> tuple[Floats32, Mask]:
        """Of the rectified left or right view, 0 for the sky; and where it shows a moving vehicle."""
        pair = rectification_of(self.truth, *_PAIR)
        camera = ideal_camera(self.truth, pair.views[side])
        caster, T_world_camera = CameraCaster(camera), self._T_world_rig(turn) @ camera.T_rig_sensor
        now = self._stage.at(turn * _FRAME_S)
        fixed = len(self.journey.scenery.fixed)
        without_traffic = now._replace(solids=now.solids[:fixed], bounds=now.bounds[:, :fixed].copy())
        disparity, behind = (
            np.nan_to_num(float(camera.K[0, 0] * pair.baseline_m) / caster.depth(moment, T_world_camera))
            for moment in (now, without_traffic)
        )
        return disparity, disparity > behind

    def categories(self, turn: int) -> Bytes:
        """The `Category` of each pixel of the rectified left view. The sky is among the others."""
        return np.array([*self._categories, Category.OTHERS], np.uint8)[self.solids(turn)]

    def solids(self, turn: int) -> Integers:
        """What each pixel of that view shows, counting the fixed solids and then the carried; -1 for the sky."""
        camera = ideal_camera(self.truth, rectification_of(self.truth, *_PAIR).left)
        T_world_camera = self._T_world_rig(turn) @ camera.T_rig_sensor
        return CameraCaster(camera).solids(self._stage.at(turn * _FRAME_S), T_world_camera)

    @cached_property
    def _categories(self) -> list[Category]:
        scenery = self.journey.scenery
        return [solid.category for group in (scenery.fixed, *scenery.movers.bodies) for solid in group]

    @cached_property
    def _stage(self) -> Stage:
        return Stage(self.journey.scenery)

    def _T_world_rig(self, turn: int) -> Floats:
        return self.journey.T_world_vehicle(np.array([turn * _FRAME_S]))[0] @ self.truth.T("imu", "left")


def board_film(size_px: tuple[int, int], seed: int = 0) -> Film:
    """The parked vehicle, shown a new pose of the board in every frame."""
    rig = true_calibration(dict.fromkeys(_PAIR, size_px), "lidar", "imu", seed)

    def parked(times_s: Floats) -> Floats:
        return vehicle_motion("board", times_s).T_world_vehicle

    return Film(Journey(board_scenery(rig, seed), parked, seed=seed), size_px)
