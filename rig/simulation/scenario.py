"""What happens to the simulated rig, and when. Times are true nanoseconds from the start of the scene."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np

from calibration.calibration import Calibration
from drivers.basler.settings import Layout
from foundation.arrays import Floats, Integers, Mask
from foundation.timescales import MICROSECOND, SECOND
from rig.settings.rig_file import Rig
from rig.settings.sections import FaultKind, FaultSection, SimulationSection
from rig.simulation.world.mounts import true_calibration

HOST_DRIFT = 23e-6
PULSE_PHASE_NS = 3700 * MICROSECOND  # the generator on the trigger line is not tied to the second
_WANDER_PERIODS_S = np.array([11.0, 3.7, 1.3])
_WANDER_SHARES = np.array([0.6, 0.3, 0.1])
_RIPPLE_TURNS = 0.1 / 360  # a head that is not quite balanced runs ahead on one side


def layouts(rig: Rig) -> dict[str, Layout]:
    """Each simulated camera's, as it will be once it is set up."""
    return {
        name: Layout(
            c.pixel_format or "BayerRG8", c.width or 1920, c.height or 1200, c.offset_x or 0, c.offset_y or 0
        )
        for name, c in rig.cameras.items()
        if c.transport != "emulator"
    }


def settings_of(rig: Rig) -> SimulationSection:
    return rig.simulation or SimulationSection()


def rig_truth(rig: Rig) -> Calibration:
    """Further LiDARs and IMUs sit where the first does."""
    sizes = {name: (layout.width, layout.height) for name, layout in layouts(rig).items()}
    if settings_of(rig).scene == "lab":
        from rig.simulation.world.lab import make_lab  # numba stays out of a live recorder's process

        return make_lab(sizes, {}, settings_of(rig).seed).calibration
    lidar, imu = next(iter(rig.lidars), None), next(iter(rig.imus), None)
    sensors = true_calibration(sizes, lidar, imu, settings_of(rig).seed).sensors
    twins = {name: sensors[next(iter(group))] for group in (rig.lidars, rig.imus) for name in group}
    return Calibration(sensors | twins)


@dataclass(frozen=True)
class Scenario:
    rig: Rig
    start_utc_ns: int
    start_host_ns: int

    @property
    def settings(self) -> SimulationSection:
        return settings_of(self.rig)

    def true_ns(self, host_ns: int) -> int:
        return round((host_ns - self.start_host_ns) / (1 + HOST_DRIFT))

    def host_ns(self, true_ns: Integers) -> Integers:
        return self.start_host_ns + true_ns + (true_ns * HOST_DRIFT).astype(np.int64)

    def random(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, crc32(purpose.encode())])

    def faults(self, sensor: str | None, *kinds: FaultKind) -> list[FaultSection]:
        return [f for f in self.settings.faults if f.kind in kinds and f.sensor in (None, sensor)]

    def fault_at(self, true_ns: int, sensor: str | None, *kinds: FaultKind) -> FaultSection | None:
        return next(
            (f for f in self.faults(sensor, *kinds) if 0 <= true_ns / SECOND - f.start_s < f.duration_s), None
        )

    def during(self, true_ns: Integers, sensor: str | None, *kinds: FaultKind) -> Mask:
        within = np.zeros(len(true_ns), bool)
        for fault in self.faults(sensor, *kinds):
            within |= covers(fault, true_ns)
        return within

    def head_turns(self, true_s: Floats) -> Floats:
        """How far the LiDAR's head has turned; a whole number is azimuth 0."""
        rate_hz = self.rig.trigger.rate_hz if self.rig.trigger.mode == "lidar-forward" else 10.0
        angular = 2 * np.pi / _WANDER_PERIODS_S
        ahead_s = np.sin(true_s[:, None] * angular + self.settings.seed) @ (_WANDER_SHARES / angular)
        turns = rate_hz * (true_s + self.settings.head_wander * ahead_s) + 0.31
        return turns + _RIPPLE_TURNS * np.sin(2 * np.pi * turns + 1.0)

    def phase_error_s(self, true_s: Floats, azimuth_deg: float) -> Floats:
        """How long after the head's nearest passing of an azimuth each instant is."""
        turns = self.head_turns(true_s)
        past = (turns - azimuth_deg / 360 + 0.5) % 1 - 0.5
        return past * 1e-4 / (self.head_turns(true_s + 1e-4) - turns)


def covers(fault: FaultSection, true_ns: Integers) -> Mask:
    since_s = true_ns / SECOND - fault.start_s
    return (since_s >= 0) & (since_s < fault.duration_s)
