"""What the simulated sensors see: the world rendered on demand, or a short loop that was rendered beforehand."""

from collections.abc import Mapping
from typing import Protocol

import cv2
import numpy as np

from drivers.basler.settings import Layout
from foundation.arrays import Bytes, Floats, Integers, Pixels
from rig.settings.rig_file import Rig
from rig.simulation.devices.velodyne import Echoes, SimulatedVelodyne
from rig.simulation.scenario import layouts, rig_truth, settings_of

RANGE_NOISE_M = 0.015
FARTHEST_M = 120.0
DISTANCE_UNIT_M = 0.002
LOOP_STEP_S = 0.1


class Footage(Echoes, Protocol):
    def photograph(self, camera: str, true_s: float, layout: Layout, brightness: float) -> Pixels: ...


class RenderedFootage:
    """Exact, and far slower than real time."""

    def __init__(self, rig: Rig, still: bool = False) -> None:
        """While `still`, each camera repeats one picture, which spares rendering what will not be recorded."""
        from rig.simulation.world.scenes import make_scene  # numba stays out of a live recorder's process

        settings = settings_of(rig)
        self.scene = make_scene(settings.scene, rig_truth(rig), settings.seed)
        self._random = np.random.default_rng(settings.seed)
        shapes = layouts(rig) if still else {}
        stills = {name: self.scene.photograph(name, 0.0, s.bayer, s.bits)[None] for name, s in shapes.items()}
        self._stills = LoopedFootage(stills) if still else None

    def move(self) -> None:
        self._stills = None

    def photograph(self, camera: str, true_s: float, layout: Layout, brightness: float) -> Pixels:
        if self._stills:
            return self._stills.photograph(camera, true_s, layout, brightness)
        return self.scene.photograph(camera, true_s, layout.bayer, layout.bits, brightness)

    def echoes(self, lidar: SimulatedVelodyne, true_s: Floats, turns: Floats) -> tuple[Integers, Bytes]:
        delays_s = lidar.firing_delays_s
        speed = np.gradient(turns, true_s)
        origins, directions = lidar.lasers.rays(2 * np.pi * (turns[:, None] + speed[:, None] * delays_s))
        times_s = (true_s[:, None] + delays_s).ravel()
        if self.scene.name == "board":  # a whole turn sees the pose that stands as the head looks ahead
            times_s = np.repeat(np.round(true_s - (turns - np.rint(turns)) / speed, 1), 64)
        range_m, reflectance = self.scene.ranges(
            lidar.name, origins.reshape(-1, 3), directions.reshape(-1, 3), times_s
        )
        range_m = (range_m + self._random.normal(0, RANGE_NOISE_M, len(range_m))).reshape(-1, 64)
        raw = np.rint((np.minimum(range_m, FARTHEST_M) - lidar.lasers.correction_mm / 1000) / DISTANCE_UNIT_M)
        distances = np.where((range_m < FARTHEST_M) & (raw > 0), raw, 0).astype(np.int64)
        return distances, np.rint(reflectance * 255).astype(np.uint8).reshape(-1, 64)


class LoopedFootage:
    """Fast enough for real time. The pictures and ranges repeat, while the route and all clocks go on."""

    def __init__(self, arrays: Mapping[str, Pixels], hold_s: float = LOOP_STEP_S) -> None:
        """By camera, (frames, height, width); and under `.distances` and `.intensities`, (turns, columns, 64)."""
        self._arrays, self._hold_s = arrays, hold_s

    def photograph(self, camera: str, true_s: float, layout: Layout, brightness: float) -> Pixels:
        frames = self._arrays[camera]
        frame = frames[round(true_s / self._hold_s) % len(frames)]
        if brightness == 1:
            return np.array(frame)  # pylon copies each frame too
        scaled = cv2.addWeighted(frame, brightness, frame, 0, 0)
        return scaled if layout.bits == 8 else np.minimum(scaled, 2**layout.bits - 1)

    def echoes(self, lidar: SimulatedVelodyne, true_s: Floats, turns: Floats) -> tuple[Integers, Bytes]:
        distances, intensities = self._arrays[".distances"], self._arrays[".intensities"]
        # The loop's turns begin behind the vehicle, where the recorder cuts its scans.
        columns = np.rint((turns + 0.5) * distances.shape[1]).astype(np.int64) % distances[..., 0].size
        return distances.reshape(-1, 64)[columns], intensities.reshape(-1, 64)[columns]
